/*
 * touched.c
 *	  Whether a running statement's row has been written since it began.
 *
 * Keys are remembered by 95 bits of hash.  The latest are in a hash table;
 * when that is full it is written out as a sorted run, of which the first entry
 * of each page stays in memory.  A Bloom filter spares most look-ups the runs.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "lib/bloomfilter.h"
#include "lib/ilist.h"

#include "modify/touched.h"
#include "txn/name.h"
#include "txn/spool.h"

#define FIRST_SLOTS 256
#define MAX_SLOTS (1024 * 1024)
#define PAGE_ENTRIES 256
#define RUN_PAGES (MAX_SLOTS / 4 * 3 / PAGE_ENTRIES)

#define FILTER_KEYS 16000000
#define FILTER_KB (16 * 1024)

typedef struct Entry
{
	uint64 high; /* never 0, which marks a free slot */
	uint32 low;

	/* The part of the statement, or the transaction id of a later command, which may roll back */
	uint32 writer;
} Entry;

StaticAssertDecl(ODPS_TOUCHED_BY_PARTIAL_INSERT < FirstNormalTransactionId,
				 "a part is no transaction id");

typedef struct Run
{
	int64 offset;
	Entry firsts[RUN_PAGES];
} Run;

struct OdpsTouched
{
	dlist_node node;
	MemoryContextCallback on_delete;
	ResourceOwner owner;
	bool watching;

	MemoryContext context;
	const OdpsTableName *name;
	CommandId command;
	bool own_too;

	Entry *slots;
	int nslots;
	int nentries;

	OdpsSpool *spool;
	List *runs;
	bloom_filter *filter;
};

static dlist_head watches = DLIST_STATIC_INIT(watches);

static void
stop_watching(void *arg)
{
	OdpsTouched *touched = arg;

	if (touched->watching)
		dlist_delete(&touched->node);
	touched->watching = false;
}

/* A failed SQL function's memory can outlast the subtransaction whose owner holds its files. */
static void
on_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *arg)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &watches)
	{
		OdpsTouched *touched = dlist_container(OdpsTouched, node, iter.cur);

		if (touched->owner == CurrentResourceOwner)
			stop_watching(touched);
	}
}

/* Or else a local table with many foreign partitions would remember each key for each of them */
static OdpsTouched *
find_sibling(const OdpsTableName *name, CommandId command)
{
	dlist_iter iter;

	dlist_foreach(iter, &watches)
	{
		OdpsTouched *touched = dlist_container(OdpsTouched, node, iter.cur);

		if (touched->context == CurrentMemoryContext && touched->command == command &&
			odps_same_table_name(touched->name, name))
			return touched;
	}
	return NULL;
}

OdpsTouched *
odps_touched_begin(const OdpsTable *table, CommandId command, bool own_too)
{
	static bool registered;
	OdpsTouched *touched = find_sibling(&table->info->name, command);

	if (touched != NULL)
	{
		touched->own_too = true;
		return touched;
	}

	if (!registered)
		RegisterResourceReleaseCallback(on_release, NULL);
	registered = true;

	touched = palloc0(sizeof(OdpsTouched));
	touched->owner = CurrentResourceOwner;
	touched->context = CurrentMemoryContext;
	touched->name = &table->info->name;
	touched->command = command;
	touched->own_too = own_too;
	touched->nslots = FIRST_SLOTS;
	touched->slots = palloc0(FIRST_SLOTS * sizeof(Entry));
	touched->spool = odps_spool_create(touched->owner);

	touched->on_delete = (MemoryContextCallback){.func = stop_watching, .arg = touched};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &touched->on_delete);
	dlist_push_head(&watches, &touched->node);
	touched->watching = true;
	return touched;
}

void
odps_touched_end(OdpsTouched *touched)
{
	stop_watching(touched);
	odps_spool_close(touched->spool);
}

static Entry
make_entry(const StringInfoData *key)
{
	const unsigned char *bytes = (const unsigned char *) key->data;

	return (Entry){.high = hash_bytes_extended(bytes, key->len, 1) | 1,
				   .low = (uint32) hash_bytes_extended(bytes, key->len, 2)};
}

static int
compare_entries(const void *left, const void *right)
{
	const Entry *a = left;
	const Entry *b = right;

	if (a->high != b->high)
		return a->high < b->high ? -1 : 1;
	return (a->low > b->low) - (a->low < b->low);
}

/* The slot that holds the entry, or the free one where it belongs */
static Entry *
find_slot(const OdpsTouched *touched, const Entry *entry)
{
	uint64 mask = touched->nslots - 1;
	uint64 i = entry->low & mask;

	while (touched->slots[i].high != 0 && compare_entries(&touched->slots[i], entry) != 0)
		i = (i + 1) & mask;
	return &touched->slots[i];
}

static void
grow_table(OdpsTouched *touched)
{
	Entry *old = touched->slots;
	int count = touched->nslots;

	touched->slots = palloc0(2 * sizeof(Entry) * count);
	touched->nslots = 2 * count;
	for (int i = 0; i < count; i++)
		if (old[i].high != 0)
			*find_slot(touched, &old[i]) = old[i];
	pfree(old);
}

/* It sorts a copy, since a trigger may catch the error of a failed write and go on. */
static void
write_run(OdpsTouched *touched)
{
	Entry *sorted = palloc(touched->nentries * sizeof(Entry));
	Run *run = palloc(sizeof(Run));
	int count = 0;

	if (touched->filter == NULL)
		touched->filter = bloom_create(FILTER_KEYS, FILTER_KB, 0);
	for (int i = 0; i < touched->nslots; i++)
	{
		if (touched->slots[i].high == 0)
			continue;
		sorted[count++] = touched->slots[i];
		bloom_add_element(touched->filter, (unsigned char *) &touched->slots[i].high,
						  sizeof(uint64));
	}
	qsort(sorted, count, sizeof(Entry), compare_entries);
	for (size_t page = 0; page < RUN_PAGES; page++)
		run->firsts[page] = sorted[page * PAGE_ENTRIES];
	run->offset = odps_spool_append(touched->spool, sorted, count * sizeof(Entry));
	touched->runs = lappend(touched->runs, run);

	pfree(sorted);
	memset(touched->slots, 0, touched->nslots * sizeof(Entry));
	touched->nentries = 0;
}

static OdpsToucher
toucher(const Entry *entry)
{
	if (entry == NULL || entry->high == 0)
		return ODPS_TOUCHED_BY_NONE;
	if (!TransactionIdIsNormal(entry->writer))
		return (OdpsToucher) entry->writer;
	return TransactionIdIsCurrentTransactionId(entry->writer) ? ODPS_TOUCHED_BY_LATER_COMMAND
															  : ODPS_TOUCHED_BY_NONE;
}

/* Of a key's writes, the statement's change counts, or else the first that still stands. */
static bool
overrides(OdpsToucher later, OdpsToucher earlier)
{
	return earlier == ODPS_TOUCHED_BY_NONE || later == ODPS_TOUCHED_BY_CHANGE;
}

static void
add_entry(OdpsTouched *touched, Entry entry)
{
	Entry *slot;

	if (touched->nentries == touched->nslots / 4 * 3)
	{
		MemoryContext previous = MemoryContextSwitchTo(touched->context);

		if (touched->nslots < MAX_SLOTS)
			grow_table(touched);
		else
			write_run(touched);
		MemoryContextSwitchTo(previous);
	}

	slot = find_slot(touched, &entry);
	if (!overrides(toucher(&entry), toucher(slot)))
		return;
	touched->nentries += slot->high == 0;
	*slot = entry;
}

static OdpsToucher
search_run(OdpsTouched *touched, const Run *run, const Entry *entry)
{
	Entry page[PAGE_ENTRIES];
	int first = 0;
	int end = RUN_PAGES;

	while (end - first > 1)
	{
		int middle = (first + end) / 2;

		if (compare_entries(&run->firsts[middle], entry) <= 0)
			first = middle;
		else
			end = middle;
	}
	odps_spool_read(touched->spool, run->offset + first * (int64) sizeof(page), page, sizeof(page));
	return toucher(bsearch(entry, page, PAGE_ENTRIES, sizeof(Entry), compare_entries));
}

bool
odps_touched_is_empty(const OdpsTouched *touched)
{
	return touched->nentries == 0 && touched->runs == NIL;
}

OdpsToucher
odps_touched_find(OdpsTouched *touched, const StringInfoData *key)
{
	Entry entry = make_entry(key);
	OdpsToucher latest = toucher(find_slot(touched, &entry));

	if (touched->runs == NIL ||
		bloom_lacks_element(touched->filter, (unsigned char *) &entry.high, sizeof(uint64)))
		return latest;
	for (int i = list_length(touched->runs) - 1; i >= 0; i--)
	{
		OdpsToucher earlier = search_run(touched, list_nth(touched->runs, i), &entry);

		if (!overrides(latest, earlier))
			latest = earlier;
	}
	return latest;
}

List *
odps_touched_watchers(const OdpsTable *table, const OdpsTouched *own)
{
	List *watchers = NIL;
	dlist_iter iter;

	dlist_foreach(iter, &watches)
	{
		OdpsTouched *touched = dlist_container(OdpsTouched, node, iter.cur);

		if (touched == own ? own->own_too : odps_same_table_name(touched->name, &table->info->name))
			watchers = lappend(watchers, touched);
	}
	return watchers;
}

void
odps_touched_announce(List *watchers, const StringInfoData *key, CommandId command,
					  OdpsToucher part)
{
	Entry entry = make_entry(key);
	ListCell *cell;

	foreach(cell, watchers)
	{
		OdpsTouched *touched = lfirst(cell);

		entry.writer = command == touched->command ? (uint32) part : GetCurrentTransactionId();
		add_entry(touched, entry);
	}
}
