/*
 * writer.c
 *	  How a row becomes a record of the journal.
 *
 * Reading options, binding columns and compiling an encoder cost several times
 * what a single-row INSERT does, so idle writers are kept until the transaction
 * ends or the catalog changes.  A statement has its writer to itself, since a
 * trigger or a type's output function can write to the same table.
 */
#include "postgres.h"

#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "client/progress.h"
#include "modify/refusal.h"
#include "modify/value_size.h"
#include "modify/writer.h"
#include "txn/key.h"

#define ROWS_PER_REPORT 16384

static struct
{
	MemoryContext context; /* a child of TopTransactionContext, or NULL */
	MemoryContextCallback on_delete;
	List *idle;
	uint64 generation; /* of the catalog; 0 until we listen to its changes */
} pool;

static void
forget_pool(void *arg)
{
	pool.context = NULL;
	pool.idle = NIL;
}

static void
on_catalog_change(Datum arg, int cache, uint32 hash)
{
	pool.generation++;
}

/* Any relation will do: a column's composite type is one too. */
static void
on_relation_change(Datum arg, Oid relid)
{
	pool.generation++;
}

static void
open_pool(void)
{
	if (pool.generation == 0)
	{
		CacheRegisterSyscacheCallback(FOREIGNSERVEROID, on_catalog_change, 0);
		CacheRegisterSyscacheCallback(USERMAPPINGOID, on_catalog_change, 0);
		CacheRegisterSyscacheCallback(TYPEOID, on_catalog_change, 0);
		CacheRegisterRelcacheCallback(on_relation_change, 0);
		pool.generation = 1;
	}
	pool.context =
		AllocSetContextCreate(TopTransactionContext, "odps_fdw writers", ALLOCSET_SMALL_SIZES);
	pool.on_delete.func = forget_pool;
	MemoryContextRegisterResetCallback(pool.context, &pool.on_delete);
}

static void
bind_attributes(OdpsWriter *writer)
{
	const OdpsTable *table = writer->table;

	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
	{
		const OdpsBoundColumn *column = &table->columns[attnum - 1];
		AttrNumber *bound;

		if (column->role == ODPS_COLUMN_DATA)
			bound = &writer->attnums[column->position];
		else if (column->role == ODPS_COLUMN_PARTITION)
			bound = &writer->attnums[writer->schema->ncolumns + column->position];
		else if (column->role == ODPS_COLUMN_DELETE_FLAG)
			bound = &writer->delete_flag;
		else
			continue;

		if (*bound != 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("cannot write to foreign table \"%s\", whose columns \"%s\" and \"%s\" "
						   "stand for the same thing",
						   get_rel_name(table->relid), get_attname(table->relid, *bound, false),
						   get_attname(table->relid, (AttrNumber) attnum, false)),
					errhint("Write through a foreign table that has only one of them."));
		*bound = (AttrNumber) attnum;
	}
}

static OdpsWriter *
create_writer(Oid relid, Oid userid)
{
	MemoryContext previous = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "odps_fdw writer", ALLOCSET_DEFAULT_SIZES));
	OdpsWriter *writer = palloc0(sizeof(OdpsWriter));
	const OdpsTableInfo *info;

	writer->userid = userid;
	writer->generation = pool.generation;
	odps_check_options_allow_writes(relid);
	writer->table = odps_table_open(relid, userid);

	/* A definition that is out of date would fail only at COMMIT. */
	odps_table_bind(writer->table, odps_journal_find(writer->table) == NULL);
	odps_check_table_kind(writer->table);

	info = writer->table->info;
	writer->schema = &info->schema;
	writer->keyed = info->nprimary_key > 0;
	writer->ncolumns = info->schema.ncolumns + info->schema.npartition_keys;
	writer->attnums = palloc0(writer->ncolumns * sizeof(AttrNumber));
	writer->is_key = palloc0(writer->ncolumns * sizeof(bool));
	writer->fields = palloc0(writer->ncolumns * sizeof(OdpsField));
	writer->is_set = palloc0(writer->ncolumns * sizeof(bool));
	writer->decoders = palloc0(writer->ncolumns * sizeof(OdpsDecoder *));
	writer->listed = palloc(info->schema.ncolumns * sizeof(int64));
	writer->no_columns = odps_bigint_array_field(NULL, 0);
	writer->record = palloc0((info->schema.ncolumns + ODPS_UPSERT_NFIELDS) * sizeof(OdpsField));
	for (int i = 0; i < ODPS_UPSERT_NFIELDS; i++)
		writer->record[info->schema.ncolumns + i].isnull = true;
	for (int i = 0; i < info->nprimary_key; i++)
		writer->is_key[info->primary_key[i]] = true;
	for (int i = info->schema.ncolumns; i < writer->ncolumns; i++)
		writer->is_key[i] = true;

	initStringInfo(&writer->key);
	bind_attributes(writer);
	odps_router_init(&writer->router, writer->table);
	MemoryContextSwitchTo(previous);
	return writer;
}

static OdpsWriter *
take_idle_writer(Oid relid, Oid userid)
{
	ListCell *cell;

	foreach(cell, pool.idle)
	{
		OdpsWriter *writer = lfirst(cell);

		if (writer->generation != pool.generation)
		{
			pool.idle = foreach_delete_current(pool.idle, cell);
			MemoryContextDelete(writer->table->context);
		}
		else if (writer->table->relid == relid && writer->userid == userid)
		{
			pool.idle = list_delete_cell(pool.idle, cell);
			MemoryContextSetParent(writer->table->context, CurrentMemoryContext);
			return writer;
		}
	}
	return NULL;
}

OdpsWriter *
odps_writer_acquire(Oid relid, Oid userid, CommandId command)
{
	OdpsWriter *writer;

	odps_check_isolation();
	if (pool.context == NULL)
		open_pool();
	writer = take_idle_writer(relid, userid);
	if (writer == NULL)
		writer = create_writer(relid, userid);

	writer->command = command;
	writer->touched = NULL;
	writer->rows = 0;
	odps_router_reset(&writer->router);
	return writer;
}

void
odps_writer_release(OdpsWriter *writer)
{
	MemoryContext previous = MemoryContextSwitchTo(pool.context);

	pool.idle = lappend(pool.idle, writer);
	MemoryContextSetParent(writer->table->context, pool.context);
	MemoryContextSwitchTo(previous);
	if (writer->rows >= ROWS_PER_REPORT)
		odps_progress_clear();
}

static OdpsMapping
column_mapping(const OdpsWriter *writer, int column)
{
	OdpsMapping mapping = odps_table_mapping(writer->table, writer->attnums[column]);

	mapping.field = column;
	return mapping;
}

/* Not before the first row, since DELETE and TRUNCATE convert nothing */
static void
create_encoder(OdpsWriter *writer)
{
	OdpsTable *table = writer->table;
	MemoryContext previous = MemoryContextSwitchTo(table->context);
	OdpsMapping *mappings = palloc(writer->ncolumns * sizeof(OdpsMapping));
	int count = 0;

	/* A value for a column with no remote twin would be lost. */
	for (int attnum = 1; attnum <= table->desc->natts; attnum++)
		odps_table_column(table, (AttrNumber) attnum);

	for (int i = 0; i < writer->ncolumns; i++)
		if (writer->attnums[i] != 0)
			mappings[count++] = column_mapping(writer, i);
	writer->encoder = odps_encoder_create(&table->bridge, mappings, count);
	MemoryContextSwitchTo(previous);
}

void
odps_writer_encode(OdpsWriter *writer, const Datum *values, const bool *isnull)
{
	if (writer->encoder == NULL)
		create_encoder(writer);
	for (int i = 0; i < writer->ncolumns; i++)
		writer->fields[i].isnull = true;
	odps_encode_row(writer->encoder, values, isnull, writer->fields);
}

void
odps_writer_read_back(OdpsWriter *writer, TupleTableSlot *slot, TupleTableSlot *result)
{
	int natts = slot->tts_tupleDescriptor->natts;

	ExecClearTuple(result);
	memcpy(result->tts_values, slot->tts_values, natts * sizeof(Datum));
	memcpy(result->tts_isnull, slot->tts_isnull, natts * sizeof(bool));

	for (int i = 0; i < writer->ncolumns; i++)
	{
		if (writer->attnums[i] == 0 || !writer->is_set[i] || writer->fields[i].isnull)
			continue;
		if (writer->decoders[i] == NULL)
		{
			MemoryContext previous = MemoryContextSwitchTo(writer->table->context);
			OdpsMapping mapping = column_mapping(writer, i);

			writer->decoders[i] = odps_decoder_create(&writer->table->bridge, &mapping, 1);
			MemoryContextSwitchTo(previous);
		}
		odps_decode_row(writer->decoders[i], writer->fields, result->tts_values, result->tts_isnull,
						NULL, 0);
	}
	ExecStoreVirtualTuple(result);
}

StringInfo
odps_writer_row_key(OdpsWriter *writer, const OdpsJournalPartition *partition)
{
	const OdpsTableInfo *info = writer->table->info;
	StringInfo key = &writer->key;
	uintptr_t place = (uintptr_t) partition;

	resetStringInfo(key);
	appendBinaryStringInfo(key, (const char *) &place, sizeof(place));
	for (int i = 0; i < info->nprimary_key; i++)
		odps_key_append(key, info->schema.columns[info->primary_key[i]].type,
						&writer->fields[info->primary_key[i]]);
	return key;
}

static void
check_not_null(const OdpsWriter *writer, int column)
{
	if (writer->schema->columns[column].nullable && !writer->is_key[column])
		return;
	ereport(
		ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
		errmsg("null value in column \"%s\" of MaxCompute table %s violates not-null constraint",
			   writer->schema->columns[column].name, writer->table->label),
		writer->attnums[column] == 0 ? errhint("Add the column to the foreign table.") : 0);
}

static void
append_record(OdpsWriter *writer, OdpsJournalPartition *partition, const OdpsField *record,
			  bool partial)
{
	if (odps_journal_append(partition, record, partial, writer->command) > ODPS_DEFAULT_VALUE_LIMIT)
		odps_check_value_sizes(writer->table, record);
	if (++writer->rows % ROWS_PER_REPORT == 0)
		odps_progress_report(&(OdpsProgress){.phase = ODPS_PHASE_JOURNALING,
											 .relid = writer->table->relid,
											 .rows_done = writer->rows,
											 .rows_total = -1,
											 .bytes_total = -1});
}

static void
announce_key(OdpsWriter *writer, const OdpsJournalPartition *partition, bool partial)
{
	OdpsToucher insert = partial ? ODPS_TOUCHED_BY_PARTIAL_INSERT : ODPS_TOUCHED_BY_INSERT;

	if (writer->rows == 0)
	{
		MemoryContext previous = MemoryContextSwitchTo(writer->table->context);

		list_free(writer->watchers);
		writer->watchers = odps_touched_watchers(writer->table, writer->touched);
		MemoryContextSwitchTo(previous);
	}
	if (writer->watchers != NIL)
		odps_touched_announce(writer->watchers, odps_writer_row_key(writer, partition),
							  writer->command,
							  writer->touched != NULL ? ODPS_TOUCHED_BY_CHANGE : insert);
}

static void
append_upsert(OdpsWriter *writer, OdpsJournalPartition *partition, char operation)
{
	int ncolumns = writer->schema->ncolumns;
	OdpsField *upsert = writer->record + ncolumns;
	int nlisted = 0;

	for (int i = 0; i < ncolumns; i++)
	{
		OdpsField *field = &writer->record[i];

		*field = writer->fields[i];
		if (writer->is_key[i])
			odps_key_trim(writer->schema->columns[i].type, field);
		else if (operation == ODPS_OPERATION_DELETE || !writer->is_set[i])
		{
			field->isnull = true;
			continue;
		}
		if (field->isnull)
			check_not_null(writer, i);
		writer->listed[nlisted++] = i;
	}

	if (operation == ODPS_OPERATION_DELETE || nlisted == ncolumns)
		nlisted = 0;
	upsert[ODPS_UPSERT_OPERATION] = (OdpsField){.integer = operation};
	upsert[ODPS_UPSERT_VALUE_COLUMNS] =
		nlisted > 0 ? odps_bigint_array_field(writer->listed, nlisted) : writer->no_columns;
	announce_key(writer, partition, nlisted > 0);
	append_record(writer, partition, writer->record, nlisted > 0);
}

void
odps_writer_put(OdpsWriter *writer, OdpsJournalPartition *partition)
{
	if (writer->keyed)
	{
		append_upsert(writer, partition, ODPS_OPERATION_UPSERT);
		return;
	}
	for (int i = 0; i < writer->schema->ncolumns; i++)
		if (writer->fields[i].isnull)
			check_not_null(writer, i);
	append_record(writer, partition, writer->fields, false);
}

void
odps_writer_delete(OdpsWriter *writer, OdpsJournalPartition *partition)
{
	append_upsert(writer, partition, ODPS_OPERATION_DELETE);
}
