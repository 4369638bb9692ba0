/*
 * log.c
 *	  When a transaction's records move from memory into chunks.
 *
 * A chunk never spans a mark, so rewinding only lowers counters: it runs during
 * abort, where it must not fail.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "txn/log_state.h"

/* A little under a power of two, so that a tail's buffer seldom doubles once more */
#define CHUNK_SIZE (240 * 1024)

/* When all tails together hold this much memory, all are sealed and freed. */
#define TAILS_BUDGET (32 * 1024 * 1024)

#define MIN_TAIL_SIZE 128

static struct
{
	MemoryContext context;
	List *tails; /* the logs whose tails hold memory */
	int64 tails_size;
	List *all;
	bool has_garbage; /* a chunk may be stored that no log holds */
} logs;

OdpsLog *
odps_log_create(const OdpsLayout *layout, OdpsCompression compression)
{
	MemoryContext previous;
	OdpsLog *log;

	if (logs.context == NULL)
		logs.context =
			AllocSetContextCreate(TopTransactionContext, "odps_fdw logs", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(logs.context);
	log = palloc0(sizeof(OdpsLog));
	log->layout = layout;
	log->compression = compression;
	logs.all = lappend(logs.all, log);
	MemoryContextSwitchTo(previous);
	return log;
}

int64
odps_log_length(const OdpsLog *log)
{
	return log->sealed + log->nentries;
}

static int64
tail_memory(const OdpsLog *log)
{
	return log->tail.maxlen + (int64) sizeof(OdpsRecordNote) * log->max_entries;
}

/* Where the tail's record number "entry" starts */
static uint32
tail_offset(const OdpsLog *log, int entry)
{
	return entry == 0 ? 0 : log->entries[entry - 1].end;
}

/* Stores the tail's records from "first" up to "end". */
static OdpsChunk
store_chunk(const OdpsLog *log, int first, int end)
{
	uint32 start = tail_offset(log, first);

	return odps_chunk_store(log->compression, log->tail.data + start, tail_offset(log, end) - start,
							log->entries + first, end - first);
}

/* Turns the tail into chunks.  The log changes only once all are stored. */
static void
seal_tail(OdpsLog *log)
{
	MemoryContext previous = MemoryContextSwitchTo(logs.context);
	List *ends = list_make1_int(log->nentries);
	int nchunks = log->nchunks;
	int first = 0;
	bool had_garbage = logs.has_garbage;
	ListCell *cell;

	for (OdpsLogMark *mark = log->mark; mark != NULL && mark->length > log->sealed;
		 mark = mark->outer)
		ends = lcons_int((int) (mark->length - log->sealed), ends);

	if (nchunks + list_length(ends) > log->max_chunks)
	{
		int capacity = 2 * nchunks + list_length(ends);
		Size size = capacity * sizeof(OdpsChunk);

		log->chunks = log->chunks == NULL ? palloc(size) : repalloc_huge(log->chunks, size);
		log->max_chunks = capacity;
	}

	logs.has_garbage = true;
	foreach(cell, ends)
	{
		if (lfirst_int(cell) > first)
			log->chunks[nchunks++] = store_chunk(log, first, lfirst_int(cell));
		first = lfirst_int(cell);
	}
	logs.has_garbage = had_garbage;

	log->nchunks = nchunks;
	log->sealed += log->nentries;
	log->nentries = 0;
	log->tail.len = 0;
	list_free(ends);
	MemoryContextSwitchTo(previous);
}

void
odps_logs_seal(void)
{
	while (logs.tails != NIL)
	{
		OdpsLog *log = llast(logs.tails);

		CHECK_FOR_INTERRUPTS();
		seal_tail(log);
		logs.tails = list_delete_last(logs.tails);
		pfree(log->tail.data);
		pfree(log->entries);
		log->tail = (StringInfoData){0};
		log->entries = NULL;
		log->max_entries = 0;
	}
	logs.tails_size = 0;
}

/* Makes room in the tail for one more entry. */
static void
grow_tail(OdpsLog *log)
{
	MemoryContext previous = MemoryContextSwitchTo(logs.context);

	if (log->tail.data == NULL)
	{
		/* Start small, since there may be tens of thousands of partitions. */
		char *data = palloc(MIN_TAIL_SIZE);

		log->entries = palloc(sizeof(OdpsRecordNote));
		logs.tails = lappend(logs.tails, log);
		log->tail = (StringInfoData){.data = data, .maxlen = MIN_TAIL_SIZE};
		log->max_entries = 1;
	}
	else
	{
		log->entries = repalloc(log->entries, 2 * sizeof(OdpsRecordNote) * log->max_entries);
		log->max_entries *= 2;
	}
	MemoryContextSwitchTo(previous);
}

size_t
odps_log_append(OdpsLog *log, const OdpsField *fields, CommandId command)
{
	int64 memory = tail_memory(log);
	int start = log->tail.len;
	size_t size;
	uint32 crc;

	if (log->nentries == log->max_entries)
		grow_tail(log);

	crc = odps_write_record(log->layout, fields, &log->tail);
	size = log->tail.len - start;
	log->entries[log->nentries++] = (OdpsRecordNote){log->tail.len, crc, command};
	log->latest_command = Max(log->latest_command, command);

	logs.tails_size += tail_memory(log) - memory;
	if (logs.tails_size > TAILS_BUDGET)
		odps_logs_seal();
	else if (log->tail.len >= CHUNK_SIZE)
		seal_tail(log);
	return size;
}

/* The latest clearing by a command before this one, or NULL */
static const OdpsClearing *
visible_clearing(const OdpsLog *log, CommandId command)
{
	const OdpsClearing *clearing = log->clearing;

	while (clearing != NULL && clearing->command >= command)
		clearing = clearing->earlier;
	return clearing;
}

bool
odps_log_cleared(const OdpsLog *log, CommandId command)
{
	return visible_clearing(log, command) != NULL;
}

int
odps_log_first_live_chunk(const OdpsLog *log, CommandId command)
{
	const OdpsClearing *clearing = visible_clearing(log, command);

	return clearing != NULL ? clearing->first_chunk : 0;
}

bool
odps_log_clear(OdpsLog *log, CommandId command)
{
	OdpsClearing *clearing;

	if (log->clearing != NULL && log->clearing->command == command)
		return false;

	seal_tail(log);
	clearing = MemoryContextAlloc(logs.context, sizeof(OdpsClearing));
	*clearing = (OdpsClearing){log->clearing, command, log->nchunks};
	log->clearing = clearing;
	return true;
}

OdpsLogContents
odps_log_contents(const OdpsLog *log)
{
	int first = odps_log_first_live_chunk(log, InvalidCommandId);
	OdpsLogContents contents = {.overwrite = log->clearing != NULL,
								.nchunks = log->nchunks - first};

	if (contents.nchunks > 0)
		contents.chunks = log->chunks + first;
	for (int i = 0; i < contents.nchunks; i++)
		contents.records += contents.chunks[i].tally.count;
	return contents;
}

void
odps_log_mark(OdpsLog *log, OdpsLogMark *mark)
{
	*mark = (OdpsLogMark){log->mark, odps_log_length(log), log->clearing};
	log->mark = mark;
}

void
odps_log_unmark(OdpsLog *log)
{
	log->mark = log->mark->outer;
}

void
odps_log_rewind(OdpsLog *log)
{
	while (log->sealed > log->mark->length)
	{
		log->sealed -= log->chunks[--log->nchunks].tally.count;
		logs.has_garbage = true;
	}
	log->nentries = (int) (log->mark->length - log->sealed);
	log->tail.len = (int) tail_offset(log, log->nentries);
	log->clearing = log->mark->clearing;
}

void
odps_logs_reclaim(void)
{
	const OdpsChunk *last = NULL;
	ListCell *cell;

	if (!logs.has_garbage)
		return;
	foreach(cell, logs.all)
	{
		const OdpsLog *log = lfirst(cell);

		if (log->nchunks > 0)
			last = odps_chunk_later(last, &log->chunks[log->nchunks - 1]);
	}
	odps_chunks_forget_after(last);
	logs.has_garbage = false;
}

void
odps_logs_reset(void)
{
	if (logs.context == NULL)
		return;
	odps_chunks_reset();
	MemoryContextDelete(logs.context);
	memset(&logs, 0, sizeof(logs));
}
