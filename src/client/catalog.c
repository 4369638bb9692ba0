/*
 * catalog.c
 *		Decides what is asked about a project or a table, and what the answers mean.
 */
#include "postgres.h"

#include "client/cache.h"
#include "client/catalog.h"
#include "client/definition.h"
#include "client/scratch.h"

#define DEFINITION_LIFETIME_S 60

static const struct
{
	const char *type; /* in the XML, which may lack it */
	const char *flag; /* in the JSON */
	OdpsTableKind kind;
} kinds[] = {
	{"MATERIALIZED_VIEW", "isMaterializedView", ODPS_TABLE_MATERIALIZED_VIEW},
	{"VIRTUAL_VIEW", "isVirtualView", ODPS_TABLE_VIEW},
	{"EXTERNAL_TABLE", "isExternal", ODPS_TABLE_EXTERNAL},
	{"OBJECT_TABLE", "isObjectTable", ODPS_TABLE_OTHER},
};

static char *
project_property(const OdpsXml *project, const char *name)
{
	for (const OdpsXml *property =
			 odps_xml_child(odps_xml_child(project, "Properties"), "Property");
		 property; property = odps_xml_next(property))
	{
		const char *candidate = odps_xml_text(property, "Name");
		char *value = candidate && pg_strcasecmp(candidate, name) == 0
						  ? odps_xml_text(property, "Value")
						  : NULL;

		if (value && value[0])
			return value;
	}
	return NULL;
}

static bool
project_flag(const OdpsXml *project, const char *name)
{
	const char *value = project_property(project, name);

	return value && pg_strcasecmp(value, "true") == 0;
}

static int64
project_number(const OdpsXml *project, const char *name)
{
	const char *value = project_property(project, name);

	return value ? strtoll(value, NULL, 10) : -1;
}

static void
fetch_project(const OdpsClient *client, const char *project, OdpsProjectInfo *info)
{
	OdpsRequest *request = odps_request_create(client, "GET", odps_path("projects", project, NULL),
											   psprintf("read MaxCompute project %s", project));
	const OdpsXml *xml;
	const char *timezone;
	int64 max_value_kb;

	odps_request_start(request);
	odps_request_finish(request, ODPS_WAIT_METADATA);

	/* A user may be allowed to read tables, and not their project. */
	if (request->failure == ODPS_FAILURE_DENIED)
		return;

	xml = odps_reply_xml(request, "Project");
	timezone = project_property(xml, "odps.sql.timezone");
	max_value_kb = project_number(xml, "odps.sql.cfile2.field.maxsize");
	info->readable = true;
	info->timezone = timezone ? MemoryContextStrdup(GetMemoryChunkContext(info), timezone) : NULL;
	info->has_schemas = project_flag(xml, "odps.schema.model.enabled");
	info->allow_full_scan = project_flag(xml, "odps.sql.allow.fullscan");
	info->max_result_rows = project_number(xml, "READ_TABLE_MAX_ROW");
	if (max_value_kb > 0)
		info->max_value_size = Min(max_value_kb, PG_INT32_MAX) * 1024;
}

const OdpsProjectInfo *
odps_project_info(const OdpsClient *client, const char *project)
{
	char *key = psprintf("project %s", project);
	OdpsProjectInfo *info = odps_cache_get(client, key);

	if (!info)
	{
		MemoryContext scratch = odps_scratch_begin();
		MemoryContext context = odps_cache_context();

		info = MemoryContextAllocZero(context, sizeof(OdpsProjectInfo));
		info->max_result_rows = info->max_value_size = -1;
		if (client->odps_endpoint)
			fetch_project(client, project, info);
		odps_cache_put(client, key, context, info, DEFINITION_LIFETIME_S);
		odps_scratch_end(scratch);
	}
	pfree(key);
	return info;
}

bool
odps_needs_namespaces(const OdpsClient *client, const OdpsTableName *name)
{
	const OdpsProjectInfo *project;

	if (name->schema && pg_strcasecmp(name->schema, "default") != 0)
		return true;
	project = odps_project_info(client, name->project);
	return project->readable ? project->has_schemas : name->schema != NULL;
}

OdpsRequest *
odps_table_request(const OdpsClient *client, const OdpsTableName *name, const char *verb)
{
	OdpsRequest *request = odps_request_create(
		client, "GET", odps_path("projects", name->project, "tables", name->table, NULL),
		psprintf("%s MaxCompute table %s", verb, odps_table_label(name)));

	odps_request_param(request, "curr_schema", name->schema);
	return request;
}

static OdpsTableKind
table_kind(const OdpsXml *table, const OdpsJson *json)
{
	const char *type = odps_xml_text(table, "Type");

	for (size_t i = 0; i < lengthof(kinds); i++)
	{
		if ((type && pg_strcasecmp(type, kinds[i].type) == 0) ||
			odps_json_bool(json, kinds[i].flag, false))
			return kinds[i].kind;
	}
	return !type || type[0] == '\0' || pg_strcasecmp(type, "MANAGED_TABLE") == 0
			   ? ODPS_TABLE_MANAGED
			   : ODPS_TABLE_OTHER;
}

static char *
unless_empty(char *text)
{
	return text && text[0] ? text : NULL;
}

OdpsTableInfo *
odps_new_table_info(const OdpsTableName *name, const OdpsSchema *schema)
{
	OdpsTableInfo *info = palloc0(sizeof(OdpsTableInfo));

	info->name = odps_table_name_copy(name);
	info->schema = *schema;
	info->size = info->rows = -1;
	return info;
}

OdpsTableInfo *
odps_read_definition(const OdpsRequest *request, const OdpsXml *table, const OdpsTableName *name,
					 MemoryContext context)
{
	const OdpsJson *json = odps_xml_json(table, "Schema");
	const OdpsJson *masks =
		odps_json_member(odps_xml_json(table, "TableMaskInfo"), "columnMaskInfoList");
	MemoryContext caller = MemoryContextSwitchTo(context);
	OdpsTableInfo *info = odps_new_table_info(name, odps_schema_from_json(request, json));

	info->kind = table_kind(table, json);
	info->comment = unless_empty(odps_json_text(json, "comment"));
	if (!info->comment)
		info->comment = unless_empty(odps_xml_text(table, "Comment"));
	info->view_text = unless_empty(odps_json_text(json, "viewText"));
	info->size = odps_json_int(json, "size", -1);
	info->rows = odps_json_int(json, "recordNum", -1);

	/* A view has no partitions to list, so what it calls keys are ordinary columns. */
	if (info->kind == ODPS_TABLE_VIEW)
	{
		info->schema.ncolumns += info->schema.npartition_keys;
		info->schema.partition_keys += info->schema.npartition_keys;
		info->schema.npartition_keys = 0;
	}

	info->has_masks = odps_json_length(masks) > 0;
	for (int i = 0; i < odps_json_length(masks); i++)
	{
		const char *column = odps_json_text(odps_json_element(masks, i), "name");
		int index = column ? odps_schema_find(&info->schema, column) : -1;

		if (index >= 0)
			info->schema.columns[index].masked = true;
	}
	MemoryContextSwitchTo(caller);
	return info;
}

void
odps_read_primary_key(const OdpsRequest *request, const OdpsJson *names, OdpsTableInfo *info)
{
	info->nprimary_key = odps_json_length(names);
	info->primary_key =
		MemoryContextAlloc(GetMemoryChunkContext(info), sizeof(int) * info->nprimary_key);
	for (int i = 0; i < info->nprimary_key; i++)
	{
		const char *name = odps_json_text(odps_json_element(names, i), NULL);

		info->primary_key[i] = name ? odps_schema_find(&info->schema, name) : -1;
		if (info->primary_key[i] < 0)
			odps_reply_malformed(request, "primary key");
	}
}

static OdpsTableInfo *
fetch_table(const OdpsClient *client, const OdpsTableName *name, MemoryContext context)
{
	OdpsRequest *plain = odps_table_request(client, name, "look up");
	OdpsRequest *extended = odps_table_request(client, name, "look up");
	OdpsTableInfo *info;
	const OdpsJson *json;
	const OdpsJson *reserved;
	const char *reserved_text;

	odps_request_param(extended, "extended", "");
	odps_request_start(plain);
	odps_request_start(extended);

	odps_request_finish(plain, ODPS_WAIT_METADATA);
	info = odps_read_definition(plain, odps_reply_xml(plain, "Table"), name, context);

	/* Taking a garbled answer for "no key" would send writes down the wrong path. */
	odps_request_finish(extended, ODPS_WAIT_METADATA);
	json = odps_xml_json(odps_reply_xml(extended, "Table"), "Schema");
	reserved = odps_json_embedded(json, "Reserved");
	reserved_text = odps_json_utf8(json, "Reserved");
	if ((!json && info->kind == ODPS_TABLE_MANAGED) ||
		(!reserved && reserved_text && *reserved_text))
		odps_reply_malformed(extended, "table properties");

	info->transactional = odps_json_bool(reserved, "Transactional", false);
	info->has_row_policy = odps_json_bool(reserved, "HasRowAccessPolicy", false);
	odps_read_primary_key(extended, odps_json_member(reserved, "PrimaryKey"), info);
	return info;
}

const OdpsTableInfo *
odps_table_info(const OdpsClient *client, const OdpsTableName *name, const char *partition,
				bool fresh)
{
	/* A slash can be part of no valid name, so no two tables share a key. */
	char *key =
		psprintf("table %s/%s/%s", name->project, name->schema ? name->schema : "", name->table);
	OdpsTableInfo *info = fresh ? NULL : odps_cache_get(client, key);

	if (!info)
	{
		MemoryContext scratch = odps_scratch_begin();
		MemoryContext context = odps_cache_context();

		info = client->odps_endpoint ? fetch_table(client, name, context)
									 : odps_probe_table(client, name, partition, context);
		odps_cache_put(client, key, context, info, DEFINITION_LIFETIME_S);
		odps_scratch_end(scratch);
	}
	pfree(key);
	return info;
}
