/*
 * base.c
 *	  Decides what becomes of each condition on a foreign table.
 *
 * A condition may prune partitions, go into the filter of the table's own job,
 * and go into the SELECT on which joins and aggregates build.  A base scan
 * checks every condition again, so its filter may be loose; the SELECT is exact.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "client/quote.h"
#include "deparse/value.h"
#include "plan/estimate.h"
#include "plan/pushed.h"
#include "scan/source.h"
#include "table/prune.h"
#include "txn/overlay.h"

static Bitmapset *
needed_columns(const RelOptInfo *rel, const OdpsTable *table)
{
	Bitmapset *attnums = NULL;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &attnums);
	pull_varattnos((Node *) extract_actual_clauses(rel->baserestrictinfo, false), rel->relid,
				   &attnums);
	if (!bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, attnums))
		return attnums;
	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		if (table->columns[attnum - 1].role != ODPS_COLUMN_DROPPED)
			attnums = bms_add_member(attnums, attnum - FirstLowInvalidHeapAttributeNumber);
	}
	return attnums;
}

/* A partition condition that follows from a condition on other columns too, or NULL */
static Expr *
implied_partition_condition(const OdpsTable *table, Index varno, Expr *clause)
{
	List *arms = NIL;
	ListCell *cell;

	if (odps_is_partition_condition(table, varno, clause))
		return clause;
	if (!is_andclause(clause) && !is_orclause(clause))
		return NULL;
	foreach(cell, ((BoolExpr *) clause)->args)
	{
		Expr *arm = implied_partition_condition(table, varno, lfirst(cell));

		if (arm != NULL)
			arms = lappend(arms, arm);
		else if (is_orclause(clause))
			return NULL;
	}
	if (arms == NIL)
		return NULL;
	return is_orclause(clause) ? make_orclause(arms) : make_ands_explicit(arms);
}

/* Returns whether pruning accounts for the whole condition, in every execution. */
static bool
add_partition_condition(PlannerInfo *root, const RelOptInfo *rel, OdpsBaseRel *base, Expr *clause)
{
	Expr *implied = implied_partition_condition(base->source.table, rel->relid, clause);
	Expr *condition = copyObject(implied);

	if (implied == NULL)
		return false;
	fix_opfuncids((Node *) condition);
	if (odps_varies_by_row(root, (Node *) condition))
	{
		base->per_row_conditions = lappend(base->per_row_conditions, condition);
		return false;
	}
	base->source.spec.conditions = lappend(base->source.spec.conditions, condition);
	return implied == clause;
}

/* The columns that a filter may test, given the transaction's pending writes */
static Bitmapset *
filter_columns(const OdpsTable *table, Bitmapset *attnums)
{
	Bitmapset *keys = NULL;

	if (odps_overlay_pending(table) != ODPS_PENDING_PATCHES)
		return attnums;
	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		const OdpsBoundColumn *column = &table->columns[attnum - 1];
		bool is_key = column->role == ODPS_COLUMN_PARTITION;

		for (int i = 0; i < table->info->nprimary_key; i++)
			is_key |= table->info->primary_key[i] == column->position;
		if (is_key)
			keys = bms_add_member(keys, attnum - FirstLowInvalidHeapAttributeNumber);
	}
	return keys;
}

static void
build_filter(PlannerInfo *root, RelOptInfo *rel, OdpsBaseRel *base, List *conditions)
{
	const OdpsTable *table = base->source.table;
	OdpsScope scope = odps_rel_scope(root, rel);
	bool is_view = table->info->kind == ODPS_TABLE_VIEW;
	List *sent = NIL;
	List *parts = NIL;
	ListCell *cell;

	scope.bindings =
		odps_select_table(scope, table, filter_columns(table, base->attnums), &base->source)
			->bindings;
	scope.clause = ODPS_CLAUSE_FILTER;
	scope.any_zone = is_view;
	foreach(cell, conditions)
	{
		RestrictInfo *condition = lfirst(cell);
		OdpsSql *sql;

		if (condition->pseudoconstant || !restriction_is_securely_promotable(condition, rel) ||
			list_length(parts) == ODPS_MAX_CONDITIONS)
			continue;
		sql = odps_deparse_condition(&scope, condition->clause);
		if (sql == NULL || (sql->needs_settings && is_view))
			continue;
		parts = lappend(parts, sql);
		sent = lappend(sent, condition);
	}
	base->filter = parts != NIL ? odps_sql_join(parts, " AND ") : NULL;
	base->filter_selectivity = base->filter ? odps_estimate_selectivity(root, rel, table, sent) : 1;
}

static OdpsSelect *
build_select(PlannerInfo *root, RelOptInfo *rel, OdpsBaseRel *base, List *conditions)
{
	OdpsScope scope = odps_rel_scope(root, rel);
	OdpsSelect *select = odps_select_table(scope, base->source.table, base->attnums, &base->source);
	ListCell *cell;

	foreach(cell, conditions)
	{
		RestrictInfo *condition = lfirst(cell);

		if (!odps_condition_may_move(root, rel, condition))
			return NULL;
		select = odps_select_where(select, scope, condition->clause);
	}
	return select;
}

/* A job names the table, its partition keys and the needed columns. */
static bool
can_quote_names(const OdpsTable *table, const Bitmapset *attnums)
{
	const OdpsSchema *schema = &table->info->schema;

	for (int key = 0; key < schema->npartition_keys; key++)
	{
		if (!odps_can_quote_identifier(schema->partition_keys[key].name))
			return false;
	}
	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		if (table->columns[attnum - 1].role == ODPS_COLUMN_DATA &&
			bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, attnums) &&
			!odps_can_quote_identifier(table->columns[attnum - 1].name))
			return false;
	}
	return odps_can_quote_identifier(table->name.table);
}

/* A query's columns have no known types until it has run. */
static bool
can_send_sql(const OdpsTable *table, const Bitmapset *attnums)
{
	return table->options->pushdown != ODPS_PUSHDOWN_NEVER && table->info != NULL &&
		   table->client->odps_endpoint != NULL && can_quote_names(table, attnums);
}

/*
 * The table's own scan can get past the guards by stopping at a bare LIMIT, or
 * by pruning for each outer row.  A larger statement can do neither.
 */
static bool
passes_guards_only_alone(const PlannerInfo *root, const RelOptInfo *rel, const OdpsBaseRel *base)
{
	bool stops = base->source.needs_job == NULL && odps_plan_has_bare_limit(root, rel);
	bool prunes = base->per_row_conditions != NIL && base->source.spec.conditions == NIL;

	return root->parent_root != NULL && (stops || prunes) &&
		   !odps_guards_allow_whole(base->source.table);
}

void
odps_plan_base_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	OdpsBaseRel *base = palloc0(sizeof(OdpsBaseRel));
	OdpsTable *table = odps_table_open(relid, rel->userid);
	List *pruning = NIL;
	List *others = NIL;
	ListCell *cell;

	odps_table_bind(table, false);
	rel->fdw_private = base;
	base->source = (OdpsPlanSource){.spec = {.relid = relid,
											 .userid = rel->userid,
											 .fingerprint = odps_table_fingerprint(table)},
									.table = table,
									.needs_job = odps_table_needs_job(table)};
	base->attnums = needed_columns(rel, table);
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *condition = lfirst(cell);

		if (restriction_is_securely_promotable(condition, rel) &&
			add_partition_condition(root, rel, base, condition->clause))
			pruning = lappend(pruning, condition);
		else
			others = lappend(others, condition);
	}
	base->filters_rows = others != NIL;
	base->filter_selectivity = 1;
	base->source.extent = odps_estimate_size(root, rel, table, base->attnums, pruning, others);
	if (!can_send_sql(table, base->attnums))
		return;
	if (base->source.needs_job == NULL && !odps_plan_has_bare_limit(root, rel) &&
		base->source.extent.partitions > ODPS_MAX_DOWNLOAD_PARTITIONS)
		base->source.needs_job = "there are too many partitions to open a session for each";
	build_filter(root, rel, base, others);
	if (passes_guards_only_alone(root, rel, base))
		return;

	/* A row that is locked or changed may have to be fetched again, by itself. */
	if (odps_overlay_pending(table) == ODPS_PENDING_NONE && bms_is_empty(rel->lateral_relids) &&
		root->rowMarks == NIL && !bms_is_member((int) rel->relid, root->all_result_relids))
		base->select = build_select(root, rel, base, others);
}
