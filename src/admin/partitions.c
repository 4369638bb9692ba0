/*
 * partitions.c
 *	  odps_partitions and odps_max_partition.  Decides which partition is the latest.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "admin/server.h"
#include "scan/source.h"
#include "table/partition.h"
#include "txn/overlay.h"

PG_FUNCTION_INFO_V1(odps_partitions);
PG_FUNCTION_INFO_V1(odps_max_partition);

/* A table's partitions in order, as its transaction sees them. */
typedef struct Listing
{
	OdpsSource source;
	OdpsOverlay *overlay;
	int count;
	OdpsPartition **partitions;
} Listing;

/* In a filter, odps_max_partition is called for every row. */
typedef struct Latest
{
	Oid relid;
	Oid userid;
	uint32 statement;
	char *value;
} Latest;

/* For a memo that is shared with nothing.  It goes with the current row. */
static MemoryContext
own_context(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "odps_fdw partitions", ALLOCSET_SMALL_SIZES);
}

static void
deny(Relation relation)
{
	aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, RelationGetRelationName(relation));
}

/* The values of the keys take the privilege that selecting them would. */
static void
check_key_privileges(Relation relation, const OdpsTable *table)
{
	Bitmapset *readable = NULL;

	for (AttrNumber attnum = 1; attnum <= (AttrNumber) table->desc->natts; attnum++)
	{
		const OdpsBoundColumn *column = &table->columns[attnum - 1];

		if (column->role == ODPS_COLUMN_PARTITION &&
			pg_attribute_aclcheck(table->relid, attnum, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
			readable = bms_add_member(readable, column->position);
	}
	if (bms_num_members(readable) < table->info->schema.npartition_keys)
		deny(relation);
}

static OdpsTable *
open_partitioned(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	bool whole = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
	OdpsTable *table;

	if (relation->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a foreign table", RelationGetRelationName(relation)));

	/* A table that is given by its number has not been through the check of its schema. */
	LookupExplicitNamespace(get_namespace_name(RelationGetNamespace(relation)), false);
	if (!whole &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK)
		deny(relation);
	odps_server_for_call(GetForeignServer(GetForeignTable(relid)->serverid)->servername);
	table = odps_table_open(relid, InvalidOid);
	odps_table_bind(table, false);
	if (table->info == NULL || table->info->schema.npartition_keys == 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("foreign table \"%s\" does not stand for a partitioned MaxCompute table",
					   RelationGetRelationName(relation)));
	if (!whole)
		check_key_privileges(relation, table);
	relation_close(relation, NoLock);
	return table;
}

static bool
has_pending_rows(OdpsOverlay *overlay, char **values)
{
	odps_overlay_start(overlay, list_make1(values));
	return odps_overlay_next(overlay) != NULL;
}

static Listing
list_partitions(Oid relid, OdpsMemo *memo)
{
	Listing listing = {.source = {.table = open_partitioned(relid), .memo = memo}};
	OdpsTable *table = listing.source.table;
	Bitmapset *columns = NULL;
	List *pending = NIL;
	List *partitions;
	ListCell *cell;

	odps_source_select(&listing.source);
	listing.overlay = odps_overlay_create(table, GetActiveSnapshot()->curcid, &columns);
	if (listing.overlay != NULL)
		pending = odps_source_covered(&listing.source, odps_overlay_partitions(listing.overlay));

	partitions = list_copy(listing.source.partitions);
	foreach(cell, odps_source_unlisted(&listing.source, pending))
	{
		if (has_pending_rows(listing.overlay, ((OdpsPartition *) lfirst(cell))->values))
			partitions = lappend(partitions, lfirst(cell));
	}
	listing.count = list_length(partitions);
	listing.partitions = odps_partitions_sorted(table, partitions);
	return listing;
}

static void
end_listing(const Listing *listing)
{
	if (listing->overlay != NULL)
		odps_overlay_end(listing->overlay);
}

static void
store_partition(ReturnSetInfo *set, const OdpsSchema *schema, const OdpsPartition *partition)
{
	Datum *keys = palloc(schema->npartition_keys * sizeof(Datum));
	bool isnull[] = {false,
					 false,
					 partition->size < 0,
					 partition->rows < 0,
					 partition->created < 0,
					 partition->modified < 0};
	Datum values[lengthof(isnull)];
	StringInfoData spec;

	initStringInfo(&spec);
	for (int key = 0; key < schema->npartition_keys; key++)
	{
		keys[key] = CStringGetTextDatum(partition->values[key]);
		appendStringInfo(&spec, "%s%s=%s", key > 0 ? "," : "", schema->partition_keys[key].name,
						 partition->values[key]);
	}
	values[0] = CStringGetTextDatum(spec.data);
	values[1] = PointerGetDatum(
		construct_array(keys, schema->npartition_keys, TEXTOID, -1, false, TYPALIGN_INT));
	values[2] = Int64GetDatum(partition->size);
	values[3] = Int64GetDatum(partition->rows);
	values[4] =
		DirectFunctionCall1(float8_timestamptz, Float8GetDatum((double) partition->created));
	values[5] =
		DirectFunctionCall1(float8_timestamptz, Float8GetDatum((double) partition->modified));
	tuplestore_putvalues(set->setResult, set->setDesc, values, isnull);
	pfree(spec.data);
}

Datum
odps_partitions(PG_FUNCTION_ARGS)
{
	Listing listing = list_partitions(PG_GETARG_OID(0), odps_memo(own_context()));

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < listing.count; i++)
		store_partition((ReturnSetInfo *) fcinfo->resultinfo, &listing.source.table->info->schema,
						listing.partitions[i]);
	end_listing(&listing);
	return (Datum) 0;
}

static bool
holds_data(const Listing *listing, const OdpsPartition *partition)
{
	OdpsSource one = listing->source;
	OdpsDownload *session;

	if (listing->overlay != NULL && has_pending_rows(listing->overlay, partition->values))
		return true;
	if (listing->overlay != NULL && odps_overlay_cleared(listing->overlay, partition->values))
		return false;
	if (partition->rows > 0 || partition->size == 0)
		return partition->rows > 0;

	/* It has files, or may have.  A session tells for free whether they hold rows. */
	one.partitions = list_make1(unconstify(OdpsPartition *, partition));
	if (odps_source_needs_job(&one, 0) != NULL)
		return true;
	session = odps_memo_session(one.memo, one.table, partition->values);
	return !odps_download_open(session) || session->rows > 0;
}

/* The value of the first key that the partition option leaves open, or "" if none has data. */
static char *
find_latest(Oid relid, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Listing listing = list_partitions(relid, odps_memo(context));
	const OdpsTable *table = listing.source.table;
	int key = Min(list_length(table->fixed_keys), table->info->schema.npartition_keys - 1);
	int at = listing.count - 1;

	while (at >= 0 && !holds_data(&listing, listing.partitions[at]))
		at--;
	end_listing(&listing);
	MemoryContextSwitchTo(caller);
	return at >= 0 ? listing.partitions[at]->values[key] : "";
}

/*
 * Tells statements apart, also those in a function: PL/pgSQL keeps a plain
 * expression's fn_extra for the whole transaction.  Each statement has its own
 * copy of a snapshot, and so that is numbered, in a field that only dirty
 * snapshots use.
 *
 * PostgreSQL offers nothing else that does.  The next copy may reuse the
 * address.  The command id stands still in a loop that only reads, and to force
 * it on would break parallel queries.  An executor hook comes too late for the
 * statement that loads this library.
 */
static uint32
statement_number(void)
{
	static uint32 last;
	Snapshot snapshot = GetActiveSnapshot();

	while (snapshot->speculativeToken == 0)
		snapshot->speculativeToken = ++last;
	return snapshot->speculativeToken;
}

/*
 * Sharing the listing of the statement's scans makes their pruning and filter
 * agree.  Each rescan prunes with a new call, which must not add to its memory.
 */
static const char *
statement_latest(Oid relid, MemoryContext call)
{
	MemoryContext statement = odps_memo_context(call);
	void **note;

	if (statement == NULL)
		return find_latest(relid, own_context());
	note = odps_memo_note(odps_memo(statement),
						  psprintf("latest %u %u %u", relid, GetUserId(), statement_number()));
	if (*note == NULL)
		*note = find_latest(relid, statement);
	return *note;
}

Datum
odps_max_partition(PG_FUNCTION_ARGS)
{
	FmgrInfo *call = fcinfo->flinfo;
	Latest *latest = call->fn_extra;
	Oid relid = PG_GETARG_OID(0);

	if (latest == NULL)
		latest = call->fn_extra = MemoryContextAllocZero(call->fn_mcxt, sizeof(Latest));
	if (latest->relid != relid || latest->userid != GetUserId() ||
		latest->statement != statement_number())
	{
		char *value = MemoryContextStrdup(call->fn_mcxt, statement_latest(relid, call->fn_mcxt));

		if (latest->value != NULL)
			pfree(latest->value);
		*latest = (Latest){relid, GetUserId(), statement_number(), value};
	}
	if (*latest->value == '\0')
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(latest->value));
}
