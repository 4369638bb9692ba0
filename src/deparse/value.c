/*
 * value.c
 *	  Decides whether an expression stays the same throughout a statement.
 *
 * Each new value in remote SQL is a new job, so a value that follows the rows
 * of an outer query is never sent.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"

#include "deparse/value.h"

static bool
collect_params(Node *node, void *list)
{
	List **params = list;

	if (node == NULL)
		return false;
	if (IsA(node, Param))
		*params = lappend(*params, node);
	return expression_tree_walker(node, collect_params, list);
}

List *
odps_pull_params(Node *node)
{
	List *params = NIL;

	collect_params(node, &params);
	return params;
}

/* While a subquery is planned, plan_params holds what it takes from that level. */
static bool
runs_once(const PlannerInfo *root)
{
	for (root = root->parent_root; root != NULL; root = root->parent_root)
	{
		if (root->plan_params != NIL || root->hasRecursion)
			return false;
	}
	return true;
}

SubPlan *
odps_constant_initplan(PlannerInfo *root, const Param *param)
{
	for (; root != NULL && param->paramkind == PARAM_EXEC; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->init_plans)
		{
			SubPlan *initplan = lfirst(cell);

			if (list_member_int(initplan->setParam, param->paramid))
				return runs_once(root) ? initplan : NULL;
		}
	}
	return NULL;
}

bool
odps_varies_by_row(PlannerInfo *root, Node *node)
{
	ListCell *cell;

	foreach(cell, odps_pull_params(node))
	{
		const Param *param = lfirst(cell);

		if (param->paramkind != PARAM_EXTERN && odps_constant_initplan(root, param) == NULL)
			return true;
	}
	return false;
}

static bool
needs_a_row(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_PlaceHolderVar:
		case T_Aggref:
		case T_GroupingFunc:
		case T_WindowFunc:
		case T_SubPlan:
		case T_AlternativeSubPlan:
		case T_CurrentOfExpr:
			return true;
		default:
			return expression_tree_walker(node, needs_a_row, context);
	}
}

static bool
is_users_function(Oid function, void *context)
{
	return function >= FirstGenbkiObjectId || function == F_CURRENT_SETTING_TEXT ||
		   function == F_CURRENT_SETTING_TEXT_BOOL;
}

/* Does the user have a say in the value?  One that comes from the clock alone holds no surprise. */
static bool
has_users_input(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, Param) || check_functions_in_node(node, is_users_function, NULL) ||
		   expression_tree_walker(node, has_users_input, context);
}

/* As in CASE WHEN $1 <> 0 THEN 1 / $1 END, where computing it first would raise an error */
static bool
may_need_its_guard(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
		return false;
	return has_users_input(node, NULL);
}

bool
odps_is_value(const OdpsScope *scope, Expr *expr)
{
	Node *node = (Node *) expr;

	return !needs_a_row(node, NULL) && !odps_varies_by_row(scope->root, node) &&
		   !contain_volatile_functions(node) && !expression_returns_set(node) &&
		   !(scope->guarded && may_need_its_guard(node));
}

bool
odps_could_inline(const OdpsScope *scope, Expr *value)
{
	ListCell *cell;

	if (scope->clause < ODPS_CLAUSE_HAVING)
		return false;
	foreach(cell, odps_pull_params((Node *) value))
	{
		if (lfirst_node(Param, cell)->paramkind == PARAM_EXEC)
			return true;
	}
	return false;
}
