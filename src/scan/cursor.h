/*
 * cursor.h
 *	  The rows of a table as its transaction sees them.
 *
 * A row is as in txn/overlay.h: the chosen data columns in the order of the
 * table's definition, then every partition key.  A cursor lives in the memory
 * context that was current at its creation.
 */
#ifndef ODPS_SCAN_CURSOR_H
#define ODPS_SCAN_CURSOR_H

#include "scan/rows.h"
#include "scan/source.h"
#include "txn/overlay.h"

/* How the planner wants a table read.  All zeroes leaves it to the cursor. */
typedef struct OdpsRoute
{
	const char *job_reason; /* why to use a job; NULL for a download */
	const char *filter;		/* for a job: passes at least the rows wanted */
	int64 limit;			/* the most rows that a bare LIMIT asks for; 0 for all */
} OdpsRoute;

typedef struct OdpsCursor
{
	OdpsSource *source;
	OdpsRows *rows;
	OdpsOverlay *overlay; /* NULL if the transaction has not written the table */
	bool exact_types;	  /* someone else reads the fields by the table's definition */

	/* What odps_cursor_prepare chose; job.sql is NULL for a download. */
	const char *job_reason;
	OdpsJobSpec job;

	int64 count; /* odps_cursor_next_partition: the partition's rows */

	/* private */
	bool remote_done;
	List *tallies;
} OdpsCursor;

/*
 * "columns" holds positions of data columns; on a job, the partition keys are
 * fetched only if "keys" is set.  The source's table is bound.
 */
extern OdpsCursor *odps_cursor_create(OdpsSource *source, const Bitmapset *columns, bool keys,
									  OdpsOverlay *overlay);

/* Where in such a row each of the attributes is, as a list of integers */
extern List *odps_cursor_fields(const OdpsTable *table, Bitmapset *columns, List *attnums);

/* Selects the partitions and the route.  Starts no job and no session. */
extern void odps_cursor_prepare(OdpsCursor *cursor, const OdpsRoute *route);

/* Checks the guards, runs any job, and binds the rows; odps_rows_start comes next. */
extern void odps_cursor_bind(OdpsCursor *cursor, const OdpsRoute *route);

/* What is known of the size of the download */
extern OdpsPace odps_cursor_pace(const OdpsCursor *cursor);

/*
 * All the steps above, for the whole of a bound table.  Adds to *columns those
 * that the overlay needs.  allow_full_scan does not apply.
 */
extern OdpsCursor *odps_cursor_open(OdpsTable *table, Bitmapset **columns, CommandId command);

/* The next row, which lasts until the next call; NULL at the end. */
extern const OdpsField *odps_cursor_next(OdpsCursor *cursor);

/*
 * Instead of preparing and reading rows: counts them.  Then each partition that
 * has any comes back as a row of keys alone, with "count" set.
 */
extern void odps_cursor_count(OdpsCursor *cursor);
extern const OdpsField *odps_cursor_next_partition(OdpsCursor *cursor);

/* Releases temporary files.  Transfers end with the memory context. */
extern void odps_cursor_close(OdpsCursor *cursor);

#endif
