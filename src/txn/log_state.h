/*
 * log_state.h
 *	  What writing and reading a log share.
 *
 * A log is its sealed chunks followed by a tail in memory.  Each record has
 * the id of the command that wrote it.  Those ids need not ascend, since a
 * statement goes on writing after a trigger or function has written.
 */
#ifndef ODPS_TXN_LOG_STATE_H
#define ODPS_TXN_LOG_STATE_H

#include "txn/log.h"

struct OdpsClearing
{
	OdpsClearing *earlier;
	CommandId command;
	int first_chunk; /* the first that outlives it */
};

struct OdpsLog
{
	const OdpsLayout *layout;
	OdpsCompression compression;

	OdpsChunk *chunks;
	int nchunks;
	int max_chunks;
	int64 sealed; /* records in chunks */

	/* With no data, the tail has no memory and is not in the list of tails. */
	StringInfoData tail;
	OdpsRecordNote *entries;
	int nentries;
	int max_entries;

	CommandId latest_command; /* no record has a later one */
	OdpsClearing *clearing;	  /* the latest */
	OdpsLogMark *mark;		  /* the latest */
};

/* The first chunk that no command before this one has cleared */
extern int odps_log_first_live_chunk(const OdpsLog *log, CommandId command);

#endif
