/*
 * attempt.c
 *		Decides how one attempt at a request is signed, and whether another follows.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "client/cache.h"
#include "client/failure.h"
#include "client/request_state.h"
#include "client/sign.h"
#include "client/text.h"

/* An endpoint that has never answered is more likely mistyped than down: retry as the SDKs do. */
#define MAX_FIRST_CONTACT_RETRIES 4

/* For a credentials file that is being replaced */
#define REREAD_INTERVAL_MS 50
#define MAX_REREADS 40

#define ENDPOINT_LIFETIME_S 86400

/* What we have learnt about an endpoint that has answered. */
typedef struct Endpoint
{
	bool needs_v2;
} Endpoint;

static char *
endpoint_key(const OdpsRequest *request)
{
	return psprintf("endpoint %s", request->endpoint);
}

static Endpoint *
known_endpoint(const OdpsRequest *request)
{
	return odps_cache_get(request->client, endpoint_key(request));
}

static void
remember_endpoint(const OdpsRequestState *state)
{
	const OdpsRequest *request = &state->request;
	Endpoint *endpoint = known_endpoint(request);

	if (!endpoint)
	{
		MemoryContext context = odps_cache_context();

		endpoint = MemoryContextAllocZero(context, sizeof(Endpoint));
		odps_cache_put(request->client, endpoint_key(request), context, endpoint,
					   ENDPOINT_LIFETIME_S);
	}
	if (state->tries_v2 && request->failure == ODPS_FAILURE_NONE)
		endpoint->needs_v2 = true;
}

static const char *
signing_region(const OdpsRequestState *state)
{
	const OdpsRequest *request = &state->request;
	const Endpoint *endpoint = known_endpoint(request);

	if (state->tries_v2 || (endpoint && endpoint->needs_v2))
		return NULL;
	return request->client->region ? request->client->region
								   : odps_endpoint_region(request->endpoint);
}

OdpsPaceKey
odps_pace_key(const OdpsRequestState *state)
{
	return (OdpsPaceKey){.limit = state->request.rate_limit,
						 .resource = hash_combine(state->request.client->mapping,
												  hash_bytes((const unsigned char *) state->path,
															 (int) strlen(state->path)))};
}

void
odps_attempt_forget(OdpsRequestState *state)
{
	OdpsRequest *request = &state->request;

	MemoryContextReset(state->attempt_context);
	state->transfer = NULL;
	state->counted_sent = state->counted_received = 0;
	request->failure = ODPS_FAILURE_NONE;
	request->status = request->sqlstate = 0;
	request->code = request->message = request->request_id = "";
	request->hint = NULL;
	request->reply = (StringInfoData){0};
}

void
odps_attempt_fail(OdpsRequest *request, OdpsFailure failure, int sqlstate, const char *message)
{
	request->failure = failure;
	request->sqlstate = sqlstate;
	request->message = message;
}

static char *
build_url(const OdpsRequestState *state)
{
	StringInfoData url;
	ListCell *cell;

	initStringInfo(&url);
	appendStringInfo(&url, "%s%s", state->request.endpoint, state->path);
	foreach(cell, state->params)
	{
		OdpsPair *param = lfirst(cell);

		appendStringInfo(&url, "%c%s", foreach_current_index(cell) == 0 ? '?' : '&', param->name);
		if (param->value[0])
			appendStringInfo(&url, "=%s", odps_percent_encode(param->value));
	}
	return url.data;
}

/* Each attempt is signed anew, with the time and the credentials of the moment. */
bool
odps_attempt_begin(OdpsRequestState *state, int *retry_ms)
{
	OdpsRequest *request = &state->request;
	const OdpsClient *client = request->client;
	List *header_lines;

	odps_attempt_forget(state);
	state->launched_ms = odps_now_ms();
	state->launched_absent_ms = odps_absent_ms();
	state->credentials = odps_credentials(client);
	if (state->credentials->problem)
	{
		odps_attempt_fail(request, ODPS_FAILURE_PERMANENT,
						  ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, state->credentials->problem);
		request->hint = state->credentials->hint;
		*retry_ms = state->credentials->being_rewritten && state->rereads++ < MAX_REREADS
						? REREAD_INTERVAL_MS
						: -1;
		return false;
	}

	state->rereads = 0;
	state->region = signing_region(state);
	header_lines = odps_sign(state->credentials, state->region, state->method, state->path,
							 state->params, state->headers);
	state->transfer = odps_transfer_begin(request, state->method, build_url(state), header_lines,
										  state->body, &state->ring);
	if (client->stats)
		client->stats->requests++;
	return true;
}

/* A token can expire between our reading it and the service's checking it. */
static bool
credentials_were_replaced(const OdpsRequestState *state)
{
	const OdpsCredentials *used = state->credentials;
	const OdpsCredentials *current = odps_credentials(state->request.client);

	if (current->problem)
		return current->being_rewritten;
	return strcmp(used->id, current->id) != 0 || strcmp(used->key, current->key) != 0 ||
		   strcmp(used->token ? used->token : "", current->token ? current->token : "") != 0;
}

/* The delay before the next attempt of a failed request, or -1 if there is to be none. */
static int
retry_delay(OdpsRequestState *state)
{
	OdpsRequest *request = &state->request;
	const OdpsTransfer *transfer = state->transfer;

	/* A region that was only read off the host name may not be the one that signatures name. */
	if (state->region &&
		(odps_failure_asks_for_v2(request) ||
		 (!request->client->region && odps_request_failed_with(request, "SignatureNotMatch"))))
	{
		state->tries_v2 = true;
		return 0;
	}
	if (request->sqlstate == ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION &&
		credentials_were_replaced(state))
		return odps_backoff_next(&state->backoff, request->client);

	if (request->retry == ODPS_RETRY_NEVER || transfer->streamed > 0 ||
		(request->retry == ODPS_RETRY_UNDELIVERED && request->in_doubt))
		return -1;
	if (request->failure == ODPS_FAILURE_THROTTLED)
	{
		state->paced_since_ms = odps_now_ms();
		return odps_pace_refused(odps_pace_key(state), &state->backoff, request);
	}
	if (request->failure != ODPS_FAILURE_TRANSIENT ||
		(!transfer->sent && state->backoff.failures >= MAX_FIRST_CONTACT_RETRIES &&
		 !known_endpoint(request)))
		return -1;
	return odps_backoff_next(&state->backoff, request->client);
}

int
odps_attempt_settle(OdpsRequestState *state, bool may_retry)
{
	OdpsRequest *request = &state->request;
	int pause_ms = odps_assess(request, state->transfer, state->credentials);
	int delay_ms = -1;

	ereport(DEBUG1,
			errmsg_internal("MaxCompute request %s: %s %s, status %d, %lld ms%s%s",
							request->request_id[0] ? request->request_id : "without id",
							state->method, build_url(state), request->status,
							(long long) (odps_now_ms() - state->launched_ms),
							request->message[0] ? ": " : "", request->message),
			errhidestmt(true), errhidecontext(true));

	if (request->status != 0)
		remember_endpoint(state);
	if (request->failure == ODPS_FAILURE_NONE)
		odps_pace_granted(odps_pace_key(state));
	else if (may_retry)
		delay_ms = retry_delay(state);
	return delay_ms < 0 ? -1 : Max(delay_ms, pause_ms);
}
