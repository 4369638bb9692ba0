/*
 * statement.h
 *	  MaxCompute SQL as users paste it.
 */
#ifndef ODPS_TABLE_STATEMENT_H
#define ODPS_TABLE_STATEMENT_H

#include "nodes/pg_list.h"

#define ODPS_SPACES " \t\r\n\f\v"

typedef struct OdpsStatement
{
	char *sql;		/* comments and SET lines are blanked, so positions still hold */
	List *settings; /* those given, then those of the SET lines: DefElems */
} OdpsStatement;

/* Takes the leading SET lines off any SQL.  Raises if nothing else is there. */
extern OdpsStatement odps_statement_parse(const char *text, List *settings);

/* The same, but raises unless it is exactly one query, which cannot write. */
extern OdpsStatement odps_statement_parse_query(const char *text, List *settings);

/* Whether SQL has this name as a word or in backticks, in any case. */
extern bool odps_statement_mentions(const char *sql, const char *name);

/* Whether SQL has a * that stands for columns, unlike that of count(*) or a product. */
extern bool odps_statement_selects_star(const char *sql);

/* Parses "name=value" items, each ended by a semicolon or a line break. */
extern List *odps_settings_parse(const char *text);

#endif
