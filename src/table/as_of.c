/*
 * as_of.c
 *	  Decides which moment as_of names.
 *
 * A time without an offset is in the table's zone, so that it means the same
 * in every session.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "table/as_of.h"

#define DIGITS "0123456789"
#define MAX_VERSION_DIGITS 18

static bool
is_version(const char *value)
{
	size_t digits = strspn(value, DIGITS);

	return digits > 0 && digits <= MAX_VERSION_DIGITS && value[digits] == '\0';
}

static TimestampTz
parse_time(const char *value, pg_tz *zone)
{
	pg_tz *saved = session_timezone;
	volatile Datum time = 0;

	session_timezone = zone;
	PG_TRY();
	{
		time = DirectFunctionCall3(timestamptz_in, CStringGetDatum(value),
								   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	}
	PG_FINALLY();
	{
		session_timezone = saved;
	}
	PG_END_TRY();
	return DatumGetTimestampTz(time);
}

bool
odps_as_of_is_valid(const char *value)
{
	if (is_version(value))
		return true;

	/* With the year first, DateStyle has no say. */
	return strspn(value, DIGITS) == 4 && !TIMESTAMP_NOT_FINITE(parse_time(value, session_timezone));
}

bool
odps_as_of_has_abbreviation(const char *value)
{
	const char *word = value + strlen(value);

	while (word > value && isalpha((unsigned char) word[-1]))
		word--;

	/* Z, AM and PM are shorter, and the last word of a zone's name follows punctuation. */
	return strlen(word) >= 3 && word > value && strchr(DIGITS " ", word[-1]) != NULL &&
		   pg_strcasecmp(word, "UTC") != 0 && pg_strcasecmp(word, "GMT") != 0;
}

void
odps_append_as_of(StringInfo sql, OdpsTable *table, pg_tz *job_zone)
{
	const char *value = table->options->as_of;
	TimestampTz time;
	struct pg_tm tm;
	fsec_t micros;
	int offset;

	if (is_version(value))
	{
		appendStringInfo(sql, " VERSION AS OF %s", value);
		return;
	}

	/* A time that reads the same in two zones has its own offset, and needs no zone of ours. */
	time = parse_time(value, pg_tzset_offset(0));
	if (time != parse_time(value, pg_tzset_offset(SECS_PER_HOUR)))
		time = parse_time(value, odps_table_zone(table));
	if (timestamp2tm(time, &offset, &tm, &micros, NULL, job_zone) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("as_of is out of range"));
	appendStringInfo(sql, " TIMESTAMP AS OF TIMESTAMP'%04d-%02d-%02d %02d:%02d:%02d.%06d'",
					 tm.tm_year, tm.tm_mon, tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec, micros);
}
