/*
 * sql.h
 *	  Pieces of remote SQL, while a query is being planned.
 *
 * The planner tries many joins and keeps few, so pieces are immutable trees
 * that share their parts, and become text only for the chosen plan.  They live
 * in the current memory context.  NULL stands for "cannot be sent": a piece
 * made from a NULL part is NULL, and so is one that grows too long.
 */
#ifndef ODPS_DEPARSE_SQL_H
#define ODPS_DEPARSE_SQL_H

#include "nodes/primnodes.h"

#include "deparse/value_test.h"

/* The service's limit on the conditions in one clause */
#define ODPS_MAX_CONDITIONS 256

typedef enum OdpsSqlKind
{
	ODPS_SQL_TEXT,
	ODPS_SQL_PARTS,
	ODPS_SQL_ALIAS,	 /* a name that no other FROM item has */
	ODPS_SQL_SOURCE, /* a table, restricted to its partitions at execution */
	ODPS_SQL_VALUE,	 /* an expression that PostgreSQL evaluates at execution */
	ODPS_SQL_TEST,	 /* a test of parts[0] against such a value */
} OdpsSqlKind;

typedef struct OdpsSql
{
	OdpsSqlKind kind;
	const char *text;
	List *parts;
	void *source;
	Expr *value;
	OdpsTest test; /* a VALUE uses only test.kind */

	size_t length;
	bool needs_settings; /* its meaning rests on odps_template_settings() */
	bool has_limit;		 /* so two copies of it might choose different rows */
} OdpsSql;

/* The format's $1 to $9 stand for the arguments, and may repeat. */
#define odps_sql(format, ...) odps_sql_format(format, (OdpsSql *const[]){__VA_ARGS__})
extern OdpsSql *odps_sql_format(const char *format, OdpsSql *const *arguments);

extern OdpsSql *odps_sql_text(const char *text);
extern OdpsSql *odps_sql_integer(int64 number);
extern OdpsSql *odps_sql_identifier(const char *name);
extern OdpsSql *odps_sql_join(List *parts, const char *separator);

/* The same piece, marked as needing the settings. */
extern OdpsSql *odps_sql_with_settings(OdpsSql *sql);

extern OdpsSql *odps_sql_limit(OdpsSql *query, int64 limit);
extern OdpsSql *odps_sql_alias(void);
extern OdpsSql *odps_sql_source(void *source);
extern OdpsSql *odps_sql_value(Expr *value, OdpsKind kind);
extern OdpsSql *odps_sql_test(OdpsSql *operand, const OdpsTest *test, Expr *value);

/* What a statement refers to, each once, in order of appearance. */
typedef struct OdpsSqlHoles
{
	List *aliases;
	List *sources;
	List *values;
} OdpsSqlHoles;

extern OdpsSqlHoles odps_sql_holes(const OdpsSql *sql);

/* Does it refer to any FROM item? */
extern bool odps_sql_has_column(const OdpsSql *sql);

/*
 * The template of a statement, or of a base scan's filter, in which sources
 * and values are numbered as odps_sql_holes gives them.
 */
extern List *odps_template_build(const OdpsSql *sql, bool filter);

#endif
