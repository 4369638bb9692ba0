/*
 * pushed.c
 *	  Decides whether a remote SELECT can run as one job, and makes its plan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "deparse/select_text.h"
#include "deparse/value.h"
#include "plan/absorb.h"
#include "plan/cost.h"
#include "plan/output.h"
#include "plan/pushed.h"

typedef struct Statement
{
	OdpsSql *sql;
	OdpsSqlHoles holes;
	OdpsOutput *output;
	List *local;
	const char *reason;
} Statement;

static bool
is_same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static Oid
effective_user(const OdpsPlanSource *source)
{
	return OidIsValid(source->spec.userid) ? source->spec.userid : GetUserId();
}

/* The job and the reading of its result follow the first source's options. */
static bool
can_share_job(const OdpsPlanSource *first, const OdpsPlanSource *other)
{
	const OdpsOptions *a = first->table->options;
	const OdpsOptions *b = other->table->options;

	return first->table->serverid == other->table->serverid &&
		   effective_user(first) == effective_user(other) && is_same_text(a->project, b->project) &&
		   is_same_text(a->timezone, b->timezone) && equal(a->sql_settings, b->sql_settings);
}

/* Everything that the executor will evaluate to write the statement */
static List *
statement_inputs(const Statement *statement)
{
	List *inputs = list_copy(statement->holes.values);
	ListCell *cell;

	foreach(cell, statement->holes.sources)
		inputs = list_concat(
			inputs,
			odps_pull_params((Node *) ((const OdpsPlanSource *) lfirst(cell))->spec.conditions));
	return inputs;
}

static bool
can_run(PlannerInfo *root, const Statement *statement)
{
	List *sources = statement->holes.sources;
	const OdpsPlanSource *first = linitial(sources);
	bool has_view = false;
	bool guards_differ = false;
	ListCell *cell;

	foreach(cell, sources)
	{
		const OdpsPlanSource *source = lfirst(cell);

		if (!can_share_job(first, source))
			return false;
		has_view |= source->table->info->kind == ODPS_TABLE_VIEW;
		guards_differ |=
			source->table->options->allow_full_scan != first->table->options->allow_full_scan;
	}

	/* Only the service can guard the tables behind a view, by one setting for the whole job. */
	if (has_view && (statement->sql->needs_settings || guards_differ))
		return false;

	/* An InitPlan of an absorbed subquery is attached to no plan, so it never runs. */
	return !odps_varies_by_row(root, (Node *) statement_inputs(statement));
}

bool
odps_condition_may_move(PlannerInfo *root, const RelOptInfo *rel, RestrictInfo *condition)
{
	/* As in WHERE $1 <> '' AND id = $1::int, where it keeps the rest from being evaluated */
	if (condition->pseudoconstant && odps_pull_params((Node *) condition->clause) != NIL)
		return false;

	/* The service may test a statement's conditions in any order, and so before row security. */
	for (int relid = -1; (relid = bms_next_member(rel->relids, relid)) >= 0;)
	{
		RelOptInfo *member = root->simple_rel_array[relid];

		if (member != NULL && !restriction_is_securely_promotable(condition, member))
			return false;
	}
	return true;
}

OdpsPushedPath
odps_pushed_path(PlannerInfo *root, RelOptInfo *rel, const OdpsSelect *select, PathTarget *target,
				 double rows, List *local)
{
	Statement *statement = palloc0(sizeof(Statement));
	bool always = true;
	const char *needs_job = NULL;
	bool all_need_jobs = true;
	double fetched;
	QualCost local_cost;
	Path *path;
	ListCell *cell;

	if (select == NULL || select->correlations != NIL)
		return (OdpsPushedPath){0};
	statement->local = local;
	statement->output = odps_output_create(root, select, list_concat_copy(target->exprs, local));
	if (statement->output != NULL)
		statement->sql = odps_select_write(select, statement->output->columns);
	if (statement->sql == NULL)
		return (OdpsPushedPath){0};
	statement->holes = odps_sql_holes(statement->sql);
	if (!can_run(root, statement))
		return (OdpsPushedPath){0};

	foreach(cell, statement->holes.sources)
	{
		const OdpsPlanSource *source = lfirst(cell);

		always &= source->table->options->pushdown == ODPS_PUSHDOWN_ALWAYS;
		all_need_jobs &= source->needs_job != NULL;
		needs_job = needs_job ? needs_job : source->needs_job;
	}
	statement->reason = always ? ODPS_REASON_ALWAYS : needs_job ? needs_job : ODPS_REASON_CHEAPER;

	path = &odps_make_path(rel, target, rows, statement)->path;
	if (always)
	{
		odps_cost_forced(path);
		return (OdpsPushedPath){path, true};
	}
	fetched = clamp_row_est(
		rows / Max(clauselist_selectivity(root, local, 0, JOIN_INNER, NULL), 1 / rows / 1000));
	odps_cost_job(path, statement->holes.sources, fetched,
				  fetched * target->width * ODPS_COMPRESSED_SHARE);
	cost_qual_eval(&local_cost, local, root);
	odps_cost_local_work(path, local_cost, fetched);
	return (OdpsPushedPath){path, all_need_jobs && list_length(statement->holes.sources) == 1};
}

ForeignScan *
odps_plan_pushed_scan(PlannerInfo *root, RelOptInfo *rel, const ForeignPath *path, List *tlist)
{
	const Statement *statement = linitial(path->fdw_private);
	List *inputs = statement_inputs(statement);
	OdpsScanSpec spec = {.use_job = true,
						 .reason = pstrdup(statement->reason),
						 .statement = odps_template_build(statement->sql, false),
						 .computed = statement->output->computed};
	ListCell *cell;

	foreach(cell, statement->holes.sources)
	{
		OdpsSourceSpec *source = &((OdpsPlanSource *) lfirst(cell))->spec;

		spec.sources = lappend(spec.sources, source);

		/* PostgreSQL does not see these conditions, but the plan depends on their functions. */
		extract_query_dependencies_walker((Node *) source->conditions, root);
	}

	/* Whether the sources share a user may depend on who runs the plan. */
	root->glob->dependsOnRole = true;
	odps_absorb_finish(root, rel, list_concat_copy(inputs, statement->local));
	return make_foreignscan(tlist, statement->local, 0, copyObject(inputs),
							odps_scan_spec_pack(&spec), statement->output->tlist, NIL, NULL);
}
