/*
 * upsert.c
 *		How the buckets of an upsert session are flushed to its workers.
 *
 * Flushes carry no sequence number, so each bucket has at most one in flight.
 * One that fails is sent again, which changes nothing if both copies arrive.  But
 * the first copy can also arrive after a later flush, and undo it.  That matters
 * only if they share a key, and then we start over in a new session.
 */
#include "postgres.h"

#include "client/upsert.h"

/* Far above what the service allows a table */
#define MAX_BUCKETS 65536

/* So often a flush follows its worker at once; after that it backs off. */
#define PROMPT_REROUTES 3

typedef struct Route
{
	char *slot;
	char *worker;
} Route;

typedef struct Transfer
{
	int bucket;
	OdpsFlush flush;
	OdpsRequest *request;
	OdpsBackoff backoff;
	int reroutes;
	bool doubted;
	bool parked;  /* until the routes have been reloaded */
	int delay_ms; /* after that */
} Transfer;

typedef struct Upsert
{
	OdpsBuckets *buckets;
	int nbuckets;
	Route **routes; /* by bucket; the buckets of a slot share one */
	List *transfers;
} Upsert;

static int
count_buckets(const OdpsJson *slots)
{
	int64 count = 0;

	for (int i = 0; i < odps_json_length(slots); i++)
		count += odps_json_length(odps_json_member(odps_json_element(slots, i), "buckets"));
	return count <= MAX_BUCKETS ? (int) count : 0;
}

/* NULL unless the reply's slots hold each of the buckets from 0 on exactly once */
static Route **
read_routes(const OdpsJson *reply, int *count)
{
	const OdpsJson *slots = odps_json_member(reply, "slots");
	Route **routes;

	*count = count_buckets(slots);
	if (*count == 0)
		return NULL;
	routes = palloc0(sizeof(Route *) * *count);
	for (int i = 0; i < odps_json_length(slots); i++)
	{
		const OdpsJson *slot = odps_json_element(slots, i);
		const OdpsJson *buckets = odps_json_member(slot, "buckets");
		Route *route = palloc(sizeof(Route));

		route->slot = odps_json_text(slot, "slot_id");
		route->worker = odps_json_text(slot, "worker_addr");
		if (!route->slot || !route->worker)
			return NULL;
		for (int j = 0; j < odps_json_length(buckets); j++)
		{
			int64 bucket = odps_json_int(odps_json_element(buckets, j), NULL, -1);

			if (bucket < 0 || bucket >= *count || routes[bucket])
				return NULL;
			routes[bucket] = route;
		}
	}
	return routes;
}

/* The worker of bucket 0 takes the commit and the abort. */
static void
learn_route(OdpsWriteSession *session, const OdpsJson *reply)
{
	int count;
	Route **routes = read_routes(reply, &count);

	if (routes)
		odps_write_set_route(session, routes[0]->worker);
}

static void
prepare_create(const OdpsWriteSession *session, OdpsRequest *request)
{
	odps_request_param(request, "slotnum", "1");
}

static void
begin(OdpsWriteSession *session, const OdpsJson *reply)
{
	Upsert *upsert = palloc0(sizeof(Upsert));

	upsert->routes = read_routes(reply, &upsert->nbuckets);
	if (!upsert->routes)
		odps_reply_malformed(session->control, "the slots");
	upsert->buckets = odps_buckets_create(session, reply, upsert->nbuckets);
	session->filler = upsert;
}

static void
send_transfer(const Upsert *upsert, Transfer *transfer, int delay_ms)
{
	const Route *route = upsert->routes[transfer->bucket];

	transfer->parked = false;
	odps_request_param(transfer->request, "slotid", route->slot);
	odps_request_header(transfer->request, ODPS_ROUTE_HEADER, route->worker);
	odps_request_start_after(transfer->request, delay_ms);
}

static void
start_transfer(OdpsWriteSession *session, Upsert *upsert, int bucket, const OdpsFlush *flush)
{
	char *number = psprintf("%d", bucket);
	char *rows = psprintf(INT64_FORMAT, flush->rows);
	MemoryContext caller = MemoryContextSwitchTo(session->fill_context);
	Transfer *transfer = palloc0(sizeof(Transfer));

	transfer->bucket = bucket;
	transfer->flush = *flush;
	transfer->request = odps_write_begin_transfer(session);
	transfer->request->retry = ODPS_RETRY_UNDELIVERED;
	upsert->transfers = lappend(upsert->transfers, transfer);
	MemoryContextSwitchTo(caller);

	odps_request_param(transfer->request, "bucketid", number);
	odps_request_param(transfer->request, "record_count", rows);
	odps_request_body(transfer->request, "application/octet-stream", flush->body.data,
					  flush->body.len);
	send_transfer(upsert, transfer, 0);
}

/* Any reply to a flush may say where its slot is now. */
static bool
follow_worker(OdpsWriteSession *session, Upsert *upsert, const Transfer *transfer)
{
	const char *worker = odps_reply_header(transfer->request, ODPS_ROUTE_HEADER);
	Route *route = upsert->routes[transfer->bucket];

	if (worker && strcmp(worker, route->worker) != 0)
	{
		route->worker = MemoryContextStrdup(session->fill_context, worker);
		odps_write_set_route(session, upsert->routes[0]->worker);
	}
	return worker != NULL;
}

static void
retry_transfer(OdpsWriteSession *session, Upsert *upsert, Transfer *transfer)
{
	const OdpsRequest *request = transfer->request;
	bool rerouted = request->failure == ODPS_FAILURE_REROUTED;
	int delay_ms = -1;

	if (rerouted && transfer->reroutes++ < PROMPT_REROUTES)
		delay_ms = 0;
	else if (rerouted || request->failure == ODPS_FAILURE_TRANSIENT)
		delay_ms = odps_backoff_next(&transfer->backoff, session->target->client);
	if (delay_ms < 0)
		odps_request_check(request);

	if (request->in_doubt && !transfer->doubted)
	{
		odps_buckets_doubt(upsert->buckets, transfer->bucket, &transfer->flush);
		transfer->doubted = true;
	}

	/* A worker that does not answer may have been replaced. */
	transfer->parked = true;
	transfer->delay_ms = delay_ms;
	if (rerouted && follow_worker(session, upsert, transfer))
		send_transfer(upsert, transfer, delay_ms);
	else if (!session->control)
		odps_request_start(odps_write_control(session, "GET", false));
}

static void
finish_transfer(OdpsWriteSession *session, Upsert *upsert, Transfer *transfer)
{
	/* Nothing later would show a lost flush, so like the Java SDK we take no other 2xx. */
	if (transfer->request->status != 200)
		odps_reply_malformed(transfer->request, "acknowledgement");
	follow_worker(session, upsert, transfer);
	session->rows_sent += transfer->flush.rows;
	session->bytes_sent += transfer->flush.bytes;
	odps_write_end_transfer(session, transfer->request);
	odps_buckets_release(upsert->buckets, transfer->bucket, &transfer->flush);
	pfree(transfer);
}

/* Deals with one flush that has ended, if any has. */
static bool
collect_transfer(OdpsWriteSession *session, Upsert *upsert)
{
	ListCell *cell;

	foreach(cell, upsert->transfers)
	{
		Transfer *transfer = lfirst(cell);

		if (transfer->parked || !odps_request_done(transfer->request))
			continue;
		if (odps_write_needs_new_session(transfer->request))
			odps_write_restart(session, transfer->request, NULL);
		else if (transfer->request->failure != ODPS_FAILURE_NONE)
			retry_transfer(session, upsert, transfer);
		else
		{
			upsert->transfers = list_delete_cell(upsert->transfers, cell);
			finish_transfer(session, upsert, transfer);
		}
		return true;
	}
	return false;
}

static void
finish_reload(OdpsWriteSession *session, Upsert *upsert)
{
	const OdpsJson *reply;
	MemoryContext caller;
	int count;
	ListCell *cell;

	if (odps_write_lost(session, session->control))
	{
		odps_write_restart(session, session->control, "the upsert session ended before its commit");
		return;
	}
	reply = odps_reply_json(session->control);
	caller = MemoryContextSwitchTo(session->fill_context);
	upsert->routes = read_routes(reply, &count);
	MemoryContextSwitchTo(caller);
	if (!upsert->routes || count != upsert->nbuckets)
	{
		odps_write_restart(session, NULL, "the buckets of the upsert session changed");
		return;
	}
	odps_write_set_route(session, upsert->routes[0]->worker);
	odps_write_drop_control(session);

	foreach(cell, upsert->transfers)
	{
		Transfer *transfer = lfirst(cell);

		if (transfer->parked)
			send_transfer(upsert, transfer, transfer->delay_ms);
	}
}

static bool
flush_bucket(OdpsWriteSession *session, Upsert *upsert)
{
	int bucket = odps_write_stream_free(session) ? odps_buckets_choose(upsert->buckets) : -1;
	OdpsFlush flush;

	if (bucket < 0)
		return false;
	flush = odps_buckets_take(upsert->buckets, bucket);
	if (odps_buckets_endangered(upsert->buckets, bucket, &flush))
		odps_write_restart(session, NULL, "a flush that failed could still undo later changes");
	else
		start_transfer(session, upsert, bucket, &flush);
	return true;
}

static bool
fill(OdpsWriteSession *session)
{
	Upsert *upsert = session->filler;

	if (session->control && odps_request_done(session->control))
		finish_reload(session, upsert);
	else if (upsert->transfers == NIL && odps_buckets_drained(upsert->buckets))
		odps_write_staged(session);
	else if (!session->control && odps_write_needs_contact(session))
		odps_request_start(odps_write_control(session, "GET", false));
	else
		return collect_transfer(session, upsert) || flush_bucket(session, upsert) ||
			   odps_buckets_fill(upsert->buckets);
	return true;
}

static const OdpsStatusRule statuses[] = {
	{"normal", ODPS_VERDICT_OPEN},
	{"committing", ODPS_VERDICT_IN_PROGRESS},
	{"committed", ODPS_VERDICT_PUBLISHED},
	{"aborted", ODPS_VERDICT_DISCARDED},
	{"expired", ODPS_VERDICT_DISCARDED},
	{"critical", ODPS_VERDICT_BROKEN},
	{NULL},
};

const OdpsWriteProtocol odps_upsert_protocol = {
	.suffix = "/upserts",
	.id_param = "upsertid",
	.id_key = "id",
	.statuses = statuses,
	.polls_by_commit = true,
	.stateful = true,
	.prepare_create = prepare_create,
	.begin = begin,
	.fill = fill,
	.learn_route = learn_route,
};
