/*
 * journal.h
 *	  What the transaction has written to MaxCompute and not yet published.
 *
 * The journal has one entry for each remote table, whichever foreign tables
 * wrote to it, and in it one log of encoded records for each partition.  All
 * of it belongs to the top transaction.  ROLLBACK TO cuts the logs back.
 */
#ifndef ODPS_TXN_JOURNAL_H
#define ODPS_TXN_JOURNAL_H

#include "utils/hsearch.h"

#include "client/publish.h"
#include "table/table.h"
#include "txn/log.h"

/* What a table has to publish, and what that leaves a scan free to send */
typedef enum OdpsPending
{
	ODPS_PENDING_NONE,

	/* Only filters may be sent, and each must be checked again locally. */
	ODPS_PENDING_ROWS,

	/*
	 * Partial upserts need the remote row whether or not it passes a filter:
	 * only filters on primary key and partition columns may be sent.
	 */
	ODPS_PENDING_PATCHES,
} OdpsPending;

typedef struct OdpsJournalTable
{
	const OdpsClient *client;
	const OdpsTableInfo *info; /* the definition that the records follow */
	const char *label;
	Oid relid; /* the first foreign table that wrote */
	OdpsCompression compression;
	int streams;

	bool keyed;
	int nfields; /* data columns, plus ODPS_UPSERT_NFIELDS if keyed */
	const OdpsType **types;
	const OdpsLayout *layout;

	List *partitions; /* OdpsJournalPartition pointers, some perhaps empty */
	OdpsPending pending;
	HTAB *by_values; /* private */
} OdpsJournalTable;

typedef struct OdpsUndo OdpsUndo;

typedef struct OdpsJournalPartition
{
	OdpsJournalTable *table;
	char **values; /* one for each partition key */
	OdpsLog *log;  /* its chunks are compressed only for a keyless table */

	/* private */
	OdpsPending pending;
	OdpsUndo *undo; /* the latest */
} OdpsJournalPartition;

/* From _PG_init */
extern void odps_journal_init(void);

/* The entry of a remote table, or NULL.  The table need not be bound. */
extern OdpsJournalTable *odps_journal_find(const OdpsTable *table);

/*
 * The entry of a bound table, made if need be.  Raises if the table has been
 * written through another user mapping, or its definition has changed since.
 */
extern OdpsJournalTable *odps_journal_open(const OdpsTable *table);

/* The partition with these values; if there is none, a new one or NULL. */
extern OdpsJournalPartition *odps_journal_partition(OdpsJournalTable *table, char *const *values,
													bool create);

/* Adds a record of table->nfields fields, perhaps a partial upsert, and returns its size. */
extern size_t odps_journal_append(OdpsJournalPartition *partition, const OdpsField *fields,
								  bool partial, CommandId command);

/*
 * Empties a partition of a keyless table; false if this command already did.
 * Leaves garbage in the current memory context.
 */
extern bool odps_journal_clear(OdpsJournalPartition *partition, CommandId command);

/* Raises unless two definitions of a table give its records the same meaning. */
extern void odps_journal_check_definition(const OdpsTableInfo *before, const OdpsTableInfo *now);

/* The tables (OdpsJournalTable pointers) that have something to publish */
extern List *odps_journal_tables(void);

/* Those of a table's partitions that have something to publish */
extern List *odps_journal_partitions(const OdpsJournalTable *table);

/*
 * For PRE_COMMIT: locks the written tables, puts every record into a chunk,
 * brings the clients up to date, and returns odps_journal_tables().  May wait,
 * and may raise.
 */
extern List *odps_journal_finish(void);

/* For the end of the transaction, however it ends.  Never raises. */
extern void odps_journal_reset(void);

#endif
