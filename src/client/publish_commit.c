/*
 * publish_commit.c
 *		How one session is committed, and what can be known of the outcome.
 *
 * Only the session's own status settles a commit.  When a reply is lost or
 * garbled we ask the session, and commit again if it is still open; that cannot
 * double a row, because a session commits once.  A commit that went unanswered
 * can take effect at any later time, so from then on giving up means "unknown"
 * rather than "failed".
 */
#include "postgres.h"

#include "client/publish_session.h"

#define FIRST_POLL_MS 10
#define LONGEST_POLL_MS 2000

static void
start_request(OdpsWriteSession *session, bool asking, int delay_ms)
{
	OdpsRequest *request = odps_write_control(session, asking ? "GET" : "POST", !asking);

	session->asking = asking;
	request->retry = ODPS_RETRY_UNDELIVERED;
	request->deadline_ms = session->deadline_ms;
	if (!asking && !session->accepted)
		request->rate_limit = ODPS_LIMIT_COMMITS;
	odps_request_start_after(request, delay_ms);
}

static void
give_up(OdpsWriteSession *session, const char *cause)
{
	session->cause = MemoryContextStrdup(session->context, cause);
	session->state = session->in_doubt ? ODPS_WRITE_UNKNOWN : ODPS_WRITE_FAILED;
}

static void
succeed(OdpsWriteSession *session)
{
	session->state = ODPS_WRITE_PUBLISHED;
	odps_write_drop_control(session);
}

/* Goes on for as long as commit_timeout allows: an answer is worth more than haste. */
static void
follow_up(OdpsWriteSession *session, bool asking, const char *reason)
{
	int delay_ms = Min(FIRST_POLL_MS << Min(session->polls, 10), LONGEST_POLL_MS);

	session->polls++;
	if (odps_now_ms() + delay_ms < session->deadline_ms)
		start_request(session, asking, delay_ms);
	else
		give_up(session, psprintf("commit_timeout passed; %s", reason));
}

static void
handle_status(OdpsWriteSession *session)
{
	const OdpsRequest *request = session->control;
	const OdpsJson *reply = odps_json_parse(request->reply.data, request->reply.len);
	OdpsVerdict verdict;
	const char *reason;

	if (!odps_write_verdict(session, reply, &verdict))
	{
		follow_up(session, !session->asking, "the reply holds no known status");
		return;
	}
	if (session->protocol->learn_route)
		session->protocol->learn_route(session, reply);
	reason = psprintf("the session's status is \"%s\"", odps_json_text(reply, "status"));

	switch (verdict)
	{
		case ODPS_VERDICT_OPEN:
			follow_up(session, false, reason);
			break;
		case ODPS_VERDICT_IN_PROGRESS:
			session->accepted = session->in_doubt = true;
			follow_up(session, !session->protocol->polls_by_commit, reason);
			break;
		case ODPS_VERDICT_PUBLISHED:
			succeed(session);
			break;
		case ODPS_VERDICT_DISCARDED:
			session->in_doubt = false;
			give_up(session, reason);
			break;
		case ODPS_VERDICT_BROKEN:
			give_up(session, reason);
			break;
	}
}

/* Whether, after a failed request, the session could tell us more than we know */
static bool
worth_asking(const OdpsWriteSession *session)
{
	OdpsFailure failure = session->control->failure;

	if (session->asking)
		return session->in_doubt &&
			   (failure == ODPS_FAILURE_TRANSIENT || failure == ODPS_FAILURE_THROTTLED);

	/* A session that is finished refuses a commit as one that has expired does. */
	return session->in_doubt || failure == ODPS_FAILURE_SESSION_GONE;
}

/*
 * The service forgets an upsert session once its commit is done, and the SDKs take
 * that for success.  But a worker that crashed has forgotten it too, so we first
 * ask for the session's own status, which may outlast the worker.
 */
static bool
finished_and_forgotten(const OdpsWriteSession *session)
{
	return session->accepted && session->asking &&
		   (odps_request_failed_with(session->control, "UpsertSessionNotFound") ||
			odps_request_failed_with(session->control, "StreamSessionNotFound"));
}

static void
handle_failure(OdpsWriteSession *session)
{
	const OdpsRequest *request = session->control;
	const char *reason = odps_request_describe(request);
	const char *route = odps_reply_header(request, ODPS_ROUTE_HEADER);

	if (finished_and_forgotten(session))
		succeed(session);
	else if (request->failure == ODPS_FAILURE_REROUTED)
	{
		/* The next worker may never have heard of the commit. */
		session->accepted = false;
		if (route)
			odps_write_set_route(session, route);
		follow_up(session, !route, reason);
	}
	else if (worth_asking(session))
		follow_up(session, true, reason);
	else
		give_up(session, reason);
}

/* A conflict can be with a first copy of this very request, which a proxy has sent again. */
static bool
may_have_committed(const OdpsRequest *commit)
{
	return commit->in_doubt || commit->failure == ODPS_FAILURE_NONE ||
		   odps_request_failed_with(commit, "StatusConflict");
}

bool
odps_write_commit_step(OdpsWriteSession *session)
{
	const OdpsRequest *request = session->control;

	if (session->state == ODPS_WRITE_STAGED)
	{
		session->state = ODPS_WRITE_COMMITTING;
		session->deadline_ms = odps_now_ms() + session->target->client->commit_timeout_ms;
		start_request(session, false, 0);
		return true;
	}
	if (!odps_request_done(request))
		return false;

	session->deadline_ms += request->paced_ms;
	if (!session->asking && may_have_committed(request))
		session->in_doubt = true;

	if (request->failure == ODPS_FAILURE_NONE)
		handle_status(session);
	else
		handle_failure(session);
	return true;
}
