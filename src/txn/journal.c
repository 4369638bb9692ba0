/*
 * journal.c
 *	  Which log a write goes to, and what the transaction has pending.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_user_mapping.h"
#include "common/hashfn.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "txn/identity.h"
#include "txn/journal.h"
#include "txn/lock.h"
#include "txn/log_reader.h"
#include "txn/name.h"
#include "txn/partial.h"
#include "txn/savepoint.h"

typedef struct PartitionValues
{
	char *const *values;
	int count;
} PartitionValues;

typedef struct PartitionEntry
{
	PartitionValues key;
	OdpsJournalPartition *partition;
} PartitionEntry;

static const char *const upsert_field_types[ODPS_UPSERT_NFIELDS] = {
	[ODPS_UPSERT_VERSION] = "bigint",
	[ODPS_UPSERT_APP_VERSION] = "bigint",
	[ODPS_UPSERT_OPERATION] = "tinyint",
	[ODPS_UPSERT_KEY_COLUMNS] = "array<bigint>",
	[ODPS_UPSERT_VALUE_COLUMNS] = "array<bigint>",
};

/* In TopTransactionContext, with all that it leads to */
static List *tables;

void
odps_journal_init(void)
{
	RegisterSubXactCallback(odps_savepoint_on_event, NULL);
}

static bool
same_endpoint(const char *a, const char *b)
{
	return a != NULL && b != NULL && pg_strcasecmp(a, b) == 0;
}

static bool
same_service(const OdpsClient *a, const OdpsClient *b)
{
	return same_endpoint(a->odps_endpoint, b->odps_endpoint) ||
		   same_endpoint(a->tunnel_endpoint, b->tunnel_endpoint);
}

static bool
is_same_table(const OdpsJournalTable *entry, const OdpsTable *table)
{
	return odps_same_table_name(&entry->info->name, &table->name) &&
		   same_service(entry->client, table->client);
}

OdpsJournalTable *
odps_journal_find(const OdpsTable *table)
{
	ListCell *cell;

	if (table->name.table == NULL)
		return NULL;
	foreach(cell, tables)
		if (is_same_table(lfirst(cell), table))
			return lfirst(cell);
	return NULL;
}

static bool
same_definition(const OdpsTableInfo *a, const OdpsTableInfo *b)
{
	if (a == b)
		return true;
	if (a->schema.ncolumns != b->schema.ncolumns ||
		a->schema.npartition_keys != b->schema.npartition_keys ||
		a->nprimary_key != b->nprimary_key)
		return false;

	for (int i = 0; i < a->nprimary_key; i++)
		if (a->primary_key[i] != b->primary_key[i])
			return false;
	for (int i = 0; i < a->schema.ncolumns + a->schema.npartition_keys; i++)
		if (pg_strcasecmp(a->schema.columns[i].name, b->schema.columns[i].name) != 0 ||
			!odps_type_equal(a->schema.columns[i].type, b->schema.columns[i].type))
			return false;
	return true;
}

void
odps_journal_check_definition(const OdpsTableInfo *before, const OdpsTableInfo *now)
{
	if (!same_definition(before, now))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("definition of MaxCompute table %s changed during the transaction",
					   odps_table_label(&now->name)),
				errhint("Run the transaction again."));
}

static uint32
hash_partition_key(const void *pointer, Size size)
{
	const PartitionValues *key = pointer;
	uint32 hash = 0;

	for (int i = 0; i < key->count; i++)
		hash = hash_combine(
			hash, hash_bytes((const unsigned char *) key->values[i], (int) strlen(key->values[i])));
	return hash;
}

static int
compare_partition_keys(const void *left, const void *right, Size size)
{
	const PartitionValues *a = left;
	const PartitionValues *b = right;

	for (int i = 0; i < a->count; i++)
		if (strcmp(a->values[i], b->values[i]) != 0)
			return 1;
	return 0;
}

static OdpsJournalTable *
create_entry(const OdpsTable *table)
{
	OdpsJournalTable *entry = palloc0(sizeof(OdpsJournalTable));
	const OdpsSchema *schema = &table->info->schema;
	HASHCTL control = {.keysize = sizeof(PartitionValues),
					   .entrysize = sizeof(PartitionEntry),
					   .hash = hash_partition_key,
					   .match = compare_partition_keys,
					   .hcxt = CurrentMemoryContext};

	entry->client = odps_client_copy(table->client);
	entry->info = table->info;
	entry->label = pstrdup(table->label);
	entry->relid = table->relid;
	entry->compression = table->options->compression;
	entry->streams = table->options->streams;
	entry->keyed = table->info->nprimary_key > 0;

	entry->nfields = schema->ncolumns + (entry->keyed ? ODPS_UPSERT_NFIELDS : 0);
	entry->types = palloc(entry->nfields * sizeof(OdpsType *));
	for (int i = 0; i < entry->nfields; i++)
		entry->types[i] = i < schema->ncolumns
							  ? schema->columns[i].type
							  : odps_type_parse(upsert_field_types[i - schema->ncolumns]);
	entry->layout = odps_layout_create(entry->nfields, entry->types);

	entry->by_values = hash_create("odps_fdw journal partitions", 16, &control,
								   HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
	return entry;
}

static void
refuse_second_mapping(const char *label)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot write to MaxCompute table %s through a second user mapping", label),
			errdetail("The transaction has written to it through another mapping, and one commit "
					  "can use only one."),
			errhint("Commit before writing as another user or through another server."));
}

OdpsJournalTable *
odps_journal_open(const OdpsTable *table)
{
	OdpsJournalTable *entry = odps_journal_find(table);
	MemoryContext previous;

	if (entry != NULL)
	{
		bool same_mapping = entry->client->mapping == table->client->mapping;

		if (same_mapping && same_definition(entry->info, table->info))
			return entry;
		if (entry->pending != ODPS_PENDING_NONE)
		{
			odps_journal_check_definition(entry->info, table->info);
			refuse_second_mapping(table->label);
		}

		/* All that it held was rolled back. */
		tables = list_delete_ptr(tables, entry);
	}

	previous = MemoryContextSwitchTo(TopTransactionContext);
	entry = create_entry(table);
	tables = lappend(tables, entry);
	MemoryContextSwitchTo(previous);
	return entry;
}

OdpsJournalPartition *
odps_journal_partition(OdpsJournalTable *table, char *const *values, bool create)
{
	PartitionValues key = {values, table->info->schema.npartition_keys};
	PartitionEntry *entry = hash_search(table->by_values, &key, HASH_FIND, NULL);
	OdpsJournalPartition *partition;
	MemoryContext previous;

	if (entry != NULL)
		return entry->partition;
	if (!create)
		return NULL;

	previous = MemoryContextSwitchTo(TopTransactionContext);
	partition = palloc0(sizeof(OdpsJournalPartition));
	partition->table = table;
	partition->values = palloc(key.count * sizeof(char *));
	for (int i = 0; i < key.count; i++)
		partition->values[i] = pstrdup(values[i]);

	/* Upserts are compressed at commit, once they are sorted into buckets. */
	partition->log =
		odps_log_create(table->layout, table->keyed ? ODPS_COMPRESSION_NONE
													: odps_piece_compression(table->compression));
	table->partitions = lappend(table->partitions, partition);

	key.values = partition->values;
	entry = hash_search(table->by_values, &key, HASH_ENTER, NULL);
	entry->partition = partition;
	MemoryContextSwitchTo(previous);
	return partition;
}

static void
raise_pending(OdpsJournalPartition *partition, OdpsPending pending)
{
	OdpsJournalTable *table = partition->table;

	partition->pending = Max(partition->pending, pending);
	if (table->pending >= pending)
		return;

	/* Since this row was routed, a function in a constraint has replaced the empty entry. */
	if (!list_member_ptr(tables, table))
		refuse_second_mapping(table->label);

	/* Cached plans may send MaxCompute work that it would do without these writes. */
	table->pending = pending;
	ResetPlanCache();
}

size_t
odps_journal_append(OdpsJournalPartition *partition, const OdpsField *fields, bool partial,
					CommandId command)
{
	odps_savepoint_note(partition);
	raise_pending(partition, partial ? ODPS_PENDING_PATCHES : ODPS_PENDING_ROWS);
	return odps_log_append(partition->log, fields, command);
}

/*
 * WITH d AS (DELETE ...) INSERT ... runs its INSERT first, and the DELETE must
 * not see those rows.  So they are written again, after the clearing.
 */
static void
restore_unseen(OdpsJournalPartition *partition)
{
	OdpsField *fields = palloc(partition->table->nfields * sizeof(OdpsField));
	OdpsLogReader *reader = odps_log_reader_create();

	odps_log_reader_start_unseen(reader, partition->log);
	while (odps_log_reader_next(reader, fields))
		odps_log_append(partition->log, fields, odps_log_reader_command(reader));
}

bool
odps_journal_clear(OdpsJournalPartition *partition, CommandId command)
{
	odps_savepoint_note(partition);
	raise_pending(partition, ODPS_PENDING_ROWS);
	if (!odps_log_clear(partition->log, command))
		return false;
	restore_unseen(partition);
	return true;
}

List *
odps_journal_tables(void)
{
	List *written = NIL;
	ListCell *cell;

	foreach(cell, tables)
		if (((OdpsJournalTable *) lfirst(cell))->pending != ODPS_PENDING_NONE)
			written = lappend(written, lfirst(cell));
	return written;
}

List *
odps_journal_partitions(const OdpsJournalTable *table)
{
	List *written = NIL;
	ListCell *cell;

	foreach(cell, table->partitions)
		if (((OdpsJournalPartition *) lfirst(cell))->pending != ODPS_PENDING_NONE)
			written = lappend(written, lfirst(cell));
	return written;
}

/*
 * Keys may have been rotated since the first write.  The old settings stay if
 * the mapping is gone, or if its server now leads to another service.
 */
static void
refresh_client(OdpsJournalTable *table)
{
	HeapTuple tuple = SearchSysCacheCopy1(USERMAPPINGOID, ObjectIdGetDatum(table->client->mapping));
	Form_pg_user_mapping mapping;
	OdpsClient *client;

	if (!HeapTupleIsValid(tuple))
		return;
	mapping = (Form_pg_user_mapping) GETSTRUCT(tuple);
	client = &odps_options_for_server(mapping->umserver, mapping->umuser)->client;
	client->project = table->client->project;
	if (same_service(client, table->client))
		table->client = client;
}

List *
odps_journal_finish(void)
{
	List *written = odps_journal_tables();
	List *names = NIL;
	MemoryContext previous;
	ListCell *cell;

	if (written == NIL)
		return NIL;
	foreach(cell, written)
	{
		const OdpsJournalTable *table = lfirst(cell);

		names = lappend(names, unconstify(OdpsTableName *, &table->info->name));
	}
	odps_logs_seal();
	odps_lock_for_commit(names);

	AcceptInvalidationMessages();
	previous = MemoryContextSwitchTo(TopTransactionContext);
	foreach(cell, written)
		refresh_client(lfirst(cell));
	MemoryContextSwitchTo(previous);
	return written;
}

void
odps_journal_reset(void)
{
	/* Plans made since the first write keep work local that can be sent again. */
	if (tables != NIL)
		ResetPlanCache();
	tables = NIL;
	odps_savepoint_reset();
	odps_logs_reset();
	odps_lock_reset();
	odps_partial_reset();
	odps_identity_reset();
}
