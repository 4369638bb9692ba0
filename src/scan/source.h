/*
 * source.h
 *	  One occurrence of a foreign table in a statement: which of its partitions
 *	  are read, and whether that is allowed.
 */
#ifndef ODPS_SCAN_SOURCE_H
#define ODPS_SCAN_SOURCE_H

#include "nodes/execnodes.h"

#include "scan/memo.h"

typedef struct OdpsSource
{
	OdpsTable *table;
	OdpsMemo *memo;
	List *conditions;  /* see table/prune.h */
	PlanState *parent; /* supplies their parameters, or NULL */
	bool unguarded;	   /* allow_full_scan does not apply */
	bool widened;	   /* it has lost conditions that would take a job for each outer row */

	/* Set by odps_source_select, in the current memory context. */
	List *partitions; /* OdpsPartition pointers; an unpartitioned table is one, with no values */
	bool whole;		  /* nothing was left out, so SQL needs no condition on them */
	int listed;		  /* how many they were chosen from */
	bool narrowed;	  /* the conditions kept others out of that listing */
	int selected;	  /* for EXPLAIN, which comes after that context is gone */
} OdpsSource;

/* Binds the table, which has a remote name, then lists and prunes. */
extern void odps_source_select(OdpsSource *source);

/* Those of some other partitions (each a char **) that the source covers */
extern List *odps_source_covered(const OdpsSource *source, List *partitions);

/* Those of them (each a char **) that are not among the selected, as OdpsPartition pointers */
extern List *odps_source_unlisted(const OdpsSource *source, List *partitions);

/* The stored bytes and the rows of the selected partitions; -1 if unknown */
extern int64 odps_source_size(const OdpsSource *source);
extern int64 odps_source_rows(const OdpsSource *source);

/* For the planner: is all of this bound table sure to pass both guards? */
extern bool odps_guards_allow_whole(const OdpsTable *table);

/* Raises if allow_full_scan or max_scan_size forbids reading the selection. */
extern void odps_source_guard(const OdpsSource *source);

/* Raises if the source is a view of a table that the transaction has written. */
extern void odps_source_check_view(const OdpsSource *source);

/* Why the selection takes a job whatever the planner chose, or NULL */
extern const char *odps_source_needs_job(const OdpsSource *source, bool bare_limit);

/* The selection as OdpsSlice pointers, whose sessions may not be open yet */
extern List *odps_source_slices(const OdpsSource *source);

#endif
