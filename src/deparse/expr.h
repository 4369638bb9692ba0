/*
 * expr.h
 *	  Translating PostgreSQL expressions into MaxCompute SQL.
 *
 * There is no separate test of whether an expression can be sent: it can if it
 * translates.  Every function here returns NULL when it does not.
 */
#ifndef ODPS_DEPARSE_EXPR_H
#define ODPS_DEPARSE_EXPR_H

#include "nodes/pathnodes.h"

#include "deparse/term.h"

/* An expression that is at hand remotely, such as a column. */
typedef struct OdpsBinding
{
	Expr *expr;
	OdpsTerm *term;
} OdpsBinding;

/* Where an expression stands in the remote statement. */
typedef enum OdpsClause
{
	ODPS_CLAUSE_PLAIN,	/* takes no subquery */
	ODPS_CLAUSE_FILTER, /* likewise; it is rechecked locally, so it may pass more rows */
	ODPS_CLAUSE_HAVING, /* takes uncorrelated subqueries */
	ODPS_CLAUSE_WHERE,	/* takes correlated ones too */
} OdpsClause;

typedef struct OdpsScope
{
	PlannerInfo *root;
	const RelOptInfo *rel; /* its server and user are the statement's */
	List *bindings;
	OdpsClause clause;
	bool guarded;  /* behind a test, as in CASE, so perhaps never evaluated */
	bool any_zone; /* the job's time zone will not be UTC */
	int depth;	   /* of the expression so far */
	List *joins;   /* output: what correlated subqueries add to FROM */
} OdpsScope;

/* The same scope, for the inside of an expression that must be exact and take no subquery. */
extern OdpsScope odps_plain_scope(const OdpsScope *scope);

/* Appends to the list in place.  Does nothing for a NULL term. */
extern List *odps_bind(List *bindings, Expr *expr, OdpsTerm *term);
extern OdpsTerm *odps_bound_term(List *bindings, const Expr *expr);

extern OdpsTerm *odps_deparse_term(OdpsScope *scope, Expr *expr);

/* A boolean expression in a place where NULL and false have one effect. */
extern OdpsSql *odps_deparse_condition(OdpsScope *scope, Expr *expr);

#endif
