/*
 * log.h
 *	  An append-only run of encoded records that savepoints can cut back.
 *
 * New records gather in memory, and are sealed into chunks of about 256 kB.
 * Logs last until the top transaction ends.  Anything that adds or seals records
 * can raise, and the log must then be rewound before it is used again.
 */
#ifndef ODPS_TXN_LOG_H
#define ODPS_TXN_LOG_H

#include "txn/chunk.h"

typedef struct OdpsLog OdpsLog;

/* The layout must last as long as the log. */
extern OdpsLog *odps_log_create(const OdpsLayout *layout, OdpsCompression compression);

/* Returns the size of the encoded record. */
extern size_t odps_log_append(OdpsLog *log, const OdpsField *fields, CommandId command);

/*
 * Ends the life of the remote rows, and of all records so far.  False if this
 * command has already done so.
 */
extern bool odps_log_clear(OdpsLog *log, CommandId command);

/* How many records were appended, cleared ones included */
extern int64 odps_log_length(const OdpsLog *log);

/* Whether a command before this one cleared the log; for any, pass InvalidCommandId. */
extern bool odps_log_cleared(const OdpsLog *log, CommandId command);

/* Rewinding, which never raises */

typedef struct OdpsClearing OdpsClearing;

/* A log's state at some moment.  The caller owns its memory; its members are private. */
typedef struct OdpsLogMark
{
	struct OdpsLogMark *outer;
	int64 length;
	OdpsClearing *clearing;
} OdpsLogMark;

/* A log's marks are a stack. */
extern void odps_log_mark(OdpsLog *log, OdpsLogMark *mark);
extern void odps_log_unmark(OdpsLog *log);

/* Goes back to the latest mark, which stays. */
extern void odps_log_rewind(OdpsLog *log);

/* Publishing */

/* What a log has to publish */
typedef struct OdpsLogContents
{
	bool overwrite; /* the records replace the partition */
	int64 records;
	int nchunks;
	const OdpsChunk *chunks;
} OdpsLogContents;

/* Valid after odps_logs_seal() */
extern OdpsLogContents odps_log_contents(const OdpsLog *log);

/* All logs together.  Only sealing can raise. */

extern void odps_logs_seal(void);

/* After rewinding, or else a statement that filled the disk would doom its transaction */
extern void odps_logs_reclaim(void);

extern void odps_logs_reset(void);

#endif
