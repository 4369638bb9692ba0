/*
 * result.c
 *	  Decides how the columns of a result meet the columns that were declared.
 */
#include "postgres.h"

#include "scan/job_sql.h"
#include "scan/result.h"
#include "table/statement.h"
#include "txn/overlay.h"

OdpsDownload *
odps_result_open(OdpsMemo *memo, OdpsTable *table)
{
	OdpsJobSpec job;

	if (table->options->query == NULL)
		return odps_memo_instance(memo, table);
	job = odps_job_for_user(table->options, table->options->query, false);
	job.relid = table->relid;
	odps_overlay_check_sql(job.sql);
	return odps_memo_job(memo, table, &job);
}

static bool
is_declared(const OdpsTable *table, const char *name)
{
	for (int i = 0; i < table->desc->natts; i++)
	{
		if (pg_strcasecmp(table->columns[i].name, name) == 0)
			return true;
	}
	return false;
}

/*
 * The service calls a query's second "id" "id2", so binding by name would take
 * the first without a word.  Only the query's text tells that from a column
 * that is really called "id2", and with a star it cannot.
 */
static void
check_unambiguous(const OdpsTable *table, const OdpsSchema *result, const char *name)
{
	const char *sql = table->options->query;
	const char *renamed = psprintf("%s2", name);

	if (sql != NULL && odps_schema_find(result, renamed) >= 0 && !is_declared(table, renamed) &&
		odps_statement_mentions(sql, name) && !odps_statement_mentions(sql, renamed) &&
		!odps_statement_selects_star(sql))
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("column \"%s\" is ambiguous in the MaxCompute result for %s", name,
					   table->label),
				errdetail("The query has two columns of that name, and MaxCompute calls the second "
						  "\"%s\".",
						  renamed),
				errhint("Give them different names with AS, or declare both."));
}

OdpsRows *
odps_result_by_name(OdpsTable *table, OdpsDownload *result, List *attnums)
{
	OdpsRows *rows = odps_rows_create(table, list_length(attnums), 0);

	for (int i = 0; i < rows->nfields; i++)
	{
		rows->names[i] = table->columns[list_nth_int(attnums, i) - 1].name;
		check_unambiguous(table, result->schema, rows->names[i]);
	}
	odps_rows_bind(rows, list_make1(odps_slice_whole(result, NULL)));
	return rows;
}

OdpsRows *
odps_result_by_position(OdpsTable *table, OdpsDownload *result, int count)
{
	OdpsRows *rows = odps_rows_create(table, count, 0);

	if (result->schema->ncolumns < count)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the result of MaxCompute instance %s has %d columns, not %d",
					   result->instance_id, result->schema->ncolumns, count));
	for (int i = 0; i < count; i++)
		rows->names[i] = result->schema->columns[i].name;
	odps_rows_bind(rows, list_make1(odps_slice_whole(result, NULL)));
	return rows;
}
