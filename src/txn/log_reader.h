/*
 * log_reader.h
 *	  The records of a log, as one command sees them.
 *
 * The log may grow, and be rewound, while it is read.  Reading can raise.
 */
#ifndef ODPS_TXN_LOG_READER_H
#define ODPS_TXN_LOG_READER_H

#include "txn/log.h"

typedef struct OdpsLogReader OdpsLogReader;

/* In the current memory context.  One reader can serve many logs in turn. */
extern OdpsLogReader *odps_log_reader_create(void);

/* Starts on the records that were alive when "command" began, in order. */
extern void odps_log_reader_start(OdpsLogReader *reader, const OdpsLog *log, CommandId command);

/* Starts on the records that the latest clearing ended although its command cannot see them. */
extern void odps_log_reader_start_unseen(OdpsLogReader *reader, const OdpsLog *log);

/* False at the end.  The fields are valid until the next call. */
extern bool odps_log_reader_next(OdpsLogReader *reader, OdpsField *fields);

/* The command that wrote the record last returned */
extern CommandId odps_log_reader_command(const OdpsLogReader *reader);

/* How many records were alive when "command" began */
extern int64 odps_log_count(const OdpsLog *log, CommandId command);

#endif
