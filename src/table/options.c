/*
 * options.c
 *	  The one table of options: names, places, kinds and defaults.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/varlena.h"

#include "client/text.h"
#include "table/option_values.h"

#define SERVER ODPS_ON_SERVER
#define SHARED (ODPS_ON_SERVER | ODPS_ON_TABLE)
#define MAPPING ODPS_ON_MAPPING
#define TABLE ODPS_ON_TABLE
#define COLUMN ODPS_ON_COLUMN
#define IMPORT ODPS_ON_IMPORT

#define OPTION(name, places, kind) #name, places, odps_parse_##kind, offsetof(OdpsOptions, name)
#define CLIENT(name, places, kind) \
#name, places, odps_parse_##kind, offsetof(OdpsOptions, client.name)
#define WAIT(name, kind) #name, SERVER, odps_parse_##kind, offsetof(OdpsOptions, client.name##_ms)

const OdpsOption odps_option_table[] = {
	{CLIENT(odps_endpoint, SERVER, endpoint), "endpoint end_point odpsserver url host"},
	{CLIENT(tunnel_endpoint, SERVER, endpoint), "tunnel tunnelserver tunnel_url"},
	{CLIENT(region, SERVER, region), "region_id region_name"},
	{CLIENT(tunnel_quota, SERVER, line), "tunnel_quota_name"},
	{CLIENT(compute_quota, SERVER, line), "quota quota_name"},
	{CLIENT(maxqa_quota, SERVER, line), "mcqa_quota interactive"},
	{CLIENT(ca_file, SERVER, line), "sslrootcert cacert ca_cert", .superuser = true},
	{CLIENT(proxy, SERVER, proxy), "proxy_host http_proxy https_proxy"},
	{WAIT(connect_timeout, timeout), "timeout"},
	{WAIT(stall_timeout, timeout), "read_timeout"},
	{WAIT(retry_timeout, duration), "retries retry_times"},
	{WAIT(commit_timeout, timeout)},

	{OPTION(project, SHARED, line), "project_name dbname database"},
	{OPTION(schema, SHARED, line), "schema_name"},
	{OPTION(timezone, SHARED, zone), "time_zone tz"},
	{OPTION(compression, SHARED, enum), "compress iscompress", "none, lz4, zstd, zlib"},
	{OPTION(streams, SHARED, streams), "threads parallelism"},
	{OPTION(pushdown, SHARED, enum), NULL, "auto, always, never"},
	{OPTION(allow_full_scan, SHARED, choice), "fullscan"},
	{OPTION(max_scan_size, SHARED, size)},
	{OPTION(sql_settings, SHARED, settings), "hints settings"},
	{OPTION(updatable, SHARED, bool), "read_only readonly"},
	{OPTION(invalid_text, SHARED | COLUMN, enum), NULL, "error, replace"},

	{CLIENT(id, MAPPING, line), "access_id accessid access_key_id accesskeyid user username"},
	{CLIENT(key, MAPPING, line),
	 "access_key accesskey access_key_secret accesskeysecret secret_access_key secret password"},
	{CLIENT(sts_token, MAPPING, line), "token security_token securitytoken session_token"},
	{CLIENT(credentials_file, MAPPING, line), "config_file", .superuser = true},
	{CLIENT(use_environment, MAPPING, bool), .superuser = true},

	{OPTION(table, TABLE, line), "table_name tablename"},
	{OPTION(query, TABLE, query), "sql"},
	{OPTION(instance_id, TABLE, line), "instance job_id"},
	{OPTION(partition, TABLE, partition), "partition_spec partitions"},
	{OPTION(as_of, TABLE, as_of), "version timestamp"},

	{OPTION(column_name, COLUMN, line), "column name"},
	{OPTION(delete_flag, COLUMN, bool)},

	{OPTION(complex_as, IMPORT, enum), NULL, "composite, jsonb"},
	{OPTION(prefix, IMPORT, prefix), "table_prefix"},
	{OPTION(if_exists, IMPORT, enum), "if_table_exist", "error, skip, update"},
	{NULL},
};

static const OdpsOptions defaults = {
	.client = {.connect_timeout_ms = 10 * 1000,
			   .stall_timeout_ms = 120 * 1000,
			   .retry_timeout_ms = 60 * 1000,
			   .commit_timeout_ms = 120 * 1000},
	.compression = ODPS_COMPRESSION_LZ4,
	.streams = 8,
	.allow_full_scan = ODPS_CHOICE_PROJECT,
	.max_scan_size = INT64CONST(1) << 40,
	.updatable = true,
};

static const char *
place_name(int places)
{
	if (places & ODPS_ON_SERVER)
		return places & ODPS_ON_TABLE ? "a server or a foreign table" : "a server";
	if (places & ODPS_ON_MAPPING)
		return "a user mapping";
	if (places & ODPS_ON_TABLE)
		return "a foreign table";
	return places & ODPS_ON_COLUMN ? "a column" : "IMPORT FOREIGN SCHEMA";
}

/* How far a lower-case name is from an option's; 0 for one of its aliases. */
static int
distance(const char *name, const OdpsOption *option)
{
	if (option->aliases != NULL &&
		strstr(psprintf(" %s ", option->aliases), psprintf(" %s ", name)) != NULL)
		return 0;
	return varstr_levenshtein(name, (int) strlen(name), option->name, (int) strlen(option->name), 1,
							  1, 1, true);
}

static char *
unknown_option_hint(const char *typed, OdpsOptionPlace place)
{
	char *name = pstrdup(typed);
	const OdpsOption *nearest = NULL;
	int least = Min(3, (int) strlen(name) / 2) + 1;
	StringInfoData valid;

	for (char *c = name; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);
	initStringInfo(&valid);
	for (const OdpsOption *option = odps_option_table; option->name != NULL; option++)
	{
		int apart = distance(name, option);

		if (apart < least)
		{
			nearest = option;
			least = apart;
		}
		if (option->places & place)
			appendStringInfo(&valid, "%s%s", valid.len > 0 ? ", " : "", option->name);
	}
	if (nearest == NULL)
		return valid.len > 0 ? psprintf("Valid options here are: %s.", valid.data)
							 : "There are no valid options here.";
	if (nearest->places & place)
		return psprintf("Perhaps you meant the option \"%s\".", nearest->name);
	return psprintf("The option \"%s\" belongs on %s.", nearest->name, place_name(nearest->places));
}

const OdpsOption *
odps_option_find(const char *name, OdpsOptionPlace place)
{
	for (const OdpsOption *option = odps_option_table; option->name != NULL; option++)
	{
		if ((option->places & place) && strcmp(option->name, name) == 0)
			return option;
	}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", name),
			errhint("%s", unknown_option_hint(name, place)));
}

/* PostgreSQL's parsers of sizes and times know nothing of options. */
static void
name_option(void *name)
{
	if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_DATA_EXCEPTION)
		errcontext("option \"%s\"", (const char *) name);
}

void
odps_options_apply(OdpsOptions *options, List *defs, OdpsOptionPlace place)
{
	ListCell *cell;

	foreach(cell, defs)
	{
		DefElem *def = lfirst(cell);
		const OdpsOption *option = odps_option_find(def->defname, place);
		const char *value = defGetString(def);
		ErrorContextCallback callback = {
			.previous = error_context_stack, .callback = name_option, .arg = def->defname};

		error_context_stack = &callback;
		option->parse(option, odps_trim(value), (char *) options + option->offset);
		error_context_stack = callback.previous;
	}
}

OdpsOptions *
odps_options_for_server(Oid serverid, Oid userid)
{
	OdpsOptions *options = palloc(sizeof(OdpsOptions));
	OdpsClient *client = &options->client;
	ForeignServer *server;
	UserMapping *mapping;

	/* A transaction that already holds its locks would not hear of a changed key. */
	AcceptInvalidationMessages();
	server = GetForeignServer(serverid);
	mapping = GetUserMapping(userid, serverid);
	*options = defaults;
	odps_options_apply(options, server->options, ODPS_ON_SERVER);
	odps_options_apply(options, mapping->options, ODPS_ON_MAPPING);
	client->server_name = server->servername;
	client->mapping = mapping->umid;
	client->project = options->project;

	/* The owner can change the endpoint or the proxy, and so receive signed requests. */
	if ((client->credentials_file != NULL || client->use_environment) &&
		!superuser_arg(server->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("server \"%s\" must be owned by a superuser to use %s", server->servername,
					   client->use_environment ? "use_environment" : "credentials_file"),
				errdetail("Its owner could send the database server's identity to any address."),
				errhint("Check the server's endpoints and proxy, then change its owner."));
	return options;
}

bool
odps_options_updatable(Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);
	OdpsOptions options = defaults;

	odps_options_apply(&options, GetForeignServer(table->serverid)->options, ODPS_ON_SERVER);
	odps_options_apply(&options, table->options, ODPS_ON_TABLE);
	return options.updatable;
}

void
odps_options_settle_project(OdpsOptions *options)
{
	if (options->project == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			errmsg("no MaxCompute project is set for server \"%s\"", options->client.server_name),
			errhint("Set the option \"project\" on the server or the foreign table."));
	if (options->client.project == NULL)
		options->client.project = options->project;
}
