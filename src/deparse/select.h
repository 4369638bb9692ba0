/*
 * select.h
 *	  A remote SELECT that yields exactly the rows of a relation.
 *
 * The planner builds one from the bottom up, a step for each relation.  A step
 * never changes its input, and returns NULL if it cannot be sent or its input
 * is NULL.  The select list is left open until the statement is written.
 */
#ifndef ODPS_DEPARSE_SELECT_H
#define ODPS_DEPARSE_SELECT_H

#include "deparse/expr.h"

/* "inner = outer", where "outer" holds parameters from the enclosing query */
typedef struct OdpsCorrelation
{
	OpExpr *equality;
	OdpsTerm *inner;
	Expr *outer;
	int inner_side; /* which argument of the equality */
} OdpsCorrelation;

typedef struct OdpsSortKey
{
	OdpsSql *sql;
	const char *direction;
} OdpsSortKey;

/* Lists hold OdpsSql pointers unless noted. */
typedef struct OdpsSelect
{
	List *bindings;
	OdpsSql *from;
	bool joined; /* "from" is not a single item */
	List *where;

	/* With these OdpsCorrelations it can only be part of its enclosing query. */
	List *correlations;

	bool grouped;
	List *keys;
	List *aggregates;
	List *having;

	List *order; /* OdpsSortKeys */
	int64 limit; /* 0 for none */

	/* Locally its rows would come in the order of an ORDER BY, on which users rely. */
	bool sorted;
} OdpsSelect;

/* In all steps a scope gives only the root and the relation. */

/* The columns of a table that are in "attnums", which are offset as pull_varattnos does. */
extern OdpsSelect *odps_select_table(OdpsScope scope, const OdpsTable *table,
									 const Bitmapset *attnums, void *source);

/*
 * A subquery as a derived table, whose columns compute "exprs" in the scope
 * "inside" and are known as "names".  One that cannot be sent is left out.
 */
extern OdpsSelect *odps_select_subquery(const OdpsSelect *input, OdpsScope inside, OdpsScope scope,
										List *exprs, List *names);

extern OdpsSelect *odps_select_where(const OdpsSelect *input, OdpsScope scope, Expr *condition);

/*
 * Adds conditions to WHERE, or to HAVING if the input is grouped.  Those that
 * cannot be sent are returned in *local, and do not make the result NULL.
 */
extern OdpsSelect *odps_select_restrict(OdpsSelect *input, OdpsScope scope, List *conditions,
										List **local);

/* "on" lists bare conditions, of which one must be an equality between the sides. */
extern OdpsSelect *odps_select_join(const OdpsSelect *outer, const RelOptInfo *outer_rel,
									const OdpsSelect *inner, const RelOptInfo *inner_rel,
									JoinType type, OdpsScope scope, List *on);

/* "clauses" are SortGroupClauses for "keys"; "aggregates" are Aggrefs. */
extern OdpsSelect *odps_select_group(const OdpsSelect *input, OdpsScope scope, List *clauses,
									 List *keys, List *aggregates);

/* Only sets "sorted": no ORDER BY is sent without a LIMIT. */
extern OdpsSelect *odps_select_sorted(const OdpsSelect *input);

/* The first "limit" rows by these SortGroupClauses for "keys", in no promised order. */
extern OdpsSelect *odps_select_limit(const OdpsSelect *input, OdpsScope scope, List *clauses,
									 List *keys, int64 limit);

#endif
