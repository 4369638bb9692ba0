/*
 * value_test.c
 *	  Decides how a remote expression is tested against a PostgreSQL value.
 *
 * A value need not be one that the remote column can hold: it may be finer,
 * out of range, infinite or NaN.  A test therefore never sends the value
 * itself, but its nearest neighbour in the column's type, with the operator
 * that keeps the answer.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "deparse/literal.h"
#include "deparse/value_test.h"

/* Rendering stops early on a list whose text passes this many bytes. */
#define MAX_LIST_TEXT (512 * 1024)

/* Two offsets of under 16 hours each, and a day lost in rounding to midnight */
#define ZONE_MARGIN_DAYS 3

const char *const odps_comparison_names[] = {
	[ODPS_LESS] = "<",			 [ODPS_LESS_EQUAL] = "<=",	  [ODPS_EQUAL] = "=",
	[ODPS_GREATER] = ">",		 [ODPS_GREATER_EQUAL] = ">=", [ODPS_NOT_EQUAL] = "<>",
	[ODPS_NOT_DISTINCT] = "<=>",
};

#define UNKNOWN_TRUTH "CAST(NULL AS BOOLEAN)"

/*
 * Where a value lies among those of a remote type.  Several of them can read
 * as one local value, since PostgreSQL drops nanoseconds.
 */
typedef struct Position
{
	char *first; /* the least that equals the value; NULL if none does */
	char *last;	 /* the greatest that does not exceed it; NULL if all do */
} Position;

static char *
literal_of(OdpsKind kind, Datum value)
{
	return odps_literal(kind, (NullableDatum){.value = value});
}

static int
compare_tick(const OdpsTest *test, FmgrInfo *order, int64 ticks, Datum value)
{
	Datum local = test->kind == ODPS_DATE
					  ? DateADTGetDatum((DateADT) ticks)
					  : TimestampGetDatum(ticks * odps_calendars[test->kind].tick);

	return DatumGetInt32(FunctionCall2(order, local, value));
}

/*
 * The first tick that compares with the value as "sign" or higher.  Searching
 * with PostgreSQL's own comparison makes every mix of date, timestamp and
 * timestamptz, in any session zone, come out as it does locally.
 */
static int64
find_tick(const OdpsTest *test, Datum value, int sign)
{
	int64 low = odps_first_tick(test->kind, 1);
	int64 high = odps_first_tick(test->kind, ODPS_END_YEAR);
	FmgrInfo order;

	fmgr_info(test->order_proc, &order);
	while (low < high)
	{
		int64 middle = low + (high - low) / 2;

		if (compare_tick(test, &order, middle, value) >= sign)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static Position
locate_time(const OdpsTest *test, Datum value)
{
	int64 first = find_tick(test, value, 0);
	int64 end = find_tick(test, value, 1);
	bool nanoseconds = odps_kinds[test->kind].form == ODPS_FORM_SECONDS;

	return (Position){
		.first = first < end ? odps_time_literal(test->kind, first, "") : NULL,
		.last = end > odps_first_tick(test->kind, 1)
					? odps_time_literal(test->kind, end - 1, nanoseconds ? "999" : "")
					: NULL,
	};
}

static int
compare_numerics(Datum a, Datum b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
}

static Datum
power_of_ten(int exponent)
{
	return NumericGetDatum(int64_div_fast_to_numeric(1, -exponent));
}

/* NaN sorts above every number, so it needs no case of its own. */
static Position
locate_decimal(const OdpsTest *test, Datum value)
{
	Datum step = power_of_ten(-test->scale);
	Datum max = DirectFunctionCall2(numeric_sub, power_of_ten(test->precision - test->scale), step);
	Datum nearest;
	int sign;

	if (compare_numerics(value, max) > 0)
		return (Position){.last = literal_of(ODPS_DECIMAL, max)};
	if (compare_numerics(value, DirectFunctionCall1(numeric_uminus, max)) < 0)
		return (Position){0};
	nearest = DirectFunctionCall2(numeric_trunc, value, Int32GetDatum(test->scale));
	sign = compare_numerics(nearest, value);
	if (sign > 0)
		nearest = DirectFunctionCall2(numeric_sub, nearest, step);
	return (Position){.first = sign == 0 ? literal_of(ODPS_DECIMAL, nearest) : NULL,
					  .last = literal_of(ODPS_DECIMAL, nearest)};
}

static Position
locate(const OdpsTest *test, Datum value)
{
	char *literal;

	switch (test->value_type)
	{
		case NUMERICOID:
			return locate_decimal(test, value);
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return locate_time(test, value);
		case BOOLOID:
			literal = literal_of(ODPS_BOOLEAN, value);
			break;
		case INT2OID:
			literal = odps_plain_integer_literal(DatumGetInt16(value));
			break;
		case INT4OID:
			literal = odps_plain_integer_literal(DatumGetInt32(value));
			break;
		case INT8OID:
			literal = odps_plain_integer_literal(DatumGetInt64(value));
			break;
		case BYTEAOID:
			literal = literal_of(ODPS_BINARY, value);
			break;
		default:
			literal = literal_of(test->value_type == BPCHAROID ? ODPS_CHAR : ODPS_STRING, value);
			break;
	}
	return (Position){literal, literal};
}

static char *
render_comparison(const char *left, OdpsComparison comparison, const char *right)
{
	return psprintf("(%s %s %s)", left, odps_comparison_names[comparison], right);
}

/* A foregone answer, which must still be NULL for a NULL operand. */
static char *
render_constant(const char *operand, bool truth)
{
	return render_comparison(operand, truth ? ODPS_EQUAL : ODPS_NOT_EQUAL, operand);
}

static char *
render_scalar(const OdpsTest *test, const char *operand, Datum value)
{
	OdpsComparison comparison = test->comparison;
	Position position = locate(test, value);

	if (comparison == ODPS_EQUAL || comparison == ODPS_NOT_EQUAL)
	{
		if (position.first == NULL || position.last == NULL)
			return render_constant(operand, comparison == ODPS_NOT_EQUAL);
		if (strcmp(position.first, position.last) == 0)
			return render_comparison(operand, comparison, position.first);
		return psprintf(comparison == ODPS_EQUAL ? "(%s AND %s)" : "(NOT (%s AND %s))",
						render_comparison(operand, ODPS_GREATER_EQUAL, position.first),
						render_comparison(operand, ODPS_LESS_EQUAL, position.last));
	}
	if (position.last == NULL)
		return render_constant(operand, comparison > ODPS_EQUAL);
	if (position.first != NULL && (comparison == ODPS_LESS || comparison == ODPS_GREATER_EQUAL))
		return render_comparison(operand, comparison, position.first);
	return render_comparison(operand, comparison > ODPS_EQUAL ? ODPS_GREATER : ODPS_LESS_EQUAL,
							 position.last);
}

/* What a NULL inside IN means to the service is not documented, so none is sent. */
static char *
render_list(const OdpsTest *test, const char *operand, Datum array)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	StringInfoData members;
	bool empty = true;
	bool has_null = false;
	bool isnull;
	Datum element;
	char *found;

	initStringInfo(&members);
	while (array_iterate(iterator, &element, &isnull))
	{
		const char *literal = isnull ? NULL : locate(test, element).first;

		CHECK_FOR_INTERRUPTS();
		empty = false;
		has_null |= isnull;
		if (literal == NULL)
			continue;
		if (members.len + strlen(literal) > MAX_LIST_TEXT)
			return NULL;
		appendStringInfo(&members, "%s%s", members.len > 0 ? ", " : "", literal);
	}
	if (empty)
		return test->comparison == ODPS_EQUAL ? "FALSE" : "TRUE";
	found = members.len > 0 ? psprintf("(%s IN (%s))", operand, members.data)
							: render_constant(operand, false);
	if (has_null)
		found = psprintf("(%s OR " UNKNOWN_TRUTH ")", found);
	return test->comparison == ODPS_EQUAL ? found : psprintf("(NOT %s)", found);
}

/* The loose form of a test, given bounds on either side of the value */
static char *
render_between(const OdpsTest *test, const char *operand, const char *low, const char *high)
{
	char *above = render_comparison(operand, ODPS_GREATER_EQUAL, low);
	char *below = render_comparison(operand, ODPS_LESS_EQUAL, high);

	if (test->comparison == ODPS_EQUAL)
		return psprintf("(%s AND %s)", above, below);
	return test->comparison > ODPS_EQUAL ? above : below;
}

/* The bounds are midnights, since a plain DATETIME literal takes no fraction. */
static char *
render_any_zone(const OdpsTest *test, const char *operand, Datum value)
{
	int64 day = USECS_PER_DAY / odps_calendars[test->kind].tick;
	int64 midnight = find_tick(test, value, 0) / day * day;
	int64 low = midnight - ZONE_MARGIN_DAYS * day;
	int64 high = midnight + ZONE_MARGIN_DAYS * day;

	if (low < odps_first_tick(test->kind, 1) || high >= odps_first_tick(test->kind, ODPS_END_YEAR))
		return "TRUE";
	return render_between(test, operand, odps_time_literal(test->kind, low, ""),
						  odps_time_literal(test->kind, high, ""));
}

/*
 * The service takes doubles that agree to 15 places for equal, so a strict
 * comparison could lose a row.  PostgreSQL has NaN above every number.
 */
static char *
render_float(const OdpsTest *test, const char *operand, Datum value)
{
	double low = test->value_type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);
	double high = low;
	char *between;

	/* Its widening to DOUBLE may go through decimal digits. */
	if (test->kind == ODPS_FLOAT)
	{
		low = nextafterf((float) low, -INFINITY);
		high = nextafterf((float) high, INFINITY);
	}
	if (!isfinite(low) || !isfinite(high))
		return "TRUE";
	between = render_between(test, operand, literal_of(ODPS_DOUBLE, Float8GetDatum(low)),
							 literal_of(ODPS_DOUBLE, Float8GetDatum(high)));
	return test->comparison > ODPS_EQUAL ? psprintf("(%s OR ISNAN(%s))", between, operand)
										 : between;
}

char *
odps_render_test(const OdpsTest *test, const char *operand, NullableDatum value)
{
	if (value.isnull)
		return UNKNOWN_TRUTH;
	if (test->list)
		return render_list(test, operand, value.value);
	if (test->any_zone)
		return render_any_zone(test, operand, value.value);
	if (test->kind == ODPS_FLOAT || test->kind == ODPS_DOUBLE)
		return render_float(test, operand, value.value);
	return render_scalar(test, operand, value.value);
}

static bool
is_ancient(const OdpsTest *test, Datum value)
{
	int64 end = find_tick(test, value, 1);

	return end > odps_first_tick(test->kind, 1) &&
		   end <= odps_first_tick(test->kind, odps_calendars[test->kind].first_year);
}

bool
odps_test_is_ancient(const OdpsTest *test, NullableDatum value)
{
	ArrayIterator iterator;
	bool isnull;
	Datum element;

	if (odps_calendars[test->kind].tick == 0 || value.isnull)
		return false;
	if (!test->list)
		return is_ancient(test, value.value);
	iterator = array_create_iterator(DatumGetArrayTypeP(value.value), 0, NULL);
	while (array_iterate(iterator, &element, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull && is_ancient(test, element))
			return true;
	}
	return false;
}
