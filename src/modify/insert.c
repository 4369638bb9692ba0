/*
 * insert.c
 *	  Whether a new row is appended, replaces a row, patches one or deletes one.
 *
 * An upsert replaces the whole row, so on a keyed table a column that the user
 * left out must not be sent as NULL.  A column counts as given if the statement
 * names it, if it has a default, or if it has a value all the same, as from a
 * trigger or the default of a view.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "compat.h"
#include "modify/insert.h"
#include "modify/refusal.h"
#include "modify/target.h"
#include "txn/partial.h"

struct OdpsInsert
{
	OdpsWriteTarget target;
	List *left_out; /* positions of the data columns that a row need not give */
	bool *checked;	/* by position: leaving the column out was found to be allowed */
	bool started;	/* a row has come */
};

/* Partition routing gives a row the defaults of the table that the statement names. */
static bool
has_default(const ResultRelInfo *target, AttrNumber attnum)
{
	TupleDesc desc = RelationGetDescr(target->ri_RelationDesc);
	TupleDesc root;

	if (target->ri_RootResultRelInfo == NULL)
		return TupleDescAttr(desc, attnum - 1)->atthasdef;

	root = RelationGetDescr(target->ri_RootResultRelInfo->ri_RelationDesc);
	for (int i = 0; i < root->natts; i++)
		if (namestrcmp(&TupleDescAttr(root, i)->attname,
					   NameStr(TupleDescAttr(desc, attnum - 1)->attname)) == 0)
			return TupleDescAttr(root, i)->atthasdef;
	return false;
}

static List *
find_left_out(const OdpsWriteTarget *target, bool moved)
{
	const OdpsWriter *writer = target->writer;
	Bitmapset *named = ExecGetInsertedCols(target->relation, target->estate);
	List *left_out = NIL;

	for (int i = 0; i < writer->schema->ncolumns; i++)
	{
		AttrNumber attnum = writer->attnums[i];

		if (writer->is_key[i])
			continue;
		if (attnum == 0 ||
			!(moved || bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, named) ||
			  has_default(target->relation, attnum)))
			left_out = lappend_int(left_out, i);
	}
	return left_out;
}

static bool
uses_attribute(Node *expression, AttrNumber attnum)
{
	ListCell *cell;

	foreach(cell, pull_var_clause(expression, PVC_RECURSE_PLACEHOLDERS))
	{
		const Var *var = lfirst(cell);

		if (var->varattno == attnum || var->varattno == InvalidAttrNumber)
			return true;
	}
	return false;
}

/* The name of a column that is written and is generated from this attribute, or NULL */
static const char *
generated_from(Relation relation, AttrNumber attnum)
{
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), i);

		if (attribute->attgenerated == ATTRIBUTE_GENERATED_STORED &&
			uses_attribute(build_column_default(relation, i + 1), attnum))
			return NameStr(attribute->attname);
	}
	return NULL;
}

/* PostgreSQL takes an inserted row for a new one, and would give NULL for a replaced one too. */
static void
check_returns_no_old_row(const OdpsWriteTarget *target)
{
	ListCell *cell;

	foreach(cell,
			pull_var_clause((Node *) target->relation->ri_returningList, PVC_RECURSE_PLACEHOLDERS))
		if (odps_var_is_old(lfirst_node(Var, cell)))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot return the old row from an INSERT into MaxCompute table %s",
						   target->writer->table->label),
					errdetail("An INSERT replaces a row that has the same key without reading it."),
					errhint("Use UPDATE for the keys that exist, or read the rows first."));
}

OdpsInsert *
odps_insert_begin(ModifyTableState *node, ResultRelInfo *target, CommandId command)
{
	OdpsInsert *insert = palloc0(sizeof(OdpsInsert));
	OdpsWriter *writer;

	insert->target = odps_target_open(node, target, command);
	writer = insert->target.writer;
	insert->checked = palloc0(writer->ncolumns * sizeof(bool));
	memset(writer->is_set, true, writer->ncolumns * sizeof(bool));

	/*
	 * Core refuses MERGE only if the plan reads the table.  It does not say whether a
	 * row is new or moved, and so which columns it gives and which policies apply.
	 */
	if (node->operation == CMD_MERGE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use MERGE to insert into MaxCompute table %s", writer->table->label),
				errhint("Use INSERT, which replaces a row that has the same key."));

	/* An UPDATE that moves a row here from another local partition gives every column. */
	if (writer->keyed)
		insert->left_out = find_left_out(&insert->target, node->operation == CMD_UPDATE);
	return insert;
}

static void
check_can_leave_out(const OdpsInsert *insert, int column)
{
	const OdpsWriter *writer = insert->target.writer;
	const char *name = writer->schema->columns[column].name;
	AttrNumber attnum = writer->attnums[column];
	const char *generated;

	/* Where the service cannot be asked yet, COMMIT refuses, before it sends a row. */
	if (odps_partial_support(writer->table) == ODPS_PARTIAL_NO)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot insert into MaxCompute table %s without a value for column \"%s\"",
					   writer->table->label, name),
				errdetail("A row with the same key would lose its value in that column."),
				odps_partial_update_hint(
					attnum != 0 ? "give the column an explicit NULL"
								: "declare the column and give it a value or an explicit NULL"));

	if (attnum == 0)
		return;

	generated = generated_from(insert->target.relation->ri_RelationDesc, attnum);
	if (generated != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot generate column \"%s\" from column \"%s\", which the INSERT into "
					   "MaxCompute table %s leaves out",
					   generated, name, writer->table->label),
				errdetail("It keeps its remote value, and an INSERT does not read the table."),
				errhint("Give the column a value or an explicit NULL."));
	if (uses_attribute((Node *) insert->target.relation->ri_returningList, attnum))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot return column \"%s\", which the INSERT into MaxCompute table %s "
					   "leaves out",
					   name, writer->table->label),
				errdetail("It keeps its remote value, and an INSERT does not read the table."),
				errhint("Return only the columns that are inserted."));
}

/* Marks what this row sets, and returns whether that is every declared column. */
static bool
settle_left_out(OdpsInsert *insert)
{
	OdpsWriter *writer = insert->target.writer;
	bool complete = true;
	ListCell *cell;

	foreach(cell, insert->left_out)
	{
		int column = lfirst_int(cell);

		writer->is_set[column] = !writer->fields[column].isnull;
		if (writer->is_set[column])
			continue;
		if (!insert->checked[column])
			check_can_leave_out(insert, column);
		insert->checked[column] = true;
		complete = complete && writer->attnums[column] == 0;
	}
	return complete;
}

/* Whether routing has to supply the value of a declared column */
static bool
lacks_partition_key(const OdpsWriter *writer)
{
	for (int i = writer->schema->ncolumns; i < writer->ncolumns; i++)
		if (writer->attnums[i] != 0 && writer->fields[i].isnull)
			return true;
	return false;
}

static bool
is_deletion(const OdpsWriter *writer, const TupleTableSlot *slot)
{
	AttrNumber flag = writer->delete_flag;

	if (flag == 0 || slot->tts_isnull[flag - 1] || !DatumGetBool(slot->tts_values[flag - 1]))
		return false;
	if (!writer->keyed)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot delete by delete_flag from MaxCompute table %s, which has no primary "
				   "key",
				   writer->table->label),
			errhint("Apply changes to a table with a primary key."));
	return true;
}

/* A deletion need give only the key; a NULL elsewhere says nothing of the stored row. */
static void
delete_key(OdpsWriter *writer)
{
	bool *is_given = palloc(writer->ncolumns * sizeof(bool));

	for (int i = 0; i < writer->ncolumns; i++)
		is_given[i] = !writer->fields[i].isnull;
	odps_writer_delete(writer, odps_route_new(&writer->router, writer->fields, is_given));
}

TupleTableSlot *
odps_insert_row(OdpsInsert *insert, TupleTableSlot *slot)
{
	OdpsWriter *writer = insert->target.writer;
	OdpsJournalPartition *partition;
	bool complete;
	bool filled;

	/* Core sets RETURNING up only after it has begun the INSERT. */
	if (!insert->started && writer->keyed && insert->target.operation == CMD_INSERT)
		check_returns_no_old_row(&insert->target);
	insert->started = true;

	slot_getallattrs(slot);
	odps_writer_encode(writer, slot->tts_values, slot->tts_isnull);
	if (is_deletion(writer, slot))
	{
		odps_target_check_policies(&insert->target, slot);
		delete_key(writer);
		return slot;
	}

	complete = settle_left_out(insert);
	filled = lacks_partition_key(writer);
	partition = odps_route_new(&writer->router, writer->fields, writer->is_set);
	slot = odps_target_stored_row(&insert->target, slot, filled);
	odps_target_check_row(&insert->target, slot, complete);
	odps_writer_put(writer, partition);
	return slot;
}

void
odps_insert_end(OdpsInsert *insert)
{
	odps_writer_release(insert->target.writer);
}
