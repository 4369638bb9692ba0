/*
 * select.c
 *	  Decides the shape of a remote SELECT.
 *
 * Joins chain to the left in one FROM clause.  Whatever cannot join that chain
 * becomes a derived table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "deparse/compare.h"
#include "deparse/select_text.h"
#include "deparse/shippable.h"
#include "deparse/subquery.h"
#include "deparse/value.h"

static const char *const join_names[] = {
	[JOIN_INNER] = "INNER",	   [JOIN_LEFT] = "LEFT OUTER", [JOIN_FULL] = "FULL OUTER",
	[JOIN_SEMI] = "LEFT SEMI", [JOIN_ANTI] = "LEFT ANTI",
};

/* A select list in the making, and the alias by which it will be known */
typedef struct DerivedTable
{
	OdpsSql *alias;
	List *columns;
} DerivedTable;

/* Lists are shared with the original, so they must be replaced, not changed. */
static OdpsSelect *
copy_select(const OdpsSelect *input)
{
	OdpsSelect *select = palloc(sizeof(OdpsSelect));

	*select = *input;
	return select;
}

static List *
extended(const List *list, void *item)
{
	return lappend(list_copy(list), item);
}

/*
 * Binds the placeholders that PostgreSQL evaluates at the scope's relation, and
 * at neither of its inputs.  None is ever computed higher up, where it would
 * miss the NULLs that an outer join has put in its place.
 */
static List *
bind_placeholders(OdpsScope scope, Relids outer, Relids inner)
{
	int before;

	/* One placeholder may hold another. */
	do
	{
		ListCell *cell;

		before = list_length(scope.bindings);
		foreach(cell, scope.root->placeholder_list)
		{
			const PlaceHolderInfo *info = lfirst(cell);
			Expr *placeholder = (Expr *) info->ph_var;

			if (bms_is_subset(info->ph_eval_at, scope.rel->relids) &&
				!bms_is_subset(info->ph_eval_at, outer) &&
				!bms_is_subset(info->ph_eval_at, inner) &&
				odps_bound_term(scope.bindings, placeholder) == NULL)
				scope.bindings = odps_bind(scope.bindings, placeholder,
										   odps_deparse_term(&scope, info->ph_var->phexpr));
		}
	} while (list_length(scope.bindings) > before);
	return scope.bindings;
}

OdpsSelect *
odps_select_table(OdpsScope scope, const OdpsTable *table, const Bitmapset *attnums, void *source)
{
	OdpsSql *alias = odps_sql_alias();
	OdpsSelect select = {.from = odps_sql("$1 $2", odps_sql_source(source), alias)};

	for (int member = -1; (member = bms_next_member(attnums, member)) >= 0;)
	{
		AttrNumber attnum = (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber);

		scope.bindings =
			odps_bind(scope.bindings, (Expr *) makeVar((int) scope.rel->relid, attnum, 0, -1, 0, 0),
					  odps_term_column(table, attnum, alias));
	}
	select.bindings = bind_placeholders(scope, NULL, NULL);
	return copy_select(&select);
}

static OdpsSql *
export_column(OdpsSql *column, void *arg)
{
	DerivedTable *table = arg;

	return odps_select_list_column(table->alias, odps_select_list_add(&table->columns, column));
}

/* The input as a derived table, whose columns compute "exprs" and are known as "names" */
static OdpsSelect *
derive(const OdpsSelect *input, OdpsScope inside, List *exprs, List *names)
{
	DerivedTable table = {.alias = odps_sql_alias()};
	OdpsSelect select = {0};
	ListCell *expr;
	ListCell *name;

	if (input == NULL || input->correlations != NIL)
		return NULL;
	select.sorted = input->sorted;
	inside.bindings = input->bindings;
	forboth(expr, exprs, name, names)
	{
		const OdpsTerm *term = odps_deparse_term(&inside, lfirst(expr));

		if (term != NULL)
			select.bindings = odps_bind(select.bindings, lfirst(name),
										odps_term_map(term, export_column, &table));
	}
	if (table.columns == NIL)
		table.columns = list_make1(odps_sql_text("1"));
	select.from = odps_sql("($1) $2", odps_select_write(input, table.columns), table.alias);
	return select.from ? copy_select(&select) : NULL;
}

OdpsSelect *
odps_select_subquery(const OdpsSelect *input, OdpsScope inside, OdpsScope scope, List *exprs,
					 List *names)
{
	OdpsSelect *select = derive(input, inside, exprs, names);

	if (select == NULL)
		return NULL;
	scope.bindings = select->bindings;
	select->bindings = bind_placeholders(scope, NULL, NULL);
	return select;
}

/* An equality between this query's rows and those of the query around it */
static OdpsCorrelation *
as_correlation(OdpsScope *scope, Expr *condition)
{
	OpExpr *op = (OpExpr *) condition;
	OdpsOperator found;

	if (!IsA(op, OpExpr) || !odps_operator_find(op->opno, &found) || found.comparison != ODPS_EQUAL)
		return NULL;
	for (int side = 0; side < 2; side++)
	{
		Expr *inner = list_nth(op->args, side);
		Expr *outer = list_nth(op->args, 1 - side);
		OdpsCorrelation *correlation;

		if (!contain_var_clause((Node *) inner) || contain_var_clause((Node *) outer) ||
			!odps_varies_by_row(scope->root, (Node *) outer))
			continue;
		correlation = palloc(sizeof(OdpsCorrelation));
		*correlation = (OdpsCorrelation){op, odps_deparse_term(scope, inner), outer, side};
		return correlation->inner ? correlation : NULL;
	}
	return NULL;
}

OdpsSelect *
odps_select_where(const OdpsSelect *input, OdpsScope scope, Expr *condition)
{
	OdpsSelect *select;
	OdpsCorrelation *correlation;
	OdpsSql *sql;

	if (input == NULL || list_length(input->where) >= ODPS_MAX_CONDITIONS)
		return NULL;
	select = copy_select(input);
	scope.bindings = input->bindings;
	correlation = as_correlation(&scope, condition);
	if (correlation != NULL)
	{
		select->correlations = extended(input->correlations, correlation);
		return select;
	}
	scope.clause = ODPS_CLAUSE_WHERE;
	sql = odps_deparse_in_subquery(&scope, condition);
	if (sql == NULL)
		sql = odps_deparse_condition(&scope, condition);
	select->where = extended(input->where, sql);
	select->joined |= scope.joins != NIL;
	select->from = odps_sql_join(lcons(input->from, scope.joins), " ");
	return sql != NULL && select->from != NULL ? select : NULL;
}

static OdpsSelect *
select_having(const OdpsSelect *input, OdpsScope scope, Expr *condition)
{
	OdpsSelect *select;
	OdpsSql *sql;

	scope.bindings = input->bindings;
	scope.clause = ODPS_CLAUSE_HAVING;
	sql = odps_deparse_condition(&scope, condition);
	if (sql == NULL)
		return NULL;
	select = copy_select(input);
	select->having = extended(input->having, sql);
	return select;
}

OdpsSelect *
odps_select_restrict(OdpsSelect *input, OdpsScope scope, List *conditions, List **local)
{
	ListCell *cell;

	*local = NIL;
	if (input == NULL)
		return NULL;
	foreach(cell, conditions)
	{
		OdpsSelect *restricted =
			(input->grouped ? select_having : odps_select_where)(input, scope, lfirst(cell));

		if (restricted != NULL)
			input = restricted;
		else
			*local = lappend(*local, lfirst(cell));
	}
	return input;
}

static bool
has_placeholder(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->reltarget->exprs)
	{
		if (!IsA(lfirst(cell), Var))
			return true;
	}
	return false;
}

/* An input whose conditions and expressions must take effect before the join does */
static const OdpsSelect *
enclose(const OdpsSelect *input, const RelOptInfo *rel, OdpsScope scope)
{
	if (!input->joined && input->where == NIL && input->correlations == NIL &&
		!has_placeholder(rel))
		return input;
	return derive(input, scope, rel->reltarget->exprs, rel->reltarget->exprs);
}

OdpsSelect *
odps_select_join(const OdpsSelect *outer, const RelOptInfo *outer_rel, const OdpsSelect *inner,
				 const RelOptInfo *inner_rel, JoinType type, OdpsScope scope, List *on)
{
	OdpsSelect select = {.joined = true};
	List *conditions = NIL;
	ListCell *cell;

	if (outer == NULL || inner == NULL)
		return NULL;

	if (type == JOIN_FULL)
		outer = enclose(outer, outer_rel, scope);
	if (type != JOIN_INNER || inner->joined)
		inner = enclose(inner, inner_rel, scope);
	if (outer == NULL || inner == NULL)
		return NULL;

	scope.bindings = list_concat_copy(outer->bindings, inner->bindings);
	foreach(cell, on)
		conditions = lappend(conditions, odps_deparse_condition(&scope, lfirst(cell)));
	if (type == JOIN_SEMI || type == JOIN_ANTI)
		scope.bindings = list_copy(outer->bindings);
	select.bindings = bind_placeholders(scope, outer_rel->relids, inner_rel->relids);
	select.where = list_concat_copy(outer->where, inner->where);
	select.correlations = list_concat_copy(outer->correlations, inner->correlations);
	select.from = odps_sql("$1 $2 JOIN $3 ON $4", outer->from, odps_sql_text(join_names[type]),
						   inner->from, odps_sql_join(conditions, " AND "));
	if (select.from == NULL || list_length(select.where) > ODPS_MAX_CONDITIONS)
		return NULL;
	return copy_select(&select);
}

static const TypeCacheEntry *
default_operators(const Expr *key)
{
	return lookup_type_cache(exprType((const Node *) key),
							 TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
}

OdpsSelect *
odps_select_group(const OdpsSelect *input, OdpsScope scope, List *clauses, List *keys,
				  List *aggregates)
{
	OdpsSelect *select;
	ListCell *clause;
	ListCell *cell;

	if (input != NULL && input->grouped)
		input = derive(input, scope, keys, keys);
	if (input == NULL)
		return NULL;
	select = copy_select(input);
	select->grouped = true;
	select->sorted = false;
	select->bindings = NIL;
	scope.bindings = input->bindings;
	forboth(clause, clauses, cell, keys)
	{
		Expr *key = lfirst(cell);
		OdpsTerm *term;

		if (odps_is_value(&scope, key))
			continue;
		term = odps_deparse_term(&scope, key);
		if (term == NULL || !odps_term_can_group(term, exprCollation((Node *) key)) ||
			term->varying_scale != NULL ||
			lfirst_node(SortGroupClause, clause)->eqop != default_operators(key)->eq_opr)
			return NULL;

		/* A placeholder may be a bare number, which the service could take for a position. */
		if (odps_sql_has_column(term->sql))
			select->keys = list_append_unique_ptr(select->keys, term->sql);
		select->bindings = odps_bind(select->bindings, key, term);
	}
	foreach(cell, aggregates)
	{
		OdpsTerm *term = odps_deparse_term(&scope, lfirst(cell));

		if (term == NULL)
			return NULL;
		select->aggregates = lappend(select->aggregates, term->sql);
		select->bindings = odps_bind(select->bindings, lfirst(cell), term);
	}

	/* Constant keys are not sent, but they still make no group out of no rows. */
	if (keys != NIL && select->keys == NIL)
		select->having = list_make1(odps_sql_text("(COUNT(*) > 0)"));
	return select;
}

OdpsSelect *
odps_select_sorted(const OdpsSelect *input)
{
	OdpsSelect *select = input ? copy_select(input) : NULL;

	if (select != NULL)
		select->sorted = true;
	return select;
}

static OdpsSortKey *
sort_key(OdpsScope *scope, const SortGroupClause *clause, Expr *expr, bool is_last)
{
	static const char *const directions[2][2] = {{"ASC NULLS LAST", "ASC NULLS FIRST"},
												 {"DESC NULLS LAST", "DESC NULLS FIRST"}};
	const TypeCacheEntry *operators = default_operators(expr);
	bool descending = clause->sortop == operators->gt_opr;
	Oid collation = exprCollation((Node *) expr);
	OdpsTerm *term = odps_deparse_term(scope, expr);
	OdpsSortKey *key;

	if (term == NULL || !odps_term_can_order(term, collation) ||
		(!descending && clause->sortop != operators->lt_opr))
		return NULL;

	/* Nanoseconds would break ties that belong to the next key. */
	if (!is_last && !odps_term_can_group(term, collation))
		return NULL;
	if (term->type.kind == ODPS_CHAR && (term = odps_term_unpadded(term)) == NULL)
		return NULL;
	key = palloc(sizeof(OdpsSortKey));
	*key = (OdpsSortKey){term->sql, directions[descending][clause->nulls_first]};
	return key;
}

OdpsSelect *
odps_select_limit(const OdpsSelect *input, OdpsScope scope, List *clauses, List *keys, int64 limit)
{
	OdpsSelect *select;

	if (input == NULL || input->correlations != NIL)
		return NULL;
	select = copy_select(input);
	select->limit = limit;
	scope.bindings = input->bindings;
	for (int i = 0; i < list_length(keys); i++)
	{
		if (odps_is_value(&scope, list_nth(keys, i)))
			continue;
		select->order =
			lappend(select->order, sort_key(&scope, list_nth(clauses, i), list_nth(keys, i),
											i == list_length(keys) - 1));
		if (llast(select->order) == NULL)
			return NULL;
	}
	return select;
}
