/*
 * submission.c
 *		Decides what the request that submits a job says, and through which quota.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "client/cache.h"
#include "client/quote.h"
#include "client/submission.h"
#include "client/text.h"

#define TASK_NAME "odps_fdw"
#define MAX_SQL_SIZE (2 * 1024 * 1024)
#define GUID_SIZE 16
#define MAXQA_LIFETIME_S 60

/* Services differ in which of the two calls they have; PyODPS tries them in this order. */
static const char *
fetch_maxqa_connection(const OdpsClient *client, const char *project)
{
	const char *quota = client->maxqa_quota;
	const char *action = psprintf("connect to MaxQA quota \"%s\"", quota);
	OdpsRequest *request = odps_request_create(client, "GET", "/connection/mcqa", action);
	const char *connection;

	odps_request_param(request, "project", project);
	odps_request_param(request, "quota", quota);
	odps_request_start(request);
	if (!odps_request_finish(request, ODPS_WAIT_METADATA) &&
		(request->failure == ODPS_FAILURE_UNSUPPORTED || request->status == 404 ||
		 odps_request_failed_with(request, "InvalidParameter")))
	{
		request = odps_request_create(client, "GET", odps_path("quotas", quota, NULL), action);
		odps_request_param(request, "project", project);
		odps_request_param(request, "version", "wlm");
		odps_request_run(request, ODPS_WAIT_METADATA);
		connection = odps_reply_header(request, ODPS_MAXQA_CONNECTION_HEADER);
	}
	else
		connection = odps_json_text(odps_reply_json(request), "connInfo");

	if (!connection || connection[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("could not %s: it is not an interactive quota", action),
				errhint("Name an ordinary quota in the server option compute_quota instead."));
	return connection;
}

char *
odps_maxqa_connection(const OdpsClient *client, const char *project)
{
	const char *key = psprintf("maxqa %s/%s", project, client->maxqa_quota);
	char *connection = odps_cache_get(client, key);

	if (!connection)
	{
		MemoryContext context = odps_cache_context();

		connection = MemoryContextStrdup(context, fetch_maxqa_connection(client, project));
		odps_cache_put(client, key, context, connection, MAXQA_LIFETIME_S);
	}
	return pstrdup(connection);
}

static List *
add_setting(List *settings, const char *name, const char *value)
{
	return value ? lappend(settings,
						   makeDefElem(pstrdup(name), (Node *) makeString(pstrdup(value)), -1))
				 : settings;
}

/* The last setting of each name wins, so they are written from the end. */
static char *
last_of_each_name(List *settings)
{
	HTAB *written =
		odps_text_hash_create("odps_fdw settings", sizeof(char *), CurrentMemoryContext);
	StringInfoData json;

	initStringInfo(&json);
	for (int i = list_length(settings) - 1; i >= 0; i--)
	{
		DefElem *setting = list_nth(settings, i);
		bool overridden;

		hash_search(written, &setting->defname, HASH_ENTER, &overridden);
		if (overridden)
			continue;
		if (json.len > 0)
			appendStringInfoChar(&json, ',');
		escape_json(&json, setting->defname);
		appendStringInfoChar(&json, ':');
		escape_json(&json, defGetString(setting));
	}
	return psprintf("{%s}", json.data);
}

static char *
settings_json(const OdpsClient *client, const OdpsJobSpec *spec)
{
	List *settings = NIL;

	if (!client->maxqa_quota)
		settings = add_setting(settings, "odps.task.wlm.quota", client->compute_quota);
	settings = add_setting(settings, "odps.default.schema", spec->default_schema);
	settings = list_concat(settings, spec->settings);

	/* These come last, because under another naming the SQL would mean other tables. */
	if (spec->naming == ODPS_NAMING_FLAT)
		settings = add_setting(settings, "odps.namespace.schema", "false");
	else if (spec->naming == ODPS_NAMING_SCHEMAS || spec->default_schema)
	{
		settings = add_setting(settings, "odps.namespace.schema", "true");
		settings = add_setting(settings, "odps.sql.allow.namespace.schema", "true");
	}
	return last_of_each_name(settings);
}

static char *
terminated_sql(const char *sql)
{
	char *trimmed = odps_trim(sql);
	size_t length = strlen(trimmed);

	if (length >= MAX_SQL_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("SQL of %zu bytes is longer than the 2 MB that MaxCompute accepts", length));
	if (length > 0 && trimmed[length - 1] == ';')
		return trimmed;

	/* On the same line, a final comment would swallow the semicolon. */
	return psprintf(strstr(trimmed, "--") ? "%s\n;" : "%s;", trimmed);
}

/* The service answers a second submit with the same Guid with the first one's job. */
static char *
new_guid(void)
{
	char bytes[GUID_SIZE];
	char *text = palloc0(2 * GUID_SIZE + 1);

	if (!pg_strong_random(bytes, sizeof(bytes)))
		elog(ERROR, "could not generate random bytes");
	hex_encode(bytes, sizeof(bytes), text);
	return text;
}

/* The service is strict about the order of these elements. */
void
odps_submission_body(OdpsRequest *request, const OdpsJobSpec *spec)
{
	StringInfoData xml;

	initStringInfo(&xml);
	appendStringInfo(&xml,
					 ODPS_XML_DECLARATION "<Instance><Job><Priority>9</Priority><Guid>%s</Guid>"
										  "<Tasks><SQL><Name>" TASK_NAME "</Name><Config>"
										  "<Property><Name>type</Name><Value>sql</Value></Property>"
										  "<Property><Name>settings</Name>",
					 new_guid());
	odps_append_xml_element(&xml, "Value", settings_json(request->client, spec));
	appendStringInfoString(&xml, "</Property></Config>");
	odps_append_xml_element(&xml, "Query", terminated_sql(spec->sql));
	appendStringInfoString(&xml, "</SQL></Tasks></Job></Instance>");
	odps_request_body(request, "application/xml", xml.data, xml.len);
}
