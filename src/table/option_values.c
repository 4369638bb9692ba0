/*
 * option_values.c
 *	  Decides which values each kind of option accepts.
 *
 * Values arrive trimmed.  Messages about a user mapping's never repeat them, since
 * a key may have been pasted into the wrong option.
 */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/guc.h"

#include "client/proxy.h"
#include "client/text.h"
#include "table/as_of.h"
#include "table/option_values.h"
#include "table/partition.h"
#include "table/statement.h"

#define MAX_STREAMS 64
#define MAX_DURATION_S (24 * 3600)
#define DIGITS "0123456789"

static void
invalid(const OdpsOption *option, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
			errmsg("invalid value for option \"%s\"", option->name), errhint("%s", hint));
}

void
odps_parse_prefix(const OdpsOption *option, char *value, void *target)
{
	if (odps_has_control_character(value))
		invalid(option, "The value must not hold a line break or another control character.");
	*(char **) target = value;
}

void
odps_parse_line(const OdpsOption *option, char *value, void *target)
{
	if (*value == '\0')
		invalid(option, "The value must not be empty.");
	odps_parse_prefix(option, value, target);
}

static bool
is_web_address(const char *value)
{
	return pg_strncasecmp(value, "https://", 8) == 0 || pg_strncasecmp(value, "http://", 7) == 0;
}

void
odps_parse_proxy(const OdpsOption *option, char *value, void *target)
{
	OdpsProxyLogin login;

	odps_parse_line(option, value, target);
	if (!odps_proxy_parse(value, &login))
		invalid(option, "A proxy is like http://host:3128, or starts with https://. In "
						"user:password@host, percent-encode signs such as @, / and #.");
}

void
odps_parse_endpoint(const OdpsOption *option, char *value, void *target)
{
	const char *example = strcmp(option->name, "odps_endpoint") == 0
							  ? "https://service.cn-hangzhou.maxcompute.aliyun.com/api"
							  : "https://dt.cn-hangzhou.maxcompute.aliyun.com";
	size_t length = strlen(value);

	while (length > 0 && value[length - 1] == '/')
		value[--length] = '\0';
	if (!is_web_address(value))
		invalid(option, psprintf("An endpoint starts with https:// or http://, like %s.", example));
	if (strpbrk(value, " @?#\\") != NULL)
		invalid(option, psprintf("An endpoint has no space, user or query, like %s.", example));
	for (char *c = value; *c != ':'; c++)
		*c = (char) pg_ascii_tolower(*c);
	odps_parse_line(option, value, target);
}

void
odps_parse_region(const OdpsOption *option, char *value, void *target)
{
	odps_parse_line(option, asc_tolower(value, strlen(value)), target);
}

/* PostgreSQL reads "GMT+8" or "UTC8" as eight hours west, where MaxCompute means east. */
static bool
holds_offset(const char *name)
{
	static const char *const named_by_offset[] = {"Etc/GMT+", "Etc/GMT-", "EST5EDT",
												  "CST6CDT",  "MST7MDT",  "PST8PDT"};

	for (size_t i = 0; i < lengthof(named_by_offset); i++)
	{
		if (pg_strncasecmp(name, named_by_offset[i], strlen(named_by_offset[i])) == 0)
			return false;
	}
	return strpbrk(name, DIGITS) != NULL;
}

pg_tz *
odps_zone_by_name(const char *name)
{
	pg_tz *zone = holds_offset(name) ? NULL : pg_tzset(name);

	return zone != NULL && pg_tz_acceptable(zone) ? zone : NULL;
}

void
odps_parse_zone(const OdpsOption *option, char *value, void *target)
{
	if (odps_zone_by_name(value) == NULL)
		invalid(option, "Use a zone's name, like Asia/Shanghai or UTC; the sign of an offset is "
						"ambiguous.");
	*(char **) target = value;
}

void
odps_parse_query(const OdpsOption *option, char *value, void *target)
{
	odps_statement_parse_query(value, NIL);
	*(char **) target = value;
}

void
odps_parse_partition(const OdpsOption *option, char *value, void *target)
{
	odps_partition_parse(value);
	*(char **) target = value;
}

void
odps_parse_as_of(const OdpsOption *option, char *value, void *target)
{
	if (!odps_as_of_is_valid(value))
		invalid(option, "Give a version number, or a time like 2027-01-01 08:00:00+08.");
	if (odps_as_of_has_abbreviation(value))
		invalid(option, "An abbreviation such as CST stands for several zones. Use an offset like "
						"+08, or a name like Asia/Shanghai.");
	*(char **) target = value;
}

void
odps_parse_bool(const OdpsOption *option, char *value, void *target)
{
	if (!parse_bool(value, target))
		invalid(option, "Valid values are true and false.");
}

void
odps_parse_choice(const OdpsOption *option, char *value, void *target)
{
	bool yes;

	odps_parse_bool(option, value, &yes);
	*(OdpsChoice *) target = yes ? ODPS_CHOICE_YES : ODPS_CHOICE_NO;
}

void
odps_parse_enum(const OdpsOption *option, char *value, void *target)
{
	const char *word = option->choices;

	for (int number = 0; *word != '\0'; number++)
	{
		size_t length = strcspn(word, ",");

		if (strlen(value) == length && pg_strncasecmp(word, value, length) == 0)
		{
			*(int *) target = number;
			return;
		}
		word += length + strspn(word + length, ", ");
	}
	invalid(option, psprintf("Valid values are: %s.", option->choices));
}

void
odps_parse_streams(const OdpsOption *option, char *value, void *target)
{
	char *end;
	long streams = strtol(value, &end, 10);

	if (*end != '\0' || streams < 1 || streams > MAX_STREAMS)
		invalid(option, psprintf("Give a number from 1 to %d.", MAX_STREAMS));
	*(int *) target = (int) streams;
}

void
odps_parse_duration(const OdpsOption *option, char *value, void *target)
{
	double seconds;

	for (char *c = value; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);
	if (!parse_real(value, &seconds, GUC_UNIT_S, NULL) || seconds < 0 || seconds > MAX_DURATION_S)
		invalid(option, "Give seconds, or a time like 500ms or 2min, of at most one day.");
	*(int *) target = (int) rint(seconds * 1000);
}

void
odps_parse_timeout(const OdpsOption *option, char *value, void *target)
{
	odps_parse_duration(option, value, target);
	if (*(int *) target == 0)
		invalid(option, "The time must be at least 1ms.");
}

void
odps_parse_size(const OdpsOption *option, char *value, void *target)
{
	int64 *bytes = target;

	*bytes = DatumGetInt64(DirectFunctionCall1(pg_size_bytes, CStringGetTextDatum(value)));
	if (*bytes <= 0)
		invalid(option, "Give a size above zero, like 500GB.");
}

void
odps_parse_settings(const OdpsOption *option, char *value, void *target)
{
	List **settings = target;

	*settings = list_concat(*settings, odps_settings_parse(value));
}
