/*
 * savepoint.c
 *	  Which changes of the journal belong to which subtransaction.
 *
 * A subtransaction notes a partition's state before it first changes it.  Its
 * notes are undone from the latest to the earliest, so the work of a rollback
 * depends on the partitions that it wrote, and not on those of the transaction.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "txn/savepoint.h"

struct OdpsUndo
{
	OdpsUndo *previous; /* of any partition */
	OdpsUndo *outer;	/* of the same partition */
	SubTransactionId subxact;
	OdpsJournalPartition *partition;

	OdpsLogMark mark;
	OdpsPending partition_pending;
	OdpsPending table_pending;
};

/* In TopTransactionContext */
static OdpsUndo *latest;

/* The top level needs no notes, since its rollback drops the whole journal. */
static bool
belongs_to(const OdpsUndo *undo, SubTransactionId subxact)
{
	return subxact == (undo != NULL ? undo->subxact : TopSubTransactionId);
}

void
odps_savepoint_note(OdpsJournalPartition *partition)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	OdpsUndo *undo;

	if (belongs_to(partition->undo, subxact))
		return;

	undo = MemoryContextAlloc(TopTransactionContext, sizeof(OdpsUndo));
	*undo = (OdpsUndo){.previous = latest,
					   .outer = partition->undo,
					   .subxact = subxact,
					   .partition = partition,
					   .partition_pending = partition->pending,
					   .table_pending = partition->table->pending};
	odps_log_mark(partition->log, &undo->mark);
	partition->undo = undo;
	latest = undo;
}

static void
drop(OdpsUndo **link)
{
	OdpsUndo *undo = *link;

	odps_log_unmark(undo->partition->log);
	undo->partition->undo = undo->outer;
	*link = undo->previous;
	pfree(undo);
}

/* The parent takes the notes over, but needs only its earliest of each partition. */
static void
release(SubTransactionId subxact, SubTransactionId parent)
{
	OdpsUndo **link = &latest;

	while (*link != NULL && (*link)->subxact == subxact)
	{
		if (belongs_to((*link)->outer, parent))
			drop(link);
		else
		{
			(*link)->subxact = parent;
			link = &(*link)->previous;
		}
	}
}

static void
roll_back(SubTransactionId subxact)
{
	while (latest != NULL && latest->subxact == subxact)
	{
		OdpsJournalPartition *partition = latest->partition;

		odps_log_rewind(partition->log);
		partition->pending = latest->partition_pending;
		partition->table->pending = latest->table_pending;
		drop(&latest);
	}
	odps_logs_reclaim();
}

void
odps_savepoint_on_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						void *arg)
{
	if (event == SUBXACT_EVENT_COMMIT_SUB)
		release(subxact, parent);
	else if (event == SUBXACT_EVENT_ABORT_SUB)
		roll_back(subxact);
}

void
odps_savepoint_reset(void)
{
	latest = NULL;
}
