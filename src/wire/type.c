/*
 * type.c
 *		Which MaxCompute types exist, and the grammar of their text.
 */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "parser/scansup.h"
#include "wire/limits.h"
#include "wire/type.h"

/* 0001-01-01 and 9999-12-31 */
#define FIRST_DAY (-719162)
#define LAST_DAY 2932896

#define FIRST_SECOND ((int64) FIRST_DAY * SECS_PER_DAY)
#define LAST_SECOND ((int64) (LAST_DAY + 1) * SECS_PER_DAY - 1)

/* An instant gets a day more on each side, since the limits are in the project's zone. */
#define FIRST_INSTANT (FIRST_SECOND - SECS_PER_DAY)
#define LAST_INSTANT (LAST_SECOND + SECS_PER_DAY)

/* The manual leaves -2^63 out, and the Java SDK cannot read a table that holds it. */
#define LEAST_BIGINT (-PG_INT64_MAX)

#define MAX_CHAR_LENGTH 255
#define MAX_VARCHAR_LENGTH 65535

const OdpsKindInfo odps_kinds[ODPS_KIND_COUNT] = {
	[ODPS_UNKNOWN] = {"UNKNOWN", ODPS_FORM_NONE},
	[ODPS_VOID] = {"VOID", ODPS_FORM_NONE},
	[ODPS_BOOLEAN] = {"BOOLEAN", ODPS_FORM_BOOLEAN, 0, 1},
	[ODPS_TINYINT] = {"TINYINT", ODPS_FORM_INTEGER, PG_INT8_MIN, PG_INT8_MAX},
	[ODPS_SMALLINT] = {"SMALLINT", ODPS_FORM_INTEGER, PG_INT16_MIN, PG_INT16_MAX},
	[ODPS_INT] = {"INT", ODPS_FORM_INTEGER, PG_INT32_MIN, PG_INT32_MAX},
	[ODPS_BIGINT] = {"BIGINT", ODPS_FORM_INTEGER, LEAST_BIGINT, PG_INT64_MAX},
	[ODPS_FLOAT] = {"FLOAT", ODPS_FORM_FLOAT},
	[ODPS_DOUBLE] = {"DOUBLE", ODPS_FORM_DOUBLE},
	[ODPS_DECIMAL] = {"DECIMAL", ODPS_FORM_BYTES},
	[ODPS_STRING] = {"STRING", ODPS_FORM_BYTES},
	[ODPS_VARCHAR] = {"VARCHAR", ODPS_FORM_BYTES},
	[ODPS_CHAR] = {"CHAR", ODPS_FORM_BYTES},
	[ODPS_BINARY] = {"BINARY", ODPS_FORM_BYTES},
	[ODPS_JSON] = {"JSON", ODPS_FORM_BYTES},
	[ODPS_DATE] = {"DATE", ODPS_FORM_INTEGER, FIRST_DAY, LAST_DAY},
	[ODPS_DATETIME] = {"DATETIME", ODPS_FORM_INTEGER, FIRST_INSTANT * 1000, LAST_INSTANT * 1000},
	[ODPS_TIMESTAMP] = {"TIMESTAMP", ODPS_FORM_SECONDS, FIRST_INSTANT, LAST_INSTANT},
	[ODPS_TIMESTAMP_NTZ] = {"TIMESTAMP_NTZ", ODPS_FORM_SECONDS, FIRST_SECOND, LAST_SECOND},
	[ODPS_INTERVAL_DAY_TIME] = {"INTERVAL_DAY_TIME", ODPS_FORM_SECONDS, PG_INT64_MIN, PG_INT64_MAX},
	[ODPS_INTERVAL_YEAR_MONTH] = {"INTERVAL_YEAR_MONTH", ODPS_FORM_INTEGER, PG_INT32_MIN,
								  PG_INT32_MAX},
	[ODPS_ARRAY] = {"ARRAY", ODPS_FORM_NESTED},
	[ODPS_MAP] = {"MAP", ODPS_FORM_NESTED},
	[ODPS_STRUCT] = {"STRUCT", ODPS_FORM_NESTED},
};

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Each parse_ function advances *at, and returns false or NULL for bad text. */
static OdpsType *parse_type(const char **at, int depth);

static void
skip_spaces(const char **at)
{
	while (scanner_isspace(**at))
		(*at)++;
}

static bool
parse_symbol(const char **at, char symbol)
{
	skip_spaces(at);
	if (**at != symbol)
		return false;
	(*at)++;
	return true;
}

static bool
parse_number(const char **at, int min, int max, int *number)
{
	char *end;
	long value = strtol(*at, &end, 10);

	if (end == *at || value < min || value > max)
		return false;
	*at = end;
	*number = (int) value;
	return true;
}

static OdpsKind
parse_keyword(const char **at)
{
	const char *word;
	size_t length;

	skip_spaces(at);
	word = *at;
	length = strspn(word, WORD_CHARACTERS);
	*at += length;
	for (int kind = 0; kind < ODPS_KIND_COUNT; kind++)
	{
		const char *name = odps_kinds[kind].name;

		if (strlen(name) == length && pg_strncasecmp(word, name, length) == 0)
			return kind;
	}
	return ODPS_UNKNOWN;
}

/* What follows an opening backquote, in which two backquotes stand for one */
static char *
parse_quoted_name(const char **at)
{
	const char *end = *at;
	char *name;
	char *out;

	while (*end != '`' || end[1] == '`')
	{
		if (*end == '\0')
			return NULL;
		end += *end == '`' ? 2 : 1;
	}
	name = out = palloc0(end - *at + 1);
	for (; *at < end; *at += **at == '`' ? 2 : 1)
		*out++ = **at;
	(*at)++;
	return name;
}

static char *
parse_name(const char **at)
{
	const char *start;
	size_t length;

	if (parse_symbol(at, '`'))
		return parse_quoted_name(at);
	start = *at;
	length = strcspn(start, ":,<>`");
	*at += length;
	while (length > 0 && scanner_isspace(start[length - 1]))
		length--;
	return length > 0 ? pnstrdup(start, length) : NULL;
}

static bool
parse_length(const char **at, int max, OdpsType *type)
{
	return parse_symbol(at, '(') && parse_number(at, 1, max, &type->length) &&
		   parse_symbol(at, ')');
}

static bool
parse_precision(const char **at, OdpsType *type)
{
	if (!parse_symbol(at, '('))
	{
		type->precision = ODPS_LEGACY_DECIMAL_PRECISION;
		type->scale = ODPS_LEGACY_DECIMAL_SCALE;
		return true;
	}
	return parse_number(at, 1, ODPS_LEGACY_DECIMAL_PRECISION, &type->precision) &&
		   (!parse_symbol(at, ',') || parse_number(at, 0, type->precision, &type->scale)) &&
		   parse_symbol(at, ')');
}

static bool
parse_children(const char **at, int depth, OdpsType *type)
{
	int room = 2;

	if (depth >= ODPS_MAX_NESTING || !parse_symbol(at, '<'))
		return false;
	type->children = palloc(room * sizeof(OdpsType *));
	if (type->kind == ODPS_STRUCT)
		type->names = palloc(room * sizeof(char *));
	do
	{
		int i = type->nchildren++;

		if (i == room)
		{
			if (type->kind != ODPS_STRUCT)
				return false;
			room *= 2;
			type->children = repalloc(type->children, room * sizeof(OdpsType *));
			type->names = repalloc(type->names, room * sizeof(char *));
		}
		if (type->kind == ODPS_STRUCT)
		{
			type->names[i] = parse_name(at);
			if (type->names[i] == NULL || !parse_symbol(at, ':'))
				return false;
		}
		type->children[i] = parse_type(at, depth + 1);
		if (type->children[i] == NULL)
			return false;
	} while (parse_symbol(at, ','));
	return parse_symbol(at, '>');
}

static bool
parse_arguments(const char **at, int depth, OdpsType *type)
{
	switch (type->kind)
	{
		case ODPS_CHAR:
			return parse_length(at, MAX_CHAR_LENGTH, type);
		case ODPS_VARCHAR:
			return parse_length(at, MAX_VARCHAR_LENGTH, type);
		case ODPS_DECIMAL:
			return parse_precision(at, type);
		case ODPS_ARRAY:
			return parse_children(at, depth, type) && type->nchildren == 1;
		case ODPS_MAP:
			return parse_children(at, depth, type) && type->nchildren == 2;
		case ODPS_STRUCT:
			return parse_children(at, depth, type);
		default:
			return type->kind != ODPS_UNKNOWN;
	}
}

static OdpsType *
parse_type(const char **at, int depth)
{
	OdpsType *type = palloc0(sizeof(OdpsType));

	type->kind = parse_keyword(at);
	return parse_arguments(at, depth, type) ? type : NULL;
}

OdpsType *
odps_type_parse(const char *text)
{
	const char *at = text;
	OdpsType *type = strlen(text) <= ODPS_MAX_TYPE_TEXT ? parse_type(&at, 0) : NULL;

	if (type != NULL && parse_symbol(&at, '\0'))
		return type;
	type = palloc0(sizeof(OdpsType));
	type->kind = ODPS_UNKNOWN;
	type->text = pstrdup(text);
	return type;
}

/* Always quoted, since a member may be named by a reserved word */
static void
append_member_name(StringInfo out, const char *name)
{
	appendStringInfoChar(out, '`');
	for (; *name != '\0'; name++)
	{
		if (*name == '`')
			appendStringInfoChar(out, '`');
		appendStringInfoChar(out, *name);
	}
	appendStringInfoString(out, "`:");
}

static void
append_type(StringInfo out, const OdpsType *type)
{
	appendStringInfoString(out,
						   type->kind == ODPS_UNKNOWN ? type->text : odps_kinds[type->kind].name);
	if (type->length > 0)
		appendStringInfo(out, "(%d)", type->length);
	if (type->kind == ODPS_DECIMAL && (type->precision != ODPS_LEGACY_DECIMAL_PRECISION ||
									   type->scale != ODPS_LEGACY_DECIMAL_SCALE))
		appendStringInfo(out, "(%d,%d)", type->precision, type->scale);
	for (int i = 0; i < type->nchildren; i++)
	{
		appendStringInfoChar(out, i == 0 ? '<' : ',');
		if (type->kind == ODPS_STRUCT)
			append_member_name(out, type->names[i]);
		append_type(out, type->children[i]);
	}
	if (type->nchildren > 0)
		appendStringInfoChar(out, '>');
}

char *
odps_type_name(const OdpsType *type)
{
	StringInfoData out;

	initStringInfo(&out);
	append_type(&out, type);
	return out.data;
}

bool
odps_type_equal(const OdpsType *a, const OdpsType *b)
{
	if (a->kind != b->kind || a->length != b->length || a->precision != b->precision ||
		a->scale != b->scale || a->nchildren != b->nchildren)
		return false;
	if (a->kind == ODPS_UNKNOWN)
		return pg_strcasecmp(a->text, b->text) == 0;
	for (int i = 0; i < a->nchildren; i++)
	{
		if (!odps_type_equal(a->children[i], b->children[i]) ||
			(a->kind == ODPS_STRUCT && pg_strcasecmp(a->names[i], b->names[i]) != 0))
			return false;
	}
	return true;
}
