/*
 * spec.h
 *	  What the planner tells the executor about a foreign scan.
 *
 * A base scan (scanrelid > 0) reads one source.  All its conditions stay in the
 * plan's qual too, since pending writes and rescans can widen what is read.  A
 * pushed scan (scanrelid = 0) runs "statement", whose result columns bind by
 * position to fdw_scan_tlist.
 *
 * fdw_exprs holds the expressions that templates refer to, by position.  They
 * are evaluated at the first fetch, and again after a rescan that changes a
 * parameter; different SQL means another job, so the planner must not send a
 * value that changes for each outer row.  Params that occur in partition
 * conditions must be appended to fdw_exprs, or the executor does not know that
 * the scan depends on them.  Those may change for each row in a base scan.
 * With bare_limit, the last two are the LIMIT and the OFFSET.
 */
#ifndef ODPS_SCAN_SPEC_H
#define ODPS_SCAN_SPEC_H

#include "nodes/pg_list.h"

/* With more partitions than this, one job beats the limit on sessions. */
#define ODPS_MAX_DOWNLOAD_PARTITIONS 150

/* One occurrence of a foreign table. */
typedef struct OdpsSourceSpec
{
	Oid relid;
	Oid userid;			/* whose mapping; invalid for the current user */
	List *conditions;	/* partition conditions, see table/prune.h */
	uint32 fingerprint; /* the table's when the plan was made */
} OdpsSourceSpec;

typedef struct OdpsScanSpec
{
	List *sources; /* OdpsSourceSpec pointers; templates refer to them by position */

	/*
	 * The planner's choice of route, and its reason as a phrase for EXPLAIN.
	 * The executor still uses a job when a download turns out impossible, or
	 * would need too many sessions.
	 */
	bool use_job;
	char *reason;

	/* A template: a pushed scan's whole statement, or a base scan's filter, if any. */
	List *statement;

	/*
	 * Expressions for the last entries of a pushed scan's fdw_scan_tlist, which
	 * are not fetched but computed from those that are.
	 */
	List *computed;

	/* The rest applies to base scans. */
	List *attnums;	   /* integer list: the columns to fill, ascending */
	int64 limit;	   /* rows likely to be fetched, 0 for all; only a hint */
	bool bare_limit;   /* a LIMIT directly over this scan, with no condition */
	int pending;	   /* the table's OdpsPending when the filter was chosen */
	bool modifying;	   /* the target of UPDATE or DELETE */
	CmdType operation; /* which of them */
	bool locking;	   /* that, or FOR UPDATE or FOR SHARE */
} OdpsScanSpec;

/* To and from a ForeignScan's fdw_private. */
extern List *odps_scan_spec_pack(const OdpsScanSpec *spec);
extern OdpsScanSpec *odps_scan_spec_unpack(List *packed);

#endif
