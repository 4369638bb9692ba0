/*
 * cache.c
 *		Decides whose a cached answer is, and when it is forgotten.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "client/cache.h"
#include "client/clock.h"

#define SWEEP_INTERVAL_MS 60000

typedef struct CacheEntry
{
	char *key; /* in "context" */
	MemoryContext context;
	void *value;
	int64 expires_ms;
	uint64 generation;
} CacheEntry;

static HTAB *entries;
static uint64 generation;
static int64 next_sweep_ms;

static uint32
hash_key(const void *key, Size size)
{
	const char *text = *(char *const *) key;

	return hash_bytes((const unsigned char *) text, (int) strlen(text));
}

static int
compare_keys(const void *a, const void *b, Size size)
{
	return strcmp(*(char *const *) a, *(char *const *) b);
}

HTAB *
odps_text_hash_create(const char *name, Size entry_size, MemoryContext context)
{
	HASHCTL control = {.keysize = sizeof(char *),
					   .entrysize = entry_size,
					   .hash = hash_key,
					   .match = compare_keys,
					   .hcxt = context};

	return hash_create(name, 64, &control, HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

/*
 * The mapping alone would not do: a cursor opened before ALTER SERVER goes on
 * with the old settings, and must not file its answers under the new ones.
 */
static char *
private_key(const OdpsClient *client, const char *key)
{
	return psprintf(
		"%u %s %s %s %s", client->mapping, client->odps_endpoint ? client->odps_endpoint : "",
		client->tunnel_endpoint ? client->tunnel_endpoint : "", client->id ? client->id : "", key);
}

static bool
is_live(const CacheEntry *entry, int64 now_ms)
{
	return entry->generation == generation && now_ms < entry->expires_ms;
}

static void
retire(CacheEntry *entry)
{
	MemoryContext context = entry->context;

	hash_search(entries, &entry->key, HASH_REMOVE, NULL);
	if (TopTransactionContext)
		MemoryContextSetParent(context, TopTransactionContext);
	else
		MemoryContextDelete(context);
}

static void
sweep(int64 now_ms)
{
	HASH_SEQ_STATUS scan;
	CacheEntry *entry;

	hash_seq_init(&scan, entries);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (!is_live(entry, now_ms))
			retire(entry);
	}
	next_sweep_ms = now_ms + SWEEP_INTERVAL_MS;
}

void
odps_client_drop_caches(void)
{
	generation++;
	next_sweep_ms = 0;
}

void *
odps_cache_get(const OdpsClient *client, const char *key)
{
	char *full_key;
	CacheEntry *entry;

	if (!entries)
		return NULL;
	full_key = private_key(client, key);
	entry = hash_search(entries, &full_key, HASH_FIND, NULL);
	pfree(full_key);
	return entry && is_live(entry, odps_now_ms()) ? entry->value : NULL;
}

MemoryContext
odps_cache_context(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "odps_fdw cache entry",
								 ALLOCSET_SMALL_SIZES);
}

void
odps_cache_put(const OdpsClient *client, const char *key, MemoryContext context, void *value,
			   int lifetime_s)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	char *full_key = private_key(client, key);
	int64 now_ms = odps_now_ms();
	CacheEntry *entry;

	MemoryContextSwitchTo(caller);
	if (!entries)
		entries = odps_text_hash_create("odps_fdw cache", sizeof(CacheEntry), TopMemoryContext);
	if (now_ms >= next_sweep_ms)
		sweep(now_ms);

	entry = hash_search(entries, &full_key, HASH_FIND, NULL);
	if (entry)
		retire(entry);
	entry = hash_search(entries, &full_key, HASH_ENTER, NULL);
	entry->context = context;
	entry->value = value;
	entry->expires_ms = now_ms + (int64) lifetime_s * 1000;
	entry->generation = generation;
	MemoryContextSetParent(context, CacheMemoryContext);
}
