/*
 * decimal.c
 *	  Decides the precision and scale of remote DECIMAL arithmetic.
 *
 * Past 38 digits or 18 places the service drops places without a word, so each
 * operation must fit by its operands' types alone.  Types grow much faster than
 * values do: three DECIMAL(15,2) factors already need 49 digits.  A computed
 * operand may therefore be narrowed by a cast, which raises an error rather
 * than change a value.  A column never is.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/numeric.h"

#include "deparse/decimal.h"
#include "deparse/literal.h"

#define MAX_PRECISION 38
#define MAX_SCALE 18

/* Integer digits kept beyond those of the widest factor, or of the summed values */
#define PRODUCT_HEADROOM 4
#define SUM_HEADROOM 10

static const int integer_kind_digits[] = {
	[ODPS_TINYINT] = 3, [ODPS_SMALLINT] = 5, [ODPS_INT] = 10, [ODPS_BIGINT] = 19};

static int
integer_digits(const OdpsTerm *term)
{
	return term->type.precision - term->type.scale;
}

static OdpsType
decimal_type(int digits, int scale)
{
	return (OdpsType){.kind = ODPS_DECIMAL, .precision = digits + scale, .scale = scale};
}

static bool
fits(const OdpsType *type)
{
	return type->precision <= MAX_PRECISION && type->scale <= MAX_SCALE;
}

/* The result of an operation that gives this type. */
static OdpsTerm *
make_result(const OdpsTerm *model, OdpsSql *sql)
{
	return fits(&model->type) ? odps_term_like(model, odps_sql_with_settings(sql)) : NULL;
}

static OdpsTerm *
cast(OdpsTerm *term, int digits, int scale)
{
	OdpsTerm model = *term;

	model.type = decimal_type(digits, scale);
	if (digits < term->kept_digits)
		return NULL;
	if (odps_type_equal(&model.type, &term->type))
		return odps_term_like(&model, term->sql);
	return make_result(
		&model, odps_sql("CAST($1 AS $2)", term->sql, odps_sql_text(odps_type_name(&model.type))));
}

/* The term with at most this many integer digits */
static OdpsTerm *
narrow(OdpsTerm *term, int digits)
{
	return integer_digits(term) <= digits ? term : cast(term, digits, term->type.scale);
}

void
odps_decimal_describe_stored(OdpsTerm *term, int32 typmod)
{
	term->opaque = !fits(&term->type);
	term->kept_digits = integer_digits(term);

	/* A plain mapping's scale is not negative, so it is the typmod's low bits. */
	term->display_scale =
		typmod >= (int32) VARHDRSZ ? (typmod - VARHDRSZ) & 0x7ff : term->type.scale;
}

OdpsTerm *
odps_decimal_constant(NullableDatum value)
{
	OdpsTerm model = {.type = decimal_type(1, 0), .kept_digits = 1};

	if (!value.isnull)
	{
		Numeric number = DatumGetNumeric(value.value);
		const char *digits;

		if (numeric_is_nan(number) || numeric_is_inf(number))
			return NULL;
		digits = numeric_normalize(number);
		model.kept_digits = (int) strcspn(digits + (digits[0] == '-'), ".");
		model.display_scale = DatumGetInt32(DirectFunctionCall1(numeric_scale, value.value));
		model.type = decimal_type(
			model.kept_digits, DatumGetInt32(DirectFunctionCall1(numeric_min_scale, value.value)));
	}
	return make_result(&model, odps_sql_text(odps_literal(ODPS_DECIMAL, value)));
}

OdpsTerm *
odps_decimal_from(OdpsTerm *term)
{
	OdpsTerm integer;

	if (term == NULL || term->type.kind == ODPS_DECIMAL)
		return term;
	integer = *term;
	integer.kept_digits = integer_kind_digits[term->type.kind];
	return cast(&integer, integer.kept_digits, 0);
}

OdpsSql *
odps_decimal_display_scale(const OdpsTerm *term)
{
	return term->varying_scale ? term->varying_scale : odps_sql_integer(term->display_scale);
}

/* Finishes an operation whose display scale "scale_format" derives from its operands'. */
static OdpsTerm *
combine(OdpsTerm model, const char *format, const char *scale_format, const OdpsTerm *a,
		const OdpsTerm *b)
{
	if (a->varying_scale != NULL || b->varying_scale != NULL)
	{
		model.varying_scale =
			odps_sql(scale_format, odps_decimal_display_scale(a), odps_decimal_display_scale(b));
		if (model.varying_scale == NULL)
			return NULL;
	}
	return make_result(&model, odps_sql(format, a->sql, b->sql));
}

OdpsTerm *
odps_decimal_add(const char *format, OdpsTerm *a, OdpsTerm *b)
{
	int scale;

	if (a == NULL || b == NULL)
		return NULL;
	scale = Max(a->type.scale, b->type.scale);
	a = narrow(a, MAX_PRECISION - scale - 1);
	b = narrow(b, MAX_PRECISION - scale - 1);
	if (a == NULL || b == NULL)
		return NULL;
	return combine(
		(OdpsTerm){.type = decimal_type(Max(integer_digits(a), integer_digits(b)) + 1, scale),
				   .kept_digits = Max(a->kept_digits, b->kept_digits),
				   .display_scale = Max(a->display_scale, b->display_scale)},
		format, "GREATEST($1, $2)", a, b);
}

OdpsTerm *
odps_decimal_multiply(OdpsTerm *a, OdpsTerm *b)
{
	int scale;
	int room;
	int digits_a;
	int digits_b;

	if (a == NULL || b == NULL)
		return NULL;
	scale = a->type.scale + b->type.scale;
	room = MAX_PRECISION - scale - 1;

	/* Take digits from whichever operand has more to spare. */
	digits_a = integer_digits(a);
	digits_b = integer_digits(b);
	while (digits_a + digits_b > room)
	{
		if (digits_a - a->kept_digits >= digits_b - b->kept_digits)
			digits_a--;
		else
			digits_b--;
	}
	a = narrow(a, digits_a);
	b = narrow(b, digits_b);
	if (a == NULL || b == NULL)
		return NULL;
	return combine(
		(OdpsTerm){.type = decimal_type(digits_a + digits_b + 1, scale),
				   .kept_digits = Min(a->kept_digits + b->kept_digits,
									  Max(a->kept_digits, b->kept_digits) + PRODUCT_HEADROOM),
				   .display_scale = a->display_scale + b->display_scale},
		"($1 * $2)", "($1 + $2)", a, b);
}

/* What SUM does on overflow is not documented, so its values must leave it room. */
OdpsTerm *
odps_decimal_widen(OdpsTerm *term)
{
	OdpsTerm summed;

	if (term != NULL)
		term = narrow(term, MAX_PRECISION - term->type.scale - SUM_HEADROOM);
	if (term == NULL)
		return NULL;
	summed = *term;
	summed.kept_digits += SUM_HEADROOM;
	return cast(&summed, MAX_PRECISION - term->type.scale, term->type.scale);
}

OdpsTerm *
odps_decimal_unify(OdpsTerm **terms, int count)
{
	OdpsTerm *model = palloc0(sizeof(OdpsTerm));
	int digits = 0;
	int scale = 0;

	for (int i = 0; i < count; i++)
	{
		if (terms[i] == NULL)
			return NULL;
		digits = Max(digits, integer_digits(terms[i]));
		scale = Max(scale, terms[i]->type.scale);
		model->kept_digits = Max(model->kept_digits, terms[i]->kept_digits);
	}
	digits = Min(digits, MAX_PRECISION - scale);
	model->type = decimal_type(digits, scale);
	for (int i = 0; i < count; i++)
	{
		if (terms[i]->type.scale != scale)
			terms[i] = cast(terms[i], digits, scale);
		if (terms[i] == NULL)
			return NULL;
	}
	return model;
}
