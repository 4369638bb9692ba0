/*
 * transfer.h
 *		One HTTP exchange, on the backend's libcurl multi handle.
 *
 * A transfer lives in one memory context, and resetting that drops it.  This
 * module knows nothing of MaxCompute: request.h is what other layers use.
 */
#ifndef ODPS_CLIENT_TRANSFER_H
#define ODPS_CLIENT_TRANSFER_H

#include <curl/curl.h>

#include "lib/ilist.h"

#include "client/request.h"

/* Bytes that were received and are not yet consumed. */
typedef struct OdpsRing
{
	char *data; /* NULL when the reply is not streamed */
	size_t capacity;
	size_t start;
	size_t size;
} OdpsRing;

/* In memory, pulled from a source, or absent. */
typedef struct OdpsBody
{
	const char *data;
	size_t size;
	OdpsBodySource source;
	void *arg;
} OdpsBody;

typedef struct OdpsTransfer
{
	/* The outcome so far */
	bool finished;
	bool sent;	/* a connection stood, so the request may have arrived */
	int status; /* 0 until the reply's headers are complete */
	CURLcode result;
	char error[CURL_ERROR_SIZE]; /* printable ASCII, unless result is CURLE_OK */
	StringInfoData headers;
	StringInfoData reply; /* the body, unless it went to the ring */
	int64 streamed;		  /* bytes put into the ring */
	int64 bytes_sent;
	int64 bytes_received;

	/* Private to transfer.c */
	dlist_node node;
	MemoryContext context;
	MemoryContextCallback on_reset;
	CURL *easy;
	struct curl_slist *header_lines;
	OdpsRing *ring;
	OdpsBody body; /* with a source: what is left of the current piece */
	uint64 body_offset;
	bool body_ended;
	int paused; /* CURLPAUSE_* */
	int64 stall_limit_ms;
	int64 moved;	/* bytes either way when last looked at */
	int64 moved_ms; /* when that last changed, by odps_attended_ms */
} OdpsTransfer;

/* Whether another transfer can have a connection now. */
extern bool odps_transfer_make_room(void);

/* Begins a transfer in the current memory context.  "ring" must outlive it. */
extern OdpsTransfer *odps_transfer_begin(const OdpsRequest *request, const char *method,
										 const char *url, List *header_lines, OdpsBody body,
										 OdpsRing *ring);

/* Resumes a transfer that paused for its ring or its source, which may raise. */
extern void odps_transfer_feed(OdpsTransfer *transfer);

/* Whether it is paused until its source is asked for more. */
static inline bool
odps_transfer_is_hungry(const OdpsTransfer *transfer)
{
	return (transfer->paused & CURLPAUSE_SEND) != 0;
}

/* Ends a transfer early, with this result and cause. */
extern void odps_transfer_abandon(OdpsTransfer *transfer, CURLcode result, const char *cause);

/* A reply header's value, in the transfer's memory context, or NULL. */
extern char *odps_transfer_header(const OdpsTransfer *transfer, const char *name);

/* Moves what can be moved without blocking. */
extern void odps_transfers_advance(void);

/* Sleeps until a socket is ready, a signal arrives or the time is up. */
extern void odps_transfers_sleep(int timeout_ms);

#endif
