/*
 * nested.c
 *		The rules of MaxCompute's containers, whatever holds them locally.
 */
#include "postgres.h"

#include "bridge/nested.h"
#include "client/text.h"

/* Up to this many keys, comparing every pair is faster than sorting. */
#define FEW_KEYS 8

Datum
odps_read_any(const OdpsConversion *conversion, OdpsCursor *cursor, bool isnull, OdpsRow *row)
{
	OdpsField field = {0};
	Datum value = 0;

	if (!isnull && conversion->form == ODPS_FORM_NESTED)
		value = conversion->codec.read(conversion, cursor, row);
	else if (!isnull)
	{
		(void) odps_take_scalar(cursor, conversion->form, &field);
		value = conversion->codec.decode(conversion, &field, row);
	}
	if (conversion->domain != NULL)
		odps_check_domain(conversion, value, isnull);
	return value;
}

void
odps_write_any(const OdpsConversion *conversion, Datum value, StringInfo out, OdpsRow *row)
{
	OdpsField field;

	if (conversion->form == ODPS_FORM_NESTED)
		conversion->codec.write(conversion, value, out, row);
	else
	{
		conversion->codec.encode(conversion, value, &field, row);
		odps_append_slot(out, conversion->form, &field);
	}
}

int
odps_check_count(int count, OdpsRow *row)
{
	if (unlikely(count > ODPS_MAX_ELEMENTS))
		odps_value_error(row, ERRCODE_PROGRAM_LIMIT_EXCEEDED, "too many elements",
						 psprintf("%d elements, and the limit is %d", count, ODPS_MAX_ELEMENTS),
						 NULL);
	return count;
}

/* Equal values have equal encodings, so the slots' bytes are all that is compared. */
static inline int
compare_keys(const void *a, const void *b)
{
	const OdpsField *x = a;
	const OdpsField *y = b;

	if (x->length != y->length)
		return x->length < y->length ? -1 : 1;
	return memcmp(x->bytes, y->bytes, x->length);
}

void
odps_check_map_keys(const StringInfoData *out, const int *starts, int count, OdpsRow *row)
{
	OdpsField *keys = odps_row_alloc(row, count * sizeof(OdpsField));
	int reach = count > FEW_KEYS ? 1 : count;

	for (int i = 0; i < count; i++)
	{
		keys[i] = (OdpsField){.bytes = out->data + starts[i], .length = starts[i + 1] - starts[i]};
		if (keys[i].bytes[0] == ODPS_SLOT_NULL)
			odps_value_error(row, ERRCODE_NULL_VALUE_NOT_ALLOWED, "NULL map key",
							 psprintf("a map whose entry %d has no key", i + 1), NULL);
	}
	if (count > FEW_KEYS)
		qsort(keys, count, sizeof(OdpsField), compare_keys);
	for (int i = 1; i < count; i++)
	{
		for (int j = Max(i - reach, 0); j < i; j++)
		{
			if (compare_keys(&keys[i], &keys[j]) == 0)
				odps_value_error(row, ERRCODE_DATA_EXCEPTION, "duplicate map key",
								 "a map in which two entries have the same key", NULL);
		}
	}
}

static int
compare_names(const char *a, size_t a_length, const char *b)
{
	int order = pg_strncasecmp(a, b, a_length);

	return order != 0 ? order : -(b[a_length] != '\0');
}

static int
compare_members(const void *a, const void *b, void *arg)
{
	char **names = arg;

	return pg_strcasecmp(names[*(const int *) a], names[*(const int *) b]);
}

OdpsMembers
odps_members(const OdpsType *type)
{
	OdpsMembers members = {type->nchildren, palloc(type->nchildren * sizeof(char *)),
						   palloc(type->nchildren * sizeof(int))};

	for (int i = 0; i < members.count; i++)
	{
		members.names[i] = odps_from_utf8(type->names[i]);
		members.sorted[i] = i;
	}
	qsort_arg(members.sorted, members.count, sizeof(int), compare_members, members.names);
	return members;
}

int
odps_find_member(const OdpsMembers *members, const char *name, size_t length)
{
	int low = 0;
	int high = members->count;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = compare_names(name, length, members->names[members->sorted[middle]]);

		if (order == 0)
			return members->sorted[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return -1;
}
