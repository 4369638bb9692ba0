/*
 * pass.c
 *	  Turns a plan into one reading of remote rows, with the decoder for them.
 */
#include "postgres.h"

#include "common/int.h"
#include "executor/executor.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "deparse/template.h"
#include "scan/job_sql.h"
#include "scan/result.h"
#include "scan/state.h"
#include "txn/spelling.h"

/* Finds the remote columns behind the plan's attributes, and those that writes need too. */
static void
bind_scan(OdpsScan *scan, bool reading)
{
	OdpsTable *table = scan->first->table;
	EState *estate = scan->node->ss.ps.state;
	MemoryContext caller;
	ListCell *cell;

	if (scan->bound || scan->kind == ODPS_SCAN_PUSHED)
		return;
	caller = MemoryContextSwitchTo(estate->es_query_cxt);
	odps_table_bind(table, false);
	foreach(cell, scan->spec->attnums)
	{
		const OdpsBoundColumn *column = odps_table_column(table, (AttrNumber) lfirst_int(cell));

		if (column->role == ODPS_COLUMN_DELETE_FLAG)
			scan->false_attnums = lappend_int(scan->false_attnums, lfirst_int(cell));
		else if (column->role != ODPS_COLUMN_DROPPED)
			scan->attnums = lappend_int(scan->attnums, lfirst_int(cell));
		if (column->role == ODPS_COLUMN_DATA)
			scan->columns = bms_add_member(scan->columns, column->position);
		scan->needs_keys |= column->role == ODPS_COLUMN_PARTITION;
	}
	if (scan->spec->modifying && table->info != NULL)
	{
		if (reading)
			scan->identity = odps_identity_create(table, scan->spec->operation, &scan->columns);
		scan->needs_keys = true;
		if (table->info->nprimary_key == 0)
			scan->kind = ODPS_SCAN_PARTITIONS;
	}
	if (reading && table->info != NULL && table->options->as_of == NULL)
		scan->overlay = odps_overlay_create(table, estate->es_snapshot->curcid, &scan->columns);
	scan->bound = true;
	MemoryContextSwitchTo(caller);
}

static NullableDatum *
evaluate_expressions(const OdpsScan *scan)
{
	NullableDatum *values = palloc(list_length(scan->expressions) * sizeof(NullableDatum));
	ListCell *cell;

	foreach(cell, scan->expressions)
	{
		NullableDatum *value = &values[foreach_current_index(cell)];

		value->value = ExecEvalExpr(lfirst(cell), scan->node->ss.ps.ps_ExprContext, &value->isnull);
	}
	return values;
}

/* A cached plan can outlive the remote types for which its SQL was written. */
static bool
template_fits(const OdpsScan *scan, int number)
{
	const OdpsSource *source = list_nth(scan->sources, number);
	const OdpsSourceSpec *spec = list_nth(scan->spec->sources, number);

	return odps_table_fingerprint(source->table) == spec->fingerprint;
}

/* The most rows that a bare LIMIT and its OFFSET can ask for; 0 for all. */
static int64
limit_rows(const OdpsScan *scan, const NullableDatum *values)
{
	const NullableDatum *count;
	const NullableDatum *offset;
	int64 rows;

	if (!scan->spec->bare_limit)
		return 0;

	/* Plain EXPLAIN has no values, and goes by the planner's guess. */
	if (values == NULL)
		return Max(scan->spec->limit, 1);
	count = &values[list_length(scan->expressions) - 2];
	offset = count + 1;
	if (count->isnull)
		return 0;
	if (pg_add_s64_overflow(DatumGetInt64(count->value),
							offset->isnull ? 0 : DatumGetInt64(offset->value), &rows))
		return PG_INT64_MAX;
	return rows;
}

static OdpsRoute
table_route(const OdpsScan *scan, const NullableDatum *values)
{
	const OdpsScanSpec *spec = scan->spec;
	OdpsRoute route = {.job_reason = spec->use_job ? spec->reason : NULL,
					   .limit = limit_rows(scan, values)};

	/* The plan still gives the right rows, but its filter is lost and it may prune too little. */
	if (!template_fits(scan, 0))
	{
		ResetPlanCache();
		return route;
	}

	/* A filter that was chosen before a partial upsert could hide the row that it changes. */
	if (spec->pending != ODPS_PENDING_PATCHES &&
		odps_overlay_pending(scan->first->table) == ODPS_PENDING_PATCHES)
		return route;
	if (spec->statement != NIL)
		route.filter = odps_template_render(spec->statement, values, NIL);
	return route;
}

static OdpsJobSpec
pushed_job(OdpsScan *scan, const NullableDatum *values)
{
	ListCell *cell;

	foreach(cell, scan->sources)
	{
		OdpsSource *source = lfirst(cell);

		odps_source_select(source);
		if (!template_fits(scan, foreach_current_index(cell)))
			odps_table_changed(source->table);
	}
	return odps_job_for_template(scan->sources, scan->spec->statement, values);
}

static void
report_route(OdpsScan *scan, const char *job_reason, const char *sql)
{
	OdpsScanReport *report = &scan->report;
	ListCell *cell;

	if (report->sql != NULL)
		pfree(report->sql);
	report->sql = sql != NULL ? MemoryContextStrdup(GetMemoryChunkContext(scan), sql) : NULL;
	report->job_reason = job_reason;
	report->started = true;
	foreach(cell, scan->sources)
		((OdpsSource *) lfirst(cell))->selected =
			list_length(((OdpsSource *) lfirst(cell))->partitions);
}

static OdpsCursor *
create_cursor(OdpsScan *scan)
{
	OdpsCursor *cursor =
		odps_cursor_create(scan->first, scan->columns, scan->needs_keys, scan->overlay);

	cursor->exact_types |= scan->identity != NULL;
	return cursor;
}

void
odps_pass_describe(OdpsScan *scan)
{
	bind_scan(scan, false);
	if (scan->kind == ODPS_SCAN_PUSHED)
		report_route(scan, scan->spec->reason, pushed_job(scan, NULL).sql);
	else if (scan->kind == ODPS_SCAN_RESULT)
		report_route(scan, scan->spec->reason, scan->first->table->options->query);
	else if (scan->kind == ODPS_SCAN_PARTITIONS)
	{
		odps_source_select(scan->first);
		report_route(scan, NULL, NULL);
	}
	else
	{
		OdpsCursor *cursor = create_cursor(scan);
		OdpsRoute route = table_route(scan, NULL);

		odps_cursor_prepare(cursor, &route);
		report_route(scan, cursor->job_reason, cursor->job.sql);
	}
}

/* A type that cannot be read is reported before a job is paid for. */
static void
check_types(const OdpsScan *scan, const OdpsRows *rows, List *fields)
{
	ListCell *cell;

	foreach(cell, scan->attnums)
	{
		OdpsMapping mapping = odps_table_mapping(rows->table, (AttrNumber) lfirst_int(cell));

		if (!odps_mapping_traits(&mapping).valid)
		{
			/* The definition may be out of date, so let the next statement look again. */
			odps_client_drop_caches();
			odps_rows_decoder(rows, scan->attnums, fields);
		}
	}
}

static void
open_table(OdpsScan *scan, OdpsPass *pass, List *slices)
{
	OdpsCursor *cursor = create_cursor(scan);
	List *fields = odps_cursor_fields(scan->first->table, scan->columns, scan->attnums);

	pass->cursor = cursor;
	pass->rows = cursor->rows;
	if (slices != NIL)
		odps_rows_bind(pass->rows, slices);
	else if (scan->kind == ODPS_SCAN_PARTITIONS)
		odps_cursor_count(cursor);
	else
	{
		OdpsRoute route = table_route(scan, evaluate_expressions(scan));

		pass->limit = route.limit;
		odps_cursor_prepare(cursor, &route);
		if (cursor->job_reason != NULL)
			check_types(scan, pass->rows, fields);
		odps_cursor_bind(cursor, &route);
	}
	if (scan->identity != NULL)
		odps_check_spellings(scan->first->table, scan->first->partitions);
	if (slices == NIL)
		report_route(scan, cursor->job_reason, cursor->job.sql);
	pass->decoder = odps_rows_decoder(pass->rows, scan->attnums, fields);
}

static void
open_result(OdpsScan *scan, OdpsPass *pass)
{
	OdpsTable *table = scan->first->table;

	pass->rows =
		odps_result_by_name(table, odps_result_open(scan->first->memo, table), scan->attnums);
	pass->decoder = odps_rows_decoder(pass->rows, scan->attnums, NIL);
	report_route(scan, scan->spec->reason, table->options->query);
}

static void
open_pushed(OdpsScan *scan, OdpsPass *pass)
{
	OdpsTable *table = scan->first->table;
	OdpsJobSpec job = pushed_job(scan, evaluate_expressions(scan));
	TupleDesc desc = scan->slot->tts_tupleDescriptor;
	int count = desc->natts - list_length(scan->computed);
	OdpsMapping *mappings = palloc(count * sizeof(OdpsMapping));
	OdpsBridgeTable bridge = table->bridge;
	OdpsDownload *result;
	ListCell *cell;

	foreach(cell, scan->sources)
	{
		odps_source_guard(lfirst(cell));
		odps_source_check_view(lfirst(cell));
	}
	result = odps_memo_job(scan->first->memo, table, &job);
	pass->rows = odps_result_by_position(table, result, count);
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		const char *name = NameStr(attribute->attname);

		mappings[i] = (OdpsMapping){.name = *name != '\0' ? name : pass->rows->names[i],
									.remote = pass->rows->types[i],
									.type = attribute->atttypid,
									.typmod = attribute->atttypmod,
									.field = i,
									.position = i};
	}
	if (list_length(scan->sources) > 1)
		bridge.name = NULL;
	pass->decoder = odps_decoder_create(&bridge, mappings, count);
	report_route(scan, scan->spec->reason, job.sql);
}

void
odps_pass_open(OdpsScan *scan, List *slices)
{
	MemoryContext context =
		AllocSetContextCreate(GetMemoryChunkContext(scan), "odps_fdw scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	OdpsPass *pass = palloc0(sizeof(OdpsPass));

	pass->context = context;
	bind_scan(scan, true);
	if (scan->kind == ODPS_SCAN_PUSHED)
		open_pushed(scan, pass);
	else if (scan->kind == ODPS_SCAN_RESULT)
		open_result(scan, pass);
	else
		open_table(scan, pass, slices);
	if (pass->rows->spec.slices != NIL)
		scan->report.instance_id =
			((OdpsSlice *) linitial(pass->rows->spec.slices))->session->instance_id;
	scan->pass = pass;
	MemoryContextSwitchTo(caller);
}

OdpsPace
odps_pass_pace(const OdpsScan *scan)
{
	OdpsPace pace =
		scan->pass->cursor != NULL ? odps_cursor_pace(scan->pass->cursor) : (OdpsPace){0};

	pace.limit = scan->pass->limit > 0 ? Min(scan->pass->limit, PG_INT32_MAX) : scan->spec->limit;
	return pace;
}

void
odps_pass_close(OdpsScan *scan)
{
	if (scan->pass == NULL)
		return;

	/* A reply that has all but ended leaves its connection for the next statement. */
	odps_pump();
	ExecClearTuple(scan->slot);
	MemoryContextDelete(scan->pass->context);
	scan->pass = NULL;
	odps_progress_clear();
}
