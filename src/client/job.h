/*
 * job.h
 *		Running SQL in MaxCompute.
 *
 * Both functions wait, interruptibly, until the job has succeeded, and raise
 * MaxCompute's own message with the instance id if it has not.
 */
#ifndef ODPS_CLIENT_JOB_H
#define ODPS_CLIENT_JOB_H

#include "nodes/pg_list.h"

#include "client/client.h"

/* How the SQL names tables. */
typedef enum OdpsNaming
{
	ODPS_NAMING_DEFAULT, /* a user's own SQL: as the project has it */
	ODPS_NAMING_FLAT,	 /* project.table */
	ODPS_NAMING_SCHEMAS	 /* project.schema.table */
} OdpsNaming;

typedef struct OdpsJobSpec
{
	const char *project; /* runs the job; NULL: the client's */
	const char *sql;	 /* a final semicolon is added if it lacks one */
	List *settings;		 /* DefElems with String values; the last of a name wins */
	OdpsNaming naming;
	const char *default_schema; /* for unqualified names, or NULL */
	bool writes;				/* not safe to run twice: losing track of it raises 08007 */
	Oid relid;					/* for odps_stat_progress, or InvalidOid */
} OdpsJobSpec;

/* palloc'd in the current memory context. */
typedef struct OdpsJob
{
	char *project;
	char *instance_id; /* NULL only if a statement without rows ended at once */
} OdpsJob;

/*
 * Submits a job, with the client's compute_quota or through its maxqa_quota.
 * If the wait ends in a cancel, an error or termination, the job is stopped.
 */
extern OdpsJob *odps_job_run(const OdpsClient *client, const OdpsJobSpec *spec);

/* Waits for a job that someone else submitted.  It is never stopped. */
extern OdpsJob *odps_job_attach(const OdpsClient *client, const char *project,
								const char *instance_id, Oid relid);

#endif
