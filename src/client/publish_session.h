/*
 * publish_session.h
 *		One write session, from its creation to its outcome.  Private to
 *		publish*.c and the two protocols, upload.c and upsert*.c.
 *
 * A step does what can be done now, and returns whether that was anything; its
 * caller waits for the network when no step did.  Only the job that adds missing
 * partitions is waited for in here.
 */
#ifndef ODPS_CLIENT_PUBLISH_SESSION_H
#define ODPS_CLIENT_PUBLISH_SESSION_H

#include "client/publish.h"
#include "client/tunnel.h"

/* In the order in which a session passes through them */
typedef enum OdpsWriteState
{
	ODPS_WRITE_QUEUED,
	ODPS_WRITE_OPENING,
	ODPS_WRITE_FILLING,
	ODPS_WRITE_ABANDONING, /* giving up the remote session, to fill another */
	ODPS_WRITE_STAGED,	   /* the service holds every record */
	ODPS_WRITE_COMMITTING,

	ODPS_WRITE_NEEDLESS, /* it would have emptied a partition that does not exist */
	ODPS_WRITE_PUBLISHED,
	ODPS_WRITE_FAILED, /* not published, and never will be */
	ODPS_WRITE_UNKNOWN,
} OdpsWriteState;

/* What a session's status means once we have asked for its commit */
typedef enum OdpsVerdict
{
	ODPS_VERDICT_OPEN, /* no commit has reached it */
	ODPS_VERDICT_IN_PROGRESS,
	ODPS_VERDICT_PUBLISHED,
	ODPS_VERDICT_DISCARDED,
	ODPS_VERDICT_BROKEN, /* final, but silent about the rows */
} OdpsVerdict;

typedef struct OdpsStatusRule
{
	const char *status;
	OdpsVerdict verdict;
} OdpsStatusRule;

/* What the sessions of a publication share */
typedef struct OdpsWritePool
{
	List *sessions;
	int width;		 /* the most sessions that fill at one time */
	int transfers;	 /* blocks and flushes in flight */
	bool committing; /* too late to replace a session */
} OdpsWritePool;

typedef struct OdpsWriteSession OdpsWriteSession;

/* Where block uploads and upserts differ */
typedef struct OdpsWriteProtocol
{
	const char *suffix;				/* of the table's path, or NULL */
	const char *id_param;			/* names the session in a request */
	const char *id_key;				/* and in a reply */
	const OdpsStatusRule *statuses; /* ends with a NULL status */
	bool polls_by_commit;			/* a commit in progress is followed by repeating it */
	bool stateful;					/* a session needs keep-alives, and can be aborted */

	/* Completes the request that creates a session. */
	void (*prepare_create)(const OdpsWriteSession *session, OdpsRequest *request);

	/* Sets up "filler" in the current memory context, from the reply to that request. */
	void (*begin)(OdpsWriteSession *session, const OdpsJson *reply);

	/* A step of sending.  It ends by calling odps_write_staged or odps_write_restart. */
	bool (*fill)(OdpsWriteSession *session);

	/* Takes "route" from any reply that describes the session; may be NULL. */
	void (*learn_route)(OdpsWriteSession *session, const OdpsJson *reply);
} OdpsWriteProtocol;

extern const OdpsWriteProtocol odps_upload_protocol;
extern const OdpsWriteProtocol odps_upsert_protocol;

struct OdpsWriteSession
{
	const OdpsBatch *batch;
	const OdpsTarget *target;
	const OdpsWriteProtocol *protocol;
	OdpsWritePool *pool;
	MemoryContext context; /* the publication's */
	char *partition;	   /* as the tunnel takes it, or NULL */
	bool partition_added;
	bool opened_blind; /* the session was asked for before that */

	OdpsWriteState state;
	char *id;			  /* NULL while there is no remote session */
	char *route;		  /* the worker that takes the commit, or NULL */
	OdpsRequest *control; /* the latest request that carries no records, or NULL */
	int64 contact_ms;	  /* when the session was last created or reloaded */
	OdpsBackoff backoff;  /* of restarts */
	int restart_delay_ms;

	/* Sending */
	int64 rows;
	int64 bytes;
	int64 rows_sent;
	int64 bytes_sent;
	int64 table_bytes; /* of all the target's batches */
	int max_blocks;	   /* once the service has refused a block id; else 0 */
	int transfers;	   /* this session's share of the pool's */
	MemoryContext fill_context;
	const OdpsSchema *schema;	/* the session's own, while it fills */
	OdpsCompression pieces;		/* odps_piece_compression() of the target's */
	OdpsCompressor *compressor; /* of those */
	void *filler;

	/* Committing */
	bool asking;   /* "control" is a reload */
	bool accepted; /* in progress, says the service; and its worker has not moved */
	bool in_doubt; /* a commit may have taken, or may yet take, effect */
	int polls;
	int64 deadline_ms;
	char *cause; /* of FAILED or UNKNOWN */
};

#define ODPS_ROUTE_HEADER "odps-tunnel-routed-server"

/* publish_session.c */

extern OdpsWriteSession *odps_write_session_create(const OdpsBatch *batch, OdpsWritePool *pool);

/* A step of a session that is QUEUED, OPENING, FILLING or ABANDONING */
extern bool odps_write_step(OdpsWriteSession *session);

/* For a STAGED session, now and then.  One that has expired goes back to QUEUED. */
extern void odps_write_keep_alive(OdpsWriteSession *session, bool may_start);

/* Drops the session's requests and buffers.  Never raises. */
extern void odps_write_stop(OdpsWriteSession *session);

/* Starts the abort of the remote session, if there is one to abort. */
extern void odps_write_abort(OdpsWriteSession *session);

/* "demo.t" or "demo.t, partition ds=1" */
extern char *odps_write_label(const OdpsWriteSession *session);

/* Replaces "control" by a request that is not started; "routed" sends it to the session's worker.
 */
extern OdpsRequest *odps_write_control(OdpsWriteSession *session, const char *method, bool routed);
extern void odps_write_drop_control(OdpsWriteSession *session);

/* What the status in a reply means; false for one that is absent or unheard of */
extern bool odps_write_verdict(const OdpsWriteSession *session, const OdpsJson *reply,
							   OdpsVerdict *verdict);

/* Whether a request failed in a way that another session could cure */
extern bool odps_write_needs_new_session(const OdpsRequest *request);

/* Whether a reload that has ended shows the session to be past use */
extern bool odps_write_lost(const OdpsWriteSession *session, const OdpsRequest *reload);

extern void odps_write_set_route(OdpsWriteSession *session, const char *worker);

/* For odps_compress_frame, in the current memory context; NULL if pieces are sent as they are */
extern OdpsCompressor *odps_write_framer(const OdpsWriteSession *session);

/* Compresses "raw" onto a body that has been begun, and empties it. */
extern void odps_write_add_piece(OdpsWriteSession *session, StringInfo raw, OdpsPiece *sum,
								 StringInfo body);

/* The same for the last records, if any, with the stream's trailer and the epilogue */
extern void odps_write_end_body(OdpsWriteSession *session, const OdpsTally *tally, StringInfo raw,
								OdpsPiece *sum, StringInfo body);

/* Whether a filling session has been quiet for too long */
extern bool odps_write_needs_contact(const OdpsWriteSession *session);

/* The request of a block or flush holds one of the target's streams from begin to end. */
extern bool odps_write_stream_free(const OdpsWriteSession *session);
extern OdpsRequest *odps_write_begin_transfer(OdpsWriteSession *session);
extern void odps_write_end_transfer(OdpsWriteSession *session, OdpsRequest *request);

/* Every record has arrived.  This frees the filler, as a restart does. */
extern void odps_write_staged(OdpsWriteSession *session);

/*
 * Sends everything again, into a new session.  Once retry_timeout is used up it
 * raises instead: the failure of "request" or, if that is NULL, "cause".
 */
extern void odps_write_restart(OdpsWriteSession *session, const OdpsRequest *request,
							   const char *cause);

/* Raises: the session's table is not the one that the records were encoded for. */
extern void odps_write_table_changed(const OdpsWriteSession *session, const char *detail)
	__attribute__((noreturn));

/* publish_commit.c */

/* A step of a session that is STAGED or COMMITTING.  It raises for local causes only. */
extern bool odps_write_commit_step(OdpsWriteSession *session);

#endif
