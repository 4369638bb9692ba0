/*
 * request.h
 *		Signed HTTP requests to MaxCompute, any number in flight.
 *
 *		request = odps_request_create(client, "GET", path, "list tables");
 *		odps_request_param(request, "marker", marker);
 *		odps_request_start(request);
 *		while (!odps_request_done(request))
 *			odps_wait(client, ODPS_WAIT_METADATA);
 *		odps_request_check(request);
 *
 * odps_request_run does the last three steps.  Transfers of all requests of
 * the backend advance inside odps_wait and odps_pump, and nowhere else.
 *
 * A request owns a child of the memory context in which it was created.
 * Resetting that context, or odps_request_free, drops the transfer.
 *
 * A failure of the network or the service never raises by itself: it ends the
 * request with "failure" set.  Starting and waiting raise for local causes only
 * (a cancel, memory, a body's source).
 * With interrupts held they work the same, bounded by the client's timeouts.
 */
#ifndef ODPS_CLIENT_REQUEST_H
#define ODPS_CLIENT_REQUEST_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "client/client.h"
#include "client/clock.h"
#include "client/progress.h"

/* The largest reply that is buffered whole. */
#define ODPS_MAX_REPLY_SIZE ((size_t) 32 * 1024 * 1024)

/* What kind of trouble ended a request; failure.c maps error codes to these. */
typedef enum OdpsFailure
{
	ODPS_FAILURE_NONE,		   /* a complete 2xx reply */
	ODPS_FAILURE_TRANSIENT,	   /* broken connection, stall, 5xx */
	ODPS_FAILURE_THROTTLED,	   /* 429, SlotExceeded and the like */
	ODPS_FAILURE_REROUTED,	   /* 308 from an upsert worker; not retried here */
	ODPS_FAILURE_SESSION_GONE, /* expired or finished; StatusConflict too */
	ODPS_FAILURE_NOT_FOUND,	   /* project, table, partition, instance */
	ODPS_FAILURE_UNSUPPORTED,  /* MethodNotAllowed and the like */
	ODPS_FAILURE_DENIED,	   /* a known user lacks a permission */
	ODPS_FAILURE_PERMANENT	   /* anything else */
} OdpsFailure;

/* Which transient and throttled failures the request retries by itself. */
typedef enum OdpsRetry
{
	ODPS_RETRY_IDEMPOTENT,	/* all of them; the default */
	ODPS_RETRY_UNDELIVERED, /* those that the service cannot have acted on */
	ODPS_RETRY_NEVER
} OdpsRetry;

/*
 * The service's limits for each table.  Requests that name one, and have the
 * same path, are paced together: after a refusal they probe one at a time, and
 * when this backend used up the allowance itself they wait out the service's
 * window even if that is longer than retry_timeout.
 */
typedef enum OdpsRateLimit
{
	ODPS_LIMIT_NONE,
	ODPS_LIMIT_DOWNLOAD_SESSIONS,
	ODPS_LIMIT_UPLOAD_SESSIONS,
	ODPS_LIMIT_BLOCKS,
	ODPS_LIMIT_COMMITS
} OdpsRateLimit;

/* A run of failures.  Zero it to begin, and again after real progress. */
typedef struct OdpsBackoff
{
	int failures;
	int64 since_ms; /* by odps_attended_ms */
} OdpsBackoff;

typedef struct OdpsRequest
{
	const OdpsClient *client;
	const char *action; /* completes "could not ..." */
	const char *endpoint;
	bool to_tunnel;

	/* The caller may set these before starting. */
	OdpsRetry retry;
	OdpsRateLimit rate_limit;
	int64 deadline_ms; /* by odps_now_ms, and put off by paced_ms; 0: none */
	int hold_ms;	   /* the service may keep silent this long on purpose */

	/* The outcome, once odps_request_done; starting again resets it. */
	OdpsFailure failure;
	int status;				/* HTTP status; 0 without a reply */
	const char *code;		/* the service's error code, or "" */
	const char *message;	/* the cause, free of secrets, or "" */
	const char *request_id; /* or "" */
	int sqlstate;			/* 0 after a success */
	const char *hint;		/* a remedy, or NULL */
	bool in_doubt;			/* a failed attempt may have taken, or may yet take, effect */
	int64 paced_ms;			/* time spent waiting after throttling */
	StringInfoData reply;	/* the body, unless it is streamed */
} OdpsRequest;

/*
 * A request to odps_endpoint; raises if the server has none.  "path" is
 * percent-encoded already: build it with odps_path.  "action" is a phrase like
 * "read MaxCompute table demo.t".  Strings are copied, here and below.
 */
extern OdpsRequest *odps_request_create(const OdpsClient *client, const char *method,
										const char *path, const char *action);

/* The same to a tunnel's base URL.  tunnel.h has the usual way to call it. */
extern OdpsRequest *odps_request_create_at(const OdpsClient *client, const char *endpoint,
										   const char *method, const char *path,
										   const char *action);

/* Joins a NULL-terminated list of segments, each encoded: "/projects/a%20b". */
extern char *odps_path(const char *segment, ...);

/*
 * Set or replace a query parameter or a header.  A NULL value removes it, so
 * optional ones need no test; a parameter with the value "" is a bare flag.
 */
extern void odps_request_param(OdpsRequest *request, const char *name, const char *value);
extern void odps_request_header(OdpsRequest *request, const char *name, const char *value);

/* The body is not copied: keep it until the request is done or freed. */
extern void odps_request_body(OdpsRequest *request, const char *content_type, const char *data,
							  size_t size);

/*
 * A body too large for memory, sent in chunks.  "source" points *data at the
 * piece that begins at "offset" and returns its size, or 0 at the end.  A piece
 * must stay in place until the next call.  Offsets run in order, and go back to
 * 0 for each new attempt.  It is called from odps_wait and odps_pump, outside
 * libcurl, and may raise.
 */
typedef size_t (*OdpsBodySource)(void *arg, uint64 offset, const char **data);

extern void odps_request_body_source(OdpsRequest *request, const char *content_type,
									 OdpsBodySource source, void *arg);

/*
 * Starts the request, at once or after a delay during which others go on.  One
 * that is done may be changed and started again, which is how to poll; one that
 * is still running is dropped first.
 */
extern void odps_request_start(OdpsRequest *request);
extern void odps_request_start_after(OdpsRequest *request, int delay_ms);
extern bool odps_request_done(const OdpsRequest *request);
extern void odps_request_free(OdpsRequest *request);

/* A header of the reply, by name in any case, or NULL.  The request owns it. */
extern const char *odps_reply_header(const OdpsRequest *request, const char *name);

/*
 * Streaming.  After odps_request_stream, the body of a 2xx reply goes to a ring
 * of "capacity" bytes; the transfer pauses while that is full, and such a pause
 * is no stall.  odps_request_peek gives the next contiguous run of bytes, which
 * stays in place until consumed.  Reply headers can be read once there is one.
 *
 * The body has ended when the request is done and nothing is left to peek.  A
 * request that has yielded a byte never retries by itself: use up the ring, ask
 * odps_backoff_next, set the new range and start it again.
 */
extern void odps_request_stream(OdpsRequest *request, size_t capacity);
extern size_t odps_request_peek(OdpsRequest *request, const char **data);
extern void odps_request_consume(OdpsRequest *request, size_t size);

/* Advances all transfers without blocking.  Costs a few system calls. */
extern void odps_pump(void);

/*
 * Blocks until some request is done or has new streamed bytes, or for about
 * 50 ms, so call it in a loop.  Checks for interrupts and postmaster death, and
 * charges the time to the client's stats.
 */
extern void odps_wait(const OdpsClient *client, OdpsWaitEvent event);

/* Waits for a started request; true if it succeeded. */
extern bool odps_request_finish(OdpsRequest *request, OdpsWaitEvent event);

/* Starts, waits, and raises on failure. */
extern void odps_request_run(OdpsRequest *request, OdpsWaitEvent event);

/*
 * If the request failed, raises "could not <action>: <cause>" with the fitting
 * SQLSTATE, the request id and a remedy.
 */
extern void odps_request_check(const OdpsRequest *request);

/* The same cause as one line, with code and request id, for other messages. */
extern char *odps_request_describe(const OdpsRequest *request);

/* Whether the request failed with this error code, in any case. */
extern bool odps_request_failed_with(const OdpsRequest *request, const char *code);

/*
 * For callers that retry by themselves: counts one more failure, and returns
 * the jittered delay before the next attempt in ms, or -1 once retry_timeout
 * has passed since the first.  Counts a retry in the client's stats.
 */
extern int odps_backoff_next(OdpsBackoff *backoff, const OdpsClient *client);

/*
 * For abort callbacks.  Calls "work" in a scratch memory context, waits for the
 * requests that it started, and swallows any error.  All calls during one abort
 * share half a second, after which their requests fail.  Not for PG_CATCH
 * blocks: it would flush the pending error.
 */
extern void odps_best_effort(void (*work)(void *arg), void *arg);

#endif
