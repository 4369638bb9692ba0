/*
 * shippable.c
 *	  Decides which functions and operators mean the same to MaxCompute.
 *
 * Everything that is not listed here is evaluated by PostgreSQL.  A row names a
 * built-in function by its oid, so an operator is covered by the function
 * behind it, and a user's function of the same name never matches.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "deparse/decimal.h"
#include "deparse/literal.h"
#include "deparse/shippable.h"

#define MAX_OIDS_IN_ROW 8

/* Each "%" inside a pattern multiplies the work of a backtracking matcher. */
#define MAX_PATTERN_GAPS 3

typedef OdpsTerm *Translator(const OdpsFunction *function, OdpsCall *call);

struct OdpsFunction
{
	Translator *translate;
	const char *format; /* $1 is the first argument */
	OdpsKind kind;		/* of the result, where the translator does not know */
	Oid oids[MAX_OIDS_IN_ROW];
};

/* The argument at this position if it is a constant that is not NULL */
static const Const *
constant_argument(const OdpsCall *call, int position)
{
	const Const *argument = list_nth(call->exprs, position);

	return IsA(argument, Const) && !argument->constisnull ? argument : NULL;
}

static bool
is_positive_constant(const OdpsCall *call, int position)
{
	const Const *argument = constant_argument(call, position);

	if (argument == NULL)
		return false;
	if (argument->consttype == INT8OID)
		return DatumGetInt64(argument->constvalue) > 0;
	if (argument->consttype == INT4OID)
		return DatumGetInt32(argument->constvalue) > 0;
	return DatumGetInt16(argument->constvalue) > 0;
}

static OdpsSql *
apply_format(const char *format, const OdpsCall *call)
{
	OdpsSql *arguments[ODPS_MAX_ARGUMENTS];

	for (int i = 0; i < ODPS_MAX_ARGUMENTS; i++)
		arguments[i] = call->terms[i] ? call->terms[i]->sql : NULL;
	return odps_sql_format(format, arguments);
}

/* The format says it all. */
static OdpsTerm *
plain(const OdpsFunction *function, OdpsCall *call)
{
	return odps_term(odps_sql_with_settings(apply_format(function->format, call)), function->kind);
}

/* The result has the type of the first argument. */
static OdpsTerm *
same_type(const OdpsFunction *function, OdpsCall *call)
{
	return odps_term_like(call->terms[0], apply_format(function->format, call));
}

/* In the width of the result, so that it overflows just when PostgreSQL's would. */
static OdpsTerm *
integer_arithmetic(const OdpsFunction *function, OdpsCall *call)
{
	for (int i = 0; i < list_length(call->exprs); i++)
		call->terms[i] = odps_term_cast(call->terms[i], function->kind);
	return plain(function, call);
}

/*
 * Which way DIV rounds a negative quotient is not documented, so it sees only
 * positive numbers.  Adding the divisor first keeps the negation in range.
 */
#define QUOTIENT \
	"CASE WHEN $1 >= 0 THEN $1 DIV $2 WHEN $1 + $2 > 0 THEN 0L ELSE -1L - (-($1 + $2)) DIV $2 END"

static OdpsTerm *
integer_division(const OdpsFunction *function, OdpsCall *call)
{
	return is_positive_constant(call, 1) ? integer_arithmetic(function, call) : NULL;
}

static OdpsTerm *
to_decimal(const OdpsFunction *function, OdpsCall *call)
{
	return odps_decimal_from(call->terms[0]);
}

static OdpsTerm *
decimal_addition(const OdpsFunction *function, OdpsCall *call)
{
	return odps_decimal_add(function->format, call->terms[0], call->terms[1]);
}

static OdpsTerm *
decimal_product(const OdpsFunction *function, OdpsCall *call)
{
	return odps_decimal_multiply(call->terms[0], call->terms[1]);
}

static OdpsTerm *
unpadded(const OdpsFunction *function, OdpsCall *call)
{
	return odps_term_unpadded(call->terms[0]);
}

/* At zero and below, the two systems count differently. */
static OdpsTerm *
substring(const OdpsFunction *function, OdpsCall *call)
{
	for (int i = 1; i < list_length(call->exprs); i++)
	{
		if (!is_positive_constant(call, i))
			return NULL;
	}
	return plain(function, call);
}

/*
 * Whether the service's LIKE takes "_" for a byte, and lets "%" cross a line
 * break, is not documented.  RLIKE is documented as PCRE, by character.
 */
static char *
pattern_as_regex(const char *pattern)
{
	const char *start = pattern + strspn(pattern, "%");
	int gaps = 0;
	StringInfoData regex;

	initStringInfo(&regex);
	appendStringInfoString(&regex, start > pattern ? "(?s)" : "(?s)^");
	for (const char *c = start; *c != '\0'; c++)
	{
		if (*c == '%' && c[strspn(c, "%")] == '\0')
			return regex.data;
		if (*c == '%' && ++gaps > MAX_PATTERN_GAPS)
			return NULL;
		if (*c == '%' || *c == '_')
		{
			appendStringInfoString(&regex, *c == '%' ? ".*" : ".");
			continue;
		}
		if (*c == '\\' && *++c == '\0')
			return NULL;
		if (strchr("\\^$.|?*+()[]{}", *c) != NULL)
			appendStringInfoChar(&regex, '\\');
		appendStringInfoChar(&regex, *c);
	}
	appendStringInfoString(&regex, "\\z");
	return regex.data;
}

static OdpsTerm *
like(const OdpsFunction *function, OdpsCall *call)
{
	const Const *pattern = constant_argument(call, 1);
	const char *regex = pattern ? pattern_as_regex(TextDatumGetCString(pattern->constvalue)) : NULL;

	if (regex == NULL || !odps_term_can_group(call->terms[0], call->collation))
		return NULL;
	return odps_term(
		odps_sql(function->format, call->terms[0]->sql,
				 odps_sql_text(odps_literal(ODPS_STRING,
											(NullableDatum){.value = CStringGetTextDatum(regex)}))),
		ODPS_BOOLEAN);
}

static OdpsTerm *
date_field(const OdpsFunction *function, OdpsCall *call)
{
	static const char *const fields[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE"};
	const Const *field = constant_argument(call, 0);
	size_t nfields = call->terms[1]->type.kind == ODPS_DATE ? 3 : lengthof(fields);

	for (size_t i = 0; field != NULL && i < nfields; i++)
	{
		if (pg_strcasecmp(TextDatumGetCString(field->constvalue), fields[i]) == 0)
			return odps_decimal_from(odps_term(
				odps_sql("$1($2)", odps_sql_text(fields[i]), call->terms[1]->sql), ODPS_INT));
	}
	return NULL;
}

/* PostgreSQL would count the elements of inner arrays as well. */
static OdpsTerm *
array_size(const OdpsFunction *function, OdpsCall *call)
{
	const OdpsType *type = &call->terms[0]->type;

	if (type->kind != ODPS_ARRAY || type->children[0]->kind == ODPS_ARRAY)
		return NULL;
	return plain(function, call);
}

static OdpsSql *
aggregate(const char *name, const OdpsCall *call, OdpsSql *argument)
{
	return odps_sql(call->distinct ? "$1(DISTINCT $2)" : "$1($2)", odps_sql_text(name), argument);
}

static OdpsTerm *
count(const OdpsFunction *function, OdpsCall *call)
{
	OdpsSql *argument = call->terms[0] ? call->terms[0]->sql : odps_sql_text("*");

	return odps_term(aggregate("COUNT", call, argument), ODPS_BIGINT);
}

/* The argument of sum(float8) might be a FLOAT, which would be summed as one. */
static OdpsTerm *
native_sum(const OdpsFunction *function, OdpsCall *call)
{
	if (call->terms[0]->type.kind == ODPS_FLOAT)
		return NULL;
	return odps_term(aggregate("SUM", call, call->terms[0]->sql), function->kind);
}

/* A sum has the greatest display scale of its values. */
static OdpsTerm *
decimal_sum(const OdpsFunction *function, OdpsCall *call)
{
	const OdpsTerm *value = odps_decimal_widen(odps_decimal_from(call->terms[0]));
	OdpsTerm model;

	if (value == NULL)
		return NULL;
	model = *value;
	if (value->varying_scale != NULL)
	{
		model.varying_scale = odps_sql("MAX(CASE WHEN $1 IS NOT NULL THEN $2 END)",
									   call->terms[0]->sql, value->varying_scale);
		if (model.varying_scale == NULL)
			return NULL;
	}
	return odps_term_like(&model, odps_sql_with_settings(aggregate("SUM", call, value->sql)));
}

/* The service's AVG has other digits than PostgreSQL's quotient. */
static OdpsTerm *
average(const OdpsFunction *function, OdpsCall *call)
{
	OdpsTerm *sum = (function->kind == ODPS_DECIMAL ? decimal_sum : native_sum)(function, call);

	if (sum == NULL)
		return NULL;
	sum->opaque = true;
	sum->count = aggregate("COUNT", call, call->terms[0]->sql);
	return sum->count ? sum : NULL;
}

/* Of equal numerics with different display scales, any might be the local answer. */
static OdpsTerm *
extreme(const OdpsFunction *function, OdpsCall *call)
{
	if (!odps_term_can_order(call->terms[0], call->collation) ||
		call->terms[0]->varying_scale != NULL)
		return NULL;
	return same_type(function, call);
}

/* clang-format off */
static const OdpsFunction functions[] = {
	{integer_arithmetic, "($1 + $2)", ODPS_SMALLINT, {F_INT2PL}},
	{integer_arithmetic, "($1 + $2)", ODPS_INT, {F_INT4PL, F_INT24PL, F_INT42PL}},
	{integer_arithmetic, "($1 + $2)", ODPS_BIGINT,
		{F_INT8PL, F_INT28PL, F_INT82PL, F_INT48PL, F_INT84PL}},
	{integer_arithmetic, "($1 - $2)", ODPS_SMALLINT, {F_INT2MI}},
	{integer_arithmetic, "($1 - $2)", ODPS_INT, {F_INT4MI, F_INT24MI, F_INT42MI}},
	{integer_arithmetic, "($1 - $2)", ODPS_BIGINT,
		{F_INT8MI, F_INT28MI, F_INT82MI, F_INT48MI, F_INT84MI}},
	{integer_arithmetic, "($1 * $2)", ODPS_SMALLINT, {F_INT2MUL}},
	{integer_arithmetic, "($1 * $2)", ODPS_INT, {F_INT4MUL, F_INT24MUL, F_INT42MUL}},
	{integer_arithmetic, "($1 * $2)", ODPS_BIGINT,
		{F_INT8MUL, F_INT28MUL, F_INT82MUL, F_INT48MUL, F_INT84MUL}},
	{integer_arithmetic, "(-$1)", ODPS_SMALLINT, {F_INT2UM}},
	{integer_arithmetic, "(-$1)", ODPS_INT, {F_INT4UM}},
	{integer_arithmetic, "(-$1)", ODPS_BIGINT, {F_INT8UM}},
	{integer_arithmetic, "ABS($1)", ODPS_BIGINT, {F_ABS_INT2, F_ABS_INT4, F_ABS_INT8}},
	{integer_division, QUOTIENT, ODPS_BIGINT,
		{F_INT2DIV, F_INT4DIV, F_INT8DIV, F_INT24DIV, F_INT42DIV, F_INT48DIV, F_INT84DIV}},
	{integer_division, "($1 - $2 * " QUOTIENT ")", ODPS_BIGINT,
		{F_INT2MOD, F_INT4MOD, F_INT8MOD, F_MOD_INT4_INT4, F_MOD_INT8_INT8}},
	{same_type, "$1", 0, {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4}},

	{to_decimal, NULL, 0, {F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8}},
	{decimal_addition, "($1 + $2)", 0, {F_NUMERIC_ADD}},
	{decimal_addition, "($1 - $2)", 0, {F_NUMERIC_SUB}},
	{decimal_product, NULL, 0, {F_NUMERIC_MUL}},
	{same_type, "(-$1)", 0, {F_NUMERIC_UMINUS}},
	{same_type, "ABS($1)", 0, {F_ABS_NUMERIC}},

	{like, "($1 RLIKE $2)", 0, {F_TEXTLIKE}},
	{like, "(NOT ($1 RLIKE $2))", 0, {F_TEXTNLIKE}},
	{plain, "CONCAT($1, $2)", ODPS_STRING, {F_TEXTCAT}},
	{plain, "LENGTH($1)", ODPS_BIGINT,
		{F_LENGTH_TEXT, F_CHAR_LENGTH_TEXT, F_CHARACTER_LENGTH_TEXT}},
	{substring, "SUBSTR($1, $2)", ODPS_STRING, {F_SUBSTR_TEXT_INT4, F_SUBSTRING_TEXT_INT4}},
	{substring, "SUBSTR($1, $2, $3)", ODPS_STRING,
		{F_SUBSTR_TEXT_INT4_INT4, F_SUBSTRING_TEXT_INT4_INT4}},
	{substring, "SUBSTR($1, 1, $2)", ODPS_STRING, {F_LEFT}},
	{unpadded, NULL, 0, {F_TEXT_BPCHAR}},

	{date_field, NULL, 0, {F_EXTRACT_TEXT_DATE, F_EXTRACT_TEXT_TIMESTAMP}},
	{plain, "CAST($1 AS DATE)", ODPS_DATE, {F_DATE_TIMESTAMP}},
	{plain, "DATEDIFF($1, $2, 'dd')", ODPS_BIGINT, {F_DATE_MI}},

	{array_size, "CASE WHEN $1 IS NOT NULL THEN SIZE($1) END", ODPS_INT, {F_CARDINALITY}},
	{array_size, "CASE WHEN $2 = 1 AND SIZE($1) > 0 THEN SIZE($1) END", ODPS_INT, {F_ARRAY_LENGTH}},

	{count, NULL, 0, {F_COUNT_, F_COUNT_ANY}},
	{native_sum, NULL, ODPS_BIGINT, {F_SUM_INT2, F_SUM_INT4}},
	{native_sum, NULL, ODPS_DOUBLE, {F_SUM_FLOAT8}},
	{decimal_sum, NULL, 0, {F_SUM_INT8, F_SUM_NUMERIC}},
	{average, NULL, ODPS_DECIMAL, {F_AVG_INT2, F_AVG_INT4, F_AVG_INT8, F_AVG_NUMERIC}},
	{average, NULL, ODPS_DOUBLE, {F_AVG_FLOAT8}},
	{extreme, "MIN($1)", 0, {F_MIN_INT2, F_MIN_INT4, F_MIN_INT8, F_MIN_NUMERIC, F_MIN_TEXT,
		F_MIN_DATE, F_MIN_TIMESTAMP, F_MIN_TIMESTAMPTZ}},
	{extreme, "MAX($1)", 0, {F_MAX_INT2, F_MAX_INT4, F_MAX_INT8, F_MAX_NUMERIC, F_MAX_TEXT,
		F_MAX_DATE, F_MAX_TIMESTAMP, F_MAX_TIMESTAMPTZ}},
	{plain, "(MIN(CASE WHEN $1 THEN 1 WHEN NOT $1 THEN 0 END) = 1)", ODPS_BOOLEAN,
		{F_BOOL_AND, F_EVERY}},
	{plain, "(MAX(CASE WHEN $1 THEN 1 WHEN NOT $1 THEN 0 END) = 1)", ODPS_BOOLEAN, {F_BOOL_OR}},
};
/* clang-format on */

/* The types whose default B-tree operators can be sent */
static const Oid comparable_types[] = {BOOLOID,	  INT2OID,		INT4OID,	   INT8OID,	  FLOAT4OID,
									   FLOAT8OID, NUMERICOID,	TEXTOID,	   BPCHAROID, BYTEAOID,
									   DATEOID,	  TIMESTAMPOID, TIMESTAMPTZOID};

const OdpsFunction *
odps_function_find(Oid function)
{
	for (size_t row = 0; row < lengthof(functions); row++)
	{
		for (int i = 0; i < MAX_OIDS_IN_ROW && OidIsValid(functions[row].oids[i]); i++)
		{
			if (functions[row].oids[i] == function)
				return &functions[row];
		}
	}
	return NULL;
}

OdpsTerm *
odps_function_call(const OdpsFunction *function, OdpsCall *call)
{
	for (int i = 0; i < list_length(call->exprs); i++)
	{
		const OdpsTerm *argument = call->terms[i];

		if (argument == NULL || (argument->opaque && function->translate != count))
			return NULL;
		if (call->distinct &&
			(!odps_term_can_group(argument, call->collation) || argument->varying_scale != NULL))
			return NULL;
	}
	return function->translate(function, call);
}

static bool
is_comparable(Oid type)
{
	for (size_t i = 0; i < lengthof(comparable_types); i++)
	{
		if (comparable_types[i] == type)
			return true;
	}
	return false;
}

bool
odps_operator_find(Oid opno, OdpsOperator *found)
{
	Oid family;

	if (opno >= FirstGenbkiObjectId)
		return false;
	op_input_types(opno, &found->left_type, &found->right_type);
	if (!is_comparable(found->left_type) || !is_comparable(found->right_type))
		return false;
	family = lookup_type_cache(found->left_type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	found->order_proc =
		get_opfamily_proc(family, found->left_type, found->right_type, BTORDER_PROC);
	found->comparison = get_op_opfamily_strategy(opno, family);
	if (found->comparison != InvalidStrategy)
		return true;
	found->comparison = ODPS_NOT_EQUAL;
	return get_op_opfamily_strategy(get_negator(opno), family) == BTEqualStrategyNumber;
}
