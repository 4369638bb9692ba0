/*
 * route.c
 *	  Decides whether a foreign table's own scan is a download or a job.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"

#include "deparse/value.h"
#include "plan/cost.h"
#include "txn/overlay.h"

typedef struct Route
{
	bool use_job;
	const char *reason;
} Route;

static Path *
make_base_path(PlannerInfo *root, RelOptInfo *rel, bool use_job, const char *reason)
{
	Route *route = palloc(sizeof(Route));
	Path *path = &odps_make_path(rel, rel->reltarget, rel->rows, route)->path;

	*route = (Route){use_job, reason};
	path->param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	return path;
}

static Path *
job_path(PlannerInfo *root, RelOptInfo *rel, const char *reason)
{
	OdpsBaseRel *base = rel->fdw_private;
	Path *path = make_base_path(root, rel, true, reason);
	double rows = base->source.extent.rows * base->filter_selectivity;

	odps_cost_job(path, list_make1(&base->source), rows,
				  base->source.extent.bytes * base->filter_selectivity);
	odps_cost_local_work(path, rel->baserestrictcost, rows);
	return path;
}

static Path *
download_path(PlannerInfo *root, RelOptInfo *rel, const char *reason, int workers)
{
	const OdpsBaseRel *base = rel->fdw_private;
	Path *path = make_base_path(root, rel, false, reason);

	path->rows = clamp_row_est(rel->rows / (workers + 1));
	path->parallel_workers = workers;
	path->parallel_aware = path->parallel_safe = workers > 0;
	odps_cost_download(path, &base->source, workers);
	odps_cost_local_work(path, rel->baserestrictcost, base->source.extent.rows / (workers + 1));
	return path;
}

/* Do the scan's rows go straight to the query's result, so that it may stop early? */
static bool
feeds_result(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return bms_membership(root->all_baserels) == BMS_SINGLETON && query->sortClause == NIL &&
		   query->groupClause == NIL && query->groupingSets == NIL &&
		   query->distinctClause == NIL && !query->hasAggs && !query->hasWindowFuncs &&
		   !root->hasHavingQual;
}

/* The query's LIMIT and OFFSET, of which either may be a NULL constant */
static List *
limit_bounds(const Query *query)
{
	Node *none = (Node *) makeNullConst(INT8OID, -1, InvalidOid);

	return list_make2(query->limitCount ? query->limitCount : none,
					  query->limitOffset ? query->limitOffset : none);
}

/* A generic plan does not know the bounds, so the scan evaluates them a second time. */
bool
odps_plan_has_bare_limit(const PlannerInfo *root, const RelOptInfo *rel)
{
	Node *bounds = (Node *) limit_bounds(root->parse);
	const Const *count = linitial((List *) bounds);

	return feeds_result(root) && rel->baserestrictinfo == NIL && !root->parse->hasTargetSRFs &&
		   !(IsA(count, Const) && count->constisnull) && !contain_volatile_functions(bounds) &&
		   !contain_subplans(bounds);
}

/* As many as a heap table of the same rows would get */
static int
count_workers(const PlannerInfo *root, RelOptInfo *rel)
{
	const OdpsBaseRel *base = rel->fdw_private;
	double row_bytes = MAXALIGN(SizeofHeapTupleHeader) + rel->reltarget->width;

	/* A parallel scan opens every session first, however few rows are wanted. */
	if (!rel->consider_parallel || odps_plan_has_bare_limit(root, rel) ||
		!bms_is_empty(rel->lateral_relids) ||
		odps_overlay_pending(base->source.table) != ODPS_PENDING_NONE)
		return 0;
	return compute_parallel_worker(rel, base->source.extent.rows * row_bytes / BLCKSZ, -1,
								   max_parallel_workers_per_gather);
}

static const char *
download_reason(const OdpsBaseRel *base)
{
	if (base->source.table->options->pushdown == ODPS_PUSHDOWN_NEVER)
		return "pushdown is never";
	if (base->filter == NULL && base->source.table->options->pushdown == ODPS_PUSHDOWN_ALWAYS)
		return "there is no work that can be sent";
	return "a download is estimated to be faster than a job";
}

void
odps_plan_base_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const OdpsBaseRel *base = rel->fdw_private;
	int workers = count_workers(root, rel);

	if (base->source.needs_job != NULL)
	{
		add_path(rel, job_path(root, rel, base->source.needs_job));
		return;
	}
	if (base->filter != NULL && base->source.table->options->pushdown == ODPS_PUSHDOWN_ALWAYS)
	{
		add_path(rel, job_path(root, rel, ODPS_REASON_ALWAYS));
		return;
	}
	add_path(rel, download_path(root, rel, download_reason(base), 0));
	if (workers > 0)
		add_partial_path(rel, download_path(root, rel, download_reason(base), workers));
	if (base->filter != NULL)
		add_path(rel, job_path(root, rel, ODPS_REASON_CHEAPER));
}

static List *
user_columns(const Bitmapset *attnums)
{
	List *list = NIL;

	for (int member = -FirstLowInvalidHeapAttributeNumber;
		 (member = bms_next_member(attnums, member)) >= 0;)
		list = lappend_int(list, member + FirstLowInvalidHeapAttributeNumber);
	return list;
}

ForeignScan *
odps_plan_base_scan(PlannerInfo *root, RelOptInfo *rel, const ForeignPath *path, List *tlist,
					List *clauses)
{
	const OdpsBaseRel *base = rel->fdw_private;
	const Route *route = linitial(path->fdw_private);
	const PlanRowMark *mark = get_plan_rowmark(root->rowMarks, rel->relid);
	OdpsSourceSpec source = base->source.spec;
	List *exprs = NIL;
	OdpsScanSpec spec = {
		.sources = list_make1(&source),
		.use_job = route->use_job,
		.reason = pstrdup(route->reason),
		.attnums = user_columns(base->attnums),
		.bare_limit = odps_plan_has_bare_limit(root, rel),
		.pending = odps_overlay_pending(base->source.table),
		.operation = root->parse->commandType,
		.modifying = root->parse->commandType != CMD_INSERT &&
					 bms_is_member((int) rel->relid, root->all_result_relids),
	};

	spec.locking = spec.modifying || (mark != NULL && mark->strength != LCS_NONE);

	/* The executor sees to it that these never cost a job for each outer row. */
	source.conditions = list_concat_copy(source.conditions, base->per_row_conditions);
	if (base->filter != NULL)
	{
		spec.statement = odps_template_build(base->filter, true);
		exprs = odps_sql_holes(base->filter).values;
	}
	exprs = list_concat(exprs, odps_pull_params((Node *) source.conditions));
	if (spec.bare_limit)
		exprs = list_concat(exprs, limit_bounds(root->parse));

	/* From 1 up, tuple_fraction is a number of rows: a LIMIT, or the one row of EXISTS. */
	if (feeds_result(root) && root->tuple_fraction >= 1)
		spec.limit = (int64) Min(
			root->tuple_fraction * Max(base->source.extent.rows / rel->rows, 1), PG_INT32_MAX);
	return make_foreignscan(tlist, extract_actual_clauses(clauses, false), rel->relid,
							copyObject(exprs), odps_scan_spec_pack(&spec), NIL, NIL, NULL);
}
