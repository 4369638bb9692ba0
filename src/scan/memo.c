/*
 * memo.c
 *	  Decides when two reads of one statement are the same read.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "client/cache.h"
#include "client/progress.h"
#include "scan/memo.h"
#include "table/prune.h"

struct OdpsMemo
{
	dlist_node node;
	MemoryContext context;
	MemoryContextCallback forget;
	HTAB *entries;
};

typedef struct Entry
{
	char *key;
	bool filled;
	void *value;
} Entry;

static dlist_head memos = DLIST_STATIC_INIT(memos);

static void
forget_memo(void *memo)
{
	dlist_delete(&((OdpsMemo *) memo)->node);
}

static OdpsMemo *
existing_memo(MemoryContext context)
{
	dlist_iter iter;

	dlist_foreach(iter, &memos)
	{
		OdpsMemo *memo = dlist_container(OdpsMemo, node, iter.cur);

		if (memo->context == context)
			return memo;
	}
	return NULL;
}

MemoryContext
odps_memo_context(MemoryContext context)
{
	while (context != NULL && existing_memo(context) == NULL)
		context = MemoryContextGetParent(context);
	return context;
}

OdpsMemo *
odps_memo(MemoryContext statement)
{
	OdpsMemo *memo = existing_memo(statement);

	if (memo != NULL)
		return memo;
	memo = MemoryContextAlloc(statement, sizeof(OdpsMemo));
	memo->context = statement;
	memo->entries = odps_text_hash_create("odps_fdw statement", sizeof(Entry), statement);
	memo->forget = (MemoryContextCallback){.func = forget_memo, .arg = memo};
	MemoryContextRegisterResetCallback(statement, &memo->forget);
	dlist_push_head(&memos, &memo->node);
	return memo;
}

/* Each part of a key goes in with its length, so that no text can pose as two parts. */
static void
add_part(StringInfo key, const char *part)
{
	if (part != NULL)
		appendStringInfo(key, "%zu:%s", strlen(part), part);
	appendStringInfoChar(key, ';');
}

static StringInfo
begin_key(const char *kind, const OdpsTable *table, const char *subject)
{
	StringInfo key = makeStringInfo();

	appendStringInfo(key, "%s %u;", kind, table->client->mapping);
	add_part(key, subject);
	return key;
}

/* Frees the key. */
static Entry *
find_entry(OdpsMemo *memo, StringInfo key)
{
	Entry *entry = hash_search(memo->entries, &key->data, HASH_FIND, NULL);

	if (entry == NULL)
	{
		char *kept = MemoryContextStrdup(memo->context, key->data);

		entry = hash_search(memo->entries, &kept, HASH_ENTER, NULL);
		*entry = (Entry){.key = kept};
	}
	pfree(key->data);
	pfree(key);
	return entry;
}

/* Also leaves the memo's memory context for the caller's. */
static void
fill_entry(Entry *entry, void *value, MemoryContext caller)
{
	entry->value = value;
	entry->filled = true;
	MemoryContextSwitchTo(caller);
}

void **
odps_memo_note(OdpsMemo *memo, const char *subject)
{
	StringInfo key = makeStringInfo();

	appendStringInfo(key, "note %s", subject);
	return &find_entry(memo, key)->value;
}

List *
odps_memo_listing(OdpsMemo *memo, OdpsTable *table, List *prefix)
{
	StringInfo key = begin_key("listing", table, table->label);
	Entry *entry;
	ListCell *cell;

	foreach(cell, prefix)
		add_part(key, lfirst(cell));
	entry = find_entry(memo, key);
	if (!entry->filled)
	{
		MemoryContext caller = MemoryContextSwitchTo(memo->context);

		fill_entry(entry, odps_prune_list(table, prefix), caller);
	}
	return entry->value;
}

OdpsDownload *
odps_memo_session(OdpsMemo *memo, OdpsTable *table, char *const *values)
{
	const OdpsSchema *schema = &table->info->schema;
	StringInfo key = begin_key("session", table, table->label);
	Entry *entry;

	for (int i = 0; i < schema->npartition_keys; i++)
		add_part(key, values[i]);
	entry = find_entry(memo, key);
	if (!entry->filled)
	{
		MemoryContext caller = MemoryContextSwitchTo(memo->context);
		char *partition = odps_tunnel_partition(schema, values, schema->npartition_keys);

		fill_entry(entry, odps_download_table(table->client, &table->name, partition), caller);
	}
	return entry->value;
}

static OdpsDownload *
open_result(const OdpsTable *table, const OdpsJob *job)
{
	OdpsDownload *result;

	if (job->instance_id == NULL)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the MaxCompute job for %s has no result to download", table->label));
	result = odps_download_result(table->client, job->project, job->instance_id);
	odps_progress_phase(ODPS_PHASE_OPENING, table->relid, job->instance_id);
	odps_download_open(result);
	return result;
}

OdpsDownload *
odps_memo_job(OdpsMemo *memo, OdpsTable *table, const OdpsJobSpec *job)
{
	StringInfo key = begin_key("job", table, job->sql);
	Entry *entry;
	ListCell *cell;

	add_part(key, job->project);
	add_part(key, job->default_schema);
	foreach(cell, job->settings)
	{
		add_part(key, lfirst_node(DefElem, cell)->defname);
		add_part(key, defGetString(lfirst(cell)));
	}
	entry = find_entry(memo, key);
	if (!entry->filled)
	{
		MemoryContext caller = MemoryContextSwitchTo(memo->context);

		fill_entry(entry, open_result(table, odps_job_run(table->client, job)), caller);
	}
	return entry->value;
}

OdpsDownload *
odps_memo_instance(OdpsMemo *memo, OdpsTable *table)
{
	const char *id = table->options->instance_id;
	StringInfo key = begin_key("instance", table, id);
	Entry *entry;

	add_part(key, table->name.project);
	entry = find_entry(memo, key);
	if (!entry->filled)
	{
		MemoryContext caller = MemoryContextSwitchTo(memo->context);
		OdpsJob *job = odps_job_attach(table->client, table->name.project, id, table->relid);

		fill_entry(entry, open_result(table, job), caller);
	}
	return entry->value;
}
