/*
 * parallel.c
 *	  Decides how the processes of a parallel scan divide one snapshot.
 *
 * The leader opens every session before any worker starts.  It publishes their
 * ids and row counts in a segment of their own, whose size is known only then,
 * and all processes claim ranges from one counter.  The workers leave their
 * counts for EXPLAIN in that segment too: under a LIMIT, they end only after
 * the leader has had to let go of the rest.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/spin.h"

#include "scan/state.h"
#include "txn/lock.h"

/* Ranges that one process has claimed are what the others wait for at the end. */
#define RANGES_PER_STREAM 8
#define MIN_RANGE_ROWS 4096
#define RANGE_STORED_BYTES (1024.0 * 1024)
#define DEFAULT_RANGE_ROWS 32768

typedef struct OdpsSharedScan
{
	dsm_handle published;
	bool empty;
	int streams; /* for each process */
	int64 range_rows;
	pg_atomic_uint64 next_range;
} OdpsSharedScan;

typedef struct Published
{
	slock_t mutex;
	OdpsStats worker_stats;
	char slices[FLEXIBLE_ARRAY_MEMBER];
} Published;

static void
append_text(StringInfo out, const char *text)
{
	appendBinaryStringInfo(out, text, (int) strlen(text) + 1);
}

static char *
take_text(const char **cursor)
{
	char *text = pstrdup(*cursor);

	*cursor += strlen(text) + 1;
	return text;
}

/* As strings, ending with an empty one where a session's id would be. */
static StringInfo
pack_slices(const OdpsRows *rows)
{
	StringInfo out = makeStringInfo();
	ListCell *cell;

	foreach(cell, rows->spec.slices)
	{
		const OdpsSlice *slice = lfirst(cell);
		const OdpsDownload *session = slice->session;

		append_text(out, session->id);
		append_text(out, psprintf(INT64_FORMAT, session->rows));
		append_text(out, session->instance_id != NULL ? session->instance_id : "");
		if (session->instance_id != NULL)
		{
			append_text(out, session->name.project);
			append_text(out, session->limited ? "limited" : "");
		}
		for (int key = 0; key < rows->nkeys && session->instance_id == NULL; key++)
			append_text(out, slice->values[key]);
	}
	append_text(out, "");
	return out;
}

static List *
unpack_slices(OdpsTable *table, const char *cursor)
{
	const OdpsSchema *schema = &table->info->schema;
	List *slices = NIL;

	while (*cursor != '\0')
	{
		char *id = take_text(&cursor);
		int64 rows = strtoll(take_text(&cursor), NULL, 10);
		char *instance_id = take_text(&cursor);
		char **values = palloc(schema->npartition_keys * sizeof(char *));
		OdpsDownload *session;

		if (*instance_id != '\0')
		{
			session = odps_download_result(table->client, take_text(&cursor), instance_id);
			session->limited = *take_text(&cursor) != '\0';
		}
		else
		{
			for (int key = 0; key < schema->npartition_keys; key++)
				values[key] = take_text(&cursor);
			session =
				odps_download_table(table->client, &table->name,
									odps_tunnel_partition(schema, values, schema->npartition_keys));
		}

		/* The first is asked for its schema; the leader has seen that the others agree. */
		session->id = id;
		session->rows = rows;
		session->ready = slices != NIL;
		odps_download_open(session);
		slices = lappend(slices, odps_slice_whole(session, values));
	}
	return slices;
}

static int64
choose_range_rows(const OdpsScan *scan, int streams)
{
	OdpsPace pace = odps_pass_pace(scan);
	double fitting = DEFAULT_RANGE_ROWS;
	double total = 0;
	ListCell *cell;

	foreach(cell, scan->pass->rows->spec.slices)
		total += (double) ((OdpsSlice *) lfirst(cell))->session->rows;
	if (pace.rows > 0 && pace.bytes > 0)
		fitting = RANGE_STORED_BYTES * (double) pace.rows / (double) pace.bytes;
	return 1 + (int64) Min(fitting, Max(total / (streams * RANGES_PER_STREAM), MIN_RANGE_ROWS));
}

static void
move_stats(OdpsStats *to, OdpsStats *from)
{
	to->sessions += from->sessions;
	to->requests += from->requests;
	to->retries += from->retries;
	to->bytes_sent += from->bytes_sent;
	to->bytes_received += from->bytes_received;
	to->wait_us += from->wait_us;
	*from = (OdpsStats){0};
}

void
odps_parallel_detach(OdpsScan *scan)
{
	Published *published;

	if (scan->segment == NULL)
		return;
	published = dsm_segment_address(scan->segment);
	SpinLockAcquire(&published->mutex);
	if (IsParallelWorker())
		move_stats(&published->worker_stats, &scan->report.stats);
	else
		move_stats(&scan->report.stats, &published->worker_stats);
	SpinLockRelease(&published->mutex);
	dsm_detach(scan->segment);
	scan->segment = NULL;
}

static void
publish_slices(ForeignScanState *node, ParallelContext *parallel, void *coordinate)
{
	OdpsScan *scan = node->fdw_state;
	OdpsSharedScan *shared = coordinate;
	int processes = parallel->nworkers + 1;
	int streams = scan->first->table->options->streams;
	MemoryContext caller;
	StringInfo packed;
	Published *published;

	scan->shared = shared;
	scan->finished = false;
	odps_pass_close(scan);
	odps_parallel_detach(scan);
	odps_lock_note_read(scan->first->table);
	odps_pass_open(scan, NIL);

	caller = MemoryContextSwitchTo(scan->pass->context);
	odps_rows_open_all(scan->pass->rows);
	packed = pack_slices(scan->pass->rows);
	MemoryContextSwitchTo(caller);
	scan->segment = dsm_create(offsetof(Published, slices) + packed->len, 0);
	published = dsm_segment_address(scan->segment);
	SpinLockInit(&published->mutex);
	published->worker_stats = (OdpsStats){0};
	memcpy(published->slices, packed->data, packed->len);

	shared->published = dsm_segment_handle(scan->segment);
	shared->empty = scan->pass->rows->spec.slices == NIL;
	shared->streams = Max((streams + processes - 1) / processes, Min(streams, 2));
	shared->range_rows = choose_range_rows(scan, streams);
	pg_atomic_write_u64(&shared->next_range, 0);
}

static Size
estimate_shared(ForeignScanState *node, ParallelContext *parallel)
{
	return sizeof(OdpsSharedScan);
}

static void
initialize_shared(ForeignScanState *node, ParallelContext *parallel, void *coordinate)
{
	OdpsSharedScan *shared = coordinate;

	pg_atomic_init_u64(&shared->next_range, 0);
	publish_slices(node, parallel, coordinate);
}

static void
initialize_worker(ForeignScanState *node, shm_toc *toc, void *coordinate)
{
	((OdpsScan *) node->fdw_state)->shared = coordinate;
}

static void
open_published(OdpsScan *scan)
{
	OdpsTable *table = scan->first->table;
	MemoryContext caller = MemoryContextSwitchTo(table->context);
	const Published *published;

	scan->segment = dsm_attach(scan->shared->published);
	if (scan->segment == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not join the parallel scan of MaxCompute table %s", table->label));
	odps_table_bind(table, false);
	published = dsm_segment_address(scan->segment);
	odps_pass_open(scan, unpack_slices(table, published->slices));
	MemoryContextSwitchTo(caller);
}

void
odps_parallel_start(OdpsScan *scan)
{
	OdpsSharedScan *shared = scan->shared;
	MemoryContext caller;

	if (shared->empty)
	{
		odps_pass_close(scan);
		return;
	}
	if (IsParallelWorker())
		open_published(scan);
	caller = MemoryContextSwitchTo(scan->pass->context);
	scan->pass->rows->spec.streams = shared->streams;
	odps_rows_start(scan->pass->rows, (OdpsPace){.next_range = &shared->next_range,
												 .range_rows = shared->range_rows});
	MemoryContextSwitchTo(caller);
}

/* The shared memory is about to go. */
static void
shut_down(ForeignScanState *node)
{
	OdpsScan *scan = node->fdw_state;

	if (scan->shared == NULL)
		return;
	odps_pass_close(scan);
	scan->shared = NULL;
	scan->finished = true;
}

void
odps_parallel_callbacks(FdwRoutine *routine)
{
	routine->EstimateDSMForeignScan = estimate_shared;
	routine->InitializeDSMForeignScan = initialize_shared;
	routine->ReInitializeDSMForeignScan = publish_slices;
	routine->InitializeWorkerForeignScan = initialize_worker;
	routine->ShutdownForeignScan = shut_down;
}
