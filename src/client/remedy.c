/*
 * remedy.c
 *		Decides which slip in the settings lies behind a failure.
 */
#include "postgres.h"

#include <time.h>

#include "common/string.h"

#include "client/remedy.h"
#include "client/reply.h"
#include "client/sign.h"

#define HTTP_PROXY_AUTHENTICATION_REQUIRED 407

static const struct
{
	CURLcode result;
	const char *hint;
} transport_hints[] = {
	{CURLE_COULDNT_RESOLVE_HOST,
	 "Check the host name of the endpoint. Names under aliyun-inc.com resolve only inside Alibaba Cloud."},
	{CURLE_URL_MALFORMAT, "Check the host and port of the endpoint."},
	{CURLE_COULDNT_CONNECT,
	 "Check the host and port of the endpoint, and that the database server can reach it. The server option proxy sets a proxy."},
	{CURLE_OPERATION_TIMEDOUT,
	 "Check that the database server can reach the endpoint. The server options connect_timeout, stall_timeout and retry_timeout set how long to wait."},
	{CURLE_PEER_FAILED_VERIFICATION,
	 "The endpoint's host must be a name in its certificate. If a private authority issued that, set the server option ca_file."},
	{CURLE_SSL_CACERT_BADFILE,
	 "The server option ca_file must name a PEM file that the database server can read."},
	{CURLE_SSL_CONNECT_ERROR, "Check that the endpoint speaks https on this port."},
};

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool
looks_like_service(const char *endpoint)
{
	return starts_with(odps_endpoint_host(endpoint), "service.") ||
		   pg_str_endswith(endpoint, "/api");
}

static bool
looks_like_access_id(const char *value)
{
	return starts_with(value, "LTAI") || starts_with(value, "STS.");
}

/* The length of an endpoint without its "/api" and anything after that. */
static int
length_before_api(const char *endpoint)
{
	const char *api = strcasestr(odps_endpoint_host(endpoint), "/api");

	return (int) (api ? (size_t) (api - endpoint) : strlen(endpoint));
}

static const char *
api_remedy(const OdpsClient *client)
{
	return psprintf("The server option odps_endpoint must end in /api: '%.*s/api'.",
					length_before_api(client->odps_endpoint), client->odps_endpoint);
}

/* Text copied from a web page brings spaces that are not ASCII's, and so are not trimmed. */
static const char *
pasting_remedy(const OdpsClient *client)
{
	const struct
	{
		const char *name;
		const char *value;
	} options[] = {
		{"odps_endpoint", client->odps_endpoint},
		{"tunnel_endpoint", client->tunnel_endpoint},
		{"region", client->region},
		{"project", client->project},
	};

	for (size_t i = 0; i < lengthof(options); i++)
	{
		if (options[i].value && !pg_is_ascii(options[i].value))
			return psprintf(
				"The option %s holds a character outside ASCII, perhaps a pasted space that cannot be seen. Type it again.",
				options[i].name);
	}
	return NULL;
}

static const char *
tunnel_as_service_remedy(void)
{
	return "The server option odps_endpoint holds a tunnel address, which belongs in tunnel_endpoint. Set odps_endpoint to the address that ends in /api.";
}

const char *
odps_settings_remedy(const OdpsClient *client)
{
	const char *service = client->odps_endpoint;
	const char *region = service ? odps_endpoint_region(service) : NULL;
	const char *pasted = pasting_remedy(client);

	if (pasted)
		return pasted;
	if (client->tunnel_endpoint && looks_like_service(client->tunnel_endpoint))
		return service && !looks_like_service(service)
				   ? "The server options odps_endpoint and tunnel_endpoint are swapped: the address that ends in /api belongs in odps_endpoint."
				   : "The server option tunnel_endpoint holds the address that belongs in odps_endpoint. With odps_endpoint set, tunnel_endpoint can be dropped.";
	if (service && starts_with(odps_endpoint_host(service), "dt."))
		return tunnel_as_service_remedy();
	if (region && !pg_str_endswith(service, "/api"))
		return api_remedy(client);
	return NULL;
}

const char *
odps_stranger_remedy(const OdpsClient *client)
{
	const char *slip = odps_settings_remedy(client);

	return slip
			   ? slip
			   : "Something other than MaxCompute may have answered. Check the server's endpoints and any proxy.";
}

/* A host's name only suggests its region, so a difference counts once a signature has failed. */
static const char *
region_remedy(const OdpsClient *client)
{
	const char *region = client->odps_endpoint ? odps_endpoint_region(client->odps_endpoint) : NULL;

	if (!region || !client->region || strcmp(region, client->region) == 0)
		return NULL;
	return psprintf("The server option region is \"%s\", but odps_endpoint is in region \"%s\".",
					client->region, region);
}

static const char *
credentials_remedy(const OdpsCredentials *credentials)
{
	if (looks_like_access_id(credentials->key) && !looks_like_access_id(credentials->id))
		return psprintf("The id and the key in %s are swapped.", credentials->source);
	if (starts_with(credentials->id, "STS.") && !credentials->token)
		return psprintf("The id in %s is a temporary one, which needs its sts_token.",
						credentials->source);
	return NULL;
}

bool
odps_clock_skew(const OdpsRequest *request, int64 *ahead_s)
{
	const char *date = odps_reply_header(request, "Date");
	time_t theirs = date ? curl_getdate(date, NULL) : -1;

	*ahead_s = time(NULL) - theirs;
	return theirs != -1;
}

const char *
odps_clock_remedy(int64 ahead_s)
{
	return psprintf(
		"The database server's clock is %lld seconds %s MaxCompute's, which allows %d. Set the clock, for example with NTP.",
		llabs(ahead_s), ahead_s > 0 ? "ahead of" : "behind", ODPS_MAX_CLOCK_SKEW_S);
}

static const char *
authentication_remedy(const OdpsRequest *request, const OdpsCredentials *credentials)
{
	const char *slip = credentials_remedy(credentials);
	int64 ahead_s;

	if (odps_clock_skew(request, &ahead_s) && llabs(ahead_s) >= ODPS_MAX_CLOCK_SKEW_S)
		return odps_clock_remedy(ahead_s);
	if (starts_with(request->code, "RequestTimeTooSkew"))
		return "The database server's clock is off. Set the clock, for example with NTP.";
	if (!slip)
		slip = region_remedy(request->client);
	if (slip)
		return slip;
	if (odps_request_failed_with(request, "SignatureNotMatch") && request->to_tunnel &&
		strchr(odps_endpoint_host(request->endpoint), '/'))
		return "The server option tunnel_endpoint has a path after its host, which spoils the signature. Remove it.";
	if (odps_request_failed_with(request, "SignatureNotMatch"))
		return psprintf("The key in %s is not the secret of its id%s.", credentials->source,
						request->client->region ? ", or the server option region is wrong" : "");
	if (credentials->token)
		return psprintf(
			"The STS token in %s has expired or is damaged. Replace the id, the key and the token together.",
			credentials->source);
	return psprintf(
		"Check that the id in %s is an active AccessKey ID, and that id and key are not swapped.",
		credentials->source);
}

static const char *
quota_remedy(const OdpsRequest *request)
{
	const char *quota = request->client->tunnel_quota;

	if (!request->to_tunnel)
		return "MaxCompute is limiting this project's requests. Try again later, or raise the server option retry_timeout.";
	return psprintf(
		"%s is used up. Lower the option streams, raise retry_timeout, or name another quota in tunnel_quota.",
		quota ? psprintf("The tunnel quota \"%s\"", quota) : "The shared tunnel quota");
}

static const char *
project_remedy(const OdpsRequest *request)
{
	const char *region = odps_endpoint_region(request->endpoint);

	return psprintf(
		"Check the names of the project and of any schema, and that the endpoint is in the project's region%s: a project is unknown in all other regions.",
		region ? psprintf(" (this one is in %s)", region) : "");
}

static bool
refused_without_api(const OdpsRequest *request)
{
	return !request->to_tunnel && request->status / 100 == 4 &&
		   !pg_str_endswith(request->endpoint, "/api");
}

/* The service signs what follows its own path, so a longer one spoils the signature. */
static bool
signature_was_refused(const OdpsRequest *request)
{
	return !request->to_tunnel && odps_request_failed_with(request, "SignatureNotMatch");
}

/* Only a tunnel writes these refusals in JSON. */
bool
odps_answered_by_wrong_service(const OdpsRequest *request)
{
	return (refused_without_api(request) || signature_was_refused(request)) &&
		   odps_json_parse(request->reply.data, request->reply.len);
}

static bool
has_wrong_path(const OdpsRequest *request)
{
	return (refused_without_api(request) && request->code[0] == '\0') ||
		   (signature_was_refused(request) && strstr(request->endpoint, "/api/"));
}

static bool
was_unreachable(const OdpsRequest *request, const OdpsTransfer *transfer)
{
	return !transfer->sent && request->failure == ODPS_FAILURE_TRANSIENT &&
		   transfer->result != CURLE_SSL_CONNECT_ERROR;
}

const char *
odps_remedy(const OdpsRequest *request, const OdpsTransfer *transfer,
			const OdpsCredentials *credentials)
{
	const char *slip = odps_settings_remedy(request->client);

	if (slip)
		return slip;

	/* Through a proxy, libcurl connects to nothing else. */
	if (request->client->proxy && (was_unreachable(request, transfer) ||
								   request->status == HTTP_PROXY_AUTHENTICATION_REQUIRED))
		return "Check the host, port, user and password in the server option proxy, and that the proxy may reach the endpoint.";
	if (request->to_tunnel && !request->client->tunnel_endpoint &&
		was_unreachable(request, transfer))
		return "MaxCompute named this address as the project's tunnel. If the database server cannot reach it, set the server option tunnel_endpoint to one that it can.";
	for (size_t i = 0; i < lengthof(transport_hints); i++)
	{
		if (transfer->result == transport_hints[i].result)
			return transport_hints[i].hint;
	}
	if (odps_answered_by_wrong_service(request))
		return tunnel_as_service_remedy();
	if (has_wrong_path(request))
		return api_remedy(request->client);
	if (request->status / 100 == 3 && request->failure != ODPS_FAILURE_REROUTED)
		return "Redirects are not followed. Set the endpoint to the final address, usually the one with https.";
	if (request->sqlstate == ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION)
		return authentication_remedy(request, credentials);
	if (request->sqlstate == ERRCODE_UNDEFINED_DATABASE)
		return project_remedy(request);
	if (request->failure == ODPS_FAILURE_NOT_FOUND && request->sqlstate == ERRCODE_UNDEFINED_TABLE)
		return "Check the options table, project and schema. The first defaults to the foreign table's name.";
	if (odps_request_failed_with(request, "QuotaNotExist"))
		return "Check the server's options for quotas: each takes the name that the MaxCompute console shows.";
	if (request->failure == ODPS_FAILURE_THROTTLED)
		return quota_remedy(request);
	if (request->failure == ODPS_FAILURE_DENIED)
		return "Ask the project's owner for the permission that the message names, and check the project's IP allow-list.";
	if (request->status / 100 == 4 && request->code[0] == '\0')
		return odps_stranger_remedy(request->client);
	return NULL;
}
