/*
 * sign.c
 *		Decides what a request's signature covers, and computes it.
 */
#include "postgres.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <time.h>

#include "lib/stringinfo.h"
#include "pgtime.h"

#include "client/sign.h"
#include "client/text.h"

#define SIGNED_PREFIX "x-odps-"
#define V4_PRODUCT "odps"
#define V4_TERMINATOR "aliyun_v4_request"

typedef struct Digest
{
	unsigned char bytes[EVP_MAX_MD_SIZE];
	unsigned int size;
} Digest;

static Digest
hmac(const EVP_MD *hash, const void *key, size_t key_size, const char *message)
{
	Digest digest;

	if (!HMAC(hash, key, (int) key_size, (const unsigned char *) message, strlen(message),
			  digest.bytes, &digest.size))
		elog(ERROR, "could not compute the signature of a MaxCompute request");
	return digest;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((OdpsPair *) lfirst(a))->name, ((OdpsPair *) lfirst(b))->name);
}

static List *
sorted(List *pairs)
{
	pairs = list_copy(pairs);
	list_sort(pairs, compare_names);
	return pairs;
}

static const char *
header_value(List *headers, const char *name)
{
	ListCell *cell;

	foreach(cell, headers)
	{
		OdpsPair *header = lfirst(cell);

		if (strcmp(header->name, name) == 0)
			return header->value;
	}
	return "";
}

static char *
string_to_sign(const char *method, const char *path, List *params, List *headers, const char *date)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	appendStringInfo(&text, "%s\n%s\n%s\n%s\n", method, header_value(headers, "content-md5"),
					 header_value(headers, "content-type"), date);
	foreach(cell, sorted(headers))
	{
		OdpsPair *header = lfirst(cell);

		if (strncmp(header->name, SIGNED_PREFIX, strlen(SIGNED_PREFIX)) == 0)
			appendStringInfo(&text, "%s:%s\n", header->name, header->value);
	}
	appendStringInfoString(&text, odps_percent_decode(path));
	foreach(cell, sorted(params))
	{
		OdpsPair *param = lfirst(cell);

		appendStringInfo(&text, "%c%s%s%s", foreach_current_index(cell) == 0 ? '?' : '&',
						 param->name, param->value[0] ? "=" : "", param->value);
	}
	return text.data;
}

static Digest
derive_v4_key(const char *secret, const char *day, const char *region)
{
	const char *seed = psprintf("aliyun_v4%s", secret);
	const char *scope[] = {region, V4_PRODUCT, V4_TERMINATOR};
	Digest key = hmac(EVP_sha256(), seed, strlen(seed), day);

	for (size_t i = 0; i < lengthof(scope); i++)
		key = hmac(EVP_sha256(), key.bytes, key.size, scope[i]);
	return key;
}

List *
odps_sign(OdpsCredentials *credentials, const char *region, const char *method, const char *path,
		  List *params, List *headers)
{
	pg_time_t now = time(NULL);
	struct pg_tm utc = *pg_gmtime(&now);
	char date[64];
	char *text;
	const char *identity = credentials->id;
	unsigned char *encoded = palloc((Size) 2 * EVP_MAX_MD_SIZE);
	Digest digest;
	List *lines = NIL;
	ListCell *cell;

	/* Unlike strftime, this writes English names under any locale. */
	pg_strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S GMT", &utc);
	text = string_to_sign(method, path, params, headers, date);

	if (region)
	{
		char day[16];
		Digest key;

		pg_strftime(day, sizeof(day), "%Y%m%d", &utc);
		key = derive_v4_key(credentials->key, day, region);
		digest = hmac(EVP_sha1(), key.bytes, key.size, text);
		identity = psprintf("%s/%s/%s/" V4_PRODUCT "/" V4_TERMINATOR, credentials->id, day,
							odps_percent_encode(region));
	}
	else
		digest = hmac(EVP_sha1(), credentials->key, strlen(credentials->key), text);
	EVP_EncodeBlock(encoded, digest.bytes, (int) digest.size);
	credentials->signature = (char *) encoded;

	foreach(cell, headers)
	{
		OdpsPair *header = lfirst(cell);

		lines = lappend(lines, psprintf("%s: %s", header->name, header->value));
	}
	lines = lappend(lines, psprintf("Date: %s", date));
	lines = lappend(lines, psprintf("Authorization: ODPS %s:%s", identity, credentials->signature));
	if (credentials->token)
		lines = lappend(lines, psprintf("authorization-sts-token: %s", credentials->token));
	return lines;
}

const char *
odps_endpoint_host(const char *endpoint)
{
	const char *separator = strstr(endpoint, "://");

	return separator ? separator + strlen("://") : endpoint;
}

char *
odps_endpoint_region(const char *endpoint)
{
	static const char *const networks[] = {"-vpc", "-intranet", "-internal"};
	char region[64];
	int matched = 0;

	if (sscanf(odps_endpoint_host(endpoint), "service.%63[a-z0-9-].%*[a-z].aliyun%n", region,
			   &matched) != 1 ||
		matched == 0)
		return NULL;
	for (size_t i = 0; i < lengthof(networks); i++)
	{
		char *suffix = strstr(region, networks[i]);

		if (suffix)
			*suffix = '\0';
	}
	return strchr(region, '-') ? pstrdup(region) : NULL;
}
