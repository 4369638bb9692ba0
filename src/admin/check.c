/*
 * check.c
 *		odps_check: decides which step between the settings and the data is at fault.
 *
 * One request answers for connection, clock, credentials and project, since the
 * service checks them in that order.  It starts no job and opens no session.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/resowner.h"

#include "admin/server.h"
#include "client/remedy.h"
#include "client/text.h"
#include "client/tunnel.h"
#include "table/options.h"

/* Someone is watching, and would rather hear of trouble than wait it out. */
#define MAX_RETRY_MS 2000
#define MAX_STALL_MS 15000

/* Stands in for a project, table or session where any refusal will do as an answer. */
#define PROBE_NAME "odps_fdw_check"

typedef enum Verdict
{
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_UNKNOWN
} Verdict;

typedef struct Finding
{
	Verdict verdict;
	const char *detail;
	const char *hint;
} Finding;

typedef struct Check
{
	const ForeignServer *server;
	OdpsClient *client;
	const char *project; /* or NULL */
	OdpsCredentials *credentials;
	OdpsRequest *probe;
} Check;

PG_FUNCTION_INFO_V1(odps_check);

static Finding
failed(const OdpsRequest *request)
{
	return (Finding){VERDICT_FAILED, odps_request_describe(request), request->hint};
}

/* Whether the service itself answered, be it with a refusal, and not some gateway. */
static bool
was_answered(const OdpsRequest *request)
{
	return request->failure == ODPS_FAILURE_NONE ||
		   (request->code[0] && request->failure != ODPS_FAILURE_TRANSIENT &&
			request->failure != ODPS_FAILURE_THROTTLED);
}

static bool
was_identified(const OdpsRequest *request)
{
	return request->sqlstate != ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION;
}

static bool
lacks_project(const OdpsRequest *request)
{
	return request->sqlstate == ERRCODE_UNDEFINED_DATABASE;
}

static OdpsRequest *
send_probe(OdpsRequest *request)
{
	odps_request_start(request);
	odps_request_finish(request, ODPS_WAIT_METADATA);
	return request;
}

static OdpsRequest *
probe_tunnel(const Check *check)
{
	OdpsTableName name = {check->project ? check->project : PROBE_NAME, NULL, PROBE_NAME};
	OdpsRequest *request =
		odps_tunnel_table_request(check->client, "GET", &name, NULL, NULL, "check");

	odps_request_param(request, "downloadid", PROBE_NAME);
	return send_probe(request);
}

static const char *
padding_hint(List *options)
{
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst(cell);
		const char *value = defGetString(option);

		if (strcmp(value, odps_trim(value)) != 0)
			return psprintf(
				"The option %s has a leading or trailing space or line break, which is ignored. Remove it.",
				option->defname);
	}
	return NULL;
}

static Finding
check_settings(Check *check)
{
	Oid serverid = check->server->serverid;
	OdpsOptions *options = odps_options_for_server(serverid, GetUserId());
	OdpsClient *client = &options->client;
	const char *slip = odps_settings_remedy(client);

	check->client = client;
	check->project = options->project;
	client->retry_timeout_ms = Min(client->retry_timeout_ms, MAX_RETRY_MS);
	client->stall_timeout_ms = Min(client->stall_timeout_ms, MAX_STALL_MS);

	check->credentials = odps_credentials(client);
	if (check->credentials->problem)
		return (Finding){VERDICT_FAILED, check->credentials->problem, check->credentials->hint};
	if (slip)
		return (Finding){VERDICT_FAILED, "an option cannot be right as it is", slip};
	return (Finding){VERDICT_PASSED, psprintf("the keys come from %s", check->credentials->source),
					 padding_hint(list_concat_copy(GetUserMapping(GetUserId(), serverid)->options,
												   check->server->options))};
}

static Finding
check_connection(Check *check)
{
	const char *path = odps_path("projects", check->project ? check->project : PROBE_NAME, NULL);
	OdpsRequest *probe =
		check->client->odps_endpoint
			? send_probe(odps_request_create(check->client, "GET", path, "check the project"))
			: probe_tunnel(check);

	check->probe = probe;
	if (!was_answered(probe) || odps_answered_by_wrong_service(probe))
		return failed(probe);
	if (probe->failure == ODPS_FAILURE_NONE)
		odps_reply_xml(probe, "Project");

	if (pg_strncasecmp(probe->endpoint, "https:", strlen("https:")) == 0)
		return (Finding){VERDICT_PASSED,
						 psprintf("%s answers, and its TLS certificate is valid", probe->endpoint)};
	return (Finding){
		VERDICT_PASSED, psprintf("%s answers, without TLS", probe->endpoint),
		"Data and tokens travel unencrypted. Use https unless the network is private."};
}

static Finding
check_clock(Check *check)
{
	int64 ahead_s;
	const char *detail;

	if (!odps_clock_skew(check->probe, &ahead_s))
		return (Finding){VERDICT_UNKNOWN, "the reply has no date"};
	detail = psprintf("the clocks differ by %lld s", llabs(ahead_s));
	if (llabs(ahead_s) >= ODPS_MAX_CLOCK_SKEW_S)
		return (Finding){VERDICT_FAILED, detail, odps_clock_remedy(ahead_s)};
	return (Finding){VERDICT_PASSED, detail,
					 llabs(ahead_s) >= ODPS_MAX_CLOCK_SKEW_S / 3 ? odps_clock_remedy(ahead_s)
																 : NULL};
}

static Finding
check_credentials(Check *check)
{
	if (!was_identified(check->probe))
		return failed(check->probe);
	return (Finding){VERDICT_PASSED, check->credentials->token ? "the STS token is accepted"
															   : "the access key is accepted"};
}

static Finding
check_project(Check *check)
{
	const OdpsRequest *probe = check->probe;

	if (!check->project)
		return (Finding){VERDICT_UNKNOWN, "the server names no project",
						 "Set the server option project, or give each foreign table its own."};
	if (probe->to_tunnel)
		return lacks_project(probe)
				   ? failed(probe)
				   : (Finding){
						 VERDICT_PASSED, psprintf("the tunnel knows project %s", check->project),
						 "Without odps_endpoint there is no SQL, and no listing of tables or partitions."};
	if (probe->failure == ODPS_FAILURE_DENIED)
		return (Finding){
			VERDICT_UNKNOWN, odps_request_describe(probe),
			"Tables may be readable all the same, but the project's settings are not: set the options timezone and allow_full_scan where they matter."};
	if (probe->failure != ODPS_FAILURE_NONE)
		return failed(probe);
	return (Finding){VERDICT_PASSED, psprintf("project %s is readable", check->project)};
}

static Finding
check_tunnel(Check *check)
{
	const OdpsRequest *probe;

	if (!check->project && !check->client->tunnel_endpoint)
		return (Finding){VERDICT_UNKNOWN, "routing to a tunnel takes a project"};
	probe = check->probe->to_tunnel ? check->probe : probe_tunnel(check);
	if (!was_answered(probe) || !was_identified(probe) || (check->project && lacks_project(probe)))
		return failed(probe);
	return (Finding){VERDICT_PASSED,
					 psprintf("%s answers (%s)", probe->endpoint,
							  check->client->tunnel_endpoint ? "from tunnel_endpoint" : "routed")};
}

static const struct
{
	const char *name;
	Finding (*run)(Check *check);
} steps[] = {
	{"settings", check_settings},		{"connection", check_connection}, {"clock", check_clock},
	{"credentials", check_credentials}, {"project", check_project},		  {"tunnel", check_tunnel},
};

/* An error in a step is its finding, unless it is a cancel. */
static void
run_step(Check *check, size_t step, Finding *finding)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		*finding = steps[step].run(check);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;

	if (!error)
		return;
	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	*finding = (Finding){VERDICT_FAILED,
						 error->detail ? psprintf("%s. %s", error->message, error->detail)
									   : error->message,
						 error->hint};
	if (!finding->hint && !check->client && error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT)
		finding->hint = psprintf(
			"Run CREATE USER MAPPING FOR CURRENT_USER SERVER %s OPTIONS (id '...', key '...').",
			quote_identifier(check->server->servername));
}

static void
add_row(ReturnSetInfo *result, const char *step, const Finding *finding)
{
	Datum values[] = {CStringGetTextDatum(step), BoolGetDatum(finding->verdict == VERDICT_PASSED),
					  CStringGetTextDatum(finding->detail),
					  finding->hint ? CStringGetTextDatum(finding->hint) : (Datum) 0};
	bool nulls[] = {false, finding->verdict == VERDICT_UNKNOWN, false, !finding->hint};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
odps_check(PG_FUNCTION_ARGS)
{
	Check check = {.server = odps_server_for_call(NameStr(*PG_GETARG_NAME(0)))};
	const char *failed_step = NULL;

	InitMaterializedSRF(fcinfo, 0);

	/* A remembered route would pass for one that works now. */
	odps_client_drop_caches();

	for (size_t step = 0; step < lengthof(steps); step++)
	{
		Finding finding = {VERDICT_UNKNOWN};

		if (failed_step)
			finding.detail = psprintf("not checked, because the step %s failed", failed_step);
		else
			run_step(&check, step, &finding);
		if (finding.verdict == VERDICT_FAILED)
			failed_step = steps[step].name;
		add_row((ReturnSetInfo *) fcinfo->resultinfo, steps[step].name, &finding);
	}
	return (Datum) 0;
}
