/*
 * compare.c
 *	  Decides when a comparison has the same outcome in MaxCompute.
 *
 * The service would compare operands of different families as DOUBLE, so both
 * sides always get one family here.  Against a value, value_test.c can be exact
 * for more types than two expressions can.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "deparse/average.h"
#include "deparse/compare.h"
#include "deparse/decimal.h"
#include "deparse/shippable.h"
#include "deparse/value.h"

static bool
is_equality(OdpsComparison comparison)
{
	return comparison == ODPS_EQUAL || comparison == ODPS_NOT_EQUAL;
}

static bool
has_nanoseconds(const OdpsTerm *term)
{
	return term->type.kind == ODPS_TIMESTAMP || term->type.kind == ODPS_TIMESTAMP_NTZ;
}

static bool
is_float(const OdpsTerm *term)
{
	return term->type.kind == ODPS_FLOAT || term->type.kind == ODPS_DOUBLE;
}

/* The term as an operand of this operator, or NULL */
static OdpsTerm *
as_operand(OdpsTerm *term, const OdpsOperator *op, Oid collation)
{
	if (term == NULL)
		return NULL;
	if (!(is_equality(op->comparison) ? odps_term_can_group : odps_term_can_order)(term, collation))
		return NULL;
	return op->left_type == BPCHAROID ? odps_term_unpadded(term) : term;
}

static bool
align(const OdpsOperator *op, Oid collation, OdpsTerm **terms)
{
	const OdpsType *left;
	const OdpsType *right;

	for (int side = 0; side < 2; side++)
	{
		terms[side] = as_operand(terms[side], op, collation);
		if (terms[side] == NULL || has_nanoseconds(terms[side]))
			return false;
	}
	left = &terms[0]->type;
	right = &terms[1]->type;
	if (op->left_type == NUMERICOID)
		return odps_decimal_unify(terms, 2) != NULL;
	return left->kind == right->kind || (odps_type_is_text(left) && odps_type_is_text(right)) ||
		   (odps_type_is_integer(left) && odps_type_is_integer(right));
}

bool
odps_align_for_equality(const OpExpr *op, OdpsTerm **terms)
{
	OdpsOperator found;

	return odps_operator_find(op->opno, &found) && found.comparison == ODPS_EQUAL &&
		   align(&found, op->inputcollid, terms);
}

OdpsSql *
odps_compare_terms(const OpExpr *op, OdpsTerm *left, OdpsTerm *right, bool null_safe)
{
	OdpsTerm *terms[] = {left, right};
	OdpsOperator found;

	if (!odps_operator_find(op->opno, &found) || !align(&found, op->inputcollid, terms) ||
		(null_safe && found.comparison != ODPS_EQUAL))
		return NULL;
	return odps_sql(
		"($1 $2 $3)", terms[0]->sql,
		odps_sql_text(odps_comparison_names[null_safe ? ODPS_NOT_DISTINCT : found.comparison]),
		terms[1]->sql);
}

/* What a test against a value may settle for */
typedef struct TestRules
{
	bool list;
	bool loose;
	bool any_zone;
} TestRules;

/* An instant that is read as a wall-clock time, or that a job in another zone will test */
static bool
is_in_unknown_zone(const OdpsTerm *term, const OdpsOperator *op, TestRules rules)
{
	if (term->type.kind != ODPS_DATETIME && term->type.kind != ODPS_TIMESTAMP)
		return false;
	return op->left_type == TIMESTAMPOID || (op->left_type == TIMESTAMPTZOID && rules.any_zone);
}

static OdpsTerm *
as_tested_operand(OdpsTerm *term, const OdpsOperator *op, Oid collation, TestRules rules)
{
	if (term == NULL)
		return NULL;
	if (is_in_unknown_zone(term, op, rules) || (is_float(term) && !term->opaque))
		return rules.loose && !rules.list && op->comparison != ODPS_NOT_EQUAL ? term : NULL;
	if (term->opaque)
		return NULL;

	/* Wall-clock times do not keep their order as instants when clocks go forward. */
	if (op->left_type == TIMESTAMPOID && op->right_type == TIMESTAMPTZOID)
		return NULL;
	if (has_nanoseconds(term))
		return rules.list ? NULL : term;
	return as_operand(term, op, collation);
}

/* A constant is written at once, unless the session's time zone has a say. */
static OdpsSql *
write_test(OdpsSql *operand, const OdpsTest *test, Expr *value)
{
	const Const *constant = (const Const *) value;
	NullableDatum datum;
	const char *text;
	List *parts = NIL;

	if (!IsA(value, Const))
		return odps_sql_test(operand, test, value);
	datum = (NullableDatum){constant->constvalue, constant->constisnull};
	if (odps_test_is_ancient(test, datum))
		return NULL;

	/* A literal holds no control character, so one can mark the operand's places. */
	text = odps_render_test(test, "\001", datum);
	if (text == NULL)
		return NULL;
	if (func_volatile(test->order_proc) != PROVOLATILE_IMMUTABLE)
		return odps_sql_test(operand, test, value);
	for (const char *mark; (mark = strchr(text, '\001')) != NULL; text = mark + 1)
		parts = lappend(lappend(parts, odps_sql_text(pnstrdup(text, mark - text))), operand);
	return odps_sql_join(lappend(parts, odps_sql_text(text)), "");
}

static OdpsSql *
test_against_value(OdpsTerm *term, const OdpsOperator *op, Oid collation, Expr *value,
				   TestRules rules)
{
	OdpsTest test = {.comparison = op->comparison,
					 .list = rules.list,
					 .loose = rules.loose,
					 .value_type = op->right_type,
					 .order_proc = op->order_proc};
	OdpsSql *sql;

	term = as_tested_operand(term, op, collation, rules);
	if (term == NULL)
		return NULL;
	test.any_zone = is_in_unknown_zone(term, op, rules);
	test.kind = term->type.kind;
	test.precision = term->type.precision;
	test.scale = term->type.scale;
	if (is_float(term))
		term = odps_term_cast(term, ODPS_DOUBLE);
	sql = term ? write_test(term->sql, &test, value) : NULL;

	/* The literals of instants are in UTC. */
	return op->left_type == TIMESTAMPTZOID && !test.any_zone ? odps_sql_with_settings(sql) : sql;
}

/* Puts a value or a subquery on the right. */
static OpExpr
commute_if_needed(const OdpsScope *scope, const OpExpr *op)
{
	Expr *left = linitial(op->args);
	Expr *right = lsecond(op->args);
	OpExpr commuted = *op;

	if ((odps_is_value(scope, left) || IsA(left, SubPlan)) && !odps_is_value(scope, right))
	{
		commuted.opno = get_commutator(op->opno);
		commuted.args = list_make2(right, left);
	}
	return commuted;
}

OdpsSql *
odps_deparse_comparison(OdpsScope *scope, const OpExpr *original, bool loose)
{
	OdpsOperator found;
	OpExpr op;
	OdpsTerm *left;
	Expr *right;
	bool is_value;
	OdpsSql *sql = NULL;

	if (!odps_operator_find(original->opno, &found))
		return NULL;
	op = commute_if_needed(scope, original);
	if (!odps_operator_find(op.opno, &found))
		return NULL;
	left = odps_deparse_term(scope, linitial(op.args));
	right = lsecond(op.args);
	if (left == NULL)
		return NULL;
	if (found.left_type == NUMERICOID)
		sql = odps_compare_with_average(scope, left, found.comparison, right);
	is_value = odps_is_value(scope, right);
	if (sql == NULL && (!is_value || odps_could_inline(scope, right)))
		sql = odps_compare_terms(&op, left, odps_deparse_term(scope, right), false);
	if (sql == NULL && is_value)
		sql = test_against_value(left, &found, op.inputcollid, right,
								 (TestRules){.loose = loose, .any_zone = scope->any_zone});
	return sql;
}

/* ARRAY_CONTAINS is false where "= ANY" is NULL, and wants the element's own type. */
static OdpsSql *
deparse_contains(OdpsScope *scope, const ScalarArrayOpExpr *op, const OdpsOperator *found)
{
	OdpsTerm *value =
		as_operand(odps_deparse_term(scope, linitial(op->args)), found, op->inputcollid);
	const OdpsTerm *array = odps_deparse_term(scope, lsecond(op->args));
	const OdpsType *element;

	if (value == NULL || array == NULL || array->opaque || array->type.kind != ODPS_ARRAY ||
		found->left_type == BPCHAROID)
		return NULL;
	element = array->type.children[0];
	if (odps_type_is_integer(element) ? value->type.kind <= element->kind
									  : element->kind == ODPS_STRING && found->left_type == TEXTOID)
		value = odps_term_cast(value, element->kind);
	if (value == NULL || !odps_type_equal(&value->type, element))
		return NULL;
	return odps_sql_with_settings(
		odps_sql("($2 IS NOT NULL AND ARRAY_CONTAINS($1, $2))", array->sql, value->sql));
}

OdpsSql *
odps_deparse_membership(OdpsScope *scope, const ScalarArrayOpExpr *op, bool as_condition)
{
	Expr *array = lsecond(op->args);
	TestRules rules = {.list = true, .loose = as_condition && scope->clause == ODPS_CLAUSE_FILTER};
	OdpsOperator found;

	if (!odps_operator_find(op->opno, &found) ||
		found.comparison != (op->useOr ? ODPS_EQUAL : ODPS_NOT_EQUAL))
		return NULL;
	if (!odps_is_value(scope, array))
		return as_condition && op->useOr ? deparse_contains(scope, op, &found) : NULL;

	/* A list that comes at execution may be too long to send, and only a filter can do without. */
	if (!IsA(array, Const) && !IsA(array, ArrayExpr) && !rules.loose)
		return NULL;
	return test_against_value(odps_deparse_term(scope, linitial(op->args)), &found, op->inputcollid,
							  array, rules);
}
