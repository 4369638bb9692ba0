/*
 * expr.c
 *	  Decides what each kind of expression node becomes in MaxCompute SQL.
 *
 * Every piece of SQL made here is bracketed or closed by a keyword, so the
 * precedence of the service's operators never matters.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "deparse/choice.h"
#include "deparse/compare.h"
#include "deparse/shippable.h"
#include "deparse/subquery.h"
#include "deparse/value.h"

/* The service's parser recurses, and how deep it can is not documented. */
#define MAX_DEPTH 64

List *
odps_bind(List *bindings, Expr *expr, OdpsTerm *term)
{
	OdpsBinding *binding;

	if (term == NULL)
		return bindings;
	binding = palloc(sizeof(OdpsBinding));
	*binding = (OdpsBinding){expr, term};
	return lappend(bindings, binding);
}

/* A column above an outer join differs from itself below only in its nulling marks. */
static bool
is_same_expr(const Expr *a, const Expr *b)
{
	if (nodeTag(a) != nodeTag(b))
		return false;
	if (IsA(a, Var))
		return ((const Var *) a)->varno == ((const Var *) b)->varno &&
			   ((const Var *) a)->varattno == ((const Var *) b)->varattno;
	if (IsA(a, PlaceHolderVar))
		return ((const PlaceHolderVar *) a)->phid == ((const PlaceHolderVar *) b)->phid;
	return equal(a, b);
}

OdpsTerm *
odps_bound_term(List *bindings, const Expr *expr)
{
	ListCell *cell;

	foreach(cell, bindings)
	{
		const OdpsBinding *binding = lfirst(cell);

		if (is_same_expr(binding->expr, expr))
			return binding->term;
	}
	return NULL;
}

/* The SQL of a term that behaves as the local value does */
static OdpsSql *
deparse_operand(OdpsScope *scope, Expr *expr)
{
	const OdpsTerm *term = odps_deparse_term(scope, expr);

	return term != NULL && !term->opaque ? term->sql : NULL;
}

OdpsScope
odps_plain_scope(const OdpsScope *scope)
{
	return (OdpsScope){.root = scope->root,
					   .rel = scope->rel,
					   .bindings = scope->bindings,
					   .guarded = scope->guarded,
					   .depth = scope->depth};
}

static OdpsTerm *
deparse_call(OdpsScope *scope, Oid function_oid, List *arguments, Oid collation)
{
	const OdpsFunction *function = odps_function_find(function_oid);
	OdpsCall call = {.exprs = arguments, .collation = collation};

	if (function == NULL)
		return NULL;
	for (int i = 0; i < list_length(arguments); i++)
		call.terms[i] = odps_deparse_term(scope, list_nth(arguments, i));
	return odps_function_call(function, &call);
}

static OdpsTerm *
deparse_operator(OdpsScope *scope, const OpExpr *op)
{
	if (odps_function_find(get_opcode(op->opno)) != NULL)
		return deparse_call(scope, get_opcode(op->opno), op->args, op->inputcollid);
	return odps_term(odps_deparse_comparison(scope, op, false), ODPS_BOOLEAN);
}

/* FILTER turns the rows that it rejects into NULL, which every aggregate here skips. */
static OdpsTerm *
deparse_aggregate(const OdpsScope *scope, const Aggref *aggref)
{
	const OdpsFunction *function = odps_function_find(aggref->aggfnoid);
	OdpsScope inside = odps_plain_scope(scope);
	OdpsCall call = {.exprs = get_tlist_exprs(aggref->args, false),
					 .collation = aggref->inputcollid,
					 .distinct = aggref->aggdistinct != NIL};

	if (function == NULL || aggref->aggorder != NIL || aggref->aggsplit != AGGSPLIT_SIMPLE)
		return NULL;
	inside.guarded |= aggref->aggfilter != NULL;
	if (!aggref->aggstar)
		call.terms[0] = odps_deparse_term(&inside, linitial(call.exprs));
	if (aggref->aggfilter != NULL)
	{
		const OdpsTerm *value =
			aggref->aggstar ? odps_term(odps_sql_text("1"), ODPS_INT) : call.terms[0];

		if (value == NULL)
			return NULL;
		inside.guarded = scope->guarded;
		call.terms[0] = odps_term_like(
			value, odps_sql("CASE WHEN $1 THEN $2 END",
							odps_deparse_condition(&inside, aggref->aggfilter), value->sql));
		if (call.terms[0] == NULL)
			return NULL;
	}
	return odps_function_call(function, &call);
}

/* With "as_condition", NULL may come out as false, and a filter's AND may leave out an arm. */
static OdpsSql *
deparse_connective(OdpsScope *scope, const BoolExpr *expr, bool as_condition)
{
	bool loose = as_condition && expr->boolop == AND_EXPR && scope->clause == ODPS_CLAUSE_FILTER;
	bool was_guarded = scope->guarded;
	List *arms = NIL;
	ListCell *cell;

	if (list_length(expr->args) > ODPS_MAX_CONDITIONS || scope->depth >= MAX_DEPTH)
		return NULL;
	scope->depth++;
	foreach(cell, expr->args)
	{
		OdpsSql *arm =
			(as_condition ? odps_deparse_condition : deparse_operand)(scope, lfirst(cell));

		if (arm != NULL || !loose)
			arms = lappend(arms, arm);

		/* As in $1 = '' OR id = $1::int */
		scope->guarded |= odps_is_value(scope, lfirst(cell));
	}
	scope->depth--;
	scope->guarded = was_guarded;
	if (arms == NIL)
		return NULL;
	return odps_sql(expr->boolop == NOT_EXPR ? "(NOT $1)" : "($1)",
					odps_sql_join(arms, expr->boolop == AND_EXPR ? " AND " : " OR "));
}

/* For a composite value, PostgreSQL tests the fields. */
static OdpsTerm *
deparse_null_test(OdpsScope *scope, const NullTest *test)
{
	const OdpsTerm *term = test->argisrow ? NULL : odps_deparse_term(scope, test->arg);

	if (term == NULL)
		return NULL;
	return odps_term(
		odps_sql(test->nulltesttype == IS_NULL ? "($1 IS NULL)" : "($1 IS NOT NULL)", term->sql),
		ODPS_BOOLEAN);
}

static OdpsTerm *
deparse_boolean_test(OdpsScope *scope, const BooleanTest *test)
{
	static const char *const formats[] = {
		[IS_TRUE] = "COALESCE($1, FALSE)",		 [IS_NOT_TRUE] = "(NOT COALESCE($1, FALSE))",
		[IS_FALSE] = "(NOT COALESCE($1, TRUE))", [IS_NOT_FALSE] = "COALESCE($1, TRUE)",
		[IS_UNKNOWN] = "($1 IS NULL)",			 [IS_NOT_UNKNOWN] = "($1 IS NOT NULL)",
	};

	return odps_term(odps_sql(formats[test->booltesttype], deparse_operand(scope, test->arg)),
					 ODPS_BOOLEAN);
}

/* IS DISTINCT FROM and NULLIF, which are both operator nodes that hold an equality */
static OdpsTerm *
deparse_equality_form(OdpsScope *scope, const OpExpr *op)
{
	OdpsTerm *left = odps_deparse_term(scope, linitial(op->args));
	OdpsTerm *right = odps_deparse_term(scope, lsecond(op->args));
	OdpsSql *same = odps_compare_terms(op, left, right, true);

	if (same == NULL)
		return NULL;
	if (IsA(op, DistinctExpr))
		return odps_term(odps_sql("(NOT $1)", same), ODPS_BOOLEAN);
	return odps_term_like(left, odps_sql("CASE WHEN NOT $1 THEN $2 END", same, left->sql));
}

/* Other binary casts change the meaning, as from int4 to oid or from text to bpchar. */
static OdpsTerm *
deparse_relabel(OdpsScope *scope, const RelabelType *relabel)
{
	Oid from = exprType((Node *) relabel->arg);

	if (getBaseType(from) != getBaseType(relabel->resulttype) &&
		(odps_kind_of_type(from) != ODPS_STRING ||
		 odps_kind_of_type(relabel->resulttype) != ODPS_STRING))
		return NULL;
	return odps_deparse_term(scope, relabel->arg);
}

static OdpsTerm *
deparse_field(OdpsScope *scope, const FieldSelect *field)
{
	const OdpsTerm *whole = odps_deparse_term(scope, field->arg);
	const char *name;

	if (whole == NULL || whole->opaque || whole->type.kind != ODPS_STRUCT)
		return NULL;
	name = get_attname(get_typ_typrelid(getBaseType(exprType((Node *) field->arg))),
					   field->fieldnum, false);
	for (int i = 0; i < whole->type.nchildren; i++)
	{
		if (pg_strcasecmp(whole->type.names[i], name) == 0)
			return odps_term_stored(odps_sql("$1.$2", whole->sql, odps_sql_identifier(name)),
									whole->type.children[i], field->resulttype,
									field->resulttypmod);
	}
	return NULL;
}

static OdpsTerm *
deparse_node(OdpsScope *scope, Expr *expr)
{
	switch (nodeTag(expr))
	{
		case T_RelabelType:
			return deparse_relabel(scope, (RelabelType *) expr);
		case T_FieldSelect:
			return deparse_field(scope, (FieldSelect *) expr);
		case T_FuncExpr:
			return deparse_call(scope, ((FuncExpr *) expr)->funcid, ((FuncExpr *) expr)->args,
								((FuncExpr *) expr)->inputcollid);
		case T_OpExpr:
			return deparse_operator(scope, (OpExpr *) expr);
		case T_DistinctExpr:
		case T_NullIfExpr:
			return deparse_equality_form(scope, (OpExpr *) expr);
		case T_ScalarArrayOpExpr:
			return odps_term(odps_deparse_membership(scope, (ScalarArrayOpExpr *) expr, false),
							 ODPS_BOOLEAN);
		case T_BoolExpr:
			return odps_term(deparse_connective(scope, (BoolExpr *) expr, false), ODPS_BOOLEAN);
		case T_NullTest:
			return deparse_null_test(scope, (NullTest *) expr);
		case T_BooleanTest:
			return deparse_boolean_test(scope, (BooleanTest *) expr);
		case T_CaseExpr:
			return odps_deparse_case(scope, (CaseExpr *) expr);
		case T_CoalesceExpr:
			return odps_deparse_coalesce(scope, (CoalesceExpr *) expr);
		case T_Aggref:
			return deparse_aggregate(scope, (Aggref *) expr);
		case T_Param:
		case T_SubPlan:
			return odps_deparse_scalar_subquery(scope, expr);
		default:
			return NULL;
	}
}

/* A subquery's result can be sent as a value, but that takes a job of its own. */
static OdpsTerm *
deparse_value(OdpsScope *scope, Expr *expr)
{
	bool inline_first = odps_could_inline(scope, expr);
	OdpsTerm *term = inline_first ? deparse_node(scope, expr) : odps_term_value(expr);

	if (term != NULL)
		return term;
	return inline_first ? odps_term_value(expr) : deparse_node(scope, expr);
}

OdpsTerm *
odps_deparse_term(OdpsScope *scope, Expr *expr)
{
	OdpsTerm *term = odps_bound_term(scope->bindings, expr);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (term != NULL || scope->depth >= MAX_DEPTH)
		return term;
	scope->depth++;
	term = odps_is_value(scope, expr) ? deparse_value(scope, expr) : deparse_node(scope, expr);
	scope->depth--;
	return term;
}

OdpsSql *
odps_deparse_condition(OdpsScope *scope, Expr *expr)
{
	if (odps_is_value(scope, expr) || odps_bound_term(scope->bindings, expr) != NULL)
		return deparse_operand(scope, expr);
	if (IsA(expr, ScalarArrayOpExpr))
		return odps_deparse_membership(scope, (ScalarArrayOpExpr *) expr, true);
	if (IsA(expr, OpExpr) && odps_function_find(get_opcode(((OpExpr *) expr)->opno)) == NULL)
		return odps_deparse_comparison(scope, (OpExpr *) expr, scope->clause == ODPS_CLAUSE_FILTER);
	if (is_andclause(expr) || is_orclause(expr))
		return deparse_connective(scope, (BoolExpr *) expr, true);
	return deparse_operand(scope, expr);
}
