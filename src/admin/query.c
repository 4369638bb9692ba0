/*
 * query.c
 *	  odps_query and odps_execute: a user's own SQL, with no foreign table.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "admin/server.h"
#include "client/scratch.h"
#include "scan/job_sql.h"
#include "scan/result.h"
#include "txn/overlay.h"

PG_FUNCTION_INFO_V1(odps_query);
PG_FUNCTION_INFO_V1(odps_execute);

/*
 * Columns bind by name.  But a select list often has none worth typing, so a
 * definition list of the same length binds in order, if no name contradicts that.
 */
static bool
binds_in_order(const OdpsTable *table, const OdpsSchema *result)
{
	if (table->desc->natts != result->ncolumns)
		return false;
	for (int i = 0; i < result->ncolumns; i++)
	{
		int found = odps_schema_find(result, table->columns[i].name);

		if (found >= 0 && found != i)
			return false;
	}
	return true;
}

static void
store_result(OdpsTable *table, Tuplestorestate *store)
{
	OdpsDownload *result = odps_result_open(odps_memo(CurrentMemoryContext), table);
	int natts = table->desc->natts;
	Datum *values = palloc(natts * sizeof(Datum));
	bool *isnull = palloc(natts * sizeof(bool));
	List *attnums = NIL;
	OdpsDecoder *decoder;
	OdpsRows *rows;

	for (int attnum = 1; attnum <= natts; attnum++)
		attnums = lappend_int(attnums, attnum);
	rows = binds_in_order(table, result->schema) ? odps_result_by_position(table, result, natts)
												 : odps_result_by_name(table, result, attnums);
	decoder = odps_rows_decoder(rows, attnums, NIL);
	odps_rows_start(rows, (OdpsPace){0});
	while (odps_rows_next(rows))
	{
		odps_rows_decode(rows, decoder, rows->fields, values, isnull);
		tuplestore_putvalues(store, table->desc, values, isnull);
	}
	odps_progress_clear();
}

Datum
odps_query(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	ForeignServer *server = odps_server_for_call(NameStr(*PG_GETARG_NAME(0)));
	MemoryContext scratch;
	OdpsOptions *options;

	if (get_call_result_type(fcinfo, NULL, NULL) != TYPEFUNC_COMPOSITE)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("odps_query needs a column definition list"),
				errhint("Write SELECT * FROM odps_query('server', '...') AS t (name type, ...)."));
	InitMaterializedSRF(fcinfo, 0);
	scratch = odps_scratch_begin();
	options = odps_options_for_server(server->serverid, GetUserId());
	options->query = text_to_cstring(PG_GETARG_TEXT_PP(1));
	store_result(odps_table_for_result(server->serverid, options, set->setDesc), set->setResult);
	odps_scratch_end(scratch);
	return (Datum) 0;
}

Datum
odps_execute(PG_FUNCTION_ARGS)
{
	ForeignServer *server = odps_server_for_call(NameStr(*PG_GETARG_NAME(0)));
	OdpsOptions *options = odps_options_for_server(server->serverid, GetUserId());
	OdpsJobSpec spec;
	OdpsJob *job;

	PreventCommandIfReadOnly("odps_execute()");
	odps_options_settle_project(options);
	spec = odps_job_for_user(options, text_to_cstring(PG_GETARG_TEXT_PP(1)), true);

	/* It would run before the transaction's own writes to the table, not after them. */
	odps_overlay_check_sql(spec.sql);

	/* Whatever the outcome, it may have changed a definition. */
	PG_TRY();
	{
		job = odps_job_run(&options->client, &spec);
	}
	PG_FINALLY();
	{
		odps_client_drop_caches();
	}
	PG_END_TRY();
	if (job->instance_id == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(job->instance_id));
}
