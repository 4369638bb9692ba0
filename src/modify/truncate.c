/*
 * truncate.c
 *	  How all the rows of a foreign table go, inside the transaction.
 *
 * MaxCompute's own TRUNCATE would act at once.  So a keyless table has each
 * partition overwritten at commit, and a keyed one, which cannot be
 * overwritten, has each key deleted.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "modify/refusal.h"
#include "modify/truncate.h"
#include "modify/writer.h"
#include "scan/cursor.h"
#include "table/partition.h"
#include "table/prune.h"
#include "txn/lock.h"
#include "txn/shape.h"
#include "txn/spelling.h"

static void
delete_keys(OdpsWriter *writer, MemoryContext scratch)
{
	Bitmapset *columns = odps_add_primary_key(writer->table->info, NULL);
	OdpsCursor *cursor = odps_cursor_open(writer->table, &columns, writer->command);
	OdpsShape shape = odps_shape_create(writer->table->info, columns);
	const OdpsField *row;

	odps_check_spellings(writer->table, cursor->source->partitions);
	while ((row = odps_cursor_next(cursor)) != NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(scratch);

		CHECK_FOR_INTERRUPTS();
		odps_shape_spread(&shape, row, writer->fields);
		odps_writer_delete(writer, odps_route_existing(&writer->router, writer->fields));
		MemoryContextSwitchTo(previous);
		MemoryContextReset(scratch);
	}
	odps_cursor_close(cursor);
}

static void
clear_partition(OdpsWriter *writer, char *const *values, MemoryContext scratch)
{
	MemoryContext previous = MemoryContextSwitchTo(scratch);
	const OdpsSchema *schema = writer->schema;

	for (int key = 0; key < schema->npartition_keys; key++)
		odps_partition_field(writer->table, key, values[key],
							 &writer->fields[schema->ncolumns + key]);
	odps_journal_clear(odps_route_existing(&writer->router, writer->fields), writer->command);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(scratch);
}

static void
clear_partitions(OdpsWriter *writer, MemoryContext scratch)
{
	OdpsTable *table = writer->table;
	Bitmapset *columns = NULL;
	OdpsOverlay *overlay;
	List *listed;
	ListCell *cell;

	if (writer->schema->npartition_keys == 0)
	{
		clear_partition(writer, NULL, scratch);
		return;
	}

	/* Those that the transaction has written may not exist remotely yet. */
	overlay = odps_overlay_create(table, writer->command, &columns);
	if (overlay != NULL)
		foreach(cell, odps_source_covered(&(OdpsSource){.table = table},
										  odps_overlay_partitions(overlay)))
			clear_partition(writer, lfirst(cell), scratch);

	listed = odps_prune_list(table, table->fixed_keys);
	odps_check_spellings(table, listed);
	foreach(cell, listed)
		clear_partition(writer, ((OdpsPartition *) lfirst(cell))->values, scratch);
}

void
odps_truncate(Oid relid)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "odps_fdw truncate", ALLOCSET_DEFAULT_SIZES);
	MemoryContext scratch =
		AllocSetContextCreate(context, "odps_fdw truncate row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);

	/* Core does not mark the command as having written, so the next would share its id. */
	OdpsWriter *writer = odps_writer_acquire(relid, GetUserId(), GetCurrentCommandId(true));

	odps_check_delete(writer->table, NIL);
	odps_lock_for_truncate(writer->table);
	if (writer->keyed)
		delete_keys(writer, scratch);
	else
		clear_partitions(writer, scratch);

	odps_writer_release(writer);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}
