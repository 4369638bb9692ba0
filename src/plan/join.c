/*
 * join.c
 *	  Decides which joins MaxCompute runs.
 *
 * PostgreSQL offers a join relation once for each pair of inputs that can make
 * it.  One pair may work where another does not, so failure is not remembered.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"

#include "plan/pushed.h"

/* A placeholder counts as part of its relation even if it is a constant. */
static bool
can_be_key(Expr *expr)
{
	return !contain_subplans((Node *) expr) &&
		   pull_var_clause((Node *) expr, PVC_RECURSE_PLACEHOLDERS) != NIL;
}

/* The service refuses a join without one of these, as a cartesian product. */
static bool
is_join_key(const RestrictInfo *condition, const RelOptInfo *outer, const RelOptInfo *inner)
{
	if (!condition->can_join || !OidIsValid(condition->hashjoinoperator) ||
		!can_be_key((Expr *) get_leftop(condition->clause)) ||
		!can_be_key((Expr *) get_rightop(condition->clause)))
		return false;
	return (bms_is_subset(condition->left_relids, outer->relids) &&
			bms_is_subset(condition->right_relids, inner->relids)) ||
		   (bms_is_subset(condition->left_relids, inner->relids) &&
			bms_is_subset(condition->right_relids, outer->relids));
}

static const EquivalenceMember *
member_within(const EquivalenceClass *class, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, class->ec_members)
	{
		const EquivalenceMember *member = lfirst(cell);

		if (bms_is_subset(member->em_relids, rel->relids) && can_be_key(member->em_expr))
			return member;
	}
	return NULL;
}

/* Given "a.x = b.x AND a.x = 1", PostgreSQL tests each side against 1 and drops the key. */
static Expr *
implied_join_key(const PlannerInfo *root, const RelOptInfo *outer, const RelOptInfo *inner)
{
	ListCell *cell;

	foreach(cell, root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);
		const EquivalenceMember *left;
		const EquivalenceMember *right;
		Oid equality;

		if (!class->ec_has_const || class->ec_broken)
			continue;
		left = member_within(class, outer);
		right = member_within(class, inner);
		if (left == NULL || right == NULL)
			continue;
		equality = get_opfamily_member(linitial_oid(class->ec_opfamilies), left->em_datatype,
									   right->em_datatype, BTEqualStrategyNumber);
		if (OidIsValid(equality))
			return make_opclause(equality, BOOLOID, false, left->em_expr, right->em_expr,
								 InvalidOid, class->ec_collation);
	}
	return NULL;
}

/* The other types are these with the sides swapped, which are offered as well. */
static bool
can_send_type(JoinType type)
{
	return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_FULL || type == JOIN_SEMI ||
		   type == JOIN_ANTI;
}

void
odps_plan_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
					 JoinType type, JoinPathExtraData *extra)
{
	OdpsScope scope = odps_rel_scope(root, rel);
	List *on = NIL;
	List *after = NIL;
	List *local;
	bool has_key = false;
	OdpsSelect *select;
	Path *path;
	ListCell *cell;

	/* A subquery has no row marks of its own, but is fetched again under those above it. */
	if (rel->fdw_private != NULL || !can_send_type(type) || root->rowMarks != NIL ||
		!bms_is_empty(rel->lateral_relids))
		return;
	foreach(cell, extra->restrictlist)
	{
		RestrictInfo *condition = lfirst(cell);
		bool is_key = is_join_key(condition, outer, inner);

		if (!odps_condition_may_move(root, rel, condition))
			return;
		if (type == JOIN_INNER
				? !is_key
				: IS_OUTER_JOIN(type) && RINFO_IS_PUSHED_DOWN(condition, rel->relids))
			after = lappend(after, condition->clause);
		else
		{
			on = lappend(on, condition->clause);
			has_key |= is_key;
		}
	}
	if (!has_key && !IS_OUTER_JOIN(type))
	{
		Expr *key = implied_join_key(root, outer, inner);

		has_key = key != NULL;
		on = lappend(on, key);
	}
	if (!has_key)
		return;
	select = odps_select_join(odps_rel_select(outer), outer, odps_rel_select(inner), inner, type,
							  scope, on);
	select = odps_select_restrict(select, scope, after, &local);
	if (local == NIL)
		rel->fdw_private = select;
	path = odps_pushed_path(root, rel, select, rel->reltarget, rel->rows, local).path;
	if (path != NULL)
		add_path(rel, path);
}
