/*
 * writer.h
 *	  A foreign table made ready to take rows.
 *
 * A row is put together in writer->fields, routed to its partition, and put
 * into the journal.  All three may leave garbage in the current memory
 * context, so call them in a short-lived one.
 */
#ifndef ODPS_MODIFY_WRITER_H
#define ODPS_MODIFY_WRITER_H

#include "executor/tuptable.h"

#include "modify/route.h"
#include "modify/touched.h"

typedef struct OdpsWriter
{
	OdpsTable *table;
	const OdpsSchema *schema;
	bool keyed;
	AttrNumber delete_flag; /* or 0 */

	/* One of each for every data column, then for every partition key */
	int ncolumns;
	AttrNumber *attnums; /* 0 where the foreign table does not declare it */
	bool *is_key;		 /* of the primary key, or of the partition */
	OdpsField *fields;
	bool *is_set; /* data columns that are not set keep their remote value */

	OdpsRouter router;
	CommandId command;
	OdpsTouched *touched; /* of the statement that holds the writer, or NULL */

	/* private */
	Oid userid;
	uint64 generation;
	int64 rows;
	List *watchers; /* from the statement's first upsert */
	StringInfoData key;
	OdpsEncoder *encoder;
	OdpsDecoder **decoders;
	OdpsField *record;
	int64 *listed;
	OdpsField no_columns;
} OdpsWriter;

/*
 * A writer for one statement, which belongs to the current memory context until
 * it is released.  May do I/O, and raises if the table cannot be written.
 */
extern OdpsWriter *odps_writer_acquire(Oid relid, Oid userid, CommandId command);

/* Keeps it for the transaction's next statement.  Not needed after an error. */
extern void odps_writer_release(OdpsWriter *writer);

/* Sets every field from the attributes; those that are not declared become NULL. */
extern void odps_writer_encode(OdpsWriter *writer, const Datum *values, const bool *isnull);

/*
 * Stores in "result" the row of "slot", with the values that reading the set
 * fields will give: a write may round, and routing may supply a partition key.
 */
extern void odps_writer_read_back(OdpsWriter *writer, TupleTableSlot *slot, TupleTableSlot *result);

/* The row's identity within the transaction, as for touched.h; valid until the next call */
extern StringInfo odps_writer_row_key(OdpsWriter *writer, const OdpsJournalPartition *partition);

/* Adds the row, or for a keyed table those of its fields that are set. */
extern void odps_writer_put(OdpsWriter *writer, OdpsJournalPartition *partition);

/* Deletes the row of a keyed table that has the key in the fields. */
extern void odps_writer_delete(OdpsWriter *writer, OdpsJournalPartition *partition);

#endif
