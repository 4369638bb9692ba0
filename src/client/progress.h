/*
 * progress.h
 *		What other connections can see of this backend's work.
 */
#ifndef ODPS_CLIENT_PROGRESS_H
#define ODPS_CLIENT_PROGRESS_H

#include "utils/backend_status.h"

/* Named in pg_stat_activity from PostgreSQL 17; "Extension" before that. */
typedef enum OdpsWaitEvent
{
	ODPS_WAIT_METADATA,
	ODPS_WAIT_JOB,
	ODPS_WAIT_SESSION,
	ODPS_WAIT_DOWNLOAD,
	ODPS_WAIT_UPLOAD,
	ODPS_WAIT_COMMIT
} OdpsWaitEvent;

extern uint32 odps_wait_event_info(OdpsWaitEvent event);

typedef enum OdpsPhase
{
	ODPS_PHASE_JOB, /* reported by job.c */
	ODPS_PHASE_OPENING,
	ODPS_PHASE_DOWNLOADING,
	ODPS_PHASE_JOURNALING,
	ODPS_PHASE_UPLOADING,
	ODPS_PHASE_COMMITTING
} OdpsPhase;

/* A row of odps_stat_progress.  A total of -1 is unknown. */
typedef struct OdpsProgress
{
	OdpsPhase phase;
	Oid relid; /* the foreign table, or InvalidOid */
	int64 rows_done;
	int64 rows_total;
	int64 bytes_done;
	int64 bytes_total;
	const char *instance_id; /* or NULL */
} OdpsProgress;

/*
 * A backend shows the row that it reported last, until it clears it or its
 * transaction ends or a subtransaction aborts.  Reporting copies about 100
 * bytes and takes no lock: do it for each buffer, not for each row.
 */
extern void odps_progress_report(const OdpsProgress *progress);
extern void odps_progress_clear(void);

/* Reports a phase that has nothing to count. */
extern void odps_progress_phase(OdpsPhase phase, Oid relid, const char *instance_id);

/* Reads another backend's row from its status entry; false if it has none. */
extern bool odps_progress_read(const PgBackendStatus *backend, OdpsProgress *progress);

extern const char *odps_phase_name(OdpsPhase phase);

#endif
