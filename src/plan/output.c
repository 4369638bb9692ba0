/*
 * output.c
 *	  Decides what a pushed scan fetches.
 *
 * Only columns, group keys and aggregates are fetched; PostgreSQL evaluates the
 * expressions over them.  It also finishes three kinds of value itself: it
 * divides an average, gives a numeric its display scale, and checks a domain.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "plan/output.h"

typedef struct Collector
{
	PlannerInfo *root;
	List *bindings;
	OdpsOutput output;
	List *seen;
	List *finished; /* the expressions that output.computed stands for */
} Collector;

/* "named" is what errors about the column's values speak of, or NULL. */
static void
add_entry(Collector *collector, Expr *expr, const Expr *named)
{
	List **tlist = &collector->output.tlist;
	const Var *var = (const Var *) named;
	char *name = psprintf("c%d", list_length(*tlist) + 1);

	if (var != NULL && IsA(var, Var) && var->varattno > 0)
		name = get_rte_attribute_name(planner_rt_fetch(var->varno, collector->root), var->varattno);
	*tlist = lappend(*tlist, makeTargetEntry(copyObject(expr),
											 (AttrNumber) (list_length(*tlist) + 1), name, false));
}

/* Fetches a column that no expression of the query stands for, and refers to it. */
static Expr *
fetch_as(Collector *collector, OdpsSql *sql, Oid type, int32 typmod, const Expr *named)
{
	collector->output.columns = lappend(collector->output.columns, sql);
	add_entry(collector, (Expr *) makeNullConst(type, typmod, InvalidOid), named);
	return (Expr *) makeVar(INDEX_VAR, (AttrNumber) list_length(collector->output.tlist), type,
							typmod, InvalidOid, 0);
}

static Expr *
fetch_part(Collector *collector, OdpsSql *sql, Oid type)
{
	return fetch_as(collector, sql, type, -1, NULL);
}

static Expr *
call(Oid function, List *arguments)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

static Expr *
finish_numeric(Collector *collector, const OdpsTerm *term)
{
	Expr *value = fetch_part(collector, term->sql, NUMERICOID);
	Expr *scale = term->varying_scale
					  ? fetch_part(collector, term->varying_scale, INT4OID)
					  : (Expr *) makeConst(INT4OID, -1, InvalidOid, sizeof(int32),
										   Int32GetDatum(term->display_scale), false, true);

	/* No digit is rounded away: those past the display scale are zeros. */
	return call(F_ROUND_NUMERIC_INT4, list_make2(value, scale));
}

static Expr *
finish_average(Collector *collector, const OdpsTerm *term)
{
	bool exact = term->type.kind == ODPS_DECIMAL;
	Expr *sum =
		exact ? finish_numeric(collector, term) : fetch_part(collector, term->sql, FLOAT8OID);
	Expr *count = fetch_part(collector, term->count, INT8OID);

	/* With no rows the sum is NULL, so nothing is divided by zero. */
	return call(exact ? F_NUMERIC_DIV : F_FLOAT8DIV,
				list_make2(sum, call(exact ? F_NUMERIC_INT8 : F_FLOAT8_INT8, list_make1(count))));
}

/* An outer join may put NULL in the place of a value whose domain forbids it. */
static Expr *
finish_domain(Expr *value, Oid domain)
{
	NullTest *present = makeNode(NullTest);
	CaseWhen *when = makeNode(CaseWhen);
	CoerceToDomain *checked = makeNode(CoerceToDomain);
	CaseExpr *choice = makeNode(CaseExpr);

	present->arg = value;
	present->nulltesttype = IS_NOT_NULL;
	checked->arg = copyObject(value);
	checked->resulttype = domain;
	checked->resulttypmod = -1;
	when->expr = (Expr *) present;
	when->result = (Expr *) checked;
	choice->casetype = domain;
	choice->args = list_make1(when);
	choice->defresult = (Expr *) makeNullConst(domain, -1, InvalidOid);
	return (Expr *) choice;
}

static void
fetch(Collector *collector, Expr *expr, const OdpsTerm *term)
{
	Oid type = exprType((Node *) expr);
	int32 typmod = exprTypmod((Node *) expr);
	Oid base = getBaseTypeAndTypmod(type, &typmod);
	Expr *computed;

	if (term->count != NULL)
		computed = finish_average(collector, term);
	else if (term->type.kind == ODPS_DECIMAL && !term->opaque && typmod < 0)
		computed = finish_numeric(collector, term);
	else if (base != type)
		computed = fetch_as(collector, term->sql, base, typmod, expr);
	else
	{
		collector->output.columns = lappend(collector->output.columns, term->sql);
		add_entry(collector, expr, expr);
		return;
	}
	if (base != type)
		computed = finish_domain(computed, type);
	collector->output.computed = lappend(collector->output.computed, computed);
	collector->finished = lappend(collector->finished, expr);
}

/* Returns true on meeting something that can be neither fetched nor evaluated locally. */
static bool
collect(Node *node, void *arg)
{
	Collector *collector = arg;
	const OdpsTerm *term;

	if (node == NULL)
		return false;
	term = odps_bound_term(collector->bindings, (Expr *) node);
	if (term == NULL)
		return IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) ||
			   IsA(node, GroupingFunc) || expression_tree_walker(node, collect, arg);
	if (IsA(node, Const) || list_member(collector->seen, node))
		return false;
	collector->seen = lappend(collector->seen, node);
	fetch(collector, (Expr *) node, term);
	return false;
}

OdpsOutput *
odps_output_create(PlannerInfo *root, const OdpsSelect *select, List *exprs)
{
	Collector *collector = palloc0(sizeof(Collector));
	ListCell *cell;

	collector->root = root;
	collector->bindings = select->bindings;
	if (collect((Node *) exprs, collector))
		return NULL;
	if (collector->output.columns == NIL)
		fetch_part(collector, odps_sql_text("1"), INT4OID);
	foreach(cell, collector->finished)
		add_entry(collector, lfirst(cell), lfirst(cell));
	return list_length(collector->output.tlist) <= MaxTupleAttributeNumber ? &collector->output
																		   : NULL;
}
