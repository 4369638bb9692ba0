/*
 * publish_session.c
 *		How a write session is opened, kept alive and given up.
 *
 * Until its commit a session has changed nothing, so one that is lost or can no
 * longer be trusted is simply replaced: every record is sent again.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "client/publish_session.h"

/* As the Java SDK does */
#define KEEP_ALIVE_MS 30000

OdpsWriteSession *
odps_write_session_create(const OdpsBatch *batch, OdpsWritePool *pool)
{
	OdpsWriteSession *session = palloc0(sizeof(OdpsWriteSession));
	const OdpsSchema *schema = &batch->target->info->schema;

	session->batch = batch;
	session->target = batch->target;
	session->protocol = batch->target->keyed ? &odps_upsert_protocol : &odps_upload_protocol;
	session->pieces = odps_piece_compression(batch->target->compression);
	session->pool = pool;
	session->context = CurrentMemoryContext;
	session->partition = odps_tunnel_partition(schema, batch->values, schema->npartition_keys);
	for (int i = 0; i < batch->nruns; i++)
	{
		session->rows += batch->runs[i].tally.count;
		session->bytes += batch->runs[i].size;
	}
	return session;
}

char *
odps_write_label(const OdpsWriteSession *session)
{
	char *table = odps_table_label(&session->target->info->name);

	return session->partition ? psprintf("%s, partition %s", table, session->partition) : table;
}

static OdpsRequest *
session_request(const OdpsWriteSession *session, const char *method)
{
	const OdpsTarget *target = session->target;
	OdpsRequest *request = odps_tunnel_table_request(
		target->client, method, &target->info->name, session->partition, session->protocol->suffix,
		session->state == ODPS_WRITE_COMMITTING ? "commit to" : "write to");

	odps_request_param(request, session->protocol->id_param, session->id);
	return request;
}

void
odps_write_drop_control(OdpsWriteSession *session)
{
	if (session->control)
		odps_request_free(session->control);
	session->control = NULL;
}

OdpsRequest *
odps_write_control(OdpsWriteSession *session, const char *method, bool routed)
{
	MemoryContext caller = MemoryContextSwitchTo(session->context);

	odps_write_drop_control(session);
	session->control = session_request(session, method);
	if (routed)
		odps_request_header(session->control, ODPS_ROUTE_HEADER, session->route);
	session->contact_ms = odps_now_ms();
	MemoryContextSwitchTo(caller);
	return session->control;
}

bool
odps_write_verdict(const OdpsWriteSession *session, const OdpsJson *reply, OdpsVerdict *verdict)
{
	const char *status = odps_json_text(reply, "status");

	for (const OdpsStatusRule *rule = session->protocol->statuses; status && rule->status; rule++)
	{
		if (pg_strcasecmp(status, rule->status) == 0)
		{
			*verdict = rule->verdict;
			return true;
		}
	}
	return false;
}

bool
odps_write_needs_new_session(const OdpsRequest *request)
{
	return request->failure == ODPS_FAILURE_SESSION_GONE ||
		   odps_request_failed_with(request, "DataVersionConflict");
}

bool
odps_write_lost(const OdpsWriteSession *session, const OdpsRequest *reload)
{
	OdpsVerdict verdict;

	if (reload->failure != ODPS_FAILURE_NONE)
		return odps_write_needs_new_session(reload);
	return odps_write_verdict(session, odps_json_parse(reload->reply.data, reload->reply.len),
							  &verdict) &&
		   verdict != ODPS_VERDICT_OPEN;
}

void
odps_write_set_route(OdpsWriteSession *session, const char *worker)
{
	if (!session->route || strcmp(session->route, worker) != 0)
		session->route = MemoryContextStrdup(session->context, worker);
}

OdpsCompressor *
odps_write_framer(const OdpsWriteSession *session)
{
	OdpsCompression compression = session->target->compression;

	return compression != session->pieces ? odps_compressor_create(compression) : NULL;
}

void
odps_write_add_piece(OdpsWriteSession *session, StringInfo raw, OdpsPiece *sum, StringInfo body)
{
	odps_body_add(session->pieces, sum,
				  odps_compress_piece(session->compressor, raw->data, raw->len, body));
	resetStringInfo(raw);
}

void
odps_write_end_body(OdpsWriteSession *session, const OdpsTally *tally, StringInfo raw,
					OdpsPiece *sum, StringInfo body)
{
	odps_write_trailer(tally, raw);
	odps_write_add_piece(session, raw, sum, body);
	odps_body_end(session->pieces, *sum, body);
}

bool
odps_write_stream_free(const OdpsWriteSession *session)
{
	return session->pool->transfers < session->target->streams;
}

OdpsRequest *
odps_write_begin_transfer(OdpsWriteSession *session)
{
	OdpsRequest *request = session_request(session, "PUT");
	OdpsCompression compression = session->target->compression;

	if (compression != ODPS_COMPRESSION_NONE)
		odps_request_header(request, "Content-Encoding", odps_compression_encoding(compression));
	session->transfers++;
	session->pool->transfers++;
	return request;
}

void
odps_write_end_transfer(OdpsWriteSession *session, OdpsRequest *request)
{
	odps_request_free(request);
	session->transfers--;
	session->pool->transfers--;
}

void
odps_write_stop(OdpsWriteSession *session)
{
	odps_write_drop_control(session);
	if (session->fill_context)
		MemoryContextDelete(session->fill_context);
	session->fill_context = NULL;
	session->filler = NULL;
	session->pool->transfers -= session->transfers;
	session->transfers = 0;
}

void
odps_write_staged(OdpsWriteSession *session)
{
	odps_write_stop(session);
	session->state = ODPS_WRITE_STAGED;
}

void
odps_write_abort(OdpsWriteSession *session)
{
	if (!session->id || !session->protocol->stateful)
		return;
	odps_write_control(session, "DELETE", true)->retry = ODPS_RETRY_NEVER;
	odps_request_start(session->control);
}

static void
queue_again(OdpsWriteSession *session)
{
	odps_write_drop_control(session);
	session->id = NULL;
	session->rows_sent = 0;
	session->bytes_sent = 0;
	session->state = ODPS_WRITE_QUEUED;
}

/* Counts a lost session; raises if there have been too many. */
static void
allow_restart(OdpsWriteSession *session, const OdpsRequest *request, const char *cause)
{
	session->restart_delay_ms = odps_backoff_next(&session->backoff, session->target->client);
	if (session->restart_delay_ms >= 0)
		return;
	if (request)
		odps_request_check(request);
	ereport(ERROR,
			(errcode(ERRCODE_CONNECTION_FAILURE),
			 errmsg("could not write to MaxCompute table %s: %s", odps_write_label(session), cause),
			 errdetail("No row was published."),
			 errhint("Run the transaction again, or raise the server's option retry_timeout.")));
}

void
odps_write_restart(OdpsWriteSession *session, const OdpsRequest *request, const char *cause)
{
	allow_restart(session, request, cause);
	odps_write_stop(session);
	odps_write_abort(session);
	session->state = ODPS_WRITE_ABANDONING;
}

bool
odps_write_needs_contact(const OdpsWriteSession *session)
{
	/* A short stall_timeout says that quiet does not last long on this link. */
	int interval = Min(KEEP_ALIVE_MS, session->target->client->stall_timeout_ms / 4);

	return session->protocol->stateful && odps_now_ms() - session->contact_ms >= interval;
}

void
odps_write_keep_alive(OdpsWriteSession *session, bool may_start)
{
	OdpsRequest *reload = session->control;

	if (!reload)
	{
		if (may_start && odps_write_needs_contact(session))
			odps_request_start(odps_write_control(session, "GET", false));
		return;
	}
	if (!odps_request_done(reload))
		return;

	session->protocol->learn_route(session, odps_json_parse(reload->reply.data, reload->reply.len));

	/* Any other trouble is left for the commit to find. */
	if (!session->pool->committing && odps_write_lost(session, reload))
	{
		allow_restart(session, reload, "the upsert session ended before its commit");
		queue_again(session);
	}
	odps_write_drop_control(session);
}

static char *
describe_column(const OdpsSchema *schema, int index)
{
	if (index >= schema->ncolumns)
		return pstrdup("absent");
	return psprintf("\"%s\" %s", schema->columns[index].name, schema->columns[index].type_text);
}

/*
 * Records name their fields by position, so under any other schema than the one
 * that they were encoded for, values could land in the wrong columns.
 */
static void
check_schema(const OdpsWriteSession *session, const OdpsSchema *actual)
{
	const OdpsSchema *expected = &session->target->info->schema;

	for (int i = 0; i < Max(actual->ncolumns, expected->ncolumns); i++)
	{
		if (i < Min(actual->ncolumns, expected->ncolumns) &&
			pg_strcasecmp(actual->columns[i].name, expected->columns[i].name) == 0 &&
			odps_type_equal(actual->columns[i].type, expected->columns[i].type))
			continue;
		odps_write_table_changed(session, psprintf("Column %d was %s, and is now %s.", i + 1,
												   describe_column(expected, i),
												   describe_column(actual, i)));
	}
}

void
odps_write_table_changed(const OdpsWriteSession *session, const char *detail)
{
	odps_client_drop_caches();
	ereport(ERROR, (errcode(ERRCODE_FDW_INCONSISTENT_DESCRIPTOR_INFORMATION),
					errmsg("MaxCompute table %s changed after its definition was read",
						   odps_table_label(&session->target->info->name)),
					errdetail_internal("%s", detail),
					errhint("No row was published. Run the transaction again.")));
}

static bool
empties_partition(const OdpsWriteSession *session)
{
	return session->batch->nruns == 0;
}

/*
 * Partitions are not looked up beforehand: most writes find theirs.  Where one is
 * missing others probably are, and one job adds them all.
 */
static void
add_partitions(OdpsWriteSession *session)
{
	const OdpsTarget *target = session->target;
	List *partitions = NIL;
	ListCell *cell;

	foreach(cell, session->pool->sessions)
	{
		OdpsWriteSession *other = lfirst(cell);

		if (other->target != target || other->partition_added || other->id ||
			empties_partition(other))
			continue;
		partitions = lappend(partitions, other->batch->values);
		other->partition_added = true;
	}
	odps_add_partitions(target->client, &target->info->name, &target->info->schema, partitions);
}

static void
start_opening(OdpsWriteSession *session)
{
	OdpsRequest *request = odps_write_control(session, "POST", false);

	request->rate_limit = ODPS_LIMIT_UPLOAD_SESSIONS;
	session->protocol->prepare_create(session, request);
	session->opened_blind = session->partition && !session->partition_added;
	session->state = ODPS_WRITE_OPENING;
	odps_request_start_after(request, session->restart_delay_ms);
}

static void
finish_opening(OdpsWriteSession *session)
{
	OdpsRequest *request = session->control;
	const OdpsJson *reply;
	const char *id;
	MemoryContext caller;

	if (odps_request_failed_with(request, "NoSuchPartition") && session->opened_blind)
	{
		queue_again(session);
		if (empties_partition(session))
			session->state = ODPS_WRITE_NEEDLESS;
		else if (!session->partition_added)
			add_partitions(session);
		return;
	}

	/* The table may have been replaced by one of the other kind, which a retry should see. */
	if (request->failure == ODPS_FAILURE_UNSUPPORTED)
		odps_client_drop_caches();
	odps_request_check(request);

	session->fill_context =
		AllocSetContextCreate(session->context, "odps_fdw write session", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(session->fill_context);
	reply = odps_reply_json(request);
	id = odps_json_text(reply, session->protocol->id_key);
	if (!id || id[0] == '\0')
		odps_reply_malformed(request, "the session id");
	session->id = MemoryContextStrdup(session->context, id);
	session->contact_ms = odps_now_ms();
	if (session->protocol->learn_route)
		session->protocol->learn_route(session, reply);

	session->schema = odps_tunnel_schema(request, reply);
	check_schema(session, session->schema);
	session->compressor = odps_compressor_create(session->pieces);
	session->protocol->begin(session, reply);
	MemoryContextSwitchTo(caller);

	odps_write_drop_control(session);
	session->state = ODPS_WRITE_FILLING;
}

bool
odps_write_step(OdpsWriteSession *session)
{
	if (session->state == ODPS_WRITE_FILLING)
		return session->protocol->fill(session);

	if (session->state == ODPS_WRITE_QUEUED)
		start_opening(session);
	else if (session->state == ODPS_WRITE_OPENING && odps_request_done(session->control))
		finish_opening(session);
	else if (!session->control || odps_request_done(session->control))
		queue_again(session); /* however its abort went, the old session is never committed */
	else
		return false;
	return true;
}
