/*
 * transfer.c
 *		Decides how libcurl is driven inside a backend.
 *
 * libcurl's callbacks must not raise, because a longjmp would tear through its
 * state.  They allocate only in ways that can fail quietly, and pause the
 * transfer for anything else.
 */
#include "postgres.h"

#include <signal.h>

#include "storage/fd.h"

#include "client/clock.h"
#include "client/connection.h"
#include "client/transfer.h"

/* Without CURLOPT_PREREQFUNCTION, nothing stops libcurl from sending a commit twice. */
#if !CURL_AT_LEAST_VERSION(7, 80, 0)
#error "odps_fdw needs libcurl 7.80 or later"
#endif

#define MAX_CONNECTIONS 128

/* Kept open beyond those in use, so that two endpoints do not push each other out. */
#define SPARE_CONNECTIONS 8

#define MAX_HEADERS_SIZE 65536
#define BULK_BUFFER_SIZE (256L * 1024)

static CURLM *multi;
static dlist_head running = DLIST_STATIC_INIT(running);
static int nrunning;
static int reserved_descriptors;

/* A resolver thread inherits the mask, and must never run the backend's signal handlers. */
static sigset_t
block_signals(void)
{
	sigset_t all;
	sigset_t previous;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	return previous;
}

static void
make_printable(char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
	{
		if ((unsigned char) text[i] < ' ' || (unsigned char) text[i] > '~')
			text[i] = ' ';
	}
}

/* Runs inside callbacks, so it records trouble instead of raising it. */
static bool
append_bounded(OdpsTransfer *transfer, StringInfo buffer, const char *data, size_t size,
			   size_t limit)
{
	size_t needed = buffer->len + size + 1;

	if (needed > limit + 1)
	{
		transfer->result = CURLE_FILESIZE_EXCEEDED;
		return false;
	}
	if (needed > (size_t) buffer->maxlen)
	{
		size_t capacity = Min(2 * needed, limit + 1);
		char *larger = MemoryContextAllocExtended(transfer->context, capacity, MCXT_ALLOC_NO_OOM);

		if (!larger)
		{
			transfer->result = CURLE_OUT_OF_MEMORY;
			return false;
		}
		memcpy(larger, buffer->data, buffer->len);
		pfree(buffer->data);
		buffer->data = larger;
		buffer->maxlen = (int) capacity;
	}
	appendBinaryStringInfo(buffer, data, (int) size);
	return true;
}

/* Keeps the header lines of the final reply, each ended by a NUL. */
static size_t
on_header(char *line, size_t unit, size_t size, void *arg)
{
	OdpsTransfer *transfer = arg;
	StringInfo headers = &transfer->headers;

	/* Trailers of a chunked body are of no use. */
	if (transfer->status != 0)
		return size;
	if (line[0] == '\r' || line[0] == '\n')
	{
		long status = 0;

		curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
		if (status >= 200)
		{
			transfer->status = (int) status;
			curl_easy_setopt(transfer->easy, CURLOPT_FORBID_REUSE, 0L);
		}
		return size;
	}
	if (!append_bounded(transfer, headers, line, size, MAX_HEADERS_SIZE))
		return 0;
	make_printable(headers->data + headers->len - size, size);
	for (int end = headers->len - 1; end >= 0 && headers->data[end] == ' '; end--)
		headers->data[end] = '\0';
	return size;
}

static size_t
on_body(char *data, size_t unit, size_t size, void *arg)
{
	OdpsTransfer *transfer = arg;
	OdpsRing *ring = transfer->ring;

	if (ring->data && transfer->status / 100 == 2)
	{
		size_t end = (ring->start + ring->size) % ring->capacity;
		size_t before_wrap = Min(size, ring->capacity - end);

		if (size > ring->capacity - ring->size)
		{
			transfer->paused |= CURLPAUSE_RECV;
			return CURL_WRITEFUNC_PAUSE;
		}
		memcpy(ring->data + end, data, before_wrap);
		memcpy(ring->data, data + before_wrap, size - before_wrap);
		ring->size += size;
		transfer->streamed += (int64) size;
	}
	else if (!append_bounded(transfer, &transfer->reply, data, size, ODPS_MAX_REPLY_SIZE))
		return 0;
	transfer->bytes_received += (int64) size;
	return size;
}

static size_t
on_body_wanted(char *buffer, size_t unit, size_t count, void *arg)
{
	OdpsTransfer *transfer = arg;
	size_t size = Min(unit * count, transfer->body.size);

	if (transfer->body_ended)
		return 0;
	if (size == 0)
	{
		transfer->paused |= CURLPAUSE_SEND;
		return CURL_READFUNC_PAUSE;
	}
	memcpy(buffer, transfer->body.data, size);
	transfer->body.data += size;
	transfer->body.size -= size;
	return size;
}

/*
 * When a reused connection dies unanswered, libcurl sends the request again
 * without telling anyone, whatever the method.  Only attempt.c can know whether
 * that is safe, so the second sending is refused.
 */
static int
on_connected(void *arg, char *remote_ip, char *local_ip, int remote_port, int local_port)
{
	OdpsTransfer *transfer = arg;

	if (transfer->sent)
	{
		transfer->result = CURLE_GOT_NOTHING;
		return CURL_PREREQFUNC_ABORT;
	}
	transfer->sent = true;
	return CURL_PREREQFUNC_OK;
}

static void
release(void *arg)
{
	OdpsTransfer *transfer = arg;

	if (transfer->easy)
	{
		curl_multi_remove_handle(multi, transfer->easy);
		curl_easy_cleanup(transfer->easy);
		transfer->easy = NULL;
		dlist_delete(&transfer->node);
		nrunning--;
	}
	curl_slist_free_all(transfer->header_lines);
	transfer->header_lines = NULL;
}

/* A result that a callback recorded is the cause of the one that libcurl reports. */
static void
finish(OdpsTransfer *transfer, CURLcode result)
{
	if (transfer->result == CURLE_OK)
		transfer->result = result;

	/* libcurl takes a connection that closes amid the headers for a reply without a body. */
	if (transfer->result == CURLE_OK && transfer->status == 0)
		transfer->result = CURLE_GOT_NOTHING;
	if (transfer->result == CURLE_SEND_FAIL_REWIND || transfer->result == CURLE_GOT_NOTHING)
		strlcpy(transfer->error, "the connection was closed without a reply", CURL_ERROR_SIZE);
	if (transfer->result == CURLE_FILESIZE_EXCEEDED)
		snprintf(transfer->error, CURL_ERROR_SIZE,
				 "the reply is larger than the limit of %zu MB, or its headers than %d kB",
				 ODPS_MAX_REPLY_SIZE / 1024 / 1024, MAX_HEADERS_SIZE / 1024);
	if (transfer->error[0] == '\0')
		strlcpy(transfer->error, curl_easy_strerror(transfer->result), CURL_ERROR_SIZE);
	make_printable(transfer->error, strlen(transfer->error));
	transfer->finished = true;
	curl_easy_setopt(transfer->easy, CURLOPT_ERRORBUFFER, NULL);
	release(transfer);
}

void
odps_transfer_abandon(OdpsTransfer *transfer, CURLcode result, const char *cause)
{
	strlcpy(transfer->error, cause, CURL_ERROR_SIZE);
	finish(transfer, result);
}

static void
start_libcurl(void)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
		multi = curl_multi_init();
	if (!multi)
		elog(ERROR, "could not initialize libcurl");

	/* The multi handle keeps a socket pair for waking itself. */
	ReserveExternalFD();
	ReserveExternalFD();
}

bool
odps_transfer_make_room(void)
{
	int wanted = Min(nrunning + 1 + SPARE_CONNECTIONS, MAX_CONNECTIONS);
	dlist_iter iter;

	if (!multi)
		start_libcurl();
	while (reserved_descriptors < wanted && AcquireExternalFD())
	{
		reserved_descriptors++;
		curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long) reserved_descriptors);
		curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, (long) reserved_descriptors);
	}
	if (reserved_descriptors == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("could not connect to MaxCompute: too many open files"),
				errhint("Raise max_files_per_process."));
	if (nrunning < reserved_descriptors)
		return true;

	/* A scan that nobody is reading would hold its connections for ever; it can resume. */
	dlist_foreach(iter, &running)
	{
		OdpsTransfer *transfer = dlist_container(OdpsTransfer, node, iter.cur);

		if (transfer->paused & CURLPAUSE_RECV)
		{
			odps_transfer_abandon(transfer, CURLE_PARTIAL_FILE,
								  "the connection was needed for another request");
			return true;
		}
	}
	return false;
}

static void
add_header(OdpsTransfer *transfer, const char *line)
{
	struct curl_slist *lines = curl_slist_append(transfer->header_lines, line);

	if (!lines)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	transfer->header_lines = lines;
}

static void
set_message(OdpsTransfer *transfer, const char *method, List *header_lines)
{
	ListCell *cell;

	foreach(cell, header_lines)
		add_header(transfer, lfirst(cell));
	add_header(transfer, "Expect:");

	if (transfer->body.source)
	{
		ODPS_CURL_SET(transfer->easy, CURLOPT_UPLOAD, 1L);
		ODPS_CURL_SET(transfer->easy, CURLOPT_READFUNCTION, on_body_wanted);
		ODPS_CURL_SET(transfer->easy, CURLOPT_READDATA, transfer);
	}
	else if (transfer->body.data)
	{
		ODPS_CURL_SET(transfer->easy, CURLOPT_POSTFIELDSIZE_LARGE,
					  (curl_off_t) transfer->body.size);
		ODPS_CURL_SET(transfer->easy, CURLOPT_POSTFIELDS, transfer->body.data);
	}
	else
		add_header(transfer, "Content-Length: 0");

	if (transfer->body.source || transfer->body.size > BULK_BUFFER_SIZE)
		ODPS_CURL_SET(transfer->easy, CURLOPT_UPLOAD_BUFFERSIZE, BULK_BUFFER_SIZE);
	if (transfer->ring->data)
		ODPS_CURL_SET(transfer->easy, CURLOPT_BUFFERSIZE, BULK_BUFFER_SIZE);
	ODPS_CURL_SET(transfer->easy, CURLOPT_CUSTOMREQUEST, method);
	ODPS_CURL_SET(transfer->easy, CURLOPT_HTTPHEADER, transfer->header_lines);
	ODPS_CURL_SET(transfer->easy, CURLOPT_USERAGENT, "odps_fdw/" ODPS_FDW_VERSION);
}

OdpsTransfer *
odps_transfer_begin(const OdpsRequest *request, const char *method, const char *url,
					List *header_lines, OdpsBody body, OdpsRing *ring)
{
	OdpsTransfer *transfer = palloc0(sizeof(OdpsTransfer));

	transfer->context = CurrentMemoryContext;
	transfer->body = body;
	transfer->ring = ring;
	transfer->moved_ms = odps_attended_ms();
	transfer->stall_limit_ms = (int64) request->client->stall_timeout_ms + request->hold_ms;
	initStringInfo(&transfer->headers);
	initStringInfo(&transfer->reply);

	transfer->easy = curl_easy_init();
	if (!transfer->easy)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	nrunning++;
	dlist_push_tail(&running, &transfer->node);
	transfer->on_reset = (MemoryContextCallback){.func = release, .arg = transfer};
	MemoryContextRegisterResetCallback(transfer->context, &transfer->on_reset);

	ODPS_CURL_SET(transfer->easy, CURLOPT_URL, url);
	ODPS_CURL_SET(transfer->easy, CURLOPT_PRIVATE, transfer);
	ODPS_CURL_SET(transfer->easy, CURLOPT_ERRORBUFFER, transfer->error);
	ODPS_CURL_SET(transfer->easy, CURLOPT_PREREQFUNCTION, on_connected);
	ODPS_CURL_SET(transfer->easy, CURLOPT_PREREQDATA, transfer);
	ODPS_CURL_SET(transfer->easy, CURLOPT_HEADERFUNCTION, on_header);
	ODPS_CURL_SET(transfer->easy, CURLOPT_HEADERDATA, transfer);
	ODPS_CURL_SET(transfer->easy, CURLOPT_WRITEFUNCTION, on_body);
	ODPS_CURL_SET(transfer->easy, CURLOPT_WRITEDATA, transfer);

	/*
	 * Until the headers have ended; libcurl 8 would pool a connection that was cut
	 * amid them.  It reads this flag only as a transfer ends, so it can change late.
	 */
	ODPS_CURL_SET(transfer->easy, CURLOPT_FORBID_REUSE, 1L);
	odps_set_connection(transfer->easy, request->client);
	set_message(transfer, method, header_lines);

	if (curl_multi_add_handle(multi, transfer->easy) != CURLM_OK)
		elog(ERROR, "libcurl refused a transfer");
	return transfer;
}

void
odps_transfer_feed(OdpsTransfer *transfer)
{
	OdpsBody *body = &transfer->body;
	int paused = transfer->paused;

	if (transfer->finished)
		return;
	if (body->source && body->size == 0 && !transfer->body_ended)
	{
		body->size = body->source(body->arg, transfer->body_offset, &body->data);
		transfer->body_offset += body->size;
		transfer->body_ended = body->size == 0;
		paused &= ~CURLPAUSE_SEND;
	}

	/* Each pause makes libcurl copy its buffer aside, so wait for ample room. */
	if (transfer->ring->size <= transfer->ring->capacity / 2)
		paused &= ~CURLPAUSE_RECV;

	if (paused != transfer->paused)
	{
		CURLcode result;

		/* Resuming delivers held data at once, and that can pause the transfer anew. */
		transfer->paused = paused;
		result = curl_easy_pause(transfer->easy, paused);
		if (result != CURLE_OK)
			finish(transfer, result);
	}
}

char *
odps_transfer_header(const OdpsTransfer *transfer, const char *name)
{
	size_t length = strlen(name);
	char *end = transfer->headers.data + transfer->headers.len;

	for (char *line = transfer->headers.data; line < end; line += strlen(line) + 1)
	{
		if (pg_strncasecmp(line, name, length) == 0 && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " ");
	}
	return NULL;
}

static void
watch_for_stall(OdpsTransfer *transfer, int64 attended_ms)
{
	int64 moved = transfer->bytes_sent + transfer->bytes_received + transfer->headers.len;

	if (moved != transfer->moved || transfer->paused || !transfer->sent)
		transfer->moved_ms = attended_ms;
	transfer->moved = moved;

	if (attended_ms - transfer->moved_ms > transfer->stall_limit_ms)
		odps_transfer_abandon(transfer, CURLE_OPERATION_TIMEDOUT,
							  "the connection was silent for longer than stall_timeout");
}

void
odps_transfers_advance(void)
{
	int64 attended_ms = odps_attended_ms(); /* read while backing off too, so that it runs */
	sigset_t signals;
	CURLMcode result;
	CURLMsg *message;
	dlist_mutable_iter iter;
	int count;

	if (nrunning == 0)
		return;
	signals = block_signals();
	result = curl_multi_perform(multi, &count);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	if (result != CURLM_OK)
		elog(ERROR, "libcurl failed: %s", curl_multi_strerror(result));

	dlist_foreach_modify(iter, &running)
	{
		OdpsTransfer *transfer = dlist_container(OdpsTransfer, node, iter.cur);
		curl_off_t uploaded = 0;

		curl_easy_getinfo(transfer->easy, CURLINFO_SIZE_UPLOAD_T, &uploaded);
		transfer->bytes_sent = uploaded;
	}
	while ((message = curl_multi_info_read(multi, &count)) != NULL)
	{
		char *transfer;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		finish((OdpsTransfer *) transfer, message->data.result);
	}
	dlist_foreach_modify(iter, &running)
		watch_for_stall(dlist_container(OdpsTransfer, node, iter.cur), attended_ms);
}

void
odps_transfers_sleep(int timeout_ms)
{
	if (!multi)
		start_libcurl();
	if (curl_multi_poll(multi, NULL, 0, timeout_ms, NULL) != CURLM_OK)
		elog(ERROR, "could not wait for MaxCompute's sockets");
}
