/*
 * dispatch.c
 *		Decides when each started request is sent, and how the backend waits for it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "client/request_state.h"

/* A signal ends the sleep; this bounds it when the signal came just before. */
#define MAX_SLEEP_MS 50

#define BEST_EFFORT_MS 500

/* For how long a connection may be left half made; above the jitter of reading two clocks. */
#define MIN_NEGLECT_MS 100
#define MAX_NEGLECT_MS 5000

static dlist_head queue = DLIST_STATIC_INIT(queue);

static bool in_best_effort;
static int64 best_effort_deadline_ms; /* 0 once ordinary work has resumed */

void
odps_dispatch_withdraw(void *arg)
{
	OdpsRequestState *state = arg;

	if (state->stage == ODPS_REQUEST_WAITING || state->stage == ODPS_REQUEST_RUNNING)
		dlist_delete(&state->node);
	state->stage = ODPS_REQUEST_DONE;
}

/* Queues the next attempt, or with a negative delay ends the request. */
static void
schedule(OdpsRequestState *state, int delay_ms)
{
	if (delay_ms < 0)
	{
		odps_dispatch_withdraw(state);
		return;
	}
	state->stage = ODPS_REQUEST_WAITING;
	state->due_ms = odps_now_ms() + delay_ms;
}

static void
launch_if_due(OdpsRequestState *state, int64 now_ms)
{
	if (state->paced_since_ms != 0)
	{
		state->request.paced_ms += now_ms - state->paced_since_ms;
		state->paced_since_ms = now_ms;
	}
	if (now_ms < state->due_ms || !odps_transfer_make_room())
		return;
	if (odps_pace_admit(odps_pace_key(state)))
	{
		int retry_ms;

		state->paced_since_ms = 0;
		if (odps_attempt_begin(state, &retry_ms))
			state->stage = ODPS_REQUEST_RUNNING;
		else
			schedule(state, retry_ms);
	}
	else
		state->paced_since_ms = now_ms;
}

static bool
is_overdue(const OdpsRequestState *state, int64 now_ms)
{
	const OdpsRequest *request = &state->request;

	if (state->best_effort)
		return now_ms >= best_effort_deadline_ms;
	return request->deadline_ms != 0 && now_ms >= request->deadline_ms + request->paced_ms;
}

/* Ends a request that is waiting; the failure that it was to retry, if any, stands. */
static void
give_up(OdpsRequestState *state)
{
	if (state->request.failure == ODPS_FAILURE_NONE)
		odps_attempt_fail(&state->request, ODPS_FAILURE_TRANSIENT, ERRCODE_CONNECTION_FAILURE,
						  "the time allowed ran out before the request was sent");
	schedule(state, -1);
}

/*
 * Whether we were away, as with an idle cursor, while the attempt was still connecting.
 * libcurl and the peer count that time against the handshake, and the signature has aged.
 */
static bool
was_neglected(const OdpsRequestState *state)
{
	int limit_ms = state->request.client->connect_timeout_ms / 2;

	return !state->transfer->sent && odps_absent_ms() - state->launched_absent_ms >
										 Min(Max(limit_ms, MIN_NEGLECT_MS), MAX_NEGLECT_MS);
}

static void
before_transfers(OdpsRequestState *state, int64 now_ms)
{
	if (state->stage == ODPS_REQUEST_RUNNING && was_neglected(state))
	{
		odps_attempt_forget(state);
		state->backoff = (OdpsBackoff){0};
		schedule(state, 0);
	}
	if (state->stage == ODPS_REQUEST_WAITING)
	{
		if (is_overdue(state, now_ms))
			give_up(state);
		else
			launch_if_due(state, now_ms);
	}
	if (state->stage == ODPS_REQUEST_RUNNING)
	{
		/* What a body's source allocates is the request's, and must outlast the attempt. */
		MemoryContextSwitchTo(state->context);
		odps_transfer_feed(state->transfer);
	}
}

/* Returns whether there are new streamed bytes. */
static bool
count_bytes(OdpsRequestState *state)
{
	OdpsStats *stats = state->request.client->stats;
	const OdpsTransfer *transfer = state->transfer;
	int64 received = transfer->bytes_received - state->counted_received;

	if (stats)
	{
		stats->bytes_sent += transfer->bytes_sent - state->counted_sent;
		stats->bytes_received += received;
	}
	state->counted_sent = transfer->bytes_sent;
	state->counted_received = transfer->bytes_received;
	return received > 0 && transfer->streamed > 0;
}

static void
after_transfers(OdpsRequestState *state, int64 now_ms)
{
	if (!state->transfer->finished && is_overdue(state, now_ms))
		odps_transfer_abandon(state->transfer, CURLE_OPERATION_TIMEDOUT,
							  "there was no answer in the time allowed");
	if (state->transfer->finished)
		schedule(state, odps_attempt_settle(state, !is_overdue(state, now_ms)));
}

/* During an abort, the owners of other requests may be gone already. */
static bool
is_attended(const OdpsRequestState *state)
{
	return state->best_effort == in_best_effort;
}

/* Moves every request on.  Returns how long to sleep; -1 if there is news for the caller. */
static int
step(void)
{
	MemoryContext caller = CurrentMemoryContext;
	int64 now_ms = odps_now_ms();
	int64 sleep_ms = MAX_SLEEP_MS;
	bool news = false;
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &queue)
	{
		OdpsRequestState *state = dlist_container(OdpsRequestState, node, iter.cur);

		if (!is_attended(state))
			continue;
		MemoryContextSwitchTo(state->attempt_context);
		before_transfers(state, now_ms);
		news |= state->stage == ODPS_REQUEST_DONE;
	}

	odps_transfers_advance();

	now_ms = odps_now_ms();
	dlist_foreach_modify(iter, &queue)
	{
		OdpsRequestState *state = dlist_container(OdpsRequestState, node, iter.cur);

		if (!is_attended(state))
			continue;
		if (state->stage == ODPS_REQUEST_RUNNING)
		{
			MemoryContextSwitchTo(state->attempt_context);
			news |= count_bytes(state);
			after_transfers(state, now_ms);
			news |= state->stage == ODPS_REQUEST_DONE;
		}
		if (state->stage == ODPS_REQUEST_RUNNING && odps_transfer_is_hungry(state->transfer))
			sleep_ms = 0;
		else if (state->stage == ODPS_REQUEST_WAITING && state->due_ms >= now_ms)
			sleep_ms = Min(sleep_ms, state->due_ms - now_ms);
	}
	MemoryContextSwitchTo(caller);
	return news ? -1 : (int) sleep_ms;
}

void
odps_request_start_after(OdpsRequest *request, int delay_ms)
{
	OdpsRequestState *state = odps_request_state(request);

	odps_dispatch_withdraw(state);
	odps_attempt_forget(state);
	request->in_doubt = false;
	request->paced_ms = 0;
	state->ring.start = state->ring.size = 0;
	state->backoff = (OdpsBackoff){0};
	state->paced_since_ms = 0;
	state->rereads = 0;
	state->tries_v2 = false;
	state->best_effort = in_best_effort;
	if (!in_best_effort)
		best_effort_deadline_ms = 0;

	dlist_push_tail(&queue, &state->node);
	schedule(state, Max(delay_ms, 0));
}

void
odps_request_start(OdpsRequest *request)
{
	odps_request_start_after(request, 0);
}

void
odps_pump(void)
{
	if (!dlist_is_empty(&queue))
		step();
}

static void
check_for_interrupts(void)
{
	if (in_best_effort)
		return;
	if (IsUnderPostmaster && !PostmasterIsAlive())
		proc_exit(1);
	CHECK_FOR_INTERRUPTS();
}

void
odps_wait(const OdpsClient *client, OdpsWaitEvent event)
{
	int sleep_ms;
	instr_time start;
	instr_time slept;

	check_for_interrupts();
	sleep_ms = step();
	if (sleep_ms <= 0)
		return;

	INSTR_TIME_SET_CURRENT(start);
	pgstat_report_wait_start(in_best_effort ? PG_WAIT_EXTENSION : odps_wait_event_info(event));
	odps_transfers_sleep(sleep_ms);
	pgstat_report_wait_end();
	INSTR_TIME_SET_CURRENT(slept);
	INSTR_TIME_SUBTRACT(slept, start);
	if (client && client->stats)
		client->stats->wait_us += (int64) INSTR_TIME_GET_MICROSEC(slept);

	check_for_interrupts();
	step();
}

bool
odps_request_finish(OdpsRequest *request, OdpsWaitEvent event)
{
	OdpsRequestState *state = odps_request_state(request);

	Assert(state->stage != ODPS_REQUEST_NEW);

	/* An abort may wait for the answer to an earlier request, but sends it no more. */
	if (!is_attended(state))
	{
		state->best_effort = in_best_effort;
		request->retry = ODPS_RETRY_NEVER;
		if (state->stage == ODPS_REQUEST_WAITING ||
			(state->stage == ODPS_REQUEST_RUNNING && !state->transfer->sent))
		{
			odps_attempt_forget(state);
			give_up(state);
		}
	}
	while (state->stage != ODPS_REQUEST_DONE)
		odps_wait(request->client, event);
	return request->failure == ODPS_FAILURE_NONE;
}

void
odps_request_run(OdpsRequest *request, OdpsWaitEvent event)
{
	odps_request_start(request);
	odps_request_finish(request, event);
	odps_request_check(request);
}

static bool
has_best_effort_requests(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &queue)
	{
		if (dlist_container(OdpsRequestState, node, iter.cur)->best_effort)
			return true;
	}
	return false;
}

void
odps_best_effort(void (*work)(void *arg), void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	uint32 holdoff_count = InterruptHoldoffCount;
	static MemoryContext scratch;

	if (best_effort_deadline_ms == 0)
		best_effort_deadline_ms = odps_now_ms() + BEST_EFFORT_MS;
	in_best_effort = true;
	HOLD_INTERRUPTS();
	PG_TRY();
	{
		if (!scratch)
			scratch =
				AllocSetContextCreate(TopMemoryContext, "odps_fdw abort", ALLOCSET_SMALL_SIZES);
		MemoryContextSwitchTo(scratch);
		work(arg);
		while (has_best_effort_requests())
			odps_wait(NULL, ODPS_WAIT_SESSION);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();

	/* An error has zeroed the count, and the abort that called us still relies on it. */
	InterruptHoldoffCount = holdoff_count;
	in_best_effort = false;
	MemoryContextSwitchTo(caller);
	if (scratch)
		MemoryContextReset(scratch);
}
