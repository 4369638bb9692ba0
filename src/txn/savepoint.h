/*
 * savepoint.h
 *	  What ROLLBACK TO takes back from the journal.
 */
#ifndef ODPS_TXN_SAVEPOINT_H
#define ODPS_TXN_SAVEPOINT_H

#include "access/xact.h"

#include "txn/journal.h"

/* Before any change to a partition.  Raises only when out of memory. */
extern void odps_savepoint_note(OdpsJournalPartition *partition);

/* The rest never raise. */

/* A SubXactCallback */
extern void odps_savepoint_on_event(SubXactEvent event, SubTransactionId subxact,
									SubTransactionId parent, void *arg);

/* For the end of the transaction */
extern void odps_savepoint_reset(void);

#endif
