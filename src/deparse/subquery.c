/*
 * subquery.c
 *	  Decides which subqueries in expressions are sent, and in what form.
 *
 * A scalar subquery is sent only if it aggregates to exactly one row, so the
 * service never has to say what no row or two rows mean.  A correlated one is
 * grouped by its side of the correlation and joined, which rests on nothing
 * but LEFT JOIN.  PostgreSQL has already made joins of most IN and EXISTS.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "deparse/compare.h"
#include "deparse/select_text.h"
#include "deparse/subquery.h"
#include "deparse/value.h"

/* Finds the plan's SELECT, and the scope and expression of its first column. */
static const OdpsSelect *
find_select(const OdpsScope *outside, const SubPlan *plan, OdpsScope *inside, Expr **result)
{
	PlannerInfo *subroot = list_nth(outside->root->glob->subroots, plan->plan_id - 1);
	const RelOptInfo *final_rel = fetch_upper_rel(subroot, UPPERREL_FINAL, NULL);
	const OdpsSelect *select = final_rel->fdw_private;

	if (final_rel->serverid != outside->rel->serverid ||
		final_rel->userid != outside->rel->userid || select == NULL)
		return NULL;
	*inside = (OdpsScope){.root = subroot, .rel = final_rel, .bindings = select->bindings};
	*result = linitial_node(TargetEntry, subroot->processed_tlist)->expr;
	return select;
}

OdpsScalarSubquery *
odps_subquery_open(OdpsScope *outside, Expr *expr)
{
	OdpsScalarSubquery found = {.outside = outside};
	OdpsScalarSubquery *subquery;

	if (IsA(expr, Param) && outside->clause >= ODPS_CLAUSE_HAVING)
		found.plan = odps_constant_initplan(outside->root, (Param *) expr);
	if (IsA(expr, SubPlan) && outside->clause == ODPS_CLAUSE_WHERE)
		found.plan = (SubPlan *) expr;
	if (found.plan == NULL || found.plan->subLinkType != EXPR_SUBLINK)
		return NULL;
	found.select = find_select(outside, found.plan, &found.inside, &found.result);
	if (found.select == NULL || !found.select->grouped || found.select->keys != NIL ||
		found.select->having != NIL || found.select->limit > 0 ||
		(found.select->correlations != NIL) != IsA(expr, SubPlan))
		return NULL;

	/* Unless it is joined, it is written out wherever its result, or a part of that, is used. */
	if (IsA(expr, Param) && !odps_select_may_repeat(found.select))
		return NULL;
	found.alias = odps_sql_alias();
	subquery = palloc(sizeof(OdpsScalarSubquery));
	*subquery = found;
	return subquery;
}

OdpsSql *
odps_subquery_export(OdpsSql *inner, void *arg)
{
	OdpsScalarSubquery *subquery = arg;

	if (inner == NULL)
		return NULL;
	if (subquery->select->correlations == NIL)
		return odps_sql("($1)", odps_select_write(subquery->select, list_make1(inner)));
	return odps_select_list_column(subquery->alias,
								   odps_select_list_add(&subquery->columns, inner));
}

/* The outer query's scope, in which the subquery's parameters stand for their arguments */
static OdpsScope
argument_scope(const OdpsScalarSubquery *subquery, Expr *outer)
{
	OdpsScope plain = odps_plain_scope(subquery->outside);
	List *bindings = NIL;
	ListCell *param;

	foreach(param, odps_pull_params((Node *) outer))
	{
		ListCell *id;
		ListCell *argument;

		forboth(id, subquery->plan->parParam, argument, subquery->plan->args)
		{
			if (lfirst_node(Param, param)->paramkind == PARAM_EXEC &&
				lfirst_node(Param, param)->paramid == lfirst_int(id))
				bindings =
					odps_bind(bindings, lfirst(param), odps_deparse_term(&plain, lfirst(argument)));
		}
	}
	plain.bindings = bindings;
	return plain;
}

bool
odps_subquery_close(OdpsScalarSubquery *subquery)
{
	OdpsSelect grouped = *subquery->select;
	List *on = NIL;
	OdpsSql *join;
	ListCell *cell;

	if (grouped.correlations == NIL)
		return true;
	foreach(cell, grouped.correlations)
	{
		const OdpsCorrelation *correlation = lfirst(cell);
		OdpsScope scope = argument_scope(subquery, correlation->outer);
		int side = correlation->inner_side;
		OdpsTerm *terms[2];

		terms[side] = correlation->inner;
		terms[1 - side] = odps_deparse_term(&scope, correlation->outer);
		if (!odps_align_for_equality(correlation->equality, terms))
			return false;

		/* A placeholder may be a constant, and a join on one is a cartesian product. */
		if (!odps_sql_has_column(terms[0]->sql) || !odps_sql_has_column(terms[1]->sql))
			return false;
		grouped.keys = list_append_unique_ptr(grouped.keys, terms[side]->sql);
		on = lappend(on, odps_sql("($1 = $2)", odps_subquery_export(terms[side]->sql, subquery),
								  terms[1 - side]->sql));
	}
	join = odps_sql("LEFT OUTER JOIN ($1) $2 ON $3", odps_select_write(&grouped, subquery->columns),
					subquery->alias, odps_sql_join(on, " AND "));
	if (join == NULL)
		return false;
	subquery->outside->joins = lappend(subquery->outside->joins, join);
	return true;
}

static bool
is_count(const Node *node)
{
	return IsA(node, Aggref) && (((const Aggref *) node)->aggfnoid == F_COUNT_ ||
								 ((const Aggref *) node)->aggfnoid == F_COUNT_ANY);
}

/* Is this expression over aggregates sure to be NULL when they see no rows? */
static bool
is_null_without_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Aggref))
		return !is_count(node);
	if (IsA(node, RelabelType) || IsA(node, List) ||
		(IsA(node, FuncExpr) && func_strict(((FuncExpr *) node)->funcid)) ||
		(IsA(node, OpExpr) && op_strict(((OpExpr *) node)->opno)))
		return expression_tree_walker(node, is_null_without_rows, context);
	return false;
}

OdpsTerm *
odps_deparse_scalar_subquery(OdpsScope *scope, Expr *expr)
{
	OdpsScalarSubquery *subquery = odps_subquery_open(scope, expr);
	OdpsTerm *term = subquery ? odps_deparse_term(&subquery->inside, subquery->result) : NULL;

	if (term == NULL || term->opaque)
		return NULL;
	term = odps_term_map(term, odps_subquery_export, subquery);
	if (term != NULL && IsA(expr, SubPlan) &&
		!is_null_without_rows((Node *) subquery->result, NULL))
		term = is_count((Node *) subquery->result)
				   ? odps_term_like(term, odps_sql("COALESCE($1, 0L)", term->sql))
				   : NULL;
	return term != NULL && odps_subquery_close(subquery) ? term : NULL;
}

OdpsSql *
odps_deparse_in_subquery(OdpsScope *scope, Expr *condition)
{
	bool negated = is_notclause(condition);
	const SubPlan *plan = (const SubPlan *) (negated ? get_notclausearg(condition) : condition);
	const OpExpr *equality;
	const OdpsSelect *select;
	OdpsScope outside = *scope;
	OdpsScope inside;
	Expr *result;
	OdpsTerm *terms[2];

	if (!IsA(plan, SubPlan) || plan->subLinkType != ANY_SUBLINK || plan->parParam != NIL ||
		!IsA(plan->testexpr, OpExpr))
		return NULL;
	equality = (const OpExpr *) plan->testexpr;
	select = find_select(scope, plan, &inside, &result);
	if (select == NULL || select->correlations != NIL ||
		list_length(odps_pull_params(lsecond(equality->args))) != 1)
		return NULL;

	/* The equality's right side is the subquery's column, as a parameter, perhaps cast. */
	outside.clause = ODPS_CLAUSE_PLAIN;
	terms[0] = odps_deparse_term(&outside, linitial(equality->args));
	inside.bindings = odps_bind(NIL, linitial(odps_pull_params(lsecond(equality->args))),
								odps_deparse_term(&inside, result));
	terms[1] = odps_deparse_term(&inside, lsecond(equality->args));
	if (!odps_align_for_equality(equality, terms))
		return NULL;
	return odps_sql(negated ? "($1 NOT IN ($2))" : "($1 IN ($2))", terms[0]->sql,
					odps_select_write(select, list_make1(terms[1]->sql)));
}
