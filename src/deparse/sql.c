/*
 * sql.c
 *	  Builds pieces of remote SQL, and decides when one has grown too long.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "client/quote.h"
#include "deparse/sql.h"

/* Half the service's limit, which leaves room for partition lists and values. */
#define MAX_LENGTH (1024 * 1024)

/* A guess at the text that fills a hole */
#define HOLE_LENGTH 32

static OdpsSql *
make_piece(OdpsSql piece)
{
	OdpsSql *sql;

	if (piece.length > MAX_LENGTH)
		return NULL;
	sql = palloc(sizeof(OdpsSql));
	*sql = piece;
	return sql;
}

static OdpsSql *
concatenate(List *parts)
{
	OdpsSql whole = {.kind = ODPS_SQL_PARTS, .parts = parts};
	ListCell *cell;

	foreach(cell, parts)
	{
		const OdpsSql *part = lfirst(cell);

		if (part == NULL)
			return NULL;
		whole.length += part->length;
		whole.needs_settings |= part->needs_settings;
		whole.has_limit |= part->has_limit;
	}
	return make_piece(whole);
}

OdpsSql *
odps_sql_text(const char *text)
{
	if (text == NULL)
		return NULL;
	return make_piece((OdpsSql){.kind = ODPS_SQL_TEXT, .text = text, .length = strlen(text)});
}

OdpsSql *
odps_sql_integer(int64 number)
{
	return odps_sql_text(psprintf(INT64_FORMAT, number));
}

OdpsSql *
odps_sql_identifier(const char *name)
{
	StringInfoData text;

	if (!odps_can_quote_identifier(name))
		return NULL;
	initStringInfo(&text);
	odps_append_identifier(&text, name);
	return odps_sql_text(text.data);
}

OdpsSql *
odps_sql_format(const char *format, OdpsSql *const *arguments)
{
	List *parts = NIL;
	const char *marker;

	while ((marker = strchr(format, '$')) != NULL)
	{
		if (marker > format)
			parts = lappend(parts, odps_sql_text(pnstrdup(format, marker - format)));
		parts = lappend(parts, arguments[marker[1] - '1']);
		format = marker + 2;
	}
	if (format[0] != '\0')
		parts = lappend(parts, odps_sql_text(format));
	return concatenate(parts);
}

OdpsSql *
odps_sql_join(List *parts, const char *separator)
{
	OdpsSql *between = odps_sql_text(separator);
	List *all = NIL;
	ListCell *cell;

	foreach(cell, parts)
	{
		if (all != NIL)
			all = lappend(all, between);
		all = lappend(all, lfirst(cell));
	}
	return concatenate(all);
}

OdpsSql *
odps_sql_with_settings(OdpsSql *sql)
{
	OdpsSql *marked = concatenate(list_make1(sql));

	if (marked != NULL)
		marked->needs_settings = true;
	return marked;
}

OdpsSql *
odps_sql_limit(OdpsSql *query, int64 limit)
{
	OdpsSql *limited = odps_sql("$1 LIMIT $2", query, odps_sql_integer(limit));

	if (limited != NULL)
		limited->has_limit = true;
	return limited;
}

OdpsSql *
odps_sql_alias(void)
{
	return make_piece((OdpsSql){.kind = ODPS_SQL_ALIAS, .length = strlen("r99")});
}

OdpsSql *
odps_sql_source(void *source)
{
	return make_piece((OdpsSql){.kind = ODPS_SQL_SOURCE, .source = source, .length = HOLE_LENGTH});
}

OdpsSql *
odps_sql_value(Expr *value, OdpsKind kind)
{
	return make_piece((OdpsSql){
		.kind = ODPS_SQL_VALUE, .value = value, .test.kind = kind, .length = HOLE_LENGTH});
}

OdpsSql *
odps_sql_test(OdpsSql *operand, const OdpsTest *test, Expr *value)
{
	if (operand == NULL)
		return NULL;

	/* A test may repeat its operand. */
	return make_piece((OdpsSql){.kind = ODPS_SQL_TEST,
								.parts = list_make1(operand),
								.value = value,
								.test = *test,
								.length = 2 * (operand->length + HOLE_LENGTH),
								.needs_settings = operand->needs_settings,
								.has_limit = operand->has_limit});
}

static void
find_holes(const OdpsSql *sql, OdpsSqlHoles *holes)
{
	ListCell *cell;

	check_stack_depth();
	if (sql->kind == ODPS_SQL_ALIAS)
		holes->aliases = list_append_unique_ptr(holes->aliases, unconstify(OdpsSql *, sql));
	if (sql->source != NULL)
		holes->sources = list_append_unique_ptr(holes->sources, sql->source);
	if (sql->value != NULL)
		holes->values = list_append_unique(holes->values, sql->value);
	foreach(cell, sql->parts)
		find_holes(lfirst(cell), holes);
}

OdpsSqlHoles
odps_sql_holes(const OdpsSql *sql)
{
	OdpsSqlHoles holes = {0};

	find_holes(sql, &holes);
	return holes;
}

bool
odps_sql_has_column(const OdpsSql *sql)
{
	return odps_sql_holes(sql).aliases != NIL;
}
