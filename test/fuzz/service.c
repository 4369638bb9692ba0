/*
 * service.c
 *		A service that answers with a fuzzer's bytes.
 *
 * The input is the replies that requests get in turn, each a status line, header
 * lines, an empty line and a body, ended by SEPARATOR.  They take the place of
 * libcurl, so nothing reaches a network; and sleeping only moves a clock.
 */
#include "postgres.h"

#include <openssl/hmac.h>
#include <time.h>

#include "common/pg_prng.h"
#include "utils/memutils.h"

#include "client/transfer.h"
#include "fuzz.h"

#define SEPARATOR "\n~\n"

/* Ends whatever is still going on when the input is used up */
#define LAST_REPLY "400\n\n{\"Code\":\"InvalidParameter\"}"

/* Longer than the client remembers a refusal */
#define MS_BETWEEN_INPUTS 3600000

static const char *replies;
static const char *replies_end;
static int64 clock_ms;

/* Takes the bytes before the next delimiter, or all that are left. */
static OdpsBody
take_until(const char **at, const char *end, const char *delimiter)
{
	const char *found = memmem(*at, end - *at, delimiter, strlen(delimiter));
	OdpsBody part = {.data = *at, .size = (found != NULL ? found : end) - *at};

	*at = found != NULL ? found + strlen(delimiter) : end;
	return part;
}

/* Header lines are kept as transfer.c keeps them: printable, each ended by a NUL. */
static void
set_head(OdpsTransfer *transfer, OdpsBody head)
{
	for (size_t i = 0; i < head.size; i++)
	{
		char c = head.data[i];

		appendStringInfoChar(&transfer->headers, c == '\n' ? '\0' : c >= ' ' && c <= '~' ? c : '?');
	}
	transfer->status = (int) (strtoul(transfer->headers.data, NULL, 10) % 1000);
	if (transfer->status < 200)
	{
		transfer->status = 0;
		transfer->result = CURLE_RECV_ERROR;
	}
}

WRAPPED(OdpsTransfer *, odps_transfer_begin, const OdpsRequest *request, const char *method,
		const char *url, List *header_lines, OdpsBody sent, OdpsRing *ring)
{
	OdpsTransfer *transfer = palloc0(sizeof(OdpsTransfer));
	OdpsBody reply = replies < replies_end ? take_until(&replies, replies_end, SEPARATOR)
										   : (OdpsBody){LAST_REPLY, strlen(LAST_REPLY)};
	const char *body = reply.data;
	size_t size;

	initStringInfo(&transfer->headers);
	initStringInfo(&transfer->reply);
	set_head(transfer, take_until(&body, reply.data + reply.size, "\n\n"));
	size = reply.data + reply.size - body;
	if (ring->data != NULL && transfer->status / 100 == 2)
	{
		size = Min(size, ring->capacity);
		*ring = (OdpsRing){memcpy(ring->data, body, size), ring->capacity, 0, size};
		transfer->streamed = (int64) size;
	}
	else
		appendBinaryStringInfo(&transfer->reply, body, (int) size);
	transfer->bytes_received = (int64) size;
	transfer->sent = transfer->finished = true;
	return transfer;
}

/* The smallest ring holds any input, and AddressSanitizer is slow to map a large one. */
WRAPPED(void, odps_request_stream, OdpsRequest *request, size_t capacity)
{
	__real_odps_request_stream(request, 0);
}

WRAPPED(bool, odps_transfer_make_room, void)
{
	return true;
}

WRAPPED(void, odps_transfer_feed, OdpsTransfer *transfer)
{
}

/* Time passes even in a loop that does not sleep. */
WRAPPED(void, odps_transfers_advance, void)
{
	clock_ms++;
}

WRAPPED(void, odps_transfers_sleep, int timeout_ms)
{
	clock_ms += timeout_ms;
}

WRAPPED(int, clock_gettime, clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){1 + clock_ms / 1000, clock_ms % 1000 * 1000000};
	return 0;
}

/* No reply depends on a signature, and under AddressSanitizer computing one is slow. */
WRAPPED(unsigned char *, HMAC, const EVP_MD *hash, const void *key, int key_size,
		const unsigned char *message, size_t size, unsigned char *digest, unsigned int *digest_size)
{
	*digest_size = EVP_MD_size(hash);
	return memset(digest, 0, *digest_size);
}

OdpsClient *
fuzz_service(const char *data, size_t size)
{
	OdpsClient *client = MemoryContextAlloc(TopTransactionContext, sizeof(OdpsClient));

	*client = (OdpsClient){
		.server_name = "odps",
		.odps_endpoint = "http://127.0.0.1:1/api",
		.project = "demo",
		.stall_timeout_ms = 2000,
		.retry_timeout_ms = 1000,
		.commit_timeout_ms = 1000,
		.id = "fuzzAccessId",
		.key = "fuzzAccessKey",
	};
	replies = data;
	replies_end = data + size;

	/* An input must do the same when it is replayed alone. */
	odps_client_drop_caches();
	pg_prng_seed(&pg_global_prng_state, 0);
	clock_ms += MS_BETWEEN_INPUTS;
	return client;
}
