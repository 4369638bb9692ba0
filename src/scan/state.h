/*
 * state.h
 *	  The state of a foreign scan, shared by the files of this layer.
 */
#ifndef ODPS_SCAN_STATE_H
#define ODPS_SCAN_STATE_H

#include "foreign/fdwapi.h"
#include "utils/tuplestore.h"

#include "scan/cursor.h"
#include "scan/spec.h"
#include "txn/identity.h"

typedef enum OdpsScanKind
{
	ODPS_SCAN_TABLE,	  /* the rows of a table */
	ODPS_SCAN_PARTITIONS, /* for DELETE on a keyless table: a row for each partition */
	ODPS_SCAN_RESULT,	  /* the options query and instance_id */
	ODPS_SCAN_PUSHED,	  /* a statement that the planner wrote */
} OdpsScanKind;

/* One reading of the remote rows.  A rescan may start another. */
typedef struct OdpsPass
{
	MemoryContext context;
	OdpsCursor *cursor; /* NULL for a result or a pushed scan */
	OdpsRows *rows;
	OdpsDecoder *decoder;
	int64 limit; /* the route's */
} OdpsPass;

/* What EXPLAIN shows; it outlasts the passes. */
typedef struct OdpsScanReport
{
	bool started;
	const char *job_reason; /* NULL for a download */
	char *sql;
	const char *instance_id;
	OdpsStats stats;
} OdpsScanReport;

typedef struct OdpsScan
{
	ForeignScanState *node;
	OdpsScanSpec *spec;
	OdpsScanKind kind;
	List *sources;	   /* OdpsSource pointers */
	OdpsSource *first; /* the first of them */
	TupleTableSlot *slot;
	List *expressions; /* ExprStates of fdw_exprs */
	List *computed;	   /* ExprStates of the specification's */

	/* Set once, before the first pass over a base table */
	bool bound;
	List *attnums;		 /* those that are decoded */
	List *false_attnums; /* delete_flag columns */
	Bitmapset *columns;	 /* remote data columns in a row */
	bool needs_keys;
	OdpsOverlay *overlay;
	OdpsIdentity *identity;

	OdpsPass *pass; /* NULL before the first row and after the last */
	bool finished;

	/* Rescans: the parameters that change what is read, and the rows read so far */
	Bitmapset *parameters;
	Tuplestorestate *replay;
	TupleTableSlot *replay_slot;

	struct OdpsSharedScan *shared; /* parallel scans; see parallel.c */
	struct dsm_segment *segment;

	OdpsScanReport report;
} OdpsScan;

/* pass.c */

/* Chooses partitions, route and SQL for the report, and starts nothing. */
extern void odps_pass_describe(OdpsScan *scan);

/* Makes a pass, with its rows bound but not started.  A worker gives its leader's slices. */
extern void odps_pass_open(OdpsScan *scan, List *slices);
extern OdpsPace odps_pass_pace(const OdpsScan *scan);
extern void odps_pass_close(OdpsScan *scan);

/* parallel.c */
extern void odps_parallel_callbacks(FdwRoutine *routine);

/* Starts this process's share of the pass that the leader opened. */
extern void odps_parallel_start(OdpsScan *scan);

/*
 * Lets go of what the leader published, if anything.  A worker hands in its
 * counts, and the leader, whose workers have ended, adds them to its report.
 */
extern void odps_parallel_detach(OdpsScan *scan);

/* explain.c and analyze.c */
extern void odps_explain_callbacks(FdwRoutine *routine);
extern void odps_analyze_callbacks(FdwRoutine *routine);

#endif
