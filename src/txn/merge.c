/*
 * merge.c
 *	  What a keyed table's rows are once the pending changes are applied.
 *
 * The versions of a key are brought together by sorting, which spills to disk
 * by itself.  Bloom filters keep most keys that have a single version out of the
 * sort; one that they let in by mistake comes out unchanged.
 *
 * Each version is a bytea that sorts by key and then by age:
 *		key, sequence number, Version, [a flag for each data column], row
 * and ends with the length of the key.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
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

#define KEYS_PER_WORD 4
#define MAX_FILTER_WORDS INT64CONST(1048576) /* 16 MB */

typedef enum Version
{
	VERSION_WHOLE,
	VERSION_PARTIAL,
	VERSION_DELETED,
} Version;

/*
 * One word of each of two filters.  All of a key's bits are in one such pair, and
 * so cost one cache miss; lib/bloomfilter.h would take ten for each filter.
 */
typedef struct FilterWord
{
	uint64 changed;
	uint64 repeated; /* keys with more than one version */
} FilterWord;

struct OdpsMerge
{
	const OdpsShape *shape;
	MemoryContext context;
	MemoryContext scratch; /* reset for each key that is built */
	int nkeys;
	int *keys; /* the fields of a row that identify it, partition keys included */

	FilterWord *filter;
	uint64 nwords; /* a power of two */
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

	merge->nwords = pg_nextpower2_64(Min(changes / KEYS_PER_WORD + 1, MAX_FILTER_WORDS));
	merge->filter = palloc0(merge->nwords * sizeof(FilterWord));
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

/* Starts a version with the row's key, and finds that key's place in the filters. */
static FilterWord *
begin_version(OdpsMerge *merge, const OdpsField *row, uint64 *bits)
{
	MemoryContext previous = MemoryContextSwitchTo(merge->scratch);
	StringInfo version = &merge->version;
	uint64 hash;

	version->len = VARHDRSZ;
	for (int i = 0; i < merge->nkeys; i++)
		odps_key_append(version, merge->shape->types[merge->keys[i]], &row[merge->keys[i]]);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(merge->scratch);

	hash =
		hash_bytes_extended((unsigned char *) version->data + VARHDRSZ, version->len - VARHDRSZ, 0);
	*bits = 0;
	for (int shift = 40; shift < 64; shift += 6)
		*bits |= UINT64CONST(1) << (hash >> shift & 63);
	return &merge->filter[hash & (merge->nwords - 1)];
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
odps_merge_note_change(OdpsMerge *merge, const OdpsField *row)
{
	uint64 bits;
	FilterWord *word = begin_version(merge, row, &bits);

	if ((word->changed & bits) == bits)
		word->repeated |= bits;
	word->changed |= bits;
}

bool
odps_merge_add_remote(OdpsMerge *merge, const OdpsField *row)
{
	uint64 bits;
	FilterWord *word = begin_version(merge, row, &bits);

	if ((word->changed & bits) != bits)
		return false;
	word->repeated |= bits;
	put_version(merge, 0, VERSION_WHOLE, 0, row);
	return true;
}

bool
odps_merge_add_change(OdpsMerge *merge, const OdpsField *row, const OdpsField *upsert)
{
	bool deleted = upsert[ODPS_UPSERT_OPERATION].integer == ODPS_OPERATION_DELETE;
	uint64 bits;
	const FilterWord *word = begin_version(merge, row, &bits);
	int nlisted;
	Version kind;

	if ((word->repeated & bits) != bits)
		return deleted;

	nlisted = odps_bigint_array_values(&upsert[ODPS_UPSERT_VALUE_COLUMNS], merge->listed,
									   merge->shape->ncolumns);
	kind = nlisted > 0 ? VERSION_PARTIAL : VERSION_WHOLE;
	put_version(merge, ++merge->sequence, deleted ? VERSION_DELETED : kind, nlisted, row);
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
