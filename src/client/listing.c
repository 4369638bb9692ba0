/*
 * listing.c
 *		Decides how tables and partitions are listed, and definitions fetched in bulk.
 */
#include "postgres.h"

#include "nodes/value.h"

#include "client/catalog.h"
#include "client/definition.h"
#include "client/scratch.h"
#include "client/tunnel.h"

#define PAGE_SIZE "1000"
#define SAMPLE_SIZE "10"

/* The service takes 100; with half, even the widest tables fit in a reply. */
#define TABLES_PER_BATCH 50
#define BATCHES_IN_FLIGHT 8

/* Runs in the caller's memory context, and returns NULL to leave the item out. */
typedef void *(*ItemReader)(const OdpsRequest *request, const OdpsXml *item, const void *arg);

/* Only an empty marker ends a listing: a page may be short, or hold nothing. */
static List *
read_pages(OdpsRequest *request, const char *root, const char *item_name, ItemReader read_item,
		   const void *arg, bool all)
{
	MemoryContext caller = CurrentMemoryContext;
	List *items = NIL;
	List *markers = NIL;
	char *marker = NULL;

	odps_request_param(request, "expectmarker", "true");
	odps_request_param(request, "maxitems", all ? PAGE_SIZE : SAMPLE_SIZE);
	do
	{
		MemoryContext scratch = odps_scratch_begin();
		const OdpsXml *page;

		odps_request_param(request, "marker", marker);
		odps_request_run(request, ODPS_WAIT_METADATA);
		page = odps_reply_xml(request, root);

		MemoryContextSwitchTo(caller);
		for (const OdpsXml *xml = odps_xml_child(page, item_name); xml; xml = odps_xml_next(xml))
		{
			void *item = read_item(request, xml, arg);

			if (item)
				items = lappend(items, item);
		}

		/* A marker that comes round again would list the same items for ever. */
		marker = odps_xml_text(page, "Marker");
		if (marker && list_member(markers, makeString(marker)))
			odps_reply_malformed(request, "marker for the next page");
		markers = lappend(markers, makeString(marker));
		odps_scratch_end(scratch);
	} while (marker && marker[0] && (all || items == NIL));

	odps_request_free(request);
	return items;
}

static OdpsRequest *
tables_request(const OdpsClient *client, const char *method, const char *project,
			   const char *schema)
{
	OdpsRequest *request =
		odps_request_create(client, method, odps_path("projects", project, "tables", NULL),
							psprintf("list the tables of MaxCompute project %s%s%s", project,
									 schema ? ", schema " : "", schema ? schema : ""));

	odps_request_param(request, "curr_schema", schema);
	return request;
}

static void *
read_table_name(const OdpsRequest *request, const OdpsXml *table, const void *arg)
{
	char *name = odps_xml_text(table, "Name");

	if (!name || name[0] == '\0')
		odps_reply_malformed(request, "table name");
	return name;
}

List *
odps_list_tables(const OdpsClient *client, const char *project, const char *schema)
{
	return read_pages(tables_request(client, "GET", project, schema), "Tables", "Table",
					  read_table_name, NULL, true);
}

static OdpsRequest *
start_batch(const OdpsClient *client, const char *project, const char *schema, List *names,
			int first)
{
	OdpsRequest *request = tables_request(client, "POST", project, schema);
	StringInfoData body;

	initStringInfo(&body);
	appendStringInfoString(&body, ODPS_XML_DECLARATION "<Tables>");
	for (int i = first; i < Min(first + TABLES_PER_BATCH, list_length(names)); i++)
	{
		appendStringInfoString(&body, "<Table>");
		odps_append_xml_element(&body, "Project", project);
		odps_append_xml_element(&body, "Name", list_nth(names, i));
		if (schema)
			odps_append_xml_element(&body, "Schema", schema);
		appendStringInfoString(&body, "</Table>");
	}
	appendStringInfoString(&body, "</Tables>");

	odps_request_param(request, "query", "");
	odps_request_body(request, "application/xml", body.data, body.len);
	odps_request_start(request);
	return request;
}

/* A batch comes back in any order, and without the tables that this user may not see. */
static const OdpsXml *
find_table(const OdpsRequest *request, const OdpsXml *batch, const char *name)
{
	for (const OdpsXml *table = odps_xml_child(batch, "Table"); table; table = odps_xml_next(table))
	{
		if (pg_strcasecmp(read_table_name(request, table, NULL), name) == 0)
			return odps_xml_child(table, "Schema") ? table : NULL;
	}
	return NULL;
}

List *
odps_load_tables(const OdpsClient *client, const char *project, const char *schema, List *names)
{
	MemoryContext caller = CurrentMemoryContext;
	List *in_flight = NIL;
	List *tables = NIL;
	int requested = 0;

	for (int first = 0; first < list_length(names); first += TABLES_PER_BATCH)
	{
		OdpsRequest *request;
		MemoryContext scratch;
		const OdpsXml *batch;

		for (; requested < list_length(names) && list_length(in_flight) < BATCHES_IN_FLIGHT;
			 requested += TABLES_PER_BATCH)
			in_flight = lappend(in_flight, start_batch(client, project, schema, names, requested));
		request = linitial(in_flight);
		in_flight = list_delete_first(in_flight);
		odps_request_finish(request, ODPS_WAIT_METADATA);

		scratch = odps_scratch_begin();
		batch = odps_reply_xml(request, "Tables");
		for (int i = first; i < Min(first + TABLES_PER_BATCH, list_length(names)); i++)
		{
			OdpsTableName name = {project, schema, list_nth(names, i)};
			const OdpsXml *table = find_table(request, batch, name.table);
			OdpsTableInfo *info =
				table ? odps_read_definition(request, table, &name, caller) : NULL;

			MemoryContextSwitchTo(caller);
			if (info)
				tables = lappend(tables, info);
			MemoryContextSwitchTo(scratch);
		}
		odps_scratch_end(scratch);
		odps_request_free(request);
	}
	return tables;
}

typedef struct PartitionFilter
{
	const OdpsSchema *schema;
	char *const *leading;
	int nleading;
} PartitionFilter;

static void *
read_partition(const OdpsRequest *request, const OdpsXml *xml, const void *arg)
{
	const PartitionFilter *filter = arg;
	const OdpsSchema *schema = filter->schema;
	const OdpsXml *column = odps_xml_child(xml, "Column");
	OdpsPartition *partition = palloc(sizeof(OdpsPartition));
	int count = 0;

	partition->values = palloc(sizeof(char *) * schema->npartition_keys);
	for (; column && count < schema->npartition_keys; column = odps_xml_next(column), count++)
	{
		char *key = odps_xml_attribute(column, "Name");

		partition->values[count] = odps_xml_attribute(column, "Value");
		if (!key || !partition->values[count] ||
			pg_strcasecmp(key, schema->partition_keys[count].name) != 0)
			break;
		pfree(key);
	}

	/* The table was made anew since its definition was cached. */
	if (column || count < schema->npartition_keys)
	{
		odps_client_drop_caches();
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not %s: its partition keys have changed", request->action),
				errhint("Run the statement again."));
	}

	for (int i = 0; i < filter->nleading; i++)
	{
		if (strcmp(partition->values[i], filter->leading[i]) != 0)
			return NULL;
	}
	partition->size = odps_xml_int(xml, "PartitionSize", -1);
	partition->rows = odps_xml_int(xml, "PartitionRecordCount", -1);
	partition->created = odps_xml_int(xml, "CreationTime", -1);
	partition->modified = odps_xml_int(xml, "LastModifiedTime", -1);
	return partition;
}

/* A spec has no escaping, so it stops before a value that would need some. */
static char *
listing_spec(const PartitionFilter *filter)
{
	StringInfoData spec;

	initStringInfo(&spec);
	for (int i = 0; i < filter->nleading && odps_tunnel_can_address(filter->leading[i]) &&
					!strpbrk(filter->leading[i], "\\+&%");
		 i++)
		appendStringInfo(&spec, "%s%s='%s'", i > 0 ? "," : "",
						 filter->schema->partition_keys[i].name, filter->leading[i]);
	return spec.len > 0 ? spec.data : NULL;
}

static List *
list_partitions(const OdpsClient *client, const OdpsTableName *name, PartitionFilter filter,
				bool all)
{
	OdpsRequest *request = odps_table_request(client, name, "list the partitions of");

	odps_request_param(request, "partitions", "");
	odps_request_param(request, "partition", listing_spec(&filter));
	return read_pages(request, "Partitions", "Partition", read_partition, &filter, all);
}

List *
odps_list_partitions(const OdpsClient *client, const OdpsTableInfo *table, char *const *leading,
					 int nleading)
{
	return list_partitions(client, &table->name,
						   (PartitionFilter){&table->schema, leading, nleading}, true);
}

List *
odps_list_some_partitions(const OdpsClient *client, const OdpsTableInfo *table)
{
	return list_partitions(client, &table->name, (PartitionFilter){&table->schema}, false);
}
