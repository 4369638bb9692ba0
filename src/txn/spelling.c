/*
 * spelling.c
 *	  Which existing partitions a change can name.
 */
#include "postgres.h"

#include "client/tunnel.h"
#include "table/partition.h"
#include "txn/key.h"
#include "txn/spelling.h"

static char *
spell(const OdpsTable *table, int key, OdpsField field)
{
	odps_key_trim(table->info->schema.partition_keys[key].type, &field);
	return odps_partition_text(table, key, &field);
}

static void
refuse_value(const OdpsTable *table, int key, const char *value, const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change the partition of MaxCompute table %s whose key \"%s\" is \"%s\"",
				   table->label, table->info->schema.partition_keys[key].name, value),
			errdetail_internal("%s", reason),
			errhint("Run the statement in MaxCompute with odps_execute()."));
}

char *
odps_spell_existing(const OdpsTable *table, int key, const OdpsField *field)
{
	char *value = spell(table, key, *field);

	if (!odps_tunnel_can_address(value))
		refuse_value(table, key, value, "The Tunnel has no way to spell that value.");
	return value;
}

void
odps_check_spellings(const OdpsTable *table, List *partitions)
{
	ListCell *cell;

	foreach(cell, partitions)
	{
		char *const *values = ((OdpsPartition *) lfirst(cell))->values;

		for (int key = 0; key < table->info->schema.npartition_keys; key++)
		{
			OdpsField field;
			const char *spelled;

			odps_partition_field(table, key, values[key], &field);
			spelled = spell(table, key, field);
			if (strcmp(spelled, values[key]) != 0)
				refuse_value(
					table, key, values[key],
					psprintf("Its rows read as \"%s\", which names another partition.", spelled));
		}
	}
}
