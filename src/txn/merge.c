/*
 * merge.c
 *	  What a keyed table's rows are once the pending changes are applied.
 *
 * The versions of a key are brought together by sorting, which spills to disk
 * by itself.  A Bloom filter keeps most remote rows out of the sort; one that
 * it lets in by mistake has a single version, and comes out unchanged.
 *
 * Each version is a bytea that sorts by key and then by age:
 *		key, sequence number, Version, [a flag for each data column], row
 * and ends with the length of the key.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "lib/bloomfilter.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "client/publish.h"
#include "compat.h"
#include "txn/key.h"
#include "txn/merge.h"

#define SORT_KB (16 * 1024)
#define MIN_FILTER_KB 1024
#define MAX_FILTER_KB (16 * 1024)

typedef enum Version
{
	VERSION_WHOLE,
	VERSION_PARTIAL,
	VERSION_DELETED,
} Version;

struct OdpsMerge
{
	const OdpsShape *shape;
	MemoryContext context;
	MemoryContext scratch; /* reset for each key that is built */
	int nkeys;
	int *keys; /* the fields of a row that identify it, partition keys included */

	bloom_filter *filter;
	Tuplesortstate *sort;
	uint64 sequence; /* 0 is the remote row's */
	bool sorted;

	StringInfoData version;
	const char *next; /* the version that the sort returned last, or NULL */
	int next_size;
	int next_key_size;

	StringInfoData key;	  /* that is being folded */
	StringInfoData state; /* its row so far; empty if there is none */
	OdpsField *row;
	OdpsField *patch;
	int64 *listed;
	bool *is_listed;
};

/*
 * Two bytes for each change.  Each of a key's bits costs a cache miss, so the
 * filter is told to expect a key for every four bits: it then sets three and not
 * ten, and still lets in under 1% of other keys.
 */
static bloom_filter *
create_filter(int64 changes)
{
	int64 wanted = Min(Max(changes * 2 / 1024, MIN_FILTER_KB), MAX_FILTER_KB);
	int kilobytes = (int) pg_nextpower2_32((uint32) wanted);

	return bloom_create(Max(changes, (int64) kilobytes * 1024 * BITS_PER_BYTE / 4), kilobytes, 0);
}

OdpsMerge *
odps_merge_create(const OdpsTableInfo *info, const OdpsShape *shape, int64 changes)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "odps_fdw merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	OdpsMerge *merge = palloc0(sizeof(OdpsMerge));
	Bitmapset *primary_key = odps_add_primary_key(info, NULL);

	merge->shape = shape;
	merge->context = context;
	merge->scratch = AllocSetContextCreate(context, "odps_fdw merge key", ALLOCSET_SMALL_SIZES);
	merge->keys = palloc(shape->nfields * sizeof(int));
	for (int i = 0; i < shape->nfields; i++)
		if (i >= shape->ndata || bms_is_member(shape->columns[i], primary_key))
			merge->keys[merge->nkeys++] = i;

	merge->filter = create_filter(changes);
	merge->sort = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
										Max(work_mem, SORT_KB), NULL, TUPLESORT_NONE);
	initStringInfo(&merge->version);
	initStringInfo(&merge->key);
	initStringInfo(&merge->state);
	merge->row = palloc(shape->nfields * sizeof(OdpsField));
	merge->patch = palloc(shape->nfields * sizeof(OdpsField));
	merge->listed = palloc(shape->ncolumns * sizeof(int64));
	merge->is_listed = palloc(shape->ncolumns * sizeof(bool));
	MemoryContextSwitchTo(previous);
	return merge;
}

/* Starts a version with the row's key, and returns the key's length. */
static int
begin_version(OdpsMerge *merge, const OdpsField *row)
{
	MemoryContext previous = MemoryContextSwitchTo(merge->scratch);

	merge->version.len = VARHDRSZ;
	for (int i = 0; i < merge->nkeys; i++)
		odps_key_append(&merge->version, merge->shape->types[merge->keys[i]], &row[merge->keys[i]]);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(merge->scratch);
	return merge->version.len - VARHDRSZ;
}

static unsigned char *
version_key(OdpsMerge *merge)
{
	return (unsigned char *) VARDATA(merge->version.data);
}

/* Completes the version and sorts it.  A partial one sets the first "nlisted" of merge->listed. */
static void
put_version(OdpsMerge *merge, uint64 sequence, Version kind, int nlisted, const OdpsField *row)
{
	const OdpsShape *shape = merge->shape;
	StringInfo version = &merge->version;
	int key_size = version->len - VARHDRSZ;

	pq_sendint64(version, sequence);
	pq_sendbyte(version, kind);
	if (kind == VERSION_PARTIAL)
	{
		memset(merge->is_listed, 0, shape->ncolumns * sizeof(bool));
		for (int i = 0; i < nlisted; i++)
			merge->is_listed[merge->listed[i]] = true;
		for (int i = 0; i < shape->ndata; i++)
			pq_sendbyte(version, merge->is_listed[shape->columns[i]]);
	}
	if (kind != VERSION_DELETED)
		odps_write_record(shape->layout, row, version);
	appendBinaryStringInfo(version, (const char *) &key_size, sizeof(key_size));

	SET_VARSIZE(version->data, version->len);
	tuplesort_putdatum(merge->sort, PointerGetDatum(version->data), false);
}

void
odps_merge_add_change(OdpsMerge *merge, const OdpsField *row, const OdpsField *upsert)
{
	int key_size = begin_version(merge, row);
	int nlisted = odps_bigint_array_values(&upsert[ODPS_UPSERT_VALUE_COLUMNS], merge->listed,
										   merge->shape->ncolumns);
	Version kind = nlisted > 0 ? VERSION_PARTIAL : VERSION_WHOLE;

	if (upsert[ODPS_UPSERT_OPERATION].integer == ODPS_OPERATION_DELETE)
		kind = VERSION_DELETED;
	bloom_add_element(merge->filter, version_key(merge), key_size);
	put_version(merge, ++merge->sequence, kind, nlisted, row);
}

bool
odps_merge_add_remote(OdpsMerge *merge, const OdpsField *row)
{
	int key_size = begin_version(merge, row);

	if (bloom_lacks_element(merge->filter, version_key(merge), key_size))
		return false;
	put_version(merge, 0, VERSION_WHOLE, 0, row);
	return true;
}

static void
fetch_version(OdpsMerge *merge)
{
	MemoryContext previous;
	Datum datum;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(merge->scratch);
	previous = MemoryContextSwitchTo(merge->scratch);
	merge->next = NULL;
	if (odps_tuplesort_next_datum(merge->sort, &datum, &isnull))
	{
		merge->next = VARDATA(DatumGetPointer(datum));
		merge->next_size = (int) (VARSIZE(DatumGetPointer(datum)) - VARHDRSZ - sizeof(int));
		memcpy(&merge->next_key_size, merge->next + merge->next_size, sizeof(int));
	}
	MemoryContextSwitchTo(previous);
}

static void
apply_patch(OdpsMerge *merge, const char *is_set, const char *record, int size)
{
	const OdpsShape *shape = merge->shape;
	StringInfoData patched = merge->version;

	odps_shape_parse(shape, merge->state.data, merge->state.len, merge->row);
	odps_shape_parse(shape, record, size, merge->patch);
	for (int i = 0; i < shape->ndata; i++)
		if (is_set[i])
			merge->row[i] = merge->patch[i];

	/* The buffer for building versions is idle by now; swap it with the state. */
	resetStringInfo(&patched);
	odps_write_record(shape->layout, merge->row, &patched);
	merge->version = merge->state;
	merge->state = patched;
}

static void
apply_version(OdpsMerge *merge)
{
	const char *body = merge->next + merge->next_key_size + sizeof(uint64);
	Version kind = (Version) *body++;
	const char *record = body + (kind == VERSION_PARTIAL ? merge->shape->ndata : 0);
	int size = (int) (merge->next + merge->next_size - record);

	if (kind == VERSION_PARTIAL && merge->state.len > 0)
		apply_patch(merge, body, record, size);
	else
	{
		/* A partial upsert of a new key leaves the other columns NULL, as they are here. */
		resetStringInfo(&merge->state);
		appendBinaryStringInfo(&merge->state, record, size);
	}
}

const OdpsField *
odps_merge_next(OdpsMerge *merge)
{
	if (!merge->sorted)
	{
		tuplesort_performsort(merge->sort);
		merge->sorted = true;
		fetch_version(merge);
	}

	while (merge->next != NULL)
	{
		resetStringInfo(&merge->key);
		resetStringInfo(&merge->state);
		appendBinaryStringInfo(&merge->key, merge->next, merge->next_key_size);
		do
		{
			apply_version(merge);
			fetch_version(merge);
		} while (merge->next != NULL && merge->next_key_size == merge->key.len &&
				 memcmp(merge->next, merge->key.data, merge->key.len) == 0);

		if (merge->state.len > 0)
		{
			odps_shape_parse(merge->shape, merge->state.data, merge->state.len, merge->row);
			return merge->row;
		}
	}
	return NULL;
}

void
odps_merge_end(OdpsMerge *merge)
{
	tuplesort_end(merge->sort);
	MemoryContextDelete(merge->context);
}
