/*
 * choice.c
 *	  Decides the remote form of CASE and COALESCE.
 *
 * All results get one remote type here, since the service would choose its
 * own.  A numeric keeps the display scale of the branch that it came from.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "deparse/choice.h"
#include "deparse/decimal.h"

/* Gives the results of a CASE or COALESCE one remote type, and returns a model of it. */
static OdpsTerm *
unify_results(OdpsTerm **results, int count, Oid type)
{
	OdpsKind kind = odps_kind_of_type(type);

	for (int i = 0; i < count; i++)
	{
		/* A FLOAT may not become the same DOUBLE as it does locally. */
		if (results[i] == NULL || results[i]->opaque || odps_type_is_nested(&results[i]->type) ||
			results[i]->type.kind == ODPS_FLOAT)
			return NULL;
	}
	if (kind == ODPS_DECIMAL)
		return odps_decimal_unify(results, count);
	for (int i = 0; i < count; i++)
	{
		if (kind != ODPS_UNKNOWN)
			results[i] = odps_term_cast(results[i], kind);
		if (results[i] == NULL || !odps_type_equal(&results[i]->type, &results[0]->type))
			return NULL;
	}
	return odps_term_like(results[0], results[0]->sql);
}

/* A CASE with these conditions; a further result is the ELSE. */
static OdpsSql *
write_case(List *conditions, List *results)
{
	List *arms = NIL;
	ListCell *condition;
	ListCell *result;

	forboth(condition, conditions, result, results)
		arms = lappend(arms, odps_sql("WHEN $1 THEN $2", lfirst(condition), lfirst(result)));
	for_each_from(result, results, list_length(conditions))
		arms = lappend(arms, odps_sql("ELSE $1", lfirst(result)));
	return odps_sql("CASE $1 END", odps_sql_join(arms, " "));
}

/* CASE, or with no conditions COALESCE */
static OdpsTerm *
deparse_choice(OdpsScope *scope, List *conditions, List *result_exprs, Oid type)
{
	int count = list_length(result_exprs);
	OdpsTerm **results = palloc(count * sizeof(OdpsTerm *));
	List *values = NIL;
	List *scales = NIL;
	List *present = NIL;
	bool scale_varies = false;
	OdpsTerm *model;

	/* The grammar gives CASE at least one WHEN, and COALESCE one argument. */
	if (result_exprs == NIL)
		pg_unreachable();
	for (int i = 0; i < count; i++)
		results[i] = odps_deparse_term(scope, list_nth(result_exprs, i));
	model = unify_results(results, count, type);
	if (model == NULL)
		return NULL;
	model->display_scale = results[0]->display_scale;
	for (int i = 0; i < count; i++)
	{
		values = lappend(values, results[i]->sql);
		scales = lappend(scales, odps_decimal_display_scale(results[i]));
		present = lappend(present, odps_sql("$1 IS NOT NULL", results[i]->sql));
		scale_varies |=
			results[i]->varying_scale != NULL || results[i]->display_scale != model->display_scale;
	}
	if (scale_varies)
	{
		model->varying_scale = write_case(conditions ? conditions : present, scales);
		if (model->varying_scale == NULL)
			return NULL;
	}
	if (conditions != NIL)
		return odps_term_like(model, write_case(conditions, values));
	return odps_term_like(model, odps_sql("COALESCE($1)", odps_sql_join(values, ", ")));
}

static Node *
replace_case_subject(Node *node, void *subject)
{
	if (node != NULL && IsA(node, CaseTestExpr))
		return subject;
	return expression_tree_mutator(node, replace_case_subject, subject);
}

/* The parser leaves the subject of "CASE x WHEN" on the left of each equality. */
static OdpsSql *
deparse_when(OdpsScope *scope, Expr *subject, Expr *when)
{
	OpExpr equality;

	if (subject == NULL)
		return odps_deparse_condition(scope, when);
	if (!IsA(when, OpExpr))
		return NULL;
	equality = *(OpExpr *) when;
	equality.args =
		list_make2(replace_case_subject(linitial(equality.args), subject), lsecond(equality.args));
	return odps_deparse_condition(scope, (Expr *) copyObject(&equality));
}

OdpsTerm *
odps_deparse_case(const OdpsScope *scope, const CaseExpr *expr)
{
	OdpsScope inside = odps_plain_scope(scope);
	List *conditions = NIL;
	List *results = NIL;
	ListCell *cell;

	inside.guarded = true;

	/* Translated for each WHEN, nested subjects would take exponential time. */
	if (expr->arg != NULL)
	{
		OdpsTerm *subject = odps_deparse_term(&inside, expr->arg);

		if (subject == NULL)
			return NULL;
		inside.bindings = odps_bind(list_copy(inside.bindings), expr->arg, subject);
	}
	foreach(cell, expr->args)
	{
		const CaseWhen *when = lfirst(cell);

		conditions = lappend(conditions, deparse_when(&inside, expr->arg, when->expr));
		results = lappend(results, when->result);
	}
	if (!IsA(expr->defresult, Const) || !((Const *) expr->defresult)->constisnull)
		results = lappend(results, expr->defresult);
	return deparse_choice(&inside, conditions, results, expr->casetype);
}

OdpsTerm *
odps_deparse_coalesce(const OdpsScope *scope, const CoalesceExpr *expr)
{
	OdpsScope inside = odps_plain_scope(scope);

	inside.guarded = true;
	return deparse_choice(&inside, NIL, expr->args, expr->coalescetype);
}
