/*
 * table.c
 *	  Decides which remote table and columns a foreign table stands for.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/rel.h"

#include "table/partition.h"

#define MAX_NAMES_IN_HINT 30

static pg_tz *
bridge_zone(void *table)
{
	return odps_table_zone(table);
}

/* PostgreSQL computes a virtual generated column wherever it is used, so no row holds it. */
static bool
is_stored(const FormData_pg_attribute *attribute)
{
	return !attribute->attisdropped && (attribute->attgenerated == '\0' ||
										attribute->attgenerated == ATTRIBUTE_GENERATED_STORED);
}

static OdpsTable *
table_create(Oid serverid, OdpsOptions *options, TupleDesc desc)
{
	OdpsTable *table = palloc0(sizeof(OdpsTable));

	odps_options_settle_project(options);
	table->context = CurrentMemoryContext;
	table->serverid = serverid;
	table->options = options;
	table->client = &options->client;
	table->name = (OdpsTableName){.project = options->project, .schema = options->schema};
	table->desc = CreateTupleDescCopy(desc);
	table->bridge = (OdpsBridgeTable){.timezone = bridge_zone, .timezone_arg = table};
	table->columns = palloc0(desc->natts * sizeof(OdpsBoundColumn));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(table->desc, i);

		table->columns[i] = (OdpsBoundColumn){
			.role = is_stored(TupleDescAttr(desc, i)) ? ODPS_COLUMN_MISSING : ODPS_COLUMN_DROPPED,
			.name = NameStr(attribute->attname),
			.replace_invalid = options->invalid_text == ODPS_INVALID_TEXT_REPLACE,
		};
	}
	return table;
}

OdpsTable *
odps_table_for_result(Oid serverid, OdpsOptions *options, TupleDesc desc)
{
	OdpsTable *table = table_create(serverid, options, desc);

	table->label = "the query";
	return table;
}

static void
apply_column_options(OdpsTable *table, AttrNumber attnum)
{
	OdpsBoundColumn *column = &table->columns[attnum - 1];
	OdpsOptions options = {.invalid_text = table->options->invalid_text};

	odps_options_apply(&options, GetForeignColumnOptions(table->relid, attnum), ODPS_ON_COLUMN);
	column->replace_invalid = options.invalid_text == ODPS_INVALID_TEXT_REPLACE;
	if (options.column_name != NULL)
		column->name = options.column_name;
	if (!options.delete_flag)
		return;
	column->role = ODPS_COLUMN_DELETE_FLAG;
	if (getBaseType(TupleDescAttr(table->desc, attnum - 1)->atttypid) != BOOLOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of foreign table \"%s\" has the option delete_flag, but is "
					   "not boolean",
					   column->name, get_rel_name(table->relid)));
}

OdpsTable *
odps_table_open(Oid relid, Oid userid)
{
	ForeignTable *foreign = GetForeignTable(relid);
	OdpsOptions *options =
		odps_options_for_server(foreign->serverid, OidIsValid(userid) ? userid : GetUserId());
	Relation relation = table_open(relid, NoLock);
	char *relname = pstrdup(RelationGetRelationName(relation));
	OdpsTable *table;

	odps_options_apply(options, foreign->options, ODPS_ON_TABLE);
	table = table_create(foreign->serverid, options, RelationGetDescr(relation));
	table_close(relation, NoLock);

	table->relid = relid;
	table->label = relname;
	if (options->query == NULL && options->instance_id == NULL)
	{
		table->name.table = options->table ? options->table : relname;
		table->label = table->bridge.name = odps_table_label(&table->name);
	}
	for (AttrNumber attnum = 1; attnum <= (AttrNumber) table->desc->natts; attnum++)
	{
		if (table->columns[attnum - 1].role != ODPS_COLUMN_DROPPED)
			apply_column_options(table, attnum);
	}
	return table;
}

/* The partition option in the Tunnel's form, with the keys as typed. */
static char *
typed_partition(const OdpsTable *table)
{
	StringInfoData spec;
	ListCell *cell;

	if (table->options->partition == NULL)
		return NULL;
	initStringInfo(&spec);
	foreach(cell, odps_partition_parse(table->options->partition))
	{
		DefElem *pair = lfirst(cell);

		appendStringInfo(&spec, "%s%s=%s", spec.len ? "," : "", pair->defname, defGetString(pair));
	}
	return spec.data;
}

/* Returns whether every declared column has a twin. */
static bool
bind_columns(OdpsTable *table)
{
	const OdpsSchema *schema = &table->info->schema;
	bool complete = true;

	for (int i = 0; i < table->desc->natts; i++)
	{
		OdpsBoundColumn *column = &table->columns[i];
		int found = i;

		if (column->role == ODPS_COLUMN_DROPPED || column->role == ODPS_COLUMN_DELETE_FLAG)
			continue;

		/* Most tables declare their columns in order, and need no search. */
		if (i >= schema->ncolumns || strcmp(schema->columns[i].name, column->name) != 0)
			found = odps_schema_find(schema, column->name);
		if (found < 0)
		{
			column->role = ODPS_COLUMN_MISSING;
			column->type = NULL;
			complete = false;
			continue;
		}
		column->role = found < schema->ncolumns ? ODPS_COLUMN_DATA : ODPS_COLUMN_PARTITION;
		column->position = found < schema->ncolumns ? found : found - schema->ncolumns;
		column->type = schema->columns[found].type;
	}
	return complete;
}

void
odps_table_bind(OdpsTable *table, bool fresh)
{
	MemoryContext caller;

	if (table->name.table == NULL || (table->info != NULL && !fresh))
		return;
	caller = MemoryContextSwitchTo(table->context);
	table->info = odps_table_info(table->client, &table->name, typed_partition(table), fresh);
	if (bind_columns(table) || fresh)
		table->fixed_keys = odps_partition_fixed_keys(table);
	else
		odps_table_bind(table, true);
	MemoryContextSwitchTo(caller);
}

char *
odps_column_names(const OdpsColumn *columns, int count)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < Min(count, MAX_NAMES_IN_HINT); i++)
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", columns[i].name);
	if (count > MAX_NAMES_IN_HINT)
		appendStringInfo(&names, " and %d more", count - MAX_NAMES_IN_HINT);
	return names.data;
}

void
odps_table_missing_column(const OdpsTable *table, const char *name, const OdpsSchema *schema)
{
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		table->name.table != NULL
			? errmsg("column \"%s\" does not exist in MaxCompute table %s", name, table->label)
			: errmsg("column \"%s\" does not exist in the MaxCompute result for %s", name,
					 table->label),
		errdetail("Its columns are %s.",
				  odps_column_names(schema->columns, schema->ncolumns + schema->npartition_keys)),
		OidIsValid(table->relid)
			? errhint("Drop the column from the foreign table, or set its option column_name.")
			: errhint("Declare columns by their names in the result, or all of them in order."));
}

void
odps_table_changed(const OdpsTable *table)
{
	odps_client_drop_caches();
	ResetPlanCache();
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("the definition of MaxCompute table %s changed during the statement", table->label),
		errhint("Run the statement again."));
}

const OdpsBoundColumn *
odps_table_column(const OdpsTable *table, AttrNumber attnum)
{
	const OdpsBoundColumn *column = &table->columns[attnum - 1];

	if (column->role == ODPS_COLUMN_MISSING && table->info != NULL)
		odps_table_missing_column(table, column->name, &table->info->schema);
	return column;
}

uint32
odps_table_fingerprint(const OdpsTable *table)
{
	uint32 hash = table->info != NULL ? table->info->kind : 0;

	for (int i = 0; i < table->desc->natts; i++)
	{
		const OdpsType *type = table->columns[i].type;
		char *name = type != NULL ? odps_type_name(type) : pstrdup("");

		hash = hash_combine(hash, table->columns[i].role);
		hash = hash_combine(hash, hash_bytes((unsigned char *) name, (int) strlen(name)));
		pfree(name);
	}
	return hash;
}

OdpsMapping
odps_table_mapping(const OdpsTable *table, AttrNumber attnum)
{
	const OdpsBoundColumn *column = odps_table_column(table, attnum);
	Form_pg_attribute attribute = TupleDescAttr(table->desc, attnum - 1);

	return (OdpsMapping){
		.name = NameStr(attribute->attname),
		.remote = column->type,
		.type = attribute->atttypid,
		.typmod = attribute->atttypmod,
		.replace_invalid = column->replace_invalid,
		.position = attnum - 1,
	};
}

const char *
odps_table_needs_job(const OdpsTable *table)
{
	const OdpsTableInfo *info = table->info;

	if (info == NULL)
		return "the rows are the result of a query";
	if (table->options->as_of != NULL)
		return "as_of is set";
	if (info->kind == ODPS_TABLE_VIEW || info->kind == ODPS_TABLE_MATERIALIZED_VIEW)
		return "the table is a view";
	if (info->kind != ODPS_TABLE_MANAGED)
		return "the table is not a managed table";
	if (info->transactional)
		return "the table is transactional";

	/* A download might hand over what these hide. */
	if (info->has_masks)
		return "the table has masked columns";
	if (info->has_row_policy)
		return "the table has a row policy";
	return NULL;
}

pg_tz *
odps_table_zone(OdpsTable *table)
{
	const char *name = table->options->timezone;

	if (table->zone != NULL)
		return table->zone;
	if (name == NULL)
		name = odps_project_info(table->client, table->name.project)->timezone;
	if (name != NULL)
		table->zone = odps_zone_by_name(name);
	if (table->zone == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			errmsg("could not determine the time zone of MaxCompute project %s",
				   table->name.project),
			name != NULL
				? errdetail("Its zone \"%s\" is not known here.", name)
				: errdetail(
					  "Reading it takes the option odps_endpoint, and permission to read the project."),
			errhint("Set the option \"timezone\" on the server or the foreign table, or "
					"declare the column as timestamptz."));
	return table->zone;
}
