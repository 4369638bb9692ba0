/*
 * composite.c
 *		A STRUCT, or the entries of a MAP, as a composite type.
 *
 * Attributes bind to members by name.  As with a table's columns, a member may
 * be left undeclared, but an attribute must have a member.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "bridge/nested.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

typedef struct Member
{
	const OdpsConversion *conversion; /* NULL if undeclared */
	int attribute;
} Member;

typedef struct Composite
{
	TupleDesc desc;
	const TypeCacheEntry *cached; /* never freed */
	uint64 version;				  /* of its descriptor, when last seen equal to ours */
	Datum *values; /* one tuple's worth, since a conversion never runs inside itself */
	bool *isnull;
	Member members[FLEXIBLE_ARRAY_MEMBER];
} Composite;

/* A name too long for an attribute can only be matched by its place. */
static int
find_member(const OdpsMembers *members, const char *name, int place)
{
	int member = odps_find_member(members, name, strlen(name));

	if (member < 0 && place < members->count && strlen(members->names[place]) >= NAMEDATALEN)
		return place;
	return member;
}

static bool
bind_attributes(OdpsConversion *conversion, const OdpsMembers *members, OdpsCompiler *compiler)
{
	const OdpsType *remote = conversion->remote;
	Composite *composite = palloc0(offsetof(Composite, members) + members->count * sizeof(Member));
	int bound = 0;

	conversion->state = composite;
	LockRelationOid(get_typ_typrelid(conversion->type), AccessShareLock);
	composite->desc = lookup_rowtype_tupdesc_copy(conversion->type, -1);
	composite->cached = lookup_type_cache(conversion->type, TYPECACHE_TUPDESC);
	composite->version = composite->cached->tupDesc_identifier;
	composite->values = palloc0(composite->desc->natts * sizeof(Datum));
	composite->isnull = palloc(composite->desc->natts * sizeof(bool));
	for (int i = 0; i < composite->desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(composite->desc, i);
		int index;

		composite->isnull[i] = true;
		if (attribute->attisdropped)
			continue;
		index = find_member(members, NameStr(attribute->attname), bound++);
		if (index < 0 || composite->members[index].conversion != NULL)
		{
			compiler->problem =
				psprintf("Attribute \"%s\" of type %s has no %s of its own in %s.",
						 NameStr(attribute->attname), format_type_be(conversion->type),
						 remote->kind == ODPS_MAP ? "part (key or value)" : "member",
						 odps_type_name(remote));
			return false;
		}
		composite->members[index].attribute = i;
		composite->members[index].conversion = odps_compile(
			remote->children[index], attribute->atttypid, attribute->atttypmod, compiler);
		if (composite->members[index].conversion == NULL)
			return false;

		/* Composites compare attribute by attribute, so their order matters. */
		compiler->altered |= index != bound - 1;
	}
	if (bound < members->count)
		compiler->lossy = compiler->altered = true;
	return true;
}

static bool
is_composite(const OdpsConversion *conversion)
{
	return OidIsValid(get_typ_typrelid(conversion->type));
}

/*
 * Some servers let a type be altered under a foreign table, and would then take
 * our tuples for the new layout.  The lock keeps other sessions from that, but
 * not this one, between two fetches or in a function.
 */
static pg_noinline void
check_unaltered(Composite *composite)
{
	const TypeCacheEntry *cached = lookup_type_cache(composite->desc->tdtypeid, TYPECACHE_TUPDESC);

	if (!equalTupleDescs(composite->desc, cached->tupDesc))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("type %s was altered while it was in use", format_type_be(cached->type_id)),
				errhint("Run the statement again."));
	composite->version = cached->tupDesc_identifier;
}

static inline Composite *
current_composite(const OdpsConversion *conversion)
{
	Composite *composite = conversion->state;

	if (unlikely(composite->version != composite->cached->tupDesc_identifier))
		check_unaltered(composite);
	return composite;
}

static inline Datum
form_tuple(const Composite *composite)
{
	return HeapTupleGetDatum(
		heap_form_tuple(composite->desc, composite->values, composite->isnull));
}

static inline void
deform_tuple(const Composite *composite, Datum value, OdpsRow *row)
{
	HeapTupleData tuple = {
		.t_data = DatumGetHeapTupleHeader(PointerGetDatum(odps_plain_varlena(value, row)))};

	tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
	heap_deform_tuple(&tuple, composite->desc, composite->values, composite->isnull);
}

static pg_attribute_always_inline void
read_member(const Composite *composite, const Member *member, OdpsCursor *cursor, OdpsRow *row)
{
	composite->values[member->attribute] =
		odps_read_slot(member->conversion, cursor, &composite->isnull[member->attribute], row);
}

static pg_attribute_always_inline void
write_member(const Composite *composite, const Member *member, StringInfo out, OdpsRow *row)
{
	odps_write_slot(member->conversion, composite->values[member->attribute],
					composite->isnull[member->attribute], out, row);
}

static Datum
read_struct(const OdpsConversion *conversion, OdpsCursor *cursor, OdpsRow *row)
{
	const Composite *composite = current_composite(conversion);

	for (int i = 0; i < conversion->remote->nchildren; i++)
	{
		if (composite->members[i].conversion != NULL)
			read_member(composite, &composite->members[i], cursor, row);
		else
			odps_skip_slot(cursor, conversion->remote->children[i]);
	}
	return form_tuple(composite);
}

static void
write_struct(const OdpsConversion *conversion, Datum value, StringInfo out, OdpsRow *row)
{
	const Composite *composite = current_composite(conversion);

	deform_tuple(composite, value, row);
	appendStringInfoCharMacro(out, ODPS_SLOT_VALUE);
	for (int i = 0; i < conversion->remote->nchildren; i++)
	{
		if (composite->members[i].conversion != NULL)
			write_member(composite, &composite->members[i], out, row);
		else
			appendStringInfoChar(out, ODPS_SLOT_NULL);
	}
}

static bool
prepare_struct(OdpsConversion *conversion, OdpsCompiler *compiler)
{
	OdpsMembers members = odps_members(conversion->remote);

	return is_composite(conversion) && bind_attributes(conversion, &members, compiler);
}

const OdpsCodec odps_composite_codec = {
	.prepare = prepare_struct, .read = read_struct, .write = write_struct};

#define KEY 0
#define VALUE 1

void
odps_read_entries(const OdpsConversion *entry, OdpsCursor *cursor, const OdpsDatums *entries,
				  OdpsRow *row)
{
	const Composite *composite = current_composite(entry);
	const Member *key = &composite->members[KEY];

	/* All the keys come first; each waits in the place of its entry. */
	for (int i = 0; i < entries->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		entries->values[i] = odps_read_slot(key->conversion, cursor, &entries->isnull[i], row);
	}
	(void) odps_next_count(cursor);
	for (int i = 0; i < entries->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		composite->values[key->attribute] = entries->values[i];
		composite->isnull[key->attribute] = entries->isnull[i];
		read_member(composite, &composite->members[VALUE], cursor, row);
		entries->values[i] = form_tuple(composite);
		entries->isnull[i] = false;
		if (entry->domain != NULL)
			odps_check_domain(entry, entries->values[i], false);
	}
}

void
odps_write_entries(const OdpsConversion *entry, const OdpsDatums *entries, StringInfo out,
				   OdpsRow *row)
{
	const Composite *composite = current_composite(entry);
	const Member *value = &composite->members[VALUE];
	int count = entries->count;
	int *starts = odps_row_alloc(row, (count + 1) * sizeof(int));
	NullableDatum *values = odps_row_alloc(row, count * sizeof(NullableDatum));

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		starts[i] = out->len;
		if (entries->isnull[i])
		{
			appendStringInfoChar(out, ODPS_SLOT_NULL);
			continue;
		}
		deform_tuple(composite, entries->values[i], row);
		write_member(composite, &composite->members[KEY], out, row);
		values[i] = (NullableDatum){composite->values[value->attribute],
									composite->isnull[value->attribute]};
	}
	starts[count] = out->len;
	odps_check_map_keys(out, starts, count, row);
	odps_append_count(out, count);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		odps_write_slot(value->conversion, values[i].value, values[i].isnull, out, row);
	}
}

static bool
prepare_entry(OdpsConversion *conversion, OdpsCompiler *compiler)
{
	static char *names[] = {[KEY] = "key", [VALUE] = "value"};
	static int sorted[] = {KEY, VALUE};
	OdpsMembers members = {lengthof(names), names, sorted};
	const Composite *composite;

	if (!is_composite(conversion) || !bind_attributes(conversion, &members, compiler))
		return false;
	composite = conversion->state;
	return composite->members[KEY].conversion != NULL &&
		   composite->members[VALUE].conversion != NULL;
}

const OdpsCodec odps_entry_codec = {.prepare = prepare_entry};
