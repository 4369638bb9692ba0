/*
 * target.c
 *	  The duties toward a written row that core leaves to a foreign table.
 *
 * Core expects the remote side to enforce a foreign table's constraints.
 * MaxCompute cannot, and the planner relies on them, so a row that broke one
 * would go missing from later results.  Nor does core check a new row against
 * the row security policies of a local parent.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "compat.h"
#include "modify/target.h"

OdpsWriteTarget
odps_target_open(ModifyTableState *node, ResultRelInfo *relation, CommandId command)
{
	EState *estate = node->ps.state;
	Oid relid = RelationGetRelid(relation->ri_RelationDesc);
	Oid userid = odps_result_check_as_user(relation, estate);

	if (!OidIsValid(userid))
		userid = GetUserId();
	return (OdpsWriteTarget){estate, relation, node->operation,
							 odps_writer_acquire(relid, userid, command)};
}

static bool
is_row_observed(const ResultRelInfo *relation)
{
	const TriggerDesc *triggers = relation->ri_TrigDesc;

	return relation->ri_projectReturning != NULL || relation->ri_WithCheckOptions != NIL ||
		   (triggers != NULL &&
			(triggers->trig_insert_after_row || triggers->trig_update_after_row));
}

TupleTableSlot *
odps_target_stored_row(OdpsWriteTarget *target, TupleTableSlot *slot, bool filled)
{
	if (!filled && !is_row_observed(target->relation))
		return slot;
	if (target->stored == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(target->estate->es_query_cxt);

		target->stored = ExecInitExtraTupleSlot(
			target->estate, RelationGetDescr(target->relation->ri_RelationDesc), &TTSOpsVirtual);
		MemoryContextSwitchTo(previous);
	}
	odps_writer_read_back(target->writer, slot, target->stored);
	target->stored->tts_tableOid = RelationGetRelid(target->relation->ri_RelationDesc);
	return target->stored;
}

void
odps_target_check_policies(const OdpsWriteTarget *target, TupleTableSlot *slot)
{
	if (target->relation->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(target->operation == CMD_UPDATE ? WCO_RLS_UPDATE_CHECK
															 : WCO_RLS_INSERT_CHECK,
							 target->relation, slot, target->estate);
}

void
odps_target_check_row(const OdpsWriteTarget *target, TupleTableSlot *slot, bool whole)
{
	Relation relation = target->relation->ri_RelationDesc;

	odps_target_check_policies(target, slot);
	if (whole && relation->rd_att->constr != NULL)
		ExecConstraints(target->relation, slot, target->estate);
	if (relation->rd_rel->relispartition)
		ExecPartitionCheck(target->relation, slot, target->estate, true);
}
