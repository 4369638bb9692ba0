/*
 * download.c
 *	  Opens download sessions, and decides when a capped result is whole.
 */
#include "postgres.h"

#include "client/catalog.h"
#include "client/download.h"
#include "client/scratch.h"

#define FIRST_POLL_DELAY_MS 25
#define MAX_POLL_DELAY_MS 2000

/* The limited mode never returns more, whatever the project says. */
#define LIMITED_MODE_CAP 10000

OdpsDownload *
odps_download_table(const OdpsClient *client, const OdpsTableName *name, const char *partition)
{
	OdpsDownload *session = palloc(sizeof(OdpsDownload));

	*session = (OdpsDownload){
		.context = CurrentMemoryContext, .client = client, .name = *name, .partition = partition};
	return session;
}

OdpsDownload *
odps_download_result(const OdpsClient *client, const char *project, const char *instance_id)
{
	OdpsDownload *session = odps_download_table(client, &(OdpsTableName){.project = project}, NULL);

	session->instance_id = instance_id;
	return session;
}

OdpsRequest *
odps_download_request(const OdpsDownload *session, const char *method)
{
	OdpsRequest *request;

	if (session->instance_id != NULL)
		request = odps_tunnel_instance_request(session->client, method, session->name.project,
											   session->instance_id);
	else
		request = odps_tunnel_table_request(session->client, method, &session->name,
											session->partition, NULL, "read");
	odps_request_param(request, "downloadid", session->id);
	odps_request_param(request, "instance_tunnel_limit_enabled", session->limited ? "" : NULL);
	return request;
}

static void
drop_request(OdpsDownload *session)
{
	if (session->request != NULL)
		odps_request_free(session->request);
	session->request = NULL;
}

/* Creates the session or, once it has an id, asks about it: at once, then ever more slowly. */
static void
start_request(OdpsDownload *session)
{
	MemoryContext caller = MemoryContextSwitchTo(session->context);
	OdpsRequest *request = odps_download_request(session, session->id != NULL ? "GET" : "POST");
	int delay = 0;

	if (session->id == NULL)
	{
		odps_request_param(request, "downloads", "");
		odps_request_param(request, "asyncmode", session->instance_id == NULL ? "true" : NULL);
		request->rate_limit = ODPS_LIMIT_DOWNLOAD_SESSIONS;
	}
	else if (session->polls++ > 0)
		delay = Min(FIRST_POLL_DELAY_MS << Min(session->polls - 2, 10), MAX_POLL_DELAY_MS);
	drop_request(session);
	session->request = request;
	odps_request_start_after(request, delay);
	MemoryContextSwitchTo(caller);
}

/* The limited mode stops at its cap without a sign, so only a count below the cap is whole. */
static void
check_limited_result(const OdpsDownload *session)
{
	int64 cap = odps_project_info(session->client, session->name.project)->max_result_rows;

	cap = Min(cap, LIMITED_MODE_CAP);
	if (session->rows >= cap)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to download the whole result of MaxCompute instance %s",
					   session->instance_id),
				cap < 0 ? errdetail("Without the Download permission a result is cut at "
									"READ_TABLE_MAX_ROW, and that project property cannot be read.")
						: errdetail("Without the Download permission a result is cut at %lld rows, "
									"and this one has at least as many.",
									(long long) cap),
				errhint("Grant Select and Download on the tables that the query reads, and check "
						"the project's protection settings."));
}

static void
read_reply(OdpsDownload *session)
{
	const OdpsRequest *request = session->request;
	MemoryContext scratch = odps_scratch_begin();
	const OdpsJson *reply = odps_reply_json(request);
	const char *status = odps_json_text(reply, "Status");

	MemoryContextSwitchTo(session->context);
	if (session->id == NULL)
	{
		session->id = odps_json_text(reply, "DownloadID");
		if (session->client->stats != NULL)
			session->client->stats->sessions++;
	}
	if (session->id == NULL || *session->id == '\0' || status == NULL)
		odps_reply_malformed(request, "the session's id or status");
	if (pg_strcasecmp(status, "normal") == 0)
	{
		session->schema = odps_tunnel_schema(request, reply);
		session->rows = odps_json_int(reply, "RecordCount", -1);
		if (session->rows < 0)
			odps_reply_malformed(request, "the row count");
		if (session->limited)
			check_limited_result(session);
		session->ready = true;
	}
	else if (pg_strcasecmp(status, "initiating") != 0)
		ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
				errmsg("could not %s: the download session is %s", request->action, status),
				errdetail("The session is %s, and the request id is %s.", session->id,
						  request->request_id),
				errhint("Run the statement again."));
	odps_scratch_end(scratch);
}

bool
odps_download_advance(OdpsDownload *session)
{
	OdpsRequest *request = session->request;

	if (session->ready || (request != NULL && !odps_request_done(request)))
		return session->ready;

	if (request != NULL && request->failure == ODPS_FAILURE_DENIED &&
		session->instance_id != NULL && session->id == NULL && !session->limited)
		session->limited = true;
	else if (request != NULL)
	{
		/* The cause may be a table that was replaced, so let the next statement look again. */
		if (request->failure == ODPS_FAILURE_NOT_FOUND ||
			request->failure == ODPS_FAILURE_PERMANENT)
			odps_client_drop_caches();
		read_reply(session);
	}

	if (session->ready)
		drop_request(session);
	else
		start_request(session);
	return session->ready;
}

bool
odps_download_open(OdpsDownload *session)
{
	for (;;)
	{
		const OdpsRequest *request = session->request;

		if (request != NULL && odps_request_done(request) &&
			request->failure == ODPS_FAILURE_UNSUPPORTED && session->instance_id == NULL &&
			session->client->odps_endpoint != NULL)
			return false;
		if (odps_download_advance(session))
			return true;
		odps_wait(session->client, ODPS_WAIT_SESSION);
	}
}
