/*
 * change.c
 *	  What UPDATE and DELETE write for a row that their scan returned.
 *
 * The scan hands over the row's raw fields (txn/identity.h).  An UPDATE converts
 * only the values that it sets: the others are left out of a partial upsert, or
 * written back as they came.  On a keyless table, a DELETE's scan returns one
 * row for each partition, and the whole partition goes.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "modify/change.h"
#include "modify/change_plan.h"
#include "modify/refusal.h"
#include "modify/target.h"
#include "txn/identity.h"
#include "txn/lock.h"
#include "txn/partial.h"

/* What to do about a row that the scan returned */
typedef enum Claim
{
	CLAIM_WRITE,
	CLAIM_SKIP, /* the statement has changed it already */

	/*
	 * The statement has inserted a row with its key, which must stay.  The old row
	 * is still counted and returned, or WITH d AS (DELETE ... RETURNING *) INSERT
	 * ... SELECT id + 1 would lose it.
	 */
	CLAIM_REPORT,
} Claim;

struct OdpsChange
{
	OdpsWriteTarget target;
	bool counts_rows;
	AttrNumber handle_junk;
	AttrNumber row_junk;
	const OdpsTableInfo *scanned; /* the scan's definition, once found to agree with ours */

	/* UPDATE */
	Bitmapset *assigned;
	bool carries;	/* sends whole rows */
	bool rewritten; /* triggers or generation can set other columns too */
	bool *skipped;	/* for each attribute: NULL, or not to be converted */
};

static void
begin_update(OdpsChange *change, List *in_part)
{
	ResultRelInfo *target = change->target.relation;
	TupleDesc desc = RelationGetDescr(target->ri_RelationDesc);
	Bitmapset *updated = ExecGetUpdatedCols(target, change->target.estate);
	int member = -1;

	while ((member = bms_next_member(updated, member)) >= 0)
		change->assigned =
			bms_add_member(change->assigned, member + FirstLowInvalidHeapAttributeNumber);
	change->rewritten =
		(target->ri_TrigDesc != NULL && target->ri_TrigDesc->trig_update_before_row) ||
		(desc->constr != NULL && desc->constr->has_generated_stored);
	change->skipped = palloc(desc->natts * sizeof(bool));
	odps_check_update(change->target.writer->table, change->assigned, in_part);
	change->carries = odps_partial_support(change->target.writer->table) != ODPS_PARTIAL_YES;
}

OdpsChange *
odps_change_begin(ModifyTableState *node, ResultRelInfo *target, List *plan)
{
	OdpsChange *change = palloc0(sizeof(OdpsChange));
	EState *estate = node->ps.state;
	List *junk = outerPlanState(node)->plan->targetlist;
	OdpsWriter *writer;

	change->target = odps_target_open(node, target, estate->es_output_cid);
	change->counts_rows = node->canSetTag;
	change->handle_junk = ExecFindJunkAttributeInTlist(junk, "ctid");
	change->row_junk = ExecFindJunkAttributeInTlist(junk, "wholerow");
	writer = change->target.writer;

	if (node->operation == CMD_UPDATE)
		begin_update(change, list_nth(plan, ODPS_CHANGE_ATTNUMS));
	else
		odps_check_delete(writer->table, list_nth(plan, ODPS_CHANGE_ATTNUMS));

	/* No scan of the statement has read anything yet. */
	odps_lock_for_change(writer->table);
	odps_identity_retain();
	writer->touched = odps_touched_begin(writer->table, writer->command,
										 boolVal(list_nth(plan, ODPS_CHANGE_JOINED)));
	return change;
}

static OdpsSavedRow
fetch_saved_row(OdpsChange *change, TupleTableSlot *plan_slot)
{
	bool isnull;
	Datum handle = ExecGetJunkAttribute(plan_slot, change->handle_junk, &isnull);
	OdpsSavedRow saved;

	if (isnull || !ItemPointerIsValid((ItemPointer) DatumGetPointer(handle)))
		elog(ERROR, "row to change has no identity");
	saved = odps_identity_fetch((ItemPointer) DatumGetPointer(handle));
	if (saved.info != change->scanned)
		odps_journal_check_definition(change->target.writer->table->info, saved.info);
	change->scanned = saved.info;
	return saved;
}

/* Makes the saved row the writer's, and sets its partition. */
static Claim
claim_row(OdpsWriter *writer, const OdpsField *saved, const char *action,
		  OdpsJournalPartition **partition)
{
	StringInfo key;

	memcpy(writer->fields, saved, writer->ncolumns * sizeof(OdpsField));
	*partition = odps_route_existing(&writer->router, writer->fields);
	if (odps_touched_is_empty(writer->touched))
		return CLAIM_WRITE;

	key = odps_writer_row_key(writer, *partition);
	switch (odps_touched_find(writer->touched, key))
	{
		case ODPS_TOUCHED_BY_NONE:
			break;
		case ODPS_TOUCHED_BY_CHANGE:
			return CLAIM_SKIP;
		case ODPS_TOUCHED_BY_INSERT:
			odps_touched_announce(list_make1(writer->touched), key, writer->command,
								  ODPS_TOUCHED_BY_CHANGE);
			return CLAIM_REPORT;
		case ODPS_TOUCHED_BY_PARTIAL_INSERT:
			ereport(
				ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg(
					"row to be %s was already changed in part by an INSERT of the same statement",
					action),
				errhint("Give the INSERT every column, or use two statements."));
			break;
		case ODPS_TOUCHED_BY_LATER_COMMAND:
			ereport(
				ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("row to be %s was already modified by an operation triggered by the current "
					   "command",
					   action),
				errhint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate "
						"changes to other rows."));
	}
	return CLAIM_WRITE;
}

static bool
value_differs(TupleTableSlot *old, TupleTableSlot *new, AttrNumber attnum)
{
	Form_pg_attribute attribute = TupleDescAttr(new->tts_tupleDescriptor, attnum - 1);
	int i = attnum - 1;

	if (old->tts_isnull[i] || new->tts_isnull[i])
		return old->tts_isnull[i] != new->tts_isnull[i];
	return !datum_image_eq(old->tts_values[i], new->tts_values[i], attribute->attbyval,
						   attribute->attlen);
}

static void
refuse_key_change(const OdpsWriter *writer, int column)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change %s column \"%s\" of MaxCompute table %s",
				   column < writer->schema->ncolumns ? "primary key" : "partition",
				   writer->schema->columns[column].name, writer->table->label),
			errhint("Delete the row and insert a new one."));
}

/* Fills writer->is_set, and change->skipped. */
static void
find_set_columns(OdpsChange *change, TupleTableSlot *new)
{
	OdpsWriter *writer = change->target.writer;
	TupleTableSlot *old = change->target.relation->ri_oldTupleSlot;
	AttrNumber flag = writer->delete_flag;

	slot_getallattrs(old);
	slot_getallattrs(new);
	if (flag != 0 && !new->tts_isnull[flag - 1] && DatumGetBool(new->tts_values[flag - 1]))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot set a delete_flag column in an UPDATE"), errhint("Use DELETE."));

	for (int i = 0; i < writer->ncolumns; i++)
	{
		AttrNumber attnum = writer->attnums[i];
		bool assigned = bms_is_member(attnum, change->assigned);

		writer->is_set[i] = false;
		if (attnum == 0)
			continue;

		/* A key may be assigned the value that it has, as object mappers do. */
		if (!writer->is_key[i])
			writer->is_set[i] = assigned || (change->rewritten && value_differs(old, new, attnum));
		else if ((assigned || change->rewritten) && value_differs(old, new, attnum))
			refuse_key_change(writer, i);
		change->skipped[attnum - 1] = !writer->is_set[i] || new->tts_isnull[attnum - 1];
	}
}

static TupleTableSlot *
update_row(OdpsChange *change, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	OdpsWriter *writer = change->target.writer;
	const OdpsField *saved = fetch_saved_row(change, plan_slot).fields;
	OdpsJournalPartition *partition;
	Claim claim = claim_row(writer, saved, "updated", &partition);

	if (claim == CLAIM_SKIP)
		return NULL;

	find_set_columns(change, slot);
	odps_writer_encode(writer, slot->tts_values, change->skipped);
	for (int i = 0; i < writer->ncolumns; i++)
		if (!writer->is_set[i])
			writer->fields[i] = saved[i];
	odps_route_check_unmoved(&writer->router, writer->fields, writer->is_set);

	slot = odps_target_stored_row(&change->target, slot, false);
	odps_target_check_row(&change->target, slot, true);

	if (change->carries)
		memset(writer->is_set, true, writer->ncolumns * sizeof(bool));
	if (claim == CLAIM_WRITE)
		odps_writer_put(writer, partition);
	return slot;
}

static TupleTableSlot *
delete_partition(OdpsChange *change, OdpsSavedRow saved, TupleTableSlot *slot)
{
	OdpsWriter *writer = change->target.writer;

	if (!odps_journal_clear(odps_route_existing(&writer->router, saved.fields), writer->command))
		return NULL;

	/* The executor counts one. */
	if (change->counts_rows)
		change->target.estate->es_processed += saved.count - 1;
	return slot;
}

static TupleTableSlot *
delete_row(OdpsChange *change, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	OdpsWriter *writer = change->target.writer;
	OdpsSavedRow saved = fetch_saved_row(change, plan_slot);
	OdpsJournalPartition *partition;
	Claim claim;
	bool isnull;

	if (!writer->keyed)
		return delete_partition(change, saved, slot);

	claim = claim_row(writer, saved.fields, "deleted", &partition);
	if (claim == CLAIM_SKIP)
		return NULL;
	if (claim == CLAIM_WRITE)
		odps_writer_delete(writer, partition);

	if (change->target.relation->ri_projectReturning != NULL)
		ExecStoreHeapTupleDatum(ExecGetJunkAttribute(plan_slot, change->row_junk, &isnull), slot);
	return slot;
}

TupleTableSlot *
odps_change_row(OdpsChange *change, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	return change->target.operation == CMD_UPDATE ? update_row(change, slot, plan_slot)
												  : delete_row(change, slot, plan_slot);
}

void
odps_change_end(OdpsChange *change)
{
	odps_touched_end(change->target.writer->touched);
	odps_writer_release(change->target.writer);
}
