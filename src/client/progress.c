/*
 * progress.c
 *		Decides where a backend's progress is kept so that others can read it.
 *
 * Shared memory of our own would need preloading.  But each backend's status
 * entry has twenty progress counters, of which COPY and ANALYZE, the commands
 * that run together with us, use the first nine.  The row goes into the rest,
 * and so is copied, and switched off by track_activities, along with the
 * backend's row of pg_stat_activity.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/backend_progress.h"
#include "utils/wait_event.h"

#include "client/progress.h"
#include "compat.h"

#define FIRST_COUNTER 9
#define COUNTER_COUNT (PGSTAT_NUM_PROGRESS_PARAM - FIRST_COUNTER)

/* Tells our row from whatever another command has left in the counters. */
#define ROW_MARK 0x0D95

typedef union PackedRow
{
	int64 counters[COUNTER_COUNT];
	struct
	{
		uint16 mark;
		uint16 phase;
		Oid relid;
		int64 rows_done;
		int64 rows_total;
		int64 bytes_done;
		int64 bytes_total;
		char instance_id[48];
	} row;
} PackedRow;

StaticAssertDecl(sizeof(PackedRow) == COUNTER_COUNT * sizeof(int64),
				 "a row must fit in the spare progress counters");

static const char *const wait_event_names[] = {
	[ODPS_WAIT_METADATA] = "OdpsMetadata", [ODPS_WAIT_JOB] = "OdpsJob",
	[ODPS_WAIT_SESSION] = "OdpsSession",   [ODPS_WAIT_DOWNLOAD] = "OdpsDownload",
	[ODPS_WAIT_UPLOAD] = "OdpsUpload",	   [ODPS_WAIT_COMMIT] = "OdpsCommit",
};

static const char *const phase_names[] = {
	[ODPS_PHASE_JOB] = "running job",		  [ODPS_PHASE_OPENING] = "opening sessions",
	[ODPS_PHASE_DOWNLOADING] = "downloading", [ODPS_PHASE_JOURNALING] = "journaling",
	[ODPS_PHASE_UPLOADING] = "uploading",	  [ODPS_PHASE_COMMITTING] = "committing",
};

static bool showing;

uint32
odps_wait_event_info(OdpsWaitEvent event)
{
	static uint32 registered[lengthof(wait_event_names)];

	if (registered[event] == 0)
		registered[event] = odps_register_wait_event(wait_event_names[event]);
	return registered[event];
}

const char *
odps_phase_name(OdpsPhase phase)
{
	return phase_names[phase];
}

static bool
counters_are_free(const PgBackendStatus *backend)
{
	return backend->st_progress_command == PROGRESS_COMMAND_INVALID ||
		   backend->st_progress_command == PROGRESS_COMMAND_COPY ||
		   backend->st_progress_command == PROGRESS_COMMAND_ANALYZE;
}

static void
store(const PackedRow *packed)
{
	int indexes[COUNTER_COUNT];

	if (!MyBEEntry || !counters_are_free(MyBEEntry))
		return;
	for (int i = 0; i < COUNTER_COUNT; i++)
		indexes[i] = FIRST_COUNTER + i;
	pgstat_progress_update_multi_param(COUNTER_COUNT, indexes, packed->counters);
}

void
odps_progress_clear(void)
{
	if (showing)
		store(&(PackedRow){0});
	showing = false;
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	/* Uploads run, and report, before the commit. */
	if (event != XACT_EVENT_PRE_COMMIT)
		odps_progress_clear();
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		odps_progress_clear();
}

void
odps_progress_report(const OdpsProgress *progress)
{
	static bool registered;
	PackedRow packed = {.row = {.mark = ROW_MARK,
								.phase = progress->phase,
								.relid = progress->relid,
								.rows_done = progress->rows_done,
								.rows_total = progress->rows_total,
								.bytes_done = progress->bytes_done,
								.bytes_total = progress->bytes_total}};

	if (!registered)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
		registered = true;
	}
	if (progress->instance_id)
		strlcpy(packed.row.instance_id, progress->instance_id, sizeof(packed.row.instance_id));
	store(&packed);
	showing = true;
}

void
odps_progress_phase(OdpsPhase phase, Oid relid, const char *instance_id)
{
	odps_progress_report(&(OdpsProgress){.phase = phase,
										 .relid = relid,
										 .rows_total = -1,
										 .bytes_total = -1,
										 .instance_id = instance_id});
}

bool
odps_progress_read(const PgBackendStatus *backend, OdpsProgress *progress)
{
	PackedRow packed;
	const char *instance_id = packed.row.instance_id;

	/* Counters outlast their use, so only a backend inside a transaction can have a row. */
	memcpy(packed.counters, &backend->st_progress_param[FIRST_COUNTER], sizeof(packed.counters));
	if (!counters_are_free(backend) || backend->st_xact_start_timestamp == 0 ||
		packed.row.mark != ROW_MARK || packed.row.phase >= lengthof(phase_names))
		return false;

	*progress = (OdpsProgress){
		.phase = packed.row.phase,
		.relid = packed.row.relid,
		.rows_done = packed.row.rows_done,
		.rows_total = packed.row.rows_total,
		.bytes_done = packed.row.bytes_done,
		.bytes_total = packed.row.bytes_total,
		.instance_id =
			instance_id[0] ? pnstrdup(instance_id, sizeof(packed.row.instance_id)) : NULL};
	return true;
}
