/*
 * absorb.c
 *	  Decides which subqueries and CTEs in FROM join a remote statement.
 *
 * PostgreSQL offers a join or an aggregate to a wrapper only if its inputs
 * belong to that wrapper, which a subquery never does.  So a hook marks a
 * subquery as ours when all of it can be sent.  This hook, unlike planner_hook,
 * is in place in time for the query whose planning loads the library.
 */
#include "postgres.h"

#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "deparse/select_text.h"
#include "deparse/value.h"
#include "plan/absorb.h"
#include "plan/plan.h"
#include "plan/pushed.h"

static set_rel_pathlist_hook_type previous_hook;

/* NULL for the recursive reference, which is met before its CTE has a plan. */
static PlannerInfo *
cte_root(PlannerInfo *root, const RangeTblEntry *rte)
{
	ListCell *cte;
	ListCell *plan_id;

	for (Index level = 0; level < rte->ctelevelsup; level++)
		root = root->parent_root;
	forboth(cte, root->parse->cteList, plan_id, root->cte_plan_ids)
	{
		if (strcmp(lfirst_node(CommonTableExpr, cte)->ctename, rte->ctename) == 0)
			return list_nth(root->glob->subroots, lfirst_int(plan_id) - 1);
	}
	return NULL;
}

static PlannerInfo *
absorbable_root(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte)
{
	if (rel->reloptkind != RELOPT_BASEREL || !bms_is_empty(rel->lateral_relids))
		return NULL;

	/* No condition of the user's may be evaluated beside those of a barrier. */
	if (rte->rtekind == RTE_SUBQUERY)
		return rte->security_barrier ? NULL : rel->subroot;
	return rte->rtekind == RTE_CTE && !rte->self_reference ? cte_root(root, rte) : NULL;
}

/* The subquery as a derived table, with the conditions that stayed outside it */
static OdpsSelect *
derive(PlannerInfo *root, RelOptInfo *rel, PlannerInfo *subroot, const RelOptInfo *final_rel)
{
	List *conditions = NIL;
	List *exprs = NIL;
	List *names = NIL;
	OdpsSelect *select;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		if (!odps_condition_may_move(root, rel, lfirst(cell)))
			return NULL;
		conditions = lappend(conditions, lfirst_node(RestrictInfo, cell)->clause);
	}
	foreach(cell, pull_var_clause((Node *) list_concat_copy(rel->reltarget->exprs, conditions),
								  PVC_RECURSE_PLACEHOLDERS))
	{
		Var *var = lfirst(cell);

		if (var->varattno <= 0 || list_member(names, var))
			continue;
		names = lappend(names, var);
		exprs = lappend(
			exprs, list_nth_node(TargetEntry, subroot->processed_tlist, var->varattno - 1)->expr);
	}
	select = odps_select_subquery(final_rel->fdw_private, odps_rel_scope(subroot, final_rel),
								  odps_rel_scope(root, rel), exprs, names);
	foreach(cell, conditions)
		select = odps_select_where(select, odps_rel_scope(root, rel), lfirst(cell));
	return select;
}

static void
adopt_subquery(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	PlannerInfo *subroot;
	const RelOptInfo *final_rel;

	if (previous_hook != NULL)
		previous_hook(root, rel, relid, rte);
	subroot = absorbable_root(root, rel, rte);
	if (subroot == NULL)
		return;
	final_rel = fetch_upper_rel(subroot, UPPERREL_FINAL, NULL);
	if (final_rel->fdwroutine == NULL || final_rel->fdw_private == NULL ||
		final_rel->fdwroutine->GetForeignUpperPaths != odps_plan_upper_paths ||
		contain_volatile_functions((Node *) subroot->processed_tlist))
		return;

	/* Every reference to a CTE must see the same rows. */
	if (rte->rtekind == RTE_CTE && !odps_select_may_repeat(final_rel->fdw_private))
		return;
	rel->serverid = final_rel->serverid;
	rel->userid = final_rel->userid;
	rel->useridiscurrent = final_rel->useridiscurrent;
	rel->fdwroutine = final_rel->fdwroutine;
	rel->fdw_private = derive(root, rel, subroot, final_rel);
}

void
odps_plan_init(void)
{
	previous_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = adopt_subquery;
}

/*
 * A subquery's range table reaches the finished plan only through its
 * SubqueryScan.  Without one, its tables would escape their permission checks,
 * their locks, and the invalidation of cached plans.  A subplan that never
 * runs brings them back.  CTEs and subqueries in expressions have their own.
 */
static void
keep_range_tables(PlannerInfo *root, Relids relids)
{
	for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (rel == NULL || rel->subroot == NULL)
			continue;
		root->glob->subplans = lappend(root->glob->subplans, makeNode(Result));
		root->glob->subroots = lappend(root->glob->subroots, rel->subroot);
		odps_add_subplan_path(root->glob);
		keep_range_tables(rel->subroot, rel->subroot->all_baserels);
	}
}

static bool
uses_subplan(List *exprs)
{
	ListCell *cell;

	foreach(cell, odps_pull_params((Node *) exprs))
	{
		if (lfirst_node(Param, cell)->paramkind != PARAM_EXTERN)
			return true;
	}
	return contain_subplans((Node *) exprs);
}

/* InitPlans that were absorbed would never run, but EXPLAIN would show them as jobs. */
static void
drop_absorbed_initplans(PlannerInfo *root, const RelOptInfo *rel, List *evaluated)
{
	const Query *query = root->parse;
	List *local =
		list_make4(evaluated, root->processed_tlist, query->limitCount, query->limitOffset);

	if (!IS_UPPER_REL(rel))
		local = lappend(local, query->havingQual);
	if (query->commandType == CMD_SELECT && !query->hasModifyingCTE && !query->hasWindowFuncs &&
		!uses_subplan(local))
		root->init_plans = NIL;
}

void
odps_absorb_finish(PlannerInfo *root, const RelOptInfo *rel, List *evaluated)
{
	Relids relids = bms_is_empty(rel->relids) ? root->all_baserels : rel->relids;

	keep_range_tables(root, relids);
	if (bms_is_subset(root->all_baserels, relids))
		drop_absorbed_initplans(root, rel, evaluated);
}
