/*
 * failure.c
 *		Decides what kind of failure a reply is, and how it reads as an error.
 *
 * The service's error code decides where there is one, because the HTTP status
 * that goes with most codes is undocumented.
 */
#include "postgres.h"

#include "common/md5.h"

#include "client/censor.h"
#include "client/failure.h"
#include "client/remedy.h"
#include "client/reply.h"

#define MD5_HEX_SIZE 32

typedef struct Verdict
{
	OdpsFailure failure;
	int sqlstate;
} Verdict;

/* The members of a Verdict */
#define BROKEN ODPS_FAILURE_TRANSIENT, ERRCODE_CONNECTION_FAILURE
#define FAULTY ODPS_FAILURE_TRANSIENT, ERRCODE_FDW_ERROR
#define THROTTLED ODPS_FAILURE_THROTTLED, ERRCODE_INSUFFICIENT_RESOURCES
#define GONE ODPS_FAILURE_SESSION_GONE, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE
#define UNSUPPORTED ODPS_FAILURE_UNSUPPORTED, ERRCODE_FEATURE_NOT_SUPPORTED
#define DENIED ODPS_FAILURE_DENIED, ERRCODE_INSUFFICIENT_PRIVILEGE
#define UNAUTHENTICATED ODPS_FAILURE_PERMANENT, ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION
#define MISSING(sqlstate) ODPS_FAILURE_NOT_FOUND, sqlstate
#define REFUSED(sqlstate) ODPS_FAILURE_PERMANENT, sqlstate

static const struct
{
	const char *code;
	Verdict verdict;
} codes[] = {
	{"FlowExceeded", {THROTTLED}},
	{"SlotExceeded", {THROTTLED}},
	{"QPSExceeded", {THROTTLED}},
	{"RequestQuotaExceeded", {THROTTLED}},

	{"InternalServerError", {FAULTY}},
	{"ServiceUnavailable", {FAULTY}},
	{"ReadMetaError", {FAULTY}},
	{"DataUnderReplication", {FAULTY}},
	{"MetaTransactionFailed", {FAULTY}},
	{"InstanceNotTerminate", {FAULTY}}, /* a long poll can end before the job has cleaned up */
	{"ODPS-0010000", {FAULTY}},
	{"ODPS-0420153", {FAULTY}},
	{"RequestTimeOut", {BROKEN}},
	{"CorruptedDataStream", {BROKEN}},
	{"IncompleteBody", {BROKEN}},

	{"StatusConflict", {GONE}},
	{"NoSuchDownload", {GONE}},
	{"NoSuchUpload", {GONE}},
	{"NoSuchData", {GONE}},
	{"UpsertSessionNotFound", {GONE}},
	{"StreamSessionNotFound", {GONE}},

	{"NoSuchObject", {MISSING(ERRCODE_UNDEFINED_OBJECT)}},
	{"NoSuchProject", {MISSING(ERRCODE_UNDEFINED_DATABASE)}},
	{"NoSuchSchema", {MISSING(ERRCODE_UNDEFINED_SCHEMA)}},
	{"NoSuchTable", {MISSING(ERRCODE_UNDEFINED_TABLE)}},
	{"InvalidProjectTable", {MISSING(ERRCODE_UNDEFINED_TABLE)}},
	{"ODPS-0130131", {MISSING(ERRCODE_UNDEFINED_TABLE)}},
	{"NoSuchPartition", {MISSING(ERRCODE_UNDEFINED_OBJECT)}},

	{"MethodNotAllowed", {UNSUPPORTED}},
	{"OverwriteModeNotAllowed", {UNSUPPORTED}},
	{"NotImplemented", {UNSUPPORTED}},
	{"InstanceTypeNotSupported", {UNSUPPORTED}},

	{"NoPermission", {DENIED}},
	{"AccessDenied", {DENIED}},
	{"ODPS-0130013", {DENIED}},

	{"SignatureNotMatch", {UNAUTHENTICATED}},
	{"AccessKeyIdNotFound", {UNAUTHENTICATED}},
	{"Unauthorized", {UNAUTHENTICATED}},
	{"AuthorizationRequired", {UNAUTHENTICATED}},
	{"AuthenticationRequestExpired", {UNAUTHENTICATED}},
	{"RequestTimeTooSkewed", {UNAUTHENTICATED}},
	{"RequestTimeTooSkewd", {UNAUTHENTICATED}},

	{"ParseError", {REFUSED(ERRCODE_SYNTAX_ERROR)}},
	{"InvalidStateSetting", {REFUSED(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)}},
	{"TableModified", {REFUSED(ERRCODE_OBJECT_IN_USE)}},
	{"SchemaModified", {REFUSED(ERRCODE_OBJECT_IN_USE)}},
	{"DataVersionConflict", {REFUSED(ERRCODE_OBJECT_IN_USE)}},
	{"MalformedDataStream", {REFUSED(ERRCODE_DATA_EXCEPTION)}},
	{"DataStoreError", {REFUSED(ERRCODE_DATA_EXCEPTION)}},
	{"InvalidColumnSpec", {REFUSED(ERRCODE_UNDEFINED_COLUMN)}},
	{"MissingPartitionSpec", {REFUSED(ERRCODE_INVALID_PARAMETER_VALUE)}},
	{"InvalidPartitionSpec", {REFUSED(ERRCODE_INVALID_PARAMETER_VALUE)}},
};

/* For a reply without a code that we know, as gateways send. */
static const struct
{
	int status;
	Verdict verdict;
} statuses[] = {
	{308, {ODPS_FAILURE_REROUTED, ERRCODE_CONNECTION_FAILURE}},
	{401, {UNAUTHENTICATED}},
	{403, {REFUSED(ERRCODE_INSUFFICIENT_PRIVILEGE)}},
	{408, {BROKEN}},
	{429, {THROTTLED}},
};

/* Other failures of libcurl are a broken connection, and worth another try. */
static const struct
{
	CURLcode result;
	int sqlstate;
} hopeless_results[] = {
	{CURLE_UNSUPPORTED_PROTOCOL, ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION},
	{CURLE_URL_MALFORMAT, ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION},
	{CURLE_LOGIN_DENIED, ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION},
	{CURLE_PEER_FAILED_VERIFICATION, ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION},
	{CURLE_SSL_CACERT_BADFILE, ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION},
	{CURLE_FILESIZE_EXCEEDED, ERRCODE_PROGRAM_LIMIT_EXCEEDED},
	{CURLE_OUT_OF_MEMORY, ERRCODE_OUT_OF_MEMORY},
};

/* A message can nest a cause in a wrapper, so the more telling numbers come first. */
static const struct
{
	const char *number;
	int sqlstate;
} numbers[] = {
	{"ODPS-0410051", ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION},
	{"ODPS-0420111", ERRCODE_UNDEFINED_DATABASE},
	{"ODPS-0130131", ERRCODE_UNDEFINED_TABLE},
	{"ODPS-0130013", ERRCODE_INSUFFICIENT_PRIVILEGE},
	{"ODPS-0420095", ERRCODE_INSUFFICIENT_PRIVILEGE},
	{"ODPS-0130211", ERRCODE_DUPLICATE_TABLE},
	{"ODPS-0130161", ERRCODE_SYNTAX_ERROR},
	{"ODPS-0130141", ERRCODE_DATATYPE_MISMATCH},
	{"ODPS-0121145", ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE},
	{"ODPS-0123091", ERRCODE_DATA_EXCEPTION},
	{"ODPS-0130071", ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION},
};

/* Codes and phrases with which PyODPS falls back from V4 to V2. */
static const struct
{
	const char *code; /* NULL: any */
	const char *phrase;
} v4_refusals[] = {
	{NULL, "need ak v3 support"},
	{NULL, "accesskey acl denied"},
	{"InvalidParameter", "ODPS-0410051"},
	{"Unauthorized", "invalid or missing"},
	{"AuthorizationRequired", "invalid or missing"},
};

int
odps_message_sqlstate(const char *message, int fallback)
{
	for (size_t i = 0; i < lengthof(numbers); i++)
	{
		if (strstr(message, numbers[i].number))
			return numbers[i].sqlstate;
	}
	return fallback;
}

bool
odps_request_failed_with(const OdpsRequest *request, const char *code)
{
	return pg_strcasecmp(request->code, code) == 0;
}

bool
odps_failure_asks_for_v2(const OdpsRequest *request)
{
	for (size_t i = 0; i < lengthof(v4_refusals); i++)
	{
		if ((!v4_refusals[i].code || odps_request_failed_with(request, v4_refusals[i].code)) &&
			strcasestr(request->message, v4_refusals[i].phrase))
			return true;
	}
	return false;
}

static Verdict
judge_reply(const OdpsRequest *request)
{
	for (size_t i = 0; i < lengthof(codes); i++)
	{
		if (odps_request_failed_with(request, codes[i].code))
			return codes[i].verdict;
	}
	for (size_t i = 0; i < lengthof(statuses); i++)
	{
		if (request->status == statuses[i].status)
			return statuses[i].verdict;
	}
	if (request->status >= 500)
		return (Verdict){FAULTY};

	/* This is how a busy project turns a job away. */
	if (request->status == 409 && !request->to_tunnel)
		return (Verdict){THROTTLED};
	return (Verdict){REFUSED(ERRCODE_FDW_ERROR)};
}

static Verdict
judge_transport(const OdpsTransfer *transfer)
{
	for (size_t i = 0; i < lengthof(hopeless_results); i++)
	{
		if (transfer->result == hopeless_results[i].result)
			return (Verdict){REFUSED(hopeless_results[i].sqlstate)};
	}
	if (!transfer->sent)
		return (Verdict){ODPS_FAILURE_TRANSIENT,
						 ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION};
	return (Verdict){BROKEN};
}

/* An error comes as XML from odps_endpoint and as JSON from the tunnel. */
typedef struct ErrorBody
{
	const OdpsXml *xml;
	const OdpsJson *json;
} ErrorBody;

static const char *
error_field(ErrorBody body, const char *name)
{
	const char *text = body.xml ? odps_xml_text(body.xml, name) : odps_json_text(body.json, name);

	return text ? text : "";
}

/* Takes the code, and the request id if no header gave it.  Returns the message, uncensored. */
static const char *
read_error(OdpsRequest *request, ErrorBody body, const OdpsCredentials *credentials)
{
	char *code = odps_censor(error_field(body, "Code"), credentials);
	const char *message = error_field(body, "Message");

	if (request->request_id[0] == '\0')
		request->request_id = odps_censor(error_field(body, "RequestId"), credentials);

	/* The tunnel sometimes puts the first half of the message where the code belongs. */
	if (strpbrk(code, ": "))
		message = psprintf("%s %s", code, message);
	else if (message[0] == '\0')
		message = psprintf("the endpoint answered with HTTP status %d", request->status);
	request->code = pnstrdup(code, strcspn(code, ":"));
	return message;
}

/* We wait as long as the service asks, unless that is longer than we would retry at all. */
static int
requested_pause_ms(const OdpsRequest *request, const OdpsTransfer *transfer, ErrorBody body)
{
	const char *seconds = odps_transfer_header(transfer, "Retry-After");
	double pause_ms = seconds ? 1000.0 * (double) strtol(seconds, NULL, 10)
							  : (double) odps_json_int(body.json, "HoldClientMillis", 0);

	return (int) Min(Max(pause_ms, 0), request->client->retry_timeout_ms);
}

/* odps_endpoint sends the MD5 of a reply, in hex.  Record streams carry checksums of their own. */
static bool
is_damaged(const OdpsTransfer *transfer)
{
	const char *expected = odps_transfer_header(transfer, "Content-MD5");
	char actual[MD5_HEX_SIZE + 1];
	const char *unavailable;

	return expected && strlen(expected) == MD5_HEX_SIZE && transfer->reply.len > 0 &&
		   pg_md5_hash(transfer->reply.data, transfer->reply.len, actual, &unavailable) &&
		   pg_strcasecmp(expected, actual) != 0;
}

int
odps_assess(OdpsRequest *request, const OdpsTransfer *transfer, const OdpsCredentials *credentials)
{
	const char *request_id = odps_transfer_header(transfer, "x-odps-request-id");
	const char *message;
	ErrorBody body = {0};
	Verdict verdict;

	request->status = transfer->status;
	request->reply = transfer->reply;
	if (request_id)
		request->request_id = odps_censor(request_id, credentials);

	if (transfer->result != CURLE_OK)
	{
		verdict = judge_transport(transfer);
		message = transfer->error;
	}
	else if (!request->to_tunnel && is_damaged(transfer))
	{
		verdict = (Verdict){BROKEN};
		message = "the reply does not match its checksum";
	}
	else if (request->status / 100 == 2)
		return 0;
	else
	{
		body.xml = odps_xml_parse(request->reply.data, request->reply.len);
		body.json = odps_json_parse(request->reply.data, request->reply.len);
		message = read_error(request, body, credentials);
		verdict = judge_reply(request);
	}

	request->failure = verdict.failure;
	request->message = odps_censor(message, credentials);
	request->sqlstate = odps_message_sqlstate(request->message, verdict.sqlstate);
	request->hint = odps_remedy(request, transfer, credentials);

	/* Only the service's own refusal shows that it did nothing. */
	if (transfer->sent &&
		(transfer->result != CURLE_OK ||
		 (verdict.failure == ODPS_FAILURE_TRANSIENT && !odps_failure_asks_for_v2(request))))
		request->in_doubt = true;
	return requested_pause_ms(request, transfer, body);
}

/* "endpoint E, HTTP status 403, error code X, request id Y", as far as they are known. */
static char *
references(const OdpsRequest *request)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "endpoint %s", request->endpoint);
	if (request->status != 0)
		appendStringInfo(&text, ", HTTP status %d", request->status);
	if (request->code[0])
		appendStringInfo(&text, ", error code %s", request->code);
	if (request->request_id[0])
		appendStringInfo(&text, ", request id %s", request->request_id);
	return text.data;
}

char *
odps_request_describe(const OdpsRequest *request)
{
	return psprintf("%s (%s)", request->message, references(request));
}

pg_noreturn static void
raise_failure(const OdpsRequest *request, int sqlstate, const char *cause, const char *hint)
{
	ereport(ERROR, errcode(sqlstate), errmsg("could not %s: %s", request->action, cause),
			errdetail("Server \"%s\", %s.", request->client->server_name, references(request)),
			hint ? errhint("%s", hint) : 0);
}

void
odps_request_check(const OdpsRequest *request)
{
	if (request->failure != ODPS_FAILURE_NONE)
		raise_failure(request, request->sqlstate, request->message, request->hint);
}

void
odps_reply_malformed(const OdpsRequest *request, const char *what)
{
	raise_failure(request, ERRCODE_PROTOCOL_VIOLATION, psprintf("the reply has no valid %s", what),
				  odps_stranger_remedy(request->client));
}
