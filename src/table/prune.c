/*
 * prune.c
 *	  Decides which partitions a statement reads.
 *
 * PostgreSQL evaluates the conditions itself, on the values that a scan would
 * return, so pruning cannot disagree with filtering.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "client/tunnel.h"
#include "table/partition.h"
#include "table/prune.h"

/* Equalities that hold only for one text, or one integer. */
static const Oid equalities[] = {F_TEXTEQ,	F_INT2EQ,  F_INT4EQ,  F_INT8EQ,	 F_INT24EQ,
								 F_INT42EQ, F_INT28EQ, F_INT82EQ, F_INT48EQ, F_INT84EQ};

static const OdpsBoundColumn *
partition_column(const OdpsTable *table, const Node *node)
{
	const Var *var = (const Var *) node;

	if (!IsA(node, Var) || var->varattno <= 0 ||
		table->columns[var->varattno - 1].role != ODPS_COLUMN_PARTITION)
		return NULL;
	return &table->columns[var->varattno - 1];
}

bool
odps_is_partition_condition(const OdpsTable *table, Index varno, Expr *clause)
{
	List *vars;
	ListCell *cell;

	if (contain_volatile_functions((Node *) clause) || contain_subplans((Node *) clause))
		return false;
	vars = pull_var_clause((Node *) clause, PVC_INCLUDE_PLACEHOLDERS);
	foreach(cell, vars)
	{
		if (partition_column(table, lfirst(cell)) == NULL ||
			lfirst_node(Var, cell)->varno != (int) varno)
			return false;
	}
	return vars != NIL;
}

static ExprContext *
create_econtext(PlanState *parent)
{
	return parent != NULL ? CreateExprContext(parent->state) : CreateStandaloneExprContext();
}

static bool
is_exact_equality(const OpExpr *op)
{
	for (int i = 0; i < (int) lengthof(equalities); i++)
	{
		if (op->opfuncid == equalities[i])
			return !OidIsValid(op->inputcollid) || get_collation_isdeterministic(op->inputcollid);
	}
	return false;
}

/* If the condition is "key = value" or the reverse, returns the value's expression. */
static Expr *
equated_with_key(const OdpsTable *table, int key, const Expr *condition)
{
	const OpExpr *op = (const OpExpr *) condition;

	if (!IsA(op, OpExpr) || !is_exact_equality(op))
		return NULL;
	for (int side = 0; side < 2; side++)
	{
		Node *operand = list_nth(op->args, side);
		Node *other = list_nth(op->args, 1 - side);
		const OdpsBoundColumn *column;

		while (IsA(operand, RelabelType))
			operand = (Node *) castNode(RelabelType, operand)->arg;
		column = partition_column(table, operand);
		if (column == NULL || column->position != key || contain_var_clause(other))
			continue;

		/* An integer column over a STRING key is 8 for "08" too, and CHAR may be padded. */
		if (column->type->kind != ODPS_CHAR &&
			(op->opfuncid == F_TEXTEQ) == odps_type_is_text(column->type))
			return (Expr *) other;
	}
	return NULL;
}

/* The text of the value that some condition requires of a key, or NULL. */
static char *
required_value(const OdpsTable *table, int key, List *conditions, PlanState *parent)
{
	ListCell *cell;

	foreach(cell, conditions)
	{
		Expr *expr = equated_with_key(table, key, lfirst(cell));
		ExprContext *econtext;
		Datum value;
		bool isnull;
		bool is_varlena;
		Oid output;
		char *text;

		if (expr == NULL)
			continue;
		econtext = create_econtext(parent);
		value = ExecEvalExprSwitchContext(ExecInitExpr(expr, NULL), econtext, &isnull);
		getTypeOutputInfo(exprType((Node *) expr), &output, &is_varlena);
		text = isnull ? NULL : OidOutputFunctionCall(output, value);
		FreeExprContext(econtext, true);
		if (text != NULL && odps_tunnel_can_address(text))
			return text;
	}
	return NULL;
}

List *
odps_prune_prefix(OdpsTable *table, List *conditions, PlanState *parent)
{
	List *prefix = list_copy(table->fixed_keys);

	for (int key = list_length(prefix); key < table->info->schema.npartition_keys; key++)
	{
		char *value = required_value(table, key, conditions, parent);

		if (value == NULL)
			break;
		prefix = lappend(prefix, value);
	}
	return prefix;
}

static bool
is_integer_key(const OdpsTable *table, int key)
{
	return odps_type_is_integer(table->info->schema.partition_keys[key].type);
}

static bool
has_leading_values(const OdpsTable *table, char *const *values, List *prefix)
{
	for (int key = 0; key < list_length(prefix); key++)
	{
		const char *wanted = list_nth(prefix, key);
		char *end;

		if (strcmp(values[key], wanted) == 0)
			continue;
		if (!is_integer_key(table, key) ||
			strtoll(values[key], &end, 10) != strtoll(wanted, NULL, 10) || *end != '\0')
			return false;
	}
	return true;
}

List *
odps_prune_list(OdpsTable *table, List *prefix)
{
	int nkeys = table->info->schema.npartition_keys;
	char **values = palloc0(nkeys * sizeof(char *));
	List *partitions = NIL;
	int sent = 0;
	ListCell *cell;

	for (int key = 0; key < list_length(prefix); key++)
		values[key] = list_nth(prefix, key);

	/* The Tunnel alone cannot list, but a partition that is named in full needs no listing. */
	if (table->client->odps_endpoint == NULL && list_length(prefix) == nkeys)
		return list_make1(odps_partition_unlisted(values));

	/* The service matches text, and may keep the integer 8 as "08". */
	while (sent < list_length(prefix) && !is_integer_key(table, sent))
		sent++;
	foreach(cell, odps_list_partitions(table->client, table->info, values, sent))
	{
		if (has_leading_values(table, ((OdpsPartition *) lfirst(cell))->values, prefix))
			partitions = lappend(partitions, lfirst(cell));
	}
	return partitions;
}

/* A decoder from the keys' fields to the columns that the conditions use. */
static OdpsDecoder *
key_decoder(OdpsTable *table, List *conditions)
{
	OdpsMapping *mappings = palloc(table->desc->natts * sizeof(OdpsMapping));
	Bitmapset *used = NULL;
	int count = 0;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) conditions, 0))
	{
		AttrNumber attnum = lfirst_node(Var, cell)->varattno;

		if (bms_is_member(attnum, used))
			continue;
		if (partition_column(table, lfirst(cell)) == NULL)
			odps_table_changed(table);
		used = bms_add_member(used, attnum);
		mappings[count] = odps_table_mapping(table, attnum);
		mappings[count++].field = table->columns[attnum - 1].position;
	}
	return odps_decoder_create(&table->bridge, mappings, count);
}

List *
odps_prune(OdpsTable *table, List *listing, List *conditions, PlanState *parent)
{
	int nkeys = table->info->schema.npartition_keys;
	OdpsField *fields = palloc(nkeys * sizeof(OdpsField));
	OdpsDecoder *decoder;
	ExprContext *econtext;
	ExprState *qual;
	TupleTableSlot *slot;
	List *kept = NIL;
	ListCell *cell;

	if (conditions == NIL)
		return listing;
	decoder = key_decoder(table, conditions);
	slot = MakeSingleTupleTableSlot(table->desc, &TTSOpsVirtual);
	econtext = create_econtext(parent);
	econtext->ecxt_scantuple = slot;

	/* No parent: a pushed scan's own tuples have another shape than this slot. */
	qual = ExecInitQual(conditions, NULL);
	foreach(cell, listing)
	{
		OdpsPartition *partition = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		for (int key = 0; key < nkeys; key++)
			odps_partition_field(table, key, partition->values[key], &fields[key]);
		ExecClearTuple(slot);
		odps_decode_row(decoder, fields, slot->tts_values, slot->tts_isnull, NULL, 0);
		ExecStoreVirtualTuple(slot);
		if (ExecQualAndReset(qual, econtext))
			kept = lappend(kept, partition);
	}
	FreeExprContext(econtext, true);
	ExecDropSingleTupleTableSlot(slot);
	return kept;
}
