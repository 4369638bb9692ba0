/*
 * overlay.c
 *	  Which remote rows a scan keeps, and which pending rows it adds.
 *
 * A keyless table keeps the remote rows of partitions that were not cleared,
 * and adds the journal's records as they are.  A keyed table goes through a
 * merge, for which the journal is read twice.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "table/partition.h"
#include "table/statement.h"
#include "txn/key.h"
#include "txn/log_reader.h"
#include "txn/merge.h"
#include "txn/overlay.h"

/* A partition that a pass reads */
typedef struct Part
{
	const OdpsJournalPartition *partition;
	int64 limit; /* of records: a second reading must give no more than the first */
} Part;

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
	Part *parts;
	int nparts;
	int part;	   /* that is being read */
	int64 records; /* read from it */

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

static void
start_part(OdpsOverlay *overlay, int part)
{
	overlay->part = part;
	overlay->records = 0;
	if (part == overlay->nparts)
		return;
	set_partition_fields(overlay, overlay->parts[part].partition);
	odps_log_reader_start(overlay->reader, overlay->parts[part].partition->log, overlay->command);
}

/* Reads the journal's next record into overlay->record and overlay->row. */
static bool
read_record(OdpsOverlay *overlay)
{
	for (; overlay->part < overlay->nparts; start_part(overlay, overlay->part + 1))
	{
		Part *part = &overlay->parts[overlay->part];

		if (overlay->records < part->limit &&
			odps_log_reader_next(overlay->reader, overlay->record))
		{
			overlay->records++;
			for (int i = 0; i < overlay->shape.ndata; i++)
				overlay->row[i] = overlay->record[overlay->shape.columns[i]];
			return true;
		}
		part->limit = overlay->records;
	}
	return false;
}

static void
start_merge(OdpsOverlay *overlay)
{
	int64 changes = 0;

	for (int i = 0; i < overlay->nparts; i++)
		changes += overlay->parts[i].limit;
	overlay->merge = odps_merge_create(overlay->journal->info, &overlay->shape, changes);
	start_part(overlay, 0);
	while (read_record(overlay))
		odps_merge_note_change(overlay->merge, overlay->row);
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
	ListCell *cell;

	odps_overlay_end(overlay);
	previous = MemoryContextSwitchTo(overlay->pass);
	overlay->parts = palloc(list_length(partitions) * sizeof(Part));
	overlay->nparts = 0;
	foreach(cell, partitions)
	{
		const OdpsJournalPartition *partition =
			odps_journal_partition(overlay->journal, lfirst(cell), false);

		if (partition != NULL)
			overlay->parts[overlay->nparts++] = (Part){partition, odps_log_length(partition->log)};
	}

	if (overlay->journal->keyed)
		start_merge(overlay);
	else
		list_cleared(overlay);
	start_part(overlay, 0);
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
	const OdpsField *upsert = overlay->record + overlay->journal->info->schema.ncolumns;

	while (read_record(overlay))
		if (overlay->merge == NULL || !odps_merge_add_change(overlay->merge, overlay->row, upsert))
			return overlay->row;
	return overlay->merge != NULL ? odps_merge_next(overlay->merge) : NULL;
}

void
odps_overlay_end(OdpsOverlay *overlay)
{
	if (overlay->merge != NULL)
		odps_merge_end(overlay->merge);
	overlay->merge = NULL;
	MemoryContextReset(overlay->pass);
}
