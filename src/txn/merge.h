/*
 * merge.h
 *	  The last state of each key that a transaction has written.
 *
 * First note the row of each of the journal's records.  Then add the remote rows,
 * then those records in order, and last read the rows that result.  A row that is
 * alone with its key is usually not kept, and its caller returns it at once.
 * Memory is bounded; the rest goes to temporary files of the current resource
 * owner.
 */
#ifndef ODPS_TXN_MERGE_H
#define ODPS_TXN_MERGE_H

#include "txn/shape.h"

typedef struct OdpsMerge OdpsMerge;

/* In the current memory context, for about "changes" records.  The shape holds the key. */
extern OdpsMerge *odps_merge_create(const OdpsTableInfo *info, const OdpsShape *shape,
									int64 changes);

extern void odps_merge_note_change(OdpsMerge *merge, const OdpsField *row);

/* False if the row is not kept */
extern bool odps_merge_add_remote(OdpsMerge *merge, const OdpsField *row);

/*
 * The same, but a deletion always counts as kept.  "upsert" is the fields that
 * follow the data columns in the journal's record.
 */
extern bool odps_merge_add_change(OdpsMerge *merge, const OdpsField *row, const OdpsField *upsert);

/* The next row, valid until the next call; NULL at the end */
extern const OdpsField *odps_merge_next(OdpsMerge *merge);

extern void odps_merge_end(OdpsMerge *merge);

#endif
