/*
 * write.c
 *		The fuzz target for the replies of upload and upsert sessions.
 *
 * Four bytes choose the kind of write, its partitions, its streams and its
 * compression, and the rest is for service.c.
 */
#include "postgres.h"

#include "client/publish.h"
#include "fuzz.h"

#define NCOLUMNS 2
#define NFIELDS (NCOLUMNS + ODPS_UPSERT_NFIELDS)
#define UPSERT_ROWS 8

/* conversations.py follows this order. */
typedef enum Kind
{
	APPEND,
	OVERWRITE,
	EMPTY,
	WHOLE_UPSERT,
	PARTIAL_UPSERT,
	NKINDS
} Kind;

static OdpsType bigint = {.kind = ODPS_BIGINT};
static OdpsType string = {.kind = ODPS_STRING};
static OdpsColumn columns[] = {
	{.name = "id", .type_text = "bigint", .type = &bigint},
	{.name = "v", .type_text = "bigint", .type = &bigint},
	{.name = "ds", .type_text = "string", .type = &string},
};
static const OdpsTableInfo table = {
	.name = {"demo", NULL, "t"},
	.schema = {NCOLUMNS, 1, columns, &columns[NCOLUMNS]},
	.nprimary_key = 1,
	.primary_key = (int[]){0},
};

/* Enough for two blocks.  The service never asks for a block's bytes, so there are none. */
static const OdpsRun block_runs[] = {{.size = 4 * 1024 * 1024}, {.size = 4 * 1024 * 1024}};

static void
read_records(const void *source, char *buffer)
{
	const StringInfoData *records = source;

	memcpy(buffer, records->data, records->len);
}

static OdpsRun *
upsert_run(const OdpsLayout *layout, bool partial)
{
	static const int64 positions[NCOLUMNS] = {0, 1};
	OdpsRun *run = palloc0(sizeof(OdpsRun));
	StringInfo records = makeStringInfo();
	OdpsField fields[NFIELDS] = {
		[NCOLUMNS + ODPS_UPSERT_VERSION] = {.isnull = true},
		[NCOLUMNS + ODPS_UPSERT_APP_VERSION] = {.isnull = true},
		[NCOLUMNS + ODPS_UPSERT_OPERATION] = {.integer = ODPS_OPERATION_UPSERT},
		[NCOLUMNS + ODPS_UPSERT_KEY_COLUMNS] = {.isnull = true},
		[NCOLUMNS + ODPS_UPSERT_VALUE_COLUMNS] =
			odps_bigint_array_field(positions, partial ? NCOLUMNS : 0),
	};

	for (; fields[0].integer < UPSERT_ROWS; fields[0].integer++)
		odps_tally_add(&run->tally, odps_write_record(layout, fields, records));
	run->size = records->len;
	run->source = records;
	return run;
}

static List *
make_batches(const OdpsTarget *target, Kind kind, int npartitions)
{
	static char *values[] = {"1", "2"};
	OdpsBatch model = {.target = target, .overwrite = kind == OVERWRITE || kind == EMPTY};
	List *batches = NIL;

	if (target->keyed)
	{
		model.nruns = 1;
		model.runs = upsert_run(target->layout, kind == PARTIAL_UPSERT);
		model.read = read_records;
	}
	else if (kind != EMPTY)
	{
		model.nruns = lengthof(block_runs);
		model.runs = block_runs;
	}
	for (int i = 0; i < npartitions; i++)
	{
		model.values = &values[i];
		batches = lappend(batches, memcpy(palloc(sizeof(model)), &model, sizeof(model)));
	}
	return batches;
}

/* An error says 08007 exactly if rows may be visible, whatever the service has said. */
static void
publish(OdpsPublication *publication)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		odps_publication_send(publication);
		REQUIRE(!odps_publication_has_effect(publication));
		odps_publication_commit(publication);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		odps_publication_abort(publication);
		REQUIRE((error->sqlerrcode == ERRCODE_TRANSACTION_RESOLUTION_UNKNOWN) ==
				odps_publication_has_effect(publication));
		ReThrowError(error);
	}
	PG_END_TRY();
}

void
fuzz_write(const char *data, size_t size)
{
	Kind kind = take_choice(&data, &size, NKINDS);
	int npartitions = 1 + take_choice(&data, &size, 2);
	int streams = 1 + take_choice(&data, &size, 2);
	OdpsCompression compression = take_choice(&data, &size, ODPS_COMPRESSION_ZLIB + 1);
	OdpsClient *client = fuzz_service(data, size);
	const OdpsType *list = odps_type_parse("array<bigint>");
	const OdpsType *types[NFIELDS] = {
		&bigint, &bigint, &bigint, &bigint, odps_type_parse("tinyint"), list, list};
	OdpsTarget target = {
		.client = client,
		.info = &table,
		.compression = compression,
		.streams = streams,
		.keyed = kind >= WHOLE_UPSERT,
		.types = types,
		.layout = odps_layout_create(NFIELDS, types),
	};

	client->tunnel_endpoint = client->odps_endpoint;
	publish(odps_publication_create(make_batches(&target, kind, npartitions)));
}
