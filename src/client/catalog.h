/*
 * catalog.h
 *		What the service knows about projects, tables and partitions.
 *
 * Project and table definitions are cached for a minute for each user mapping.
 * They belong to the cache, and stay valid until the top transaction ends.
 * Lists are never cached, and are palloc'd in the current memory context.
 * Everything here waits for the service and raises on failure.
 */
#ifndef ODPS_CLIENT_CATALOG_H
#define ODPS_CLIENT_CATALOG_H

#include "client/quote.h"
#include "client/schema.h"

typedef struct OdpsProjectInfo
{
	bool readable;		   /* false when denied, or without odps_endpoint */
	const char *timezone;  /* NULL if unknown */
	bool has_schemas;	   /* false if unknown */
	bool allow_full_scan;  /* false if unknown */
	int64 max_result_rows; /* READ_TABLE_MAX_ROW; -1 if unknown */
	int64 max_value_size;  /* bytes in one string or binary value; -1 if unknown */
} OdpsProjectInfo;

extern const OdpsProjectInfo *odps_project_info(const OdpsClient *client, const char *project);

typedef enum OdpsTableKind
{
	ODPS_TABLE_MANAGED,
	ODPS_TABLE_VIEW,
	ODPS_TABLE_MATERIALIZED_VIEW,
	ODPS_TABLE_EXTERNAL,
	ODPS_TABLE_OTHER
} OdpsTableKind;

typedef enum OdpsPartialUpdate
{
	ODPS_PARTIAL_NO,
	ODPS_PARTIAL_YES,
	ODPS_PARTIAL_UNKNOWN /* there is no partition to open a session on */
} OdpsPartialUpdate;

typedef struct OdpsTableInfo
{
	OdpsTableName name;
	OdpsTableKind kind;
	OdpsSchema schema;
	char *comment;	 /* or NULL */
	char *view_text; /* or NULL */
	int64 size;		 /* stored bytes; -1 if unknown */
	int64 rows;		 /* an estimate; -1 if unknown */
	bool has_masks;

	/* odps_load_tables leaves these unset. */
	bool transactional;
	bool has_row_policy;
	OdpsPartialUpdate partial_update; /* private: ask odps_probe_partial_update */
	int nprimary_key;
	int *primary_key; /* indexes into schema.columns */
} OdpsTableInfo;

/*
 * A table's definition, in two parallel requests; "fresh" bypasses the cache.
 *
 * A server with only tunnel_endpoint learns what it can from a session, which
 * for a partitioned table needs "partition" ("k1=v1,k2=v2"; otherwise unused).
 */
extern const OdpsTableInfo *odps_table_info(const OdpsClient *client, const OdpsTableName *name,
											const char *partition, bool fresh);

/*
 * Whether a table with a primary key takes upserts of only some columns.  Only
 * an upsert session tells, so this opens and aborts one.  It is not cached.
 */
extern OdpsPartialUpdate odps_probe_partial_update(const OdpsClient *client,
												   const OdpsTableInfo *table);

/* The names (char *) of all tables and views; "schema" may be NULL. */
extern List *odps_list_tables(const OdpsClient *client, const char *project, const char *schema);

/*
 * The definitions (OdpsTableInfo *, uncached) of the named tables, in that
 * order, fetched in parallel batches.  Tables that are gone, or hidden from
 * this user, are left out.
 */
extern List *odps_load_tables(const OdpsClient *client, const char *project, const char *schema,
							  List *names);

typedef struct OdpsPartition
{
	char **values;	/* one for each partition key */
	int64 size;		/* stored bytes; -1 if unknown */
	int64 rows;		/* -1 if unknown */
	int64 created;	/* Unix seconds; -1 if unknown */
	int64 modified; /* likewise */
} OdpsPartition;

/*
 * The partitions (OdpsPartition *), in no promised order, whose first "nleading"
 * keys have exactly the given values.
 */
extern List *odps_list_partitions(const OdpsClient *client, const OdpsTableInfo *table,
								  char *const *leading, int nleading);

/*
 * Creates those of the partitions (each a char ** with a value for every key)
 * that do not exist yet, many to a job.  It does not look first.
 */
extern void odps_add_partitions(const OdpsClient *client, const OdpsTableName *name,
								const OdpsSchema *schema, List *partitions);

/* Whether SQL must name this table with its schema; see quote.h and job.h. */
extern bool odps_needs_namespaces(const OdpsClient *client, const OdpsTableName *name);

#endif
