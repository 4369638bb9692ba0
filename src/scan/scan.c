/*
 * scan.c
 *	  The executor's callbacks.  Decides when a rescan reads the remote rows again.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "utils/plancache.h"

#include "scan/scan.h"
#include "scan/state.h"
#include "txn/lock.h"

/* The plans of SQL functions can outlive the write that made them wrong. */
static void
check_plan_sees_writes(const OdpsScan *scan, const OdpsTable *table)
{
	if ((scan->kind != ODPS_SCAN_PUSHED && !scan->node->ss.ps.plan->parallel_aware) ||
		table->options->as_of != NULL || odps_overlay_pending(table) == ODPS_PENDING_NONE)
		return;
	ResetPlanCache();
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this plan cannot see the transaction's writes to MaxCompute table %s",
				   table->label),
			errdetail("It was made before the table was written."),
			errhint("Run the query as a statement of its own, or in a PL/pgSQL function."));
}

/* A worker knows nothing of its leader's pending writes and sessions, unless the scan is shared. */
static void
check_worker_may_read(const OdpsScan *scan)
{
	if (IsParallelWorker() && !scan->node->ss.ps.plan->parallel_aware)
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot read MaxCompute from a function that runs in a parallel worker"),
				errhint("Mark the function that reads %s as PARALLEL RESTRICTED.",
						scan->first->table->label));
}

/* Before any scan of the statement reads, so that a locked table is read after the wait. */
static void
lock_source(const OdpsScan *scan, const OdpsTable *table)
{
	EState *estate = scan->node->ss.ps.state;
	Index scanrelid = castNode(ForeignScan, scan->node->ss.ps.plan)->scan.scanrelid;

	if (scan->spec->locking && !scan->spec->modifying)
	{
		ExecRowMark *mark = ExecFindRowMark(estate, scanrelid, true);

		odps_lock_for_read(table, mark != NULL ? mark->waitPolicy : LockWaitBlock);
	}
}

/* The recheck of a row that changed has an executor of its own, but is the same statement. */
static MemoryContext
statement_context(const EState *estate)
{
	while (estate->es_epq_active != NULL)
		estate = estate->es_epq_active->parentestate;
	return estate->es_query_cxt;
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	ForeignScan *plan = castNode(ForeignScan, node->ss.ps.plan);
	EState *estate = node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(statement_context(estate));
	OdpsScan *scan = palloc0(sizeof(OdpsScan));
	TupleDesc desc = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	ListCell *cell;

	node->fdw_state = scan;
	scan->node = node;
	scan->spec = odps_scan_spec_unpack(plan->fdw_private);
	foreach(cell, scan->spec->sources)
	{
		const OdpsSourceSpec *spec = lfirst(cell);
		OdpsSource *source = palloc(sizeof(OdpsSource));

		*source = (OdpsSource){.table = odps_table_open(spec->relid, spec->userid),
							   .memo = odps_memo(CurrentMemoryContext),
							   .conditions = spec->conditions,
							   .parent = &node->ss.ps};
		source->table->client->stats = &scan->report.stats;
		scan->sources = lappend(scan->sources, source);
	}
	MemoryContextSwitchTo(caller);
	scan->first = linitial(scan->sources);
	if (plan->scan.scanrelid == 0)
		scan->kind = ODPS_SCAN_PUSHED;
	else if (scan->first->table->name.table == NULL)
		scan->kind = ODPS_SCAN_RESULT;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	foreach(cell, scan->sources)
		check_plan_sees_writes(scan, ((OdpsSource *) lfirst(cell))->table);
	lock_source(scan, scan->first->table);

	/* A virtual slot spares INSERT ... SELECT a copy of each tuple. */
	scan->slot = ExecInitExtraTupleSlot(estate, desc, &TTSOpsVirtual);
	memset(scan->slot->tts_isnull, true, desc->natts * sizeof(bool));
	scan->expressions = ExecInitExprList(plan->fdw_exprs, &node->ss.ps);
	scan->computed = ExecInitExprList(scan->spec->computed, &node->ss.ps);
	scan->parameters = pull_paramids((Expr *) plan->fdw_exprs);
}

static void
start_pass(OdpsScan *scan)
{
	MemoryContext caller;
	ListCell *cell;

	check_worker_may_read(scan);
	foreach(cell, scan->sources)
		odps_lock_note_read(((OdpsSource *) lfirst(cell))->table);
	if (scan->shared != NULL)
	{
		odps_parallel_start(scan);
		return;
	}
	odps_pass_open(scan, NIL);
	caller = MemoryContextSwitchTo(scan->pass->context);
	odps_rows_start(scan->pass->rows, odps_pass_pace(scan));
	MemoryContextSwitchTo(caller);
}

static inline const OdpsField *
next_row(OdpsScan *scan)
{
	OdpsPass *pass = scan->pass;

	if (unlikely(scan->kind == ODPS_SCAN_PARTITIONS))
		return odps_cursor_next_partition(pass->cursor);
	if (unlikely(scan->overlay != NULL))
		return odps_cursor_next(pass->cursor);
	return odps_rows_next(pass->rows) ? pass->rows->fields : NULL;
}

static void
compute_columns(const OdpsScan *scan)
{
	TupleTableSlot *slot = scan->slot;
	ExprContext *econtext = scan->node->ss.ps.ps_ExprContext;
	int position = slot->tts_nvalid - list_length(scan->computed);
	ListCell *cell;

	econtext->ecxt_scantuple = slot;
	foreach(cell, scan->computed)
	{
		slot->tts_values[position] =
			ExecEvalExpr(lfirst(cell), econtext, &slot->tts_isnull[position]);
		position++;
	}
}

/* The next remote row as a tuple; the slot is empty at the end. */
static inline TupleTableSlot *
next_tuple(OdpsScan *scan)
{
	TupleTableSlot *slot = ExecClearTuple(scan->slot);
	const OdpsField *row;
	ListCell *cell;

	if (unlikely(scan->finished))
		return slot;
	if (unlikely(scan->pass == NULL || !scan->pass->rows->started))
		start_pass(scan);
	row = scan->pass != NULL ? next_row(scan) : NULL;
	if (unlikely(row == NULL))
	{
		/* An Append over many foreign tables must not keep the buffers of them all. */
		odps_pass_close(scan);
		scan->finished = true;
		return slot;
	}
	odps_rows_decode(scan->pass->rows, scan->pass->decoder, row, slot->tts_values,
					 slot->tts_isnull);
	foreach(cell, scan->false_attnums)
	{
		slot->tts_values[lfirst_int(cell) - 1] = BoolGetDatum(false);
		slot->tts_isnull[lfirst_int(cell) - 1] = false;
	}
	ExecStoreVirtualTuple(slot);
	if (scan->computed != NIL)
		compute_columns(scan);
	if (scan->identity != NULL)
		odps_identity_save(scan->identity, row,
						   scan->kind == ODPS_SCAN_PARTITIONS ? scan->pass->cursor->count : 1,
						   &slot->tts_tid);
	return slot;
}

static bool
replay_tuple(OdpsScan *scan)
{
	/* The slot frees a tuple that was read from disk, so that must outlast the row's memory. */
	MemoryContext caller = MemoryContextSwitchTo(scan->replay_slot->tts_mcxt);
	bool found = !tuplestore_ateof(scan->replay) &&
				 tuplestore_gettupleslot(scan->replay, true, false, scan->replay_slot);

	MemoryContextSwitchTo(caller);
	return found;
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	OdpsScan *scan = node->fdw_state;
	TupleTableSlot *slot;

	if (unlikely(scan->replay != NULL) && replay_tuple(scan))
		return scan->replay_slot;
	slot = next_tuple(scan);
	if (unlikely(scan->replay != NULL) && !TTS_EMPTY(slot))
		tuplestore_putvalues(scan->replay, slot->tts_tupleDescriptor, slot->tts_values,
							 slot->tts_isnull);
	return slot;
}

/*
 * No pushed scan supplies a row that is being rechecked, but one may run in a
 * subquery of the recheck.  Before 15.15, 16.11, 17.7 and 18.1 the executor then
 * asks for its rows here, and without an answer takes it to be empty.
 */
static bool
recheck_scan(ForeignScanState *node, TupleTableSlot *slot)
{
	MemoryContext caller;
	TupleTableSlot *next;

	if (((OdpsScan *) node->fdw_state)->kind != ODPS_SCAN_PUSHED)
		return true;
	caller = MemoryContextSwitchTo(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	next = iterate_scan(node);
	MemoryContextSwitchTo(caller);
	if (TTS_EMPTY(next))
		return false;
	ExecCopySlot(slot, next);
	return true;
}

/*
 * Pruning by a value that changes for each outer row would start a job for each.
 * So the second job drops such conditions, which the plan's qual still checks.
 */
static void
widen_job(OdpsScan *scan)
{
	OdpsSource *source = scan->first;
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, source->conditions)
	{
		if (!bms_overlap(pull_paramids(lfirst(cell)), scan->node->ss.ps.chgParam))
			kept = lappend(kept, lfirst(cell));
	}
	source->conditions = kept;
	source->widened = true;

	/* The filter holds no parameter that follows the outer rows; see scan/spec.h. */
	scan->parameters = bms_del_members(scan->parameters, scan->node->ss.ps.chgParam);
}

/*
 * The second time that the same rows are wanted they are read from the same
 * sessions, and kept; from then on they are replayed.  A stored tuple has no
 * row identity, and a parallel scan's share differs each time.
 */
static void
rescan(ForeignScanState *node)
{
	OdpsScan *scan = node->fdw_state;
	bool changed = bms_overlap(scan->parameters, node->ss.ps.chgParam);
	bool has_read = scan->pass != NULL || scan->finished;
	MemoryContext caller;

	if (scan->replay != NULL && !changed)
	{
		tuplestore_rescan(scan->replay);
		return;
	}

	/* A parallel scan starts over when its shared state is set up again. */
	if (!has_read || scan->shared != NULL)
		return;
	odps_pass_close(scan);
	scan->finished = false;

	caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	if (changed && scan->kind == ODPS_SCAN_TABLE && scan->report.job_reason != NULL &&
		bms_overlap(pull_paramids((Expr *) scan->first->conditions), node->ss.ps.chgParam))
		widen_job(scan);
	if (scan->replay != NULL)
		tuplestore_clear(scan->replay);
	else if (!changed && scan->identity == NULL && !node->ss.ps.plan->parallel_aware)
	{
		scan->replay = tuplestore_begin_heap(false, false, work_mem);
		scan->replay_slot = ExecInitExtraTupleSlot(
			node->ss.ps.state, scan->slot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	}
	MemoryContextSwitchTo(caller);
}

static void
end_scan(ForeignScanState *node)
{
	OdpsScan *scan = node->fdw_state;

	odps_pass_close(scan);
	odps_parallel_detach(scan);
	if (scan->overlay != NULL)
		odps_overlay_end(scan->overlay);
	if (scan->replay != NULL)
		tuplestore_end(scan->replay);
}

void
odps_scan_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->RecheckForeignScan = recheck_scan;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
	odps_parallel_callbacks(routine);
	odps_explain_callbacks(routine);
	odps_analyze_callbacks(routine);
}
