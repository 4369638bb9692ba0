/*
 * table.h
 *	  A foreign table, bound to the MaxCompute table behind it.
 *
 * Everything is allocated in the memory context that was current at
 * odps_table_open, and lives as long as it does.
 */
#ifndef ODPS_TABLE_TABLE_H
#define ODPS_TABLE_TABLE_H

#include "access/tupdesc.h"
#include "pgtime.h"

#include "bridge/bridge.h"
#include "client/catalog.h"
#include "compat.h"
#include "table/options.h"

typedef enum OdpsColumnRole
{
	ODPS_COLUMN_DROPPED,	 /* dropped locally, or virtual */
	ODPS_COLUMN_MISSING,	 /* no remote twin, or not bound yet */
	ODPS_COLUMN_DATA,		 /* position is among the data columns */
	ODPS_COLUMN_PARTITION,	 /* position is among the partition keys */
	ODPS_COLUMN_DELETE_FLAG, /* local only; reads as false */
} OdpsColumnRole;

/* One attribute of the foreign table. */
typedef struct OdpsBoundColumn
{
	OdpsColumnRole role;
	const char *name;	  /* remote name */
	bool replace_invalid; /* invalid_text 'replace' */
	int position;
	const OdpsType *type; /* NULL unless DATA or PARTITION */
} OdpsBoundColumn;

typedef struct OdpsTable
{
	MemoryContext context;
	Oid relid; /* invalid for the result of odps_query() */
	Oid serverid;
	OdpsOptions *options;
	OdpsClient *client;
	OdpsTableName name; /* name.table is NULL for query and instance_id */
	const char *label;	/* "demo.orders", for messages */
	TupleDesc desc;
	OdpsBoundColumn *columns; /* by attnum - 1 */

	/* Set by odps_table_bind; info stays NULL for query and instance_id. */
	const OdpsTableInfo *info;
	List *fixed_keys; /* C strings: leading keys set by the partition option */

	OdpsBridgeTable bridge; /* for decoders and encoders */
	pg_tz *zone;			/* private: use odps_table_zone */
} OdpsTable;

/*
 * Read the options of a foreign table and of the user's mapping; an invalid
 * userid means the current user.  The caller holds a lock on the table.  Does
 * no I/O, and leaves the columns unbound.
 */
extern OdpsTable *odps_table_open(Oid relid, Oid userid);

/* The same for a result of the given shape that has no foreign table. */
extern OdpsTable *odps_table_for_result(Oid serverid, OdpsOptions *options, TupleDesc desc);

/*
 * Fetch the remote definition and bind the columns by name.  A cached
 * definition serves unless "fresh" is set or it lacks a declared column.  A
 * column with no twin is not an error until odps_table_column is asked for it.
 * Does nothing for query and instance_id, or when bound and not "fresh".
 */
extern void odps_table_bind(OdpsTable *table, bool fresh);

/* The bound column; raises, naming it, if it has no remote twin. */
extern const OdpsBoundColumn *odps_table_column(const OdpsTable *table, AttrNumber attnum);

/* Raises that error, for a name that "schema" lacks. */
pg_noreturn extern void odps_table_missing_column(const OdpsTable *table, const char *name,
												  const OdpsSchema *schema);

/* Forgets cached definitions and plans, and raises: the table is not what they say. */
pg_noreturn extern void odps_table_changed(const OdpsTable *table);

/* A hash of what SQL written for this bound table depends on: its kind and its columns' types */
extern uint32 odps_table_fingerprint(const OdpsTable *table);

/* How a bound column maps: its position is attnum - 1, and its field is 0. */
extern OdpsMapping odps_table_mapping(const OdpsTable *table, AttrNumber attnum);

/*
 * Why only a SQL job can read this bound table, as a phrase for EXPLAIN
 * ("the table is transactional"), or NULL if a download can.
 */
extern const char *odps_table_needs_job(const OdpsTable *table);

/*
 * The zone of wall-clock times: the timezone option, else the project's.  May
 * do I/O; raises if neither is known.
 */
extern pg_tz *odps_table_zone(OdpsTable *table);

/* "a, b, c", for hints; a long list is cut. */
extern char *odps_column_names(const OdpsColumn *columns, int count);

#endif
