/*
 * touched.h
 *	  The rows of a table that have been written since an UPDATE or DELETE began.
 *
 * Its scan does not see those writes, so it may present such a row again.  A
 * heap table would notice; this lets a keyed MaxCompute table do the same, in
 * bounded memory.
 */
#ifndef ODPS_MODIFY_TOUCHED_H
#define ODPS_MODIFY_TOUCHED_H

#include "lib/stringinfo.h"

#include "table/table.h"

typedef struct OdpsTouched OdpsTouched;

typedef enum OdpsToucher
{
	/* Parts of the watching statement */
	ODPS_TOUCHED_BY_CHANGE, /* an UPDATE or DELETE */
	ODPS_TOUCHED_BY_INSERT,
	ODPS_TOUCHED_BY_PARTIAL_INSERT,

	ODPS_TOUCHED_BY_LATER_COMMAND,
	ODPS_TOUCHED_BY_NONE,
} OdpsToucher;

/*
 * Starts watching a bound table, until the current memory context or resource
 * owner goes.  The statement's own writes are remembered only if "own_too", since
 * they cost time and most plans cannot present a row twice.  Those of its targets
 * that name one remote table get the same watch.
 */
extern OdpsTouched *odps_touched_begin(const OdpsTable *table, CommandId command, bool own_too);

/* For the end of the statement.  It may be repeated, and is not needed after an error. */
extern void odps_touched_end(OdpsTouched *touched);

extern bool odps_touched_is_empty(const OdpsTouched *touched);
extern OdpsToucher odps_touched_find(OdpsTouched *touched, const StringInfoData *key);

/*
 * The watches that must be told of a writer's rows; "own" is its watch or NULL.
 * Ask at its first row: the answer then holds for the rest of its statement.
 */
extern List *odps_touched_watchers(const OdpsTable *table, const OdpsTouched *own);

/* "part" is what the write is to its own statement.  The key must tell apart tables of one name. */
extern void odps_touched_announce(List *watchers, const StringInfoData *key, CommandId command,
								  OdpsToucher part);

#endif
