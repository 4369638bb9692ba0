/*
 * reply.c
 *		The fuzz target for the replies of the catalog, of jobs and of downloads.
 *
 * The first byte chooses an operation of the client, and the rest is for service.c.
 */
#include "postgres.h"

#include "client/catalog.h"
#include "client/download_stream.h"
#include "client/job.h"
#include "fuzz.h"

#define MAX_ROWS 1000

static const OdpsTableName table = {"demo", NULL, "t"};

static void
read_project(OdpsClient *client)
{
	odps_project_info(client, table.project);
}

static void
list_partitions(OdpsClient *client)
{
	const OdpsTableInfo *info = odps_table_info(client, &table, NULL, true);

	if (info->schema.npartition_keys > 0)
		odps_list_partitions(client, info, NULL, 0);
}

static void
load_tables(OdpsClient *client)
{
	odps_load_tables(client, table.project, NULL, odps_list_tables(client, table.project, NULL));
}

static void
describe_by_tunnel(OdpsClient *client)
{
	client->tunnel_endpoint = client->odps_endpoint;
	client->odps_endpoint = NULL;
	odps_table_info(client, &table, NULL, true);
}

static void
run_job(OdpsClient *client)
{
	odps_job_run(client, &(OdpsJobSpec){.sql = "SELECT 1"});
}

static void
run_interactive_job(OdpsClient *client)
{
	client->maxqa_quota = "interactive";
	run_job(client);
}

static void
read_rows(OdpsDownload *session)
{
	OdpsStreamSpec spec = {.ncolumns = 1, .streams = 1};
	const OdpsColumn *column;
	OdpsPosition position;
	OdpsStream *stream;
	OdpsField field;

	if (!odps_download_open(session) || session->schema->ncolumns == 0)
		return;
	column = &session->schema->columns[0];
	spec.columns = &column;
	spec.slices = list_make1(odps_slice_whole(session, NULL));
	stream = odps_stream_create(&spec, &position);
	while (odps_stream_next(stream, &field) && position.row < MAX_ROWS)
		REQUIRE(position.row <= session->rows);
}

static void
download_table(OdpsClient *client)
{
	read_rows(odps_download_table(client, &table, NULL));
}

static void
download_result(OdpsClient *client)
{
	const OdpsJob *job = odps_job_attach(client, table.project, "1", InvalidOid);

	read_rows(odps_download_result(client, job->project, job->instance_id));
}

static void
probe_partial_update(OdpsClient *client)
{
	odps_probe_partial_update(client, odps_table_info(client, &table, NULL, true));
}

void
fuzz_reply(const char *data, size_t size)
{
	/* conversations.py follows this order. */
	static void (*const operations[])(OdpsClient *) = {
		read_project,		 list_partitions, load_tables,	   describe_by_tunnel,	 run_job,
		run_interactive_job, download_table,  download_result, probe_partial_update,
	};
	int operation = take_choice(&data, &size, lengthof(operations));

	operations[operation](fuzz_service(data, size));
}
