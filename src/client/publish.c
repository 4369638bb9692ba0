/*
 * publish.c
 *		Which write sessions run at one time, and what their outcomes add up to.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "client/publish_session.h"

/* The service's limit for one table */
#define MAX_CONCURRENT_COMMITS 32

#define MAX_CONCURRENT_KEEP_ALIVES 16

/* How often all sessions are visited, for keep-alives and the progress report */
#define SWEEP_INTERVAL_MS 50

struct OdpsPublication
{
	OdpsWritePool pool;
	MemoryContext context;
	MemoryContext scratch; /* reset after each round of steps */
	List *running;		   /* the sessions that take steps */
	int next;			   /* no session before this one waits to run */
	int64 swept_ms;
	OdpsWriteSession *failed; /* the first whose commit did not succeed */
};

/* What differs between filling the sessions and committing them */
typedef struct Phase
{
	OdpsPhase shown;
	OdpsWaitEvent wait_event;
	int max_running;
	OdpsWriteState waiting; /* a session waits to run in this state, */
	OdpsWriteState last;	/* and runs until it has passed this one */
	bool (*step)(OdpsWriteSession *session);
} Phase;

static const Phase sending = {ODPS_PHASE_UPLOADING, ODPS_WAIT_UPLOAD,	   PG_INT32_MAX,
							  ODPS_WRITE_QUEUED,	ODPS_WRITE_ABANDONING, odps_write_step};
static const Phase committing = {ODPS_PHASE_COMMITTING,	 ODPS_WAIT_COMMIT,
								 MAX_CONCURRENT_COMMITS, ODPS_WRITE_STAGED,
								 ODPS_WRITE_COMMITTING,	 odps_write_commit_step};

static OdpsWriteSession *
nth_session(const OdpsPublication *publication, int n)
{
	return list_nth(publication->pool.sessions, n);
}

/* Tells each session what it has to share streams and memory with. */
static void
introduce_sessions(OdpsPublication *publication)
{
	int count = list_length(publication->pool.sessions);
	int streams = 1;
	int end;

	for (int first = 0; first < count; first = end)
	{
		const OdpsTarget *target = nth_session(publication, first)->target;
		int64 bytes = 0;

		for (end = first; end < count && nth_session(publication, end)->target == target; end++)
			bytes += nth_session(publication, end)->bytes;
		for (int i = first; i < end; i++)
			nth_session(publication, i)->table_bytes = bytes;
		streams = Max(streams, target->streams);
	}
	publication->pool.width = Min(streams, count);
}

OdpsPublication *
odps_publication_create(List *batches)
{
	OdpsPublication *publication = palloc0(sizeof(OdpsPublication));
	OdpsWritePool *pool = &publication->pool;
	ListCell *cell;

	publication->context = CurrentMemoryContext;
	publication->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "odps_fdw commit step", ALLOCSET_DEFAULT_SIZES);
	foreach(cell, batches)
		pool->sessions = lappend(pool->sessions, odps_write_session_create(lfirst(cell), pool));
	introduce_sessions(publication);
	return publication;
}

/* After a failed commit no other is begun: it could only make the outcome more partial. */
static void
admit_sessions(OdpsPublication *publication, const Phase *phase)
{
	MemoryContext caller = MemoryContextSwitchTo(publication->context);

	while (!publication->failed && publication->next < list_length(publication->pool.sessions))
	{
		OdpsWriteSession *session = nth_session(publication, publication->next);

		if (session->state == phase->waiting && !list_member_ptr(publication->running, session))
		{
			if (list_length(publication->running) >=
				Min(session->target->streams, phase->max_running))
				break;
			publication->running = lappend(publication->running, session);
		}
		publication->next++;
	}
	MemoryContextSwitchTo(caller);
}

static bool
step_sessions(OdpsPublication *publication, const Phase *phase)
{
	bool advanced = false;
	ListCell *cell;

	foreach(cell, publication->running)
	{
		OdpsWriteSession *session = lfirst(cell);

		advanced |= phase->step(session);
		if (session->state <= phase->last)
			continue;
		if (session->cause && !publication->failed)
			publication->failed = session;
		publication->running = foreach_delete_current(publication->running, cell);
	}
	return advanced;
}

static void
keep_sessions_alive(OdpsPublication *publication)
{
	int in_flight = 0;
	ListCell *cell;

	foreach(cell, publication->pool.sessions)
	{
		OdpsWriteSession *session = lfirst(cell);

		if (session->state != ODPS_WRITE_STAGED)
			continue;
		odps_write_keep_alive(session, in_flight < MAX_CONCURRENT_KEEP_ALIVES);
		if (session->control)
			in_flight++;
		if (session->state == ODPS_WRITE_QUEUED)
			publication->next = Min(publication->next, foreach_current_index(cell));
	}
}

static void
report_progress(const OdpsPublication *publication, const Phase *phase, Oid relid)
{
	OdpsProgress progress = {.phase = phase->shown, .relid = relid};
	ListCell *cell;

	foreach(cell, publication->pool.sessions)
	{
		const OdpsWriteSession *session = lfirst(cell);

		progress.rows_total += session->rows;
		progress.bytes_total += session->bytes;
		if (phase == &committing && session->state != ODPS_WRITE_PUBLISHED)
			continue;
		progress.rows_done += session->rows_sent;
		progress.bytes_done += session->bytes_sent;
	}
	odps_progress_report(&progress);
}

static void
run_phase(OdpsPublication *publication, const Phase *phase)
{
	MemoryContext caller = MemoryContextSwitchTo(publication->scratch);

	publication->next = 0;
	publication->swept_ms = 0;
	for (admit_sessions(publication, phase); publication->running != NIL;
		 admit_sessions(publication, phase))
	{
		const OdpsTarget *target = ((OdpsWriteSession *) linitial(publication->running))->target;

		if (odps_now_ms() - publication->swept_ms >= SWEEP_INTERVAL_MS)
		{
			keep_sessions_alive(publication);
			report_progress(publication, phase, target->relid);
			publication->swept_ms = odps_now_ms();
		}
		if (step_sessions(publication, phase))
			odps_pump();
		else
			odps_wait(target->client, phase->wait_event);
		MemoryContextReset(publication->scratch);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
}

/*
 * Hears from each session that has been quiet, as all are while a job adds
 * partitions.  One that has expired can be replaced now; found by its commit, it
 * would leave the others published alone.  False if any must be filled again.
 */
static bool
confirm_sessions(OdpsPublication *publication)
{
	MemoryContext caller = MemoryContextSwitchTo(publication->scratch);
	bool confirmed = true;
	ListCell *cell;

	foreach(cell, publication->pool.sessions)
	{
		OdpsWriteSession *session = lfirst(cell);

		if (session->state == ODPS_WRITE_STAGED && !session->control)
			odps_write_keep_alive(session, true);
	}
	foreach(cell, publication->pool.sessions)
	{
		OdpsWriteSession *session = lfirst(cell);

		if (!session->control)
			continue;
		odps_request_finish(session->control, ODPS_WAIT_SESSION);
		odps_write_keep_alive(session, false);
		confirmed &= session->state == ODPS_WRITE_STAGED;
		MemoryContextReset(publication->scratch);
	}
	MemoryContextSwitchTo(caller);
	return confirmed;
}

void
odps_publication_send(OdpsPublication *publication)
{
	do
		run_phase(publication, &sending);
	while (!confirm_sessions(publication));
}

/* Whether the session's rows are visible, or may become so */
static bool
may_be_published(const OdpsWriteSession *session)
{
	return session->state == ODPS_WRITE_COMMITTING || session->state == ODPS_WRITE_PUBLISHED ||
		   session->state == ODPS_WRITE_UNKNOWN;
}

char *
odps_publication_describe(const OdpsPublication *publication)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach(cell, publication->pool.sessions)
	{
		const OdpsWriteSession *session = lfirst(cell);
		const char *outcome = may_be_published(session) ? "unknown" : "not published";

		if (session->state == ODPS_WRITE_NEEDLESS)
			continue;
		if (session->state == ODPS_WRITE_PUBLISHED)
			outcome = "published";
		appendStringInfo(&text, "%sTable %s, session %s: %s", text.len > 0 ? "\n" : "",
						 odps_write_label(session), session->id, outcome);
		if (session->cause)
			appendStringInfo(&text, " (%s)", session->cause);
		appendStringInfoChar(&text, '.');
	}
	return text.data;
}

bool
odps_publication_has_effect(const OdpsPublication *publication)
{
	ListCell *cell;

	foreach(cell, publication->pool.sessions)
	{
		if (may_be_published(lfirst(cell)))
			return true;
	}
	return false;
}

static void
raise_failed_commit(const OdpsWriteSession *session)
{
	if (session->state == ODPS_WRITE_FAILED)
		odps_request_check(session->control);
	ereport(ERROR, (errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not commit to MaxCompute table %s: %s", odps_write_label(session),
						   session->cause),
					errdetail("No row was published.")));
}

void
odps_publication_commit(OdpsPublication *publication)
{
	MemoryContext caller = CurrentMemoryContext;

	publication->pool.committing = true;
	PG_TRY();
	{
		run_phase(publication, &committing);
		if (publication->failed)
			raise_failed_commit(publication->failed);
	}
	PG_CATCH();
	{
		ErrorData *error;

		/* Whatever went wrong, any other SQLSTATE would invite a retry that doubles rows. */
		if (!odps_publication_has_effect(publication))
			PG_RE_THROW();

		/* The error has released the caller's hold, and a cancel must not replace this one. */
		HOLD_INTERRUPTS();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		ereport(ERROR, (errcode(ERRCODE_TRANSACTION_RESOLUTION_UNKNOWN),
						errmsg("commit to MaxCompute is partial or its outcome is unknown: %s",
							   error->message),
						errdetail_internal("%s", odps_publication_describe(publication)),
						errhint("Local changes were rolled back. Check these tables before you run "
								"the transaction again.")));
	}
	PG_END_TRY();
}

static void
abort_sessions(void *arg)
{
	OdpsPublication *publication = arg;
	ListCell *cell;

	foreach(cell, publication->pool.sessions)
	{
		OdpsWriteSession *session = lfirst(cell);

		/* What an abort does to a commit in progress is not known. */
		if (!may_be_published(session))
			odps_write_abort(session);
	}
}

void
odps_publication_abort(OdpsPublication *publication)
{
	ListCell *cell;

	/* Stop the transfers first, or they would use up the time. */
	foreach(cell, publication->pool.sessions)
		odps_write_stop(lfirst(cell));
	odps_best_effort(abort_sessions, publication);
}
