/*
 * request_state.h
 *		The inside of a request, shared by request.c, dispatch.c and attempt.c alone.
 */
#ifndef ODPS_CLIENT_REQUEST_STATE_H
#define ODPS_CLIENT_REQUEST_STATE_H

#include "client/credentials.h"
#include "client/pace.h"
#include "client/transfer.h"

typedef enum OdpsRequestStage
{
	ODPS_REQUEST_NEW,
	ODPS_REQUEST_WAITING, /* for its time, its turn or a connection */
	ODPS_REQUEST_RUNNING,
	ODPS_REQUEST_DONE
} OdpsRequestStage;

typedef struct OdpsRequestState
{
	OdpsRequest request; /* first, so that the two pointers convert */
	MemoryContext context;

	/* What is asked */
	const char *method;
	const char *path;
	List *params; /* of OdpsPair */
	List *headers;
	OdpsBody body;
	OdpsRing ring;

	/* Since it was started */
	OdpsRequestStage stage;
	dlist_node node; /* while it is waiting or running */
	MemoryContextCallback on_reset;
	int64 due_ms;
	int64 paced_since_ms; /* 0 unless it is waiting because of throttling */
	OdpsBackoff backoff;
	int rereads; /* of a credentials file that was unusable, in a row */
	bool tries_v2;
	bool best_effort;

	/* The latest attempt; all of it, and the outcome, is in attempt_context */
	MemoryContext attempt_context;
	int64 launched_ms;
	int64 launched_absent_ms; /* the same moment, by odps_absent_ms */
	OdpsCredentials *credentials;
	const char *region;
	OdpsTransfer *transfer;
	int64 counted_sent; /* what the client's stats include already */
	int64 counted_received;
} OdpsRequestState;

static inline OdpsRequestState *
odps_request_state(const OdpsRequest *request)
{
	return (OdpsRequestState *) unconstify(OdpsRequest *, request);
}

/* Takes a request out of the queue; its argument is an OdpsRequestState. */
extern void odps_dispatch_withdraw(void *arg);

extern OdpsPaceKey odps_pace_key(const OdpsRequestState *state);

/*
 * These two run in attempt_context, and give the delay in ms before a further
 * attempt, or -1 for none.  Beginning fails, with the outcome set, if there are
 * no credentials; settling sets the outcome from the finished transfer.
 */
extern bool odps_attempt_begin(OdpsRequestState *state, int *retry_ms);
extern int odps_attempt_settle(OdpsRequestState *state, bool may_retry);

/* Drops the transfer and clears the outcome. */
extern void odps_attempt_forget(OdpsRequestState *state);

/* Sets the outcome of an attempt that was never sent. */
extern void odps_attempt_fail(OdpsRequest *request, OdpsFailure failure, int sqlstate,
							  const char *message);

#endif
