/*
 * literal.c
 *	  Decides how a value is spelled in MaxCompute SQL.
 */
#include "postgres.h"

#include <math.h>

#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "client/quote.h"
#include "client/text.h"
#include "compat.h"
#include "deparse/literal.h"

const OdpsCalendar odps_calendars[ODPS_KIND_COUNT] = {
	[ODPS_DATE] = {USECS_PER_DAY, 1583},
	[ODPS_DATETIME] = {1000, 1928},
	[ODPS_TIMESTAMP] = {1, 1928},
	[ODPS_TIMESTAMP_NTZ] = {1, 1583},
};

/* "--" would open a comment. */
static char *
number_literal(const char *digits, const char *suffix)
{
	return psprintf(digits[0] == '-' ? "(%s%s)" : "%s%s", digits, suffix);
}

static char *
integer_literal(int64 value, const char *suffix)
{
	/* It is outside the documented range of BIGINT. */
	if (value == PG_INT64_MIN)
		return psprintf("(" INT64_FORMAT "L - 1L)", value + 1);
	return number_literal(psprintf(INT64_FORMAT, value), suffix);
}

char *
odps_plain_integer_literal(int64 value)
{
	/* The bare digits of the least value would be a DOUBLE. */
	return number_literal(psprintf(INT64_FORMAT, value), value == PG_INT64_MIN ? "BD" : "");
}

static char *
binary_literal(const char *bytes, size_t size)
{
	char *digits = palloc0(2 * size + 1);

	hex_encode(bytes, size, digits);
	return psprintf("UNHEX('%s')", digits);
}

static char *
string_literal(Datum value, bool padded)
{
	char *string = TextDatumGetCString(value);
	const char *utf8;
	StringInfoData sql;

	if (padded)
		string[bpchartruelen(string, (int) strlen(string))] = '\0';

	/* The statement travels in XML, which cannot carry U+FFFE or U+FFFF. */
	utf8 = odps_to_utf8(string);
	if (strstr(utf8, "\xEF\xBF\xBE") != NULL || strstr(utf8, "\xEF\xBF\xBF") != NULL)
		return psprintf("CAST(%s AS STRING)", binary_literal(utf8, strlen(utf8)));
	initStringInfo(&sql);
	odps_append_literal(&sql, string);
	return sql.data;
}

int64
odps_first_tick(OdpsKind kind, int year)
{
	return (date2j(year, 1, 1) - POSTGRES_EPOCH_JDATE) *
		   (USECS_PER_DAY / odps_calendars[kind].tick);
}

char *
odps_time_literal(OdpsKind kind, int64 ticks, const char *nanoseconds)
{
	struct pg_tm tm;
	fsec_t microseconds;
	char *text;

	timestamp2tm(ticks * odps_calendars[kind].tick, NULL, &tm, &microseconds, NULL, NULL);
	text = psprintf("%04d-%02d-%02d", tm.tm_year, tm.tm_mon, tm.tm_mday);
	if (kind != ODPS_DATE)
		text = psprintf("%s %02d:%02d:%02d", text, tm.tm_hour, tm.tm_min, tm.tm_sec);
	if (microseconds != 0 || nanoseconds[0] != '\0')
		text = psprintf("%s.%06d%s", text, microseconds, nanoseconds);

	/* The vendor's grammar has no literal for it. */
	if (kind == ODPS_TIMESTAMP_NTZ)
		return psprintf("CAST('%s' AS TIMESTAMP_NTZ)", text);

	/* A DATETIME literal is not known to take a fraction. */
	if (kind == ODPS_DATETIME && microseconds != 0)
		return psprintf("CAST(TIMESTAMP'%s' AS DATETIME)", text);
	return psprintf("%s'%s'", odps_kinds[kind].name, text);
}

/* A point or an exponent is what makes a number a DOUBLE. */
static char *
double_literal(double value)
{
	const char *digits = double_to_shortest_decimal(value);

	return number_literal(digits, strpbrk(digits, ".e") != NULL ? "" : ".0");
}

static char *
date_literal(DateADT date)
{
	if (date < odps_first_tick(ODPS_DATE, odps_calendars[ODPS_DATE].first_year) ||
		date >= odps_first_tick(ODPS_DATE, ODPS_END_YEAR))
		return NULL;
	return odps_time_literal(ODPS_DATE, date, "");
}

char *
odps_literal(OdpsKind kind, NullableDatum value)
{
	if (value.isnull)
		return psprintf("CAST(NULL AS %s)",
						kind == ODPS_DECIMAL ? "DECIMAL(1,0)" : odps_kinds[kind].name);
	switch (kind)
	{
		case ODPS_BOOLEAN:
			return DatumGetBool(value.value) ? "TRUE" : "FALSE";
		case ODPS_SMALLINT:
			return psprintf("CAST(%d AS SMALLINT)", DatumGetInt16(value.value));
		case ODPS_INT:
			return integer_literal(DatumGetInt32(value.value), "");
		case ODPS_BIGINT:
			return integer_literal(DatumGetInt64(value.value), "L");
		case ODPS_DOUBLE:
			return isfinite(DatumGetFloat8(value.value))
					   ? double_literal(DatumGetFloat8(value.value))
					   : NULL;
		case ODPS_DECIMAL:
			return number_literal(numeric_normalize(DatumGetNumeric(value.value)), "BD");
		case ODPS_DATE:
			return date_literal(DatumGetDateADT(value.value));
		case ODPS_BINARY:
			return binary_literal(VARDATA_ANY(DatumGetByteaPP(value.value)),
								  VARSIZE_ANY_EXHDR(DatumGetByteaPP(value.value)));
		default:
			return string_literal(value.value, kind == ODPS_CHAR);
	}
}
