/*
 * explain.c
 *	  What EXPLAIN says of a scan: its route, what that costs, and what happened.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"

#include "compat.h"
#include "scan/state.h"

/* auto_explain also calls us, as a statement ends; no request may make that statement fail. */
static bool
may_ask_service(const OdpsScan *scan)
{
	return (scan->node->ss.ps.state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) ||
		   (ActivePortal != NULL && ActivePortal->commandTag == CMDTAG_EXPLAIN);
}

static bool
has_parameter(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, Param) || expression_tree_walker(node, has_parameter, context));
}

/* Parameters have no values without a run.  Returns whether a condition needed one. */
static bool
describe_without_parameters(OdpsScan *scan)
{
	bool dropped = false;
	ListCell *cell;

	foreach(cell, scan->sources)
	{
		OdpsSource *source = lfirst(cell);
		List *conditions = source->conditions;
		ListCell *condition;

		source->conditions = NIL;
		foreach(condition, conditions)
		{
			if (has_parameter(lfirst(condition), NULL))
				dropped = true;
			else
				source->conditions = lappend(source->conditions, lfirst(condition));
		}
	}
	odps_pass_describe(scan);
	return dropped;
}

static void
explain_tables(const OdpsScan *scan, ExplainState *es)
{
	List *labels = NIL;
	ListCell *cell;

	foreach(cell, scan->sources)
	{
		const OdpsTable *table = ((OdpsSource *) lfirst(cell))->table;

		if (table->name.table != NULL)
			labels = lappend(labels, pstrdup(table->label));
	}
	if (labels != NIL)
		ExplainPropertyList("Remote Tables", labels, es);
}

static void
explain_route(const OdpsScan *scan, ExplainState *es)
{
	const OdpsScanSpec *spec = scan->spec;
	const char *job_reason = scan->report.started ? scan->report.job_reason
							 : spec->use_job	  ? spec->reason
												  : NULL;
	const char *route = "table download, not billed inside a VPC";
	const char *reason = spec->reason;

	if (scan->first->table->options->instance_id != NULL)
		route = "result of an earlier job, not billed inside a VPC";
	else if (scan->kind == ODPS_SCAN_PARTITIONS)
	{
		route = "row counts, not billed";
		reason = "whole partitions are deleted";
	}
	else if (job_reason != NULL)
	{
		route = "SQL job, billed";
		reason = job_reason;
	}
	ExplainPropertyText("Route", route, es);
	ExplainPropertyText("Reason", reason, es);
}

static void
explain_partitions(const OdpsScan *scan, bool by_parameter, ExplainState *es)
{
	bool partitioned = false;
	int read = 0;
	int listed = 0;
	ListCell *cell;

	foreach(cell, scan->sources)
	{
		const OdpsSource *source = lfirst(cell);
		OdpsTable *table = source->table;

		if (table->info == NULL || table->info->schema.npartition_keys == 0)
			continue;
		partitioned = true;
		read += source->selected;

		/* The scan itself never learnt how many partitions its equalities kept out. */
		if (es->analyze && source->narrowed && may_ask_service(scan) &&
			table->client->odps_endpoint != NULL)
			listed += list_length(odps_memo_listing(source->memo, table, table->fixed_keys));
		else
			listed += source->listed;
	}
	if (!partitioned)
		return;
	ExplainPropertyInteger(by_parameter ? "Partitions Before Parameters" : "Partitions Read", NULL,
						   read, es);
	if (es->analyze)
		ExplainPropertyInteger("Partitions Pruned", NULL, Max(listed - read, 0), es);
}

static void
explain_work(const OdpsScanReport *report, ExplainState *es)
{
	const OdpsStats *stats = &report->stats;

	if (report->instance_id != NULL)
		ExplainPropertyText("Instance ID", report->instance_id, es);
	ExplainPropertyInteger("Sessions", NULL, stats->sessions, es);
	ExplainPropertyInteger("Requests", NULL, stats->requests, es);
	ExplainPropertyInteger("Retries", NULL, stats->retries, es);
	ExplainPropertyInteger("Bytes Sent", NULL, stats->bytes_sent, es);
	ExplainPropertyInteger("Bytes Received", NULL, stats->bytes_received, es);
	if (es->timing)
		ExplainPropertyFloat("Wait Time", "ms", (double) stats->wait_us / 1000, 3, es);
}

static void
explain_scan(ForeignScanState *node, ExplainState *es)
{
	OdpsScan *scan = node->fdw_state;
	bool by_parameter = false;
	OdpsScanReport ran;

	/* The workers' requests count, and those made below do not. */
	odps_parallel_detach(scan);
	ran = scan->report;
	if (node->ss.ps.state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY)
		by_parameter = describe_without_parameters(scan);
	explain_tables(scan, es);
	explain_route(scan, es);
	if (scan->report.started)
		explain_partitions(scan, by_parameter, es);
	if (es->verbose && scan->report.sql != NULL)
		ExplainPropertyText("Remote SQL", scan->report.sql, es);
	if (es->analyze)
		explain_work(&ran, es);
}

void
odps_explain_callbacks(FdwRoutine *routine)
{
	routine->ExplainForeignScan = explain_scan;
}
