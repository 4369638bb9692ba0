/*
 * pace.c
 *		Decides how long to wait after a failure, and when to give up.
 *
 * The service's rate limits are shared with clients that we cannot see, and a
 * quota may raise them, so nothing is held back until the service refuses.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "client/pace.h"

#define FIRST_DELAY_MS 50
#define MAX_DELAY_MS 2000
#define PROBE_INTERVAL_MS 250

/* Added to a window, since our clock and the service's do not start it together. */
#define WINDOW_SLACK_MS 30000

#define PACER_COUNT 64

static const struct
{
	int allowance;
	int window_ms;
} limits[] = {
	[ODPS_LIMIT_DOWNLOAD_SESSIONS] = {200, 300000},
	[ODPS_LIMIT_UPLOAD_SESSIONS] = {500, 300000},
	[ODPS_LIMIT_BLOCKS] = {500, 300000},
	[ODPS_LIMIT_COMMITS] = {75, 15000},
};

typedef struct Pacer
{
	OdpsPaceKey key;
	int64 used_ms;
	int64 granted; /* with no gap as long as the window */
	int64 granted_ms;
	int64 granted_attended_ms; /* the same moment, by odps_attended_ms */
	int64 next_probe_ms;	   /* 0 unless the latest answer was a refusal */
} Pacer;

static Pacer pacers[PACER_COUNT];

/* The key's pacer, which takes the place of the one longest unused if it is new. */
static Pacer *
find_pacer(OdpsPaceKey key)
{
	Pacer *found = &pacers[0];

	for (Pacer *pacer = pacers; pacer < pacers + PACER_COUNT; pacer++)
	{
		if (pacer->key.limit == key.limit && pacer->key.resource == key.resource)
		{
			pacer->used_ms = odps_now_ms();
			return pacer;
		}
		if (pacer->used_ms < found->used_ms)
			found = pacer;
	}
	*found = (Pacer){.key = key, .used_ms = odps_now_ms()};
	return found;
}

static int
next_delay(OdpsBackoff *backoff, const OdpsClient *client, int64 patience_ms)
{
	int64 now_ms = odps_attended_ms();
	int64 ceiling_ms = Min(FIRST_DELAY_MS << Min(backoff->failures, 16), MAX_DELAY_MS);
	int64 delay_ms =
		(int64) pg_prng_uint64_range(&pg_global_prng_state, ceiling_ms / 2, ceiling_ms);
	int64 left_ms;

	if (backoff->failures++ == 0)
		backoff->since_ms = now_ms;
	left_ms = backoff->since_ms + patience_ms - now_ms;
	if (left_ms <= 0)
		return -1;
	if (client->stats)
		client->stats->retries++;
	return (int) Min(delay_ms, left_ms);
}

int
odps_backoff_next(OdpsBackoff *backoff, const OdpsClient *client)
{
	return next_delay(backoff, client, client->retry_timeout_ms);
}

bool
odps_pace_admit(OdpsPaceKey key)
{
	Pacer *pacer;

	if (key.limit == ODPS_LIMIT_NONE)
		return true;
	pacer = find_pacer(key);
	if (pacer->next_probe_ms == 0)
		return true;
	if (pacer->used_ms < pacer->next_probe_ms)
		return false;
	pacer->next_probe_ms = pacer->used_ms + PROBE_INTERVAL_MS;
	return true;
}

void
odps_pace_granted(OdpsPaceKey key)
{
	Pacer *pacer;

	if (key.limit == ODPS_LIMIT_NONE)
		return;
	pacer = find_pacer(key);
	if (pacer->used_ms - pacer->granted_ms > limits[key.limit].window_ms)
		pacer->granted = 0;
	pacer->granted++;
	pacer->granted_ms = pacer->used_ms;
	pacer->granted_attended_ms = odps_attended_ms();
	pacer->next_probe_ms = 0;
}

int
odps_pace_refused(OdpsPaceKey key, OdpsBackoff *backoff, const OdpsRequest *request)
{
	int64 patience_ms = request->client->retry_timeout_ms;
	Pacer *pacer;

	if (key.limit == ODPS_LIMIT_NONE)
		return next_delay(backoff, request->client, patience_ms);

	pacer = find_pacer(key);
	if (pacer->next_probe_ms == 0)
		pacer->next_probe_ms = pacer->used_ms + FIRST_DELAY_MS;

	/* While others of its kind get through, this request is only waiting its turn. */
	backoff->since_ms = Max(backoff->since_ms, pacer->granted_attended_ms);

	/*
	 * If our own requests filled the window, the refusals will end when it has passed.  That is
	 * not so for slots, which are held by requests in flight.
	 */
	if (patience_ms > 0 && pacer->granted * 2 >= limits[key.limit].allowance &&
		pacer->used_ms - pacer->granted_ms <= limits[key.limit].window_ms + WINDOW_SLACK_MS &&
		!odps_request_failed_with(request, "SlotExceeded"))
		patience_ms = Max(patience_ms, limits[key.limit].window_ms + WINDOW_SLACK_MS);
	return next_delay(backoff, request->client, patience_ms);
}
