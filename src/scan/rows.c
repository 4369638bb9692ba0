/*
 * rows.c
 *	  Decides which columns to download, and where each goes in a row.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "scan/rows.h"
#include "table/partition.h"

OdpsRows *
odps_rows_create(OdpsTable *table, int nfields, int nkeys)
{
	OdpsRows *rows = palloc0(sizeof(OdpsRows));

	rows->table = table;
	rows->nfields = nfields;
	rows->nkeys = nkeys;
	rows->names = palloc0(nfields * sizeof(char *));
	rows->types = palloc0(nfields * sizeof(OdpsType *));
	rows->fields = rows->fetched = palloc0(nfields * sizeof(OdpsField));
	rows->sources = palloc(nfields * sizeof(int));
	return rows;
}

/* The session's data column with this name; "guess" is tried before a search. */
static int
find_column(const OdpsRows *rows, const OdpsSchema *schema, const char *name, int guess)
{
	int found = guess;

	if (guess >= schema->ncolumns || strcmp(schema->columns[guess].name, name) != 0)
		found = odps_schema_find(schema, name);
	if (found < 0 || found >= schema->ncolumns)
	{
		odps_client_drop_caches();
		odps_table_missing_column(rows->table, name, schema);
	}
	return found;
}

void
odps_rows_bind(OdpsRows *rows, List *slices)
{
	const OdpsOptions *options = rows->table->options;
	const OdpsDownload *session;
	const OdpsSchema *schema;
	int nfetched;
	int *places; /* for each of the session's columns, 1 + its place among those fetched */
	int found = -1;
	bool fetch_all = false;
	bool in_place;

	rows->spec = (OdpsStreamSpec){.slices = slices,
								  .compression = options->compression,
								  .streams = options->streams,
								  .relid = rows->table->relid};
	if (slices == NIL)
		return;
	session = ((OdpsSlice *) linitial(slices))->session;
	schema = session->schema;

	/* A result has the partition keys as columns; a table's session leaves them out. */
	nfetched = session->instance_id != NULL ? rows->nfields : rows->nfields - rows->nkeys;
	places = palloc0(schema->ncolumns * sizeof(int));
	for (int i = 0; i < rows->nfields; i++)
	{
		rows->sources[i] = -1;
		if (i >= nfetched || rows->names[i] == NULL)
			continue;
		rows->sources[i] = found = find_column(rows, schema, rows->names[i], found + 1);
		rows->types[i] = schema->columns[found].type;
		places[found] = 1;

		/* A request lists its columns with commas, and has no escape for one in a name. */
		fetch_all |= strchr(rows->names[i], ',') != NULL;
	}

	/* The service wants columns in the table's order. */
	rows->spec.columns = palloc(schema->ncolumns * sizeof(OdpsColumn *));
	for (int column = 0; column < schema->ncolumns; column++)
	{
		if (places[column] == 0 && !fetch_all)
			continue;
		rows->spec.columns[rows->spec.ncolumns++] = &schema->columns[column];
		places[column] = rows->spec.ncolumns;
	}

	in_place = !fetch_all;
	for (int i = 0; i < nfetched; i++)
	{
		if (rows->sources[i] < 0)
			continue;
		rows->sources[i] = places[rows->sources[i]] - 1;
		in_place &= rows->sources[i] == i;
	}
	if (!in_place)
		rows->fetched = palloc(rows->spec.ncolumns * sizeof(OdpsField));
}

void
odps_rows_open_all(OdpsRows *rows)
{
	ListCell *cell;

	odps_slices_open(rows->spec.slices, rows->spec.streams);
	foreach(cell, rows->spec.slices)
		odps_session_check_columns(((OdpsSlice *) lfirst(cell))->session, rows->spec.columns,
								   rows->spec.ncolumns);
}

void
odps_rows_start(OdpsRows *rows, OdpsPace pace)
{
	rows->started = true;
	rows->spec.pace = pace;
	if (rows->spec.slices != NIL)
		rows->stream = odps_stream_create(&rows->spec, &rows->position);
}

static void
enter_slice(OdpsRows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rows));
	OdpsField *keys = rows->fields + rows->nfields - rows->nkeys;

	rows->slice = rows->position.slice;
	for (int key = 0; key < rows->nkeys && rows->slice->session->instance_id == NULL; key++)
		odps_partition_field(rows->table, key, rows->slice->values[key], &keys[key]);
	MemoryContextSwitchTo(caller);
}

bool
odps_rows_next(OdpsRows *rows)
{
	if (rows->stream == NULL || !odps_stream_next(rows->stream, rows->fetched))
		return false;
	if (unlikely(rows->position.slice != rows->slice))
		enter_slice(rows);
	if (unlikely(rows->fetched != rows->fields))
	{
		for (int i = 0; i < rows->nfields; i++)
		{
			if (rows->sources[i] >= 0)
				rows->fields[i] = rows->fetched[rows->sources[i]];
		}
	}
	return true;
}

OdpsDecoder *
odps_rows_decoder(const OdpsRows *rows, List *attnums, List *fields)
{
	OdpsMapping *mappings = palloc(list_length(attnums) * sizeof(OdpsMapping));

	for (int i = 0; i < list_length(attnums); i++)
	{
		mappings[i] = odps_table_mapping(rows->table, (AttrNumber) list_nth_int(attnums, i));
		mappings[i].field = fields != NIL ? list_nth_int(fields, i) : i;
		mappings[i].remote = rows->types[mappings[i].field];
	}
	return odps_decoder_create(&rows->table->bridge, mappings, list_length(attnums));
}
