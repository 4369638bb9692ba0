/*
 * memo.h
 *	  The listings, sessions and jobs of one statement.
 *
 * Rescans, and several scans of one table, share them: that gives them one
 * view of the data, and spares the service's rations and the user's bill.
 */
#ifndef ODPS_SCAN_MEMO_H
#define ODPS_SCAN_MEMO_H

#include "client/download.h"
#include "client/job.h"
#include "table/table.h"

typedef struct OdpsMemo OdpsMemo;

/*
 * The memo of the statement that has this memory context, which also holds
 * what the functions below return.  Tables given to them must last as long.
 */
extern OdpsMemo *odps_memo(MemoryContext statement);

/* The nearest context at or above this one that has a memo, or NULL */
extern MemoryContext odps_memo_context(MemoryContext context);

/* A place for the caller's own conclusion about a subject; it holds NULL at first. */
extern void **odps_memo_note(OdpsMemo *memo, const char *subject);

/* As odps_prune_list */
extern List *odps_memo_listing(OdpsMemo *memo, OdpsTable *table, List *prefix);

/* The session of a partition, which may not be open yet */
extern OdpsDownload *odps_memo_session(OdpsMemo *memo, OdpsTable *table, char *const *values);

/* The open session of a job's result, running the job the first time */
extern OdpsDownload *odps_memo_job(OdpsMemo *memo, OdpsTable *table, const OdpsJobSpec *job);

/* The same for the job that the option instance_id names */
extern OdpsDownload *odps_memo_instance(OdpsMemo *memo, OdpsTable *table);

#endif
