/*
 * cursor.c
 *	  Decides between a download and a job, and lays pending writes over either.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "client/progress.h"
#include "scan/cursor.h"
#include "scan/job_sql.h"
#include "scan/spec.h"
#include "table/partition.h"
#include "txn/lock.h"

typedef struct Tally
{
	char *const *values;
	int64 rows;
} Tally;

OdpsCursor *
odps_cursor_create(OdpsSource *source, const Bitmapset *columns, bool keys, OdpsOverlay *overlay)
{
	const OdpsSchema *schema = &source->table->info->schema;
	int nkeys = schema->npartition_keys;
	OdpsCursor *cursor = palloc0(sizeof(OdpsCursor));
	OdpsRows *rows = odps_rows_create(source->table, bms_num_members(columns) + nkeys, nkeys);
	int field = 0;

	for (int i = 0; i < schema->ncolumns + nkeys; i++)
	{
		if (i < schema->ncolumns && !bms_is_member(i, columns))
			continue;
		if (i < schema->ncolumns || keys || overlay != NULL)
			rows->names[field] = schema->columns[i].name;
		rows->types[field++] = schema->columns[i].type;
	}
	cursor->source = source;
	cursor->rows = rows;
	cursor->overlay = overlay;
	cursor->exact_types = overlay != NULL;
	return cursor;
}

List *
odps_cursor_fields(const OdpsTable *table, Bitmapset *columns, List *attnums)
{
	int ncolumns = bms_num_members(columns);
	List *fields = NIL;
	ListCell *cell;

	foreach(cell, attnums)
	{
		const OdpsBoundColumn *column = &table->columns[lfirst_int(cell) - 1];

		fields = lappend_int(fields, column->role == ODPS_COLUMN_DATA
										 ? bms_member_index(columns, column->position)
										 : ncolumns + column->position);
	}
	return fields;
}

/* Selects the remote partitions that still matter, and returns those with pending writes. */
static List *
select_partitions(OdpsCursor *cursor)
{
	OdpsSource *source = cursor->source;
	List *kept = NIL;
	ListCell *cell;

	odps_source_select(source);
	if (cursor->overlay == NULL)
		return NIL;
	foreach(cell, source->partitions)
	{
		if (odps_overlay_cleared(cursor->overlay, ((OdpsPartition *) lfirst(cell))->values))
			source->whole = false;
		else
			kept = lappend(kept, lfirst(cell));
	}
	source->partitions = kept;
	return odps_source_covered(source, odps_overlay_partitions(cursor->overlay));
}

static void
use_job(OdpsCursor *cursor, const OdpsRoute *route, const char *reason)
{
	const OdpsSource *source = cursor->source;

	/* Time travel may find rows in partitions that are gone from the listing. */
	cursor->job_reason = reason;
	if (source->partitions != NIL || (source->whole && source->table->options->as_of != NULL))
		cursor->job = odps_job_for_columns(cursor->source, cursor->rows->names,
										   cursor->rows->nfields, route->filter);
}

void
odps_cursor_prepare(OdpsCursor *cursor, const OdpsRoute *route)
{
	List *pending = select_partitions(cursor);
	const char *reason = odps_source_needs_job(cursor->source, route->limit > 0);

	if (route->job_reason != NULL || reason != NULL)
		use_job(cursor, route, route->job_reason != NULL ? route->job_reason : reason);
	if (cursor->overlay != NULL)
		odps_overlay_start(cursor->overlay, pending);
}

/* The slices of the route, with the first session open. */
static List *
open_slices(OdpsCursor *cursor, const OdpsRoute *route)
{
	OdpsSource *source = cursor->source;
	OdpsDownload *result;

	if (cursor->job_reason == NULL)
	{
		List *slices;

		if (route->limit == 0)
			odps_source_guard(source);
		slices = odps_source_slices(source);
		odps_progress_phase(ODPS_PHASE_OPENING, source->table->relid, NULL);
		if (slices == NIL || odps_download_open(((OdpsSlice *) linitial(slices))->session))
			return slices;
		use_job(cursor, route, "the service offers no download of this table");
	}
	odps_source_guard(source);
	if (cursor->job.sql == NULL)
		return NIL;
	odps_source_check_view(source);
	result = odps_memo_job(source->memo, source->table, &cursor->job);
	return list_make1(odps_slice_whole(result, NULL));
}

void
odps_cursor_bind(OdpsCursor *cursor, const OdpsRoute *route)
{
	OdpsRows *rows = cursor->rows;
	size_t size = rows->nfields * sizeof(OdpsType *);
	const OdpsType **defined = memcpy(palloc(size), rows->types, size);

	odps_rows_bind(rows, open_slices(cursor, route));
	for (int i = 0; i < rows->nfields && cursor->exact_types; i++)
	{
		if (!odps_type_equal(defined[i], rows->types[i]))
			odps_table_changed(rows->table);
	}
}

OdpsPace
odps_cursor_pace(const OdpsCursor *cursor)
{
	return (OdpsPace){.rows = odps_source_rows(cursor->source),
					  .bytes = odps_source_size(cursor->source)};
}

OdpsCursor *
odps_cursor_open(OdpsTable *table, Bitmapset **columns, CommandId command)
{
	OdpsOverlay *overlay = odps_overlay_create(table, command, columns);
	OdpsSource *source = palloc(sizeof(OdpsSource));
	OdpsRoute route = {0};
	OdpsCursor *cursor;

	/* A context of its own keeps the memo from outliving this read. */
	*source = (OdpsSource){.table = table,
						   .memo = odps_memo(AllocSetContextCreate(
							   CurrentMemoryContext, "odps_fdw read", ALLOCSET_SMALL_SIZES)),
						   .unguarded = true};
	odps_lock_note_read(table);
	cursor = odps_cursor_create(source, *columns, true, overlay);
	cursor->exact_types = true;
	odps_cursor_prepare(cursor, &route);
	odps_cursor_bind(cursor, &route);
	odps_rows_start(cursor->rows, odps_cursor_pace(cursor));
	return cursor;
}

const OdpsField *
odps_cursor_next(OdpsCursor *cursor)
{
	while (!cursor->remote_done && odps_rows_next(cursor->rows))
	{
		if (cursor->overlay == NULL || odps_overlay_admit(cursor->overlay, cursor->rows->fields))
			return cursor->rows->fields;
		CHECK_FOR_INTERRUPTS();
	}
	cursor->remote_done = true;
	cursor->rows->position = (OdpsPosition){0};
	return cursor->overlay != NULL ? odps_overlay_next(cursor->overlay) : NULL;
}

static void
add_tally(OdpsCursor *cursor, char *const *values, int64 remote_rows)
{
	Tally *tally = palloc(sizeof(Tally));

	*tally = (Tally){values, remote_rows};
	if (cursor->overlay != NULL)
		tally->rows += odps_overlay_count(cursor->overlay, values);
	if (tally->rows > 0)
		cursor->tallies = lappend(cursor->tallies, tally);
}

void
odps_cursor_count(OdpsCursor *cursor)
{
	OdpsSource counted;
	List *pending = select_partitions(cursor);
	bool many = list_length(cursor->source->partitions) > ODPS_MAX_DOWNLOAD_PARTITIONS;
	List *slices;
	ListCell *cell;

	/* A session's count is exact.  When sessions would be rationed, the listing's has to do. */
	counted = *cursor->source;
	counted.partitions = NIL;
	foreach(cell, cursor->source->partitions)
	{
		OdpsPartition *partition = lfirst(cell);

		if (many && partition->rows > 0)
			add_tally(cursor, partition->values, partition->rows);
		else
			counted.partitions = lappend(counted.partitions, partition);
	}
	slices = odps_source_slices(&counted);
	odps_progress_phase(ODPS_PHASE_OPENING, counted.table->relid, NULL);
	odps_slices_open(slices, counted.table->options->streams);
	foreach(cell, slices)
		add_tally(cursor, ((OdpsSlice *) lfirst(cell))->values,
				  ((OdpsSlice *) lfirst(cell))->session->rows);

	foreach(cell, odps_source_unlisted(cursor->source, pending))
		add_tally(cursor, ((OdpsPartition *) lfirst(cell))->values, 0);
}

const OdpsField *
odps_cursor_next_partition(OdpsCursor *cursor)
{
	OdpsRows *rows = cursor->rows;
	const Tally *tally;

	if (cursor->tallies == NIL)
		return NULL;
	tally = llast(cursor->tallies);
	cursor->tallies = list_delete_last(cursor->tallies);
	cursor->count = tally->rows;
	for (int key = 0; key < rows->nkeys; key++)
		odps_partition_field(rows->table, key, tally->values[key],
							 &rows->fields[rows->nfields - rows->nkeys + key]);
	return rows->fields;
}

void
odps_cursor_close(OdpsCursor *cursor)
{
	if (cursor->overlay != NULL)
		odps_overlay_end(cursor->overlay);
}
