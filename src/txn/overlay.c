/*
 * overlay.c
 *	  Which remote rows a scan keeps, and which pending rows it adds.
 *
 * A keyless table keeps the remote rows of partitions that were not cleared,
 * and adds the journal's records as they are.  A keyed table goes through a
 * merge.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "table/partition.h"
#include "table/statement.h"
#include "txn/key.h"
#include "txn/log_reader.h"
#include "txn/merge.h"
#include "txn/overlay.h"

struct OdpsOverlay
{
	const OdpsTable *table;
	OdpsJournalTable *journal;
	CommandId command;
	OdpsShape shape;
	OdpsField *row;
	OdpsField *record;
	OdpsLogReader *reader;

	/* The rest belongs to a pass. */
	MemoryContext pass;
	List *unread; /* OdpsJournalPartition pointers */
	bool reading;

	OdpsMerge *merge; /* keyed tables */

	/* keyless tables: the cleared partitions, as sorted keys */
	StringInfoData *cleared;
	int ncleared;
	StringInfoData probe;
};

OdpsPending
odps_overlay_pending(const OdpsTable *table)
{
	const OdpsJournalTable *journal = odps_journal_find(table);

	return journal != NULL ? journal->pending : ODPS_PENDING_NONE;
}

void
odps_overlay_check_sql(const char *sql)
{
	ListCell *cell;

	foreach(cell, odps_journal_tables())
	{
		const OdpsJournalTable *journal = lfirst(cell);

		if (odps_statement_mentions(sql, journal->info->name.table))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot read MaxCompute table %s through a view or query after writing "
						   "to it in this transaction",
						   journal->label),
					errdetail("MaxCompute would run the query without the uncommitted changes."),
					errhint("Commit first, or read a foreign table of the table itself."));
	}
}

OdpsOverlay *
odps_overlay_create(const OdpsTable *table, CommandId command, Bitmapset **columns)
{
	OdpsJournalTable *journal = odps_journal_find(table);
	OdpsOverlay *overlay;

	if (journal == NULL || journal->pending == ODPS_PENDING_NONE)
		return NULL;
	odps_journal_check_definition(journal->info, table->info);
	if (journal->client->mapping != table->client->mapping &&
		(table->info->has_masks || table->info->has_row_policy))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read MaxCompute table %s after writing to it through another user "
					   "mapping",
					   table->label),
				errdetail("Its masks and row policies cannot be applied to uncommitted rows."),
				errhint("Commit first."));

	*columns = odps_add_primary_key(table->info, *columns);
	overlay = palloc0(sizeof(OdpsOverlay));
	overlay->table = table;
	overlay->journal = journal;
	overlay->command = command;
	overlay->shape = odps_shape_create(journal->info, *columns);
	overlay->row = palloc(overlay->shape.nfields * sizeof(OdpsField));
	overlay->record = palloc(journal->nfields * sizeof(OdpsField));
	overlay->reader = odps_log_reader_create();
	overlay->pass =
		AllocSetContextCreate(CurrentMemoryContext, "odps_fdw overlay", ALLOCSET_DEFAULT_SIZES);
	return overlay;
}

List *
odps_overlay_partitions(const OdpsOverlay *overlay)
{
	List *partitions = odps_journal_partitions(overlay->journal);
	ListCell *cell;

	foreach(cell, partitions)
		lfirst(cell) = ((OdpsJournalPartition *) lfirst(cell))->values;
	return partitions;
}

bool
odps_overlay_cleared(const OdpsOverlay *overlay, char *const *values)
{
	const OdpsJournalPartition *partition = odps_journal_partition(overlay->journal, values, false);

	return partition != NULL && odps_log_cleared(partition->log, overlay->command);
}

int64
odps_overlay_count(const OdpsOverlay *overlay, char *const *values)
{
	const OdpsJournalPartition *partition = odps_journal_partition(overlay->journal, values, false);

	return partition != NULL ? odps_log_count(partition->log, overlay->command) : 0;
}

static void
set_partition_fields(OdpsOverlay *overlay, const OdpsJournalPartition *partition)
{
	MemoryContext previous = MemoryContextSwitchTo(overlay->pass);
	const OdpsShape *shape = &overlay->shape;

	for (int i = shape->ndata; i < shape->nfields; i++)
		odps_partition_field(overlay->table, i - shape->ndata, partition->values[i - shape->ndata],
							 &overlay->row[i]);
	MemoryContextSwitchTo(previous);
}

/* Reads the journal's next record into overlay->record and overlay->row. */
static bool
read_record(OdpsOverlay *overlay)
{
	while (!overlay->reading || !odps_log_reader_next(overlay->reader, overlay->record))
	{
		const OdpsJournalPartition *partition;

		if (overlay->unread == NIL)
			return false;
		partition = llast(overlay->unread);
		overlay->unread = list_delete_last(overlay->unread);
		set_partition_fields(overlay, partition);
		odps_log_reader_start(overlay->reader, partition->log, overlay->command);
		overlay->reading = true;
	}
	for (int i = 0; i < overlay->shape.ndata; i++)
		overlay->row[i] = overlay->record[overlay->shape.columns[i]];
	return true;
}

static void
start_merge(OdpsOverlay *overlay)
{
	const OdpsTableInfo *info = overlay->journal->info;
	int64 changes = 0;
	ListCell *cell;

	foreach(cell, overlay->unread)
		changes += odps_log_length(((OdpsJournalPartition *) lfirst(cell))->log);
	overlay->merge = odps_merge_create(info, &overlay->shape, changes);
	while (read_record(overlay))
		odps_merge_add_change(overlay->merge, overlay->row,
							  overlay->record + info->schema.ncolumns);
}

static void
append_partition_key(StringInfo key, const OdpsShape *shape, const OdpsField *row)
{
	for (int i = shape->ndata; i < shape->nfields; i++)
		odps_key_append(key, shape->types[i], &row[i]);
}

static int
compare_keys(const void *left, const void *right)
{
	const StringInfoData *a = left;
	const StringInfoData *b = right;

	return memcmp(a->data, b->data, Min(a->len, b->len));
}

/* A job returns the rows of all partitions mixed, and may have read cleared ones. */
static void
list_cleared(OdpsOverlay *overlay)
{
	StringInfo probe = &overlay->probe;
	ListCell *cell;

	initStringInfo(probe);
	overlay->cleared = palloc(list_length(overlay->journal->partitions) * sizeof(StringInfoData));
	overlay->ncleared = 0;
	foreach(cell, overlay->journal->partitions)
	{
		const OdpsJournalPartition *partition = lfirst(cell);
		StringInfo key = &overlay->cleared[overlay->ncleared];

		if (!odps_log_cleared(partition->log, overlay->command))
			continue;
		set_partition_fields(overlay, partition);
		resetStringInfo(probe);
		append_partition_key(probe, &overlay->shape, overlay->row);
		key->data = memcpy(palloc(probe->len), probe->data, probe->len);
		key->len = probe->len;
		overlay->ncleared++;
	}
	qsort(overlay->cleared, overlay->ncleared, sizeof(StringInfoData), compare_keys);
}

void
odps_overlay_start(OdpsOverlay *overlay, List *partitions)
{
	MemoryContext previous;

	odps_overlay_end(overlay);
	previous = MemoryContextSwitchTo(overlay->pass);
	overlay->reading = false;

	/* Backwards, since they are taken from the end. */
	overlay->unread = NIL;
	for (int i = list_length(partitions) - 1; i >= 0; i--)
	{
		OdpsJournalPartition *partition =
			odps_journal_partition(overlay->journal, list_nth(partitions, i), false);

		if (partition != NULL)
			overlay->unread = lappend(overlay->unread, partition);
	}

	if (overlay->journal->keyed)
		start_merge(overlay);
	else
		list_cleared(overlay);
	MemoryContextSwitchTo(previous);
}

bool
odps_overlay_admit(OdpsOverlay *overlay, const OdpsField *row)
{
	if (overlay->merge != NULL)
		return !odps_merge_add_remote(overlay->merge, row);
	if (overlay->ncleared == 0)
		return true;

	resetStringInfo(&overlay->probe);
	append_partition_key(&overlay->probe, &overlay->shape, row);
	return bsearch(&overlay->probe, overlay->cleared, overlay->ncleared, sizeof(StringInfoData),
				   compare_keys) == NULL;
}

const OdpsField *
odps_overlay_next(OdpsOverlay *overlay)
{
	if (overlay->merge != NULL)
		return odps_merge_next(overlay->merge);
	return read_record(overlay) ? overlay->row : NULL;
}

void
odps_overlay_end(OdpsOverlay *overlay)
{
	if (overlay->merge != NULL)
		odps_merge_end(overlay->merge);
	overlay->merge = NULL;
	MemoryContextReset(overlay->pass);
}
