/*
 * analyze.c
 *	  Decides which rows ANALYZE samples.
 *
 * A sample is a hundred short ranges, spread evenly over the rows of some of
 * the partitions.  A table that only a job can read is not worth a bill: it
 * gets its row count from metadata, and no sample.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "client/scratch.h"
#include "scan/state.h"

#define SAMPLE_RANGES 100

/* Leaves most of a table's ration of sessions to queries. */
#define SAMPLE_PARTITIONS 50

/* For a table whose metadata has a size and no row count */
#define STORED_BYTES_PER_VALUE 4

static OdpsSource
open_source(Relation relation)
{
	OdpsSource source = {
		.table = odps_table_open(RelationGetRelid(relation), relation->rd_rel->relowner),
		.memo = odps_memo(CurrentMemoryContext)};

	odps_table_bind(source.table, true);
	return source;
}

static List *
sample_partitions(List *partitions)
{
	double step = Max((double) list_length(partitions) / SAMPLE_PARTITIONS, 1);
	double start = step * pg_prng_double(&pg_global_prng_state);
	List *chosen = NIL;

	for (int i = 0; i < Min(list_length(partitions), SAMPLE_PARTITIONS); i++)
		chosen = lappend(chosen, list_nth(partitions, (int) (start + i * step)));
	return chosen;
}

/* Adds rows "first" up to "end" of the open slices, which are counted as if end to end. */
static List *
add_run(List *sample, List *slices, int64 first, int64 end)
{
	int64 base = 0;
	ListCell *cell;

	foreach(cell, slices)
	{
		const OdpsSlice *whole = lfirst(cell);
		int64 from = Max(first - base, 0);
		int64 to = Min(end - base, whole->session->rows);

		if (from < to)
		{
			OdpsSlice *slice = odps_slice_whole(whole->session, whole->values);

			slice->first = from;
			slice->count = to - from;
			sample = lappend(sample, slice);
		}
		base += whole->session->rows;
	}
	return sample;
}

/* One run at a random place in each of SAMPLE_RANGES equal parts, "wanted" rows at most in all. */
static List *
sample_slices(List *slices, int64 total, int wanted)
{
	int runs = Min(SAMPLE_RANGES, wanted);
	int64 length = wanted / runs;
	int64 part = total / runs;
	List *sample = NIL;

	if (total <= wanted)
		return add_run(NIL, slices, 0, total);
	for (int i = 0; i < runs; i++)
	{
		int64 first =
			i * part + (int64) pg_prng_uint64_range(&pg_global_prng_state, 0, part - length);

		sample = add_run(sample, slices, first, first + length);
	}
	return sample;
}

/* Columns that no query can read are left NULL, so that the others still get statistics. */
static List *
readable_attnums(const OdpsTable *table, Bitmapset **columns)
{
	List *attnums = NIL;

	for (AttrNumber attnum = 1; attnum <= (AttrNumber) table->desc->natts; attnum++)
	{
		const OdpsBoundColumn *column = &table->columns[attnum - 1];
		OdpsMapping mapping;

		if (column->type == NULL)
			continue;
		mapping = odps_table_mapping(table, attnum);
		if (!odps_mapping_traits(&mapping).valid)
			continue;
		attnums = lappend_int(attnums, attnum);
		if (column->role == ODPS_COLUMN_DATA)
			*columns = bms_add_member(*columns, column->position);
	}
	return attnums;
}

static int
read_sample(OdpsSource *source, List *sample, MemoryContext keep, HeapTuple *tuples)
{
	TupleDesc desc = source->table->desc;
	Datum *values = palloc0(desc->natts * sizeof(Datum));
	bool *isnull = memset(palloc(desc->natts * sizeof(bool)), true, desc->natts * sizeof(bool));
	Bitmapset *columns = NULL;
	List *attnums = readable_attnums(source->table, &columns);
	OdpsRows *rows = odps_cursor_create(source, columns, true, NULL)->rows;
	OdpsDecoder *decoder;
	int count = 0;

	odps_rows_bind(rows, sample);
	decoder = odps_rows_decoder(rows, attnums, odps_cursor_fields(source->table, columns, attnums));
	odps_rows_start(rows, (OdpsPace){0});
	while (odps_rows_next(rows))
	{
		MemoryContext caller;

		odps_rows_decode(rows, decoder, rows->fields, values, isnull);
		caller = MemoryContextSwitchTo(keep);
		tuples[count++] = heap_form_tuple(desc, values, isnull);
		MemoryContextSwitchTo(caller);
	}
	return count;
}

static int
acquire_sample(Relation relation, int elevel, HeapTuple *tuples, int wanted, double *total_rows,
			   double *dead_rows)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = odps_scratch_begin();
	OdpsSource source = open_source(relation);
	List *slices = NIL;
	int partitions;
	int count = 0;

	odps_source_select(&source);
	partitions = list_length(source.partitions);
	*dead_rows = 0;
	*total_rows = (double) odps_source_rows(&source);
	if (*total_rows < 0)
		*total_rows = ceil((double) Max(odps_source_size(&source), 0) /
						   (STORED_BYTES_PER_VALUE * Max(source.table->info->schema.ncolumns, 1)));
	source.partitions = sample_partitions(source.partitions);
	if (odps_source_needs_job(&source, false) == NULL)
		slices = odps_source_slices(&source);

	odps_progress_phase(ODPS_PHASE_OPENING, source.table->relid, NULL);
	if (slices != NIL && odps_download_open(((OdpsSlice *) linitial(slices))->session))
	{
		int64 sampled_from = 0;
		ListCell *cell;

		odps_slices_open(slices, source.table->options->streams);
		foreach(cell, slices)
			sampled_from += ((OdpsSlice *) lfirst(cell))->session->rows;
		if (list_length(slices) == partitions || odps_source_rows(&source) < 0)
			*total_rows = (double) sampled_from * partitions / list_length(slices);
		count = read_sample(&source, sample_slices(slices, sampled_from, wanted), caller, tuples);
		*total_rows = Max(*total_rows, count);
	}
	ereport(elevel, errmsg("\"%s\": %d rows in sample, %.0f estimated total rows",
						   RelationGetRelationName(relation), count, *total_rows));
	odps_scratch_end(scratch);
	odps_progress_clear();
	return count;
}

static bool
analyze_table(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages)
{
	OdpsSource source = open_source(relation);
	const OdpsTableInfo *info = source.table->info;

	/* Nothing is known of a query or a view without running it. */
	if (info == NULL || info->kind == ODPS_TABLE_VIEW)
		return false;
	odps_source_select(&source);
	*pages = (BlockNumber) Min(Max(odps_source_size(&source), 0) / BLCKSZ + 1, PG_INT32_MAX);
	*acquire = acquire_sample;
	return true;
}

void
odps_analyze_callbacks(FdwRoutine *routine)
{
	routine->AnalyzeForeignTable = analyze_table;
}
