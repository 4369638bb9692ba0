/*
 * change_plan.c
 *	  What an UPDATE or DELETE depends on, as far as its query tells.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "modify/change_plan.h"

void
odps_change_add_targets(PlannerInfo *root, Index rtindex, RangeTblEntry *entry, Relation relation)
{
	add_row_identity_var(
		root, makeVar((int) rtindex, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
		rtindex, "ctid");

	/* Core adds the old row for UPDATE and for row triggers, but not for RETURNING. */
	if (root->parse->commandType == CMD_DELETE && root->parse->returningList != NIL)
		add_row_identity_var(
			root, makeVar((int) rtindex, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0), rtindex,
			"wholerow");
}

/* The conditions on a target.  Those of policies and security barriers are not in the join tree. */
static List *
restrictions(PlannerInfo *root, Index rtindex)
{
	return extract_actual_clauses(find_base_rel(root, (int) rtindex)->baserestrictinfo, false);
}

/* The expressions that choose the statement's rows and give their new values */
static List *
deciding_expressions(PlannerInfo *root)
{
	List *expressions = list_make1(root->parse->jointree);
	ListCell *cell;

	/* A junk Var is a row identity, and not the user's. */
	foreach(cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst(cell);

		if (!(entry->resjunk && IsA(entry->expr, Var)))
			expressions = lappend(expressions, entry);
	}

	/* A correlated IN can leave the join tree, to become a lateral item. */
	for (int i = 1; i < root->simple_rel_array_size; i++)
		if (root->simple_rel_array[i] != NULL)
			expressions = list_concat(expressions, root->simple_rel_array[i]->lateral_vars);
	return expressions;
}

/*
 * A target's ctid is a handle, and any other scan's is invalid.  The usual way to
 * remove duplicates, WHERE ctid NOT IN (SELECT min(ctid) ...), would remove all rows.
 */
static void
check_system_columns(PlannerInfo *root, Index rtindex)
{
	Bitmapset *used = NULL;

	pull_varattnos((Node *) deciding_expressions(root), root->parse->resultRelation, &used);
	pull_varattnos((Node *) restrictions(root, rtindex), rtindex, &used);
	for (AttrNumber attnum = -1; attnum > FirstLowInvalidHeapAttributeNumber; attnum--)
		if (attnum != TableOidAttributeNumber &&
			bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot change rows of foreign table \"%s\" by system column \"%s\"",
						   get_rel_name(planner_rt_fetch(rtindex, root)->relid),
						   NameStr(SystemAttributeDefinition(attnum)->attname)),
					errdetail("A MaxCompute row has no such value."),
					errhint("Choose rows by their primary key, or by partition."));
}

static bool
is_within(const PlannerInfo *inner, const PlannerInfo *outer)
{
	while (inner != NULL && inner != outer)
		inner = inner->parent_root;
	return inner != NULL;
}

/* contain_volatile_functions() does not look into a subquery that has been planned. */
static bool
has_volatile_subplan(Node *node, PlannerGlobal *glob)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, SubPlan))
		foreach(cell, glob->subroots)
		{
			const PlannerInfo *subroot = lfirst(cell);

			if (is_within(subroot, list_nth(glob->subroots, ((SubPlan *) node)->plan_id - 1)) &&
				contain_volatile_functions((Node *) subroot->parse))
				return true;
		}
	return expression_tree_walker(node, has_volatile_subplan, glob);
}

/* Whether two rows with the same values might fare differently */
static bool
is_choice_volatile(PlannerInfo *root, List *own)
{
	List *conditions = list_make2(root->parse->jointree, own);
	ListCell *cell;

	/* A correlated IN can become a lateral item of any kind. */
	foreach(cell, root->parse->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->lateral)
			conditions = lappend(conditions,
								 list_make5(entry->subquery, entry->functions, entry->values_lists,
											entry->tablefunc, entry->tablesample));
	}
	return contain_volatile_functions((Node *) conditions) ||
		   has_volatile_subplan((Node *) conditions, root->glob);
}

/* The attributes that a DELETE looks at; 0 if it depends on single rows in another way */
static List *
used_attributes(PlannerInfo *root, Index rtindex)
{
	List *own = restrictions(root, rtindex);
	Bitmapset *used = NULL;
	List *attnums = NIL;
	int member = -1;

	pull_varattnos((Node *) find_base_rel(root, (int) rtindex)->reltarget->exprs, rtindex, &used);
	pull_varattnos((Node *) own, rtindex, &used);

	while ((member = bms_next_member(used, member)) >= 0)
		if (member + FirstLowInvalidHeapAttributeNumber >= 0)
			attnums = lappend_int(attnums, member + FirstLowInvalidHeapAttributeNumber);
	if (is_choice_volatile(root, own))
		attnums = lappend_int(attnums, 0);
	return attnums;
}

static bool
assigns_in_part(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, FieldStore) ||
		(IsA(node, SubscriptingRef) && ((SubscriptingRef *) node)->refassgnexpr != NULL))
		return true;
	return expression_tree_walker(node, assigns_in_part, context);
}

/* The attributes of which an UPDATE sets a field or an element */
static List *
partly_assigned_attributes(PlannerInfo *root, Index rtindex)
{
	List *attnums = NIL;
	List *targets;
	List *columns;
	ListCell *target;
	ListCell *column;

	get_translated_update_targetlist(root, rtindex, &targets, &columns);
	forboth(target, targets, column, columns)
		if (assigns_in_part(lfirst(target), NULL))
			attnums = lappend_int(attnums, lfirst_int(column));
	return attnums;
}

List *
odps_change_plan(PlannerInfo *root, Index rtindex)
{
	check_system_columns(root, rtindex);
	return list_make2(makeBoolean(bms_membership(root->all_baserels) == BMS_MULTIPLE),
					  root->parse->commandType == CMD_UPDATE
						  ? partly_assigned_attributes(root, rtindex)
						  : used_attributes(root, rtindex));
}
