/*
 * modify.c
 *	  Which part of this layer each writing callback goes to.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "modify/change.h"
#include "modify/change_plan.h"
#include "modify/insert.h"
#include "modify/modify.h"
#include "modify/refusal.h"
#include "modify/truncate.h"

/* An UPDATE of a local partitioned table can both change a partition and move rows into it. */
typedef struct ModifyState
{
	OdpsInsert *insert;
	OdpsChange *change;
} ModifyState;

static ModifyState *
state_of(ResultRelInfo *target)
{
	if (target->ri_FdwState == NULL)
		target->ri_FdwState = palloc0(sizeof(ModifyState));
	return target->ri_FdwState;
}

/*
 * The executor asks too, and its refusal gives no reason.  Only a caller with the
 * lock of a reader can be information_schema; others go on to our own refusal.
 */
static int
allowed_operations(Relation relation)
{
	if (CheckRelationLockedByMe(relation, AccessShareLock, false) &&
		!odps_options_allow_writes(RelationGetRelid(relation)))
		return 0;
	return (1 << CMD_INSERT) | (1 << CMD_UPDATE) | (1 << CMD_DELETE);
}

static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index rtindex, int subplan_index)
{
	odps_check_options_allow_writes(planner_rt_fetch(rtindex, root)->relid);
	odps_check_on_conflict(plan->onConflictAction);
	return plan->operation == CMD_INSERT ? NIL : odps_change_plan(root, rtindex);
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *target, List *plan, int subplan_index,
			 int eflags)
{
	ModifyState *state = state_of(target);

	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	if (node->operation == CMD_INSERT)
		state->insert = odps_insert_begin(node, target, node->ps.state->es_output_cid);
	else
		state->change = odps_change_begin(node, target, plan);
}

/* For COPY, which has no plan and no command id, and for rows that are routed here */
static void
begin_insert(ModifyTableState *node, ResultRelInfo *target)
{
	const ModifyTable *plan = (ModifyTable *) node->ps.plan;
	EState *estate = node->ps.state;
	MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);

	if (plan != NULL)
		odps_check_on_conflict(plan->onConflictAction);
	state_of(target)->insert = odps_insert_begin(
		node, target, plan != NULL ? estate->es_output_cid : GetCurrentCommandId(true));
	MemoryContextSwitchTo(previous);
}

static TupleTableSlot *
exec_insert(EState *estate, ResultRelInfo *target, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	slot = odps_insert_row(state_of(target)->insert, slot);
	MemoryContextSwitchTo(previous);
	return slot;
}

static TupleTableSlot *
exec_change(EState *estate, ResultRelInfo *target, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	MemoryContext previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	slot = odps_change_row(state_of(target)->change, slot, plan_slot);
	MemoryContextSwitchTo(previous);
	return slot;
}

/* Core may call it twice for one relation, as the end of both kinds of writing. */
static void
end_writing(EState *estate, ResultRelInfo *target)
{
	ModifyState *state = target->ri_FdwState;

	if (state == NULL)
		return;
	if (state->insert != NULL)
		odps_insert_end(state->insert);
	if (state->change != NULL)
		odps_change_end(state->change);
	target->ri_FdwState = NULL;
}

static void
exec_truncate(List *relations, DropBehavior behavior, bool restart_sequences)
{
	ListCell *cell;

	foreach(cell, relations)
		odps_truncate(RelationGetRelid((Relation) lfirst(cell)));
}

void
odps_modify_callbacks(FdwRoutine *routine)
{
	routine->IsForeignRelUpdatable = allowed_operations;
	routine->AddForeignUpdateTargets = odps_change_add_targets;
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = exec_insert;
	routine->ExecForeignUpdate = exec_change;
	routine->ExecForeignDelete = exec_change;
	routine->EndForeignModify = end_writing;
	routine->EndForeignInsert = end_writing;
	routine->ExecForeignTruncate = exec_truncate;
}
