/*
 * add_partitions.c
 *		Decides which SQL creates partitions, and in how many jobs.
 */
#include "postgres.h"

#include "client/catalog.h"
#include "client/job.h"
#include "client/scratch.h"

#define PARTITIONS_PER_JOB 500

static void
append_partition_clause(StringInfo sql, const OdpsSchema *schema, char *const *values)
{
	appendStringInfoString(sql, " PARTITION (");
	for (int i = 0; i < schema->npartition_keys; i++)
	{
		if (i > 0)
			appendStringInfoString(sql, ", ");
		odps_append_identifier(sql, schema->partition_keys[i].name);
		appendStringInfoChar(sql, '=');
		odps_append_literal(sql, values[i]);
	}
	appendStringInfoChar(sql, ')');
}

void
odps_add_partitions(const OdpsClient *client, const OdpsTableName *name, const OdpsSchema *schema,
					List *partitions)
{
	for (int first = 0; first < list_length(partitions); first += PARTITIONS_PER_JOB)
	{
		MemoryContext scratch = odps_scratch_begin();
		bool namespaces = odps_needs_namespaces(client, name);
		StringInfoData sql;

		initStringInfo(&sql);
		appendStringInfoString(&sql, "ALTER TABLE ");
		odps_append_table_name(&sql, name, namespaces);
		appendStringInfoString(&sql, " ADD IF NOT EXISTS");
		for (int i = first; i < Min(first + PARTITIONS_PER_JOB, list_length(partitions)); i++)
			append_partition_clause(&sql, schema, list_nth(partitions, i));

		odps_job_run(client,
					 &(OdpsJobSpec){.project = client->project ? client->project : name->project,
									.sql = sql.data,
									.naming = namespaces ? ODPS_NAMING_SCHEMAS : ODPS_NAMING_FLAT});
		odps_scratch_end(scratch);
	}
}
