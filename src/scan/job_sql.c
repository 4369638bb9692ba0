/*
 * job_sql.c
 *	  Decides the text and the settings of a scan's job.
 *
 * A job is billed for the partitions that it reads, and MaxCompute prunes only
 * by plain conditions.  So the partitions that were chosen locally are named
 * one by one, whatever condition chose them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "deparse/template.h"
#include "scan/job_sql.h"
#include "table/as_of.h"
#include "table/partition.h"
#include "table/statement.h"

/* A value of one key, and the condition on the later keys of its partitions */
typedef struct Branch
{
	const char *value;
	const char *rest;
} Branch;

static int
compare_branches(const void *a, const void *b)
{
	int order = strcmp(((const Branch *) a)->rest, ((const Branch *) b)->rest);

	return order != 0 ? order : strcmp(((const Branch *) a)->value, ((const Branch *) b)->value);
}

static void
append_key_in(StringInfo sql, const OdpsTable *table, int key, const Branch *branches, int count)
{
	const OdpsColumn *column = &table->info->schema.partition_keys[key];

	odps_append_identifier(sql, column->name);
	appendStringInfoString(sql, count == 1 ? " = " : " IN (");
	for (int i = 0; i < count; i++)
	{
		OdpsField field;

		appendStringInfoString(sql, i > 0 ? ", " : "");
		odps_partition_field(table, key, branches[i].value, &field);
		if (odps_type_is_integer(column->type))
			appendStringInfo(sql, INT64_FORMAT, field.integer);
		else
			odps_append_literal(sql, branches[i].value);
	}
	appendStringInfoString(sql, count == 1 ? "" : ")");
}

/* A bracketed OR as a balanced tree, since a long chain can overflow a parser's stack. */
static void
append_any(StringInfo sql, char **terms, int count)
{
	if (count == 1)
	{
		appendStringInfoString(sql, terms[0]);
		return;
	}
	appendStringInfoChar(sql, '(');
	append_any(sql, terms, count / 2);
	appendStringInfoString(sql, " OR ");
	append_any(sql, terms + count / 2, count - count / 2);
	appendStringInfoChar(sql, ')');
}

/*
 * The condition, on this key and the later ones, that holds for exactly these
 * sorted partitions.  Values with the same partitions below them share one IN
 * list, so a year of days with all their hours takes two lists.
 */
static char *
keys_condition(const OdpsTable *table, int key, OdpsPartition **partitions, int count)
{
	Branch *branches;
	char **terms;
	int nbranches = 0;
	int nterms = 0;
	StringInfoData sql;

	if (key == table->info->schema.npartition_keys)
		return "";
	check_stack_depth();
	branches = palloc(count * sizeof(Branch));
	for (int start = 0, end = 0; start < count; start = end)
	{
		const char *value = partitions[start]->values[key];

		while (end < count && strcmp(partitions[end]->values[key], value) == 0)
			end++;
		branches[nbranches++] =
			(Branch){value, keys_condition(table, key + 1, partitions + start, end - start)};
	}
	qsort(branches, nbranches, sizeof(Branch), compare_branches);

	initStringInfo(&sql);
	terms = palloc(nbranches * sizeof(char *));
	for (int start = 0, end = 0; start < nbranches; start = end)
	{
		const char *rest = branches[start].rest;

		while (end < nbranches && strcmp(branches[end].rest, rest) == 0)
			end++;
		append_key_in(&sql, table, key, branches + start, end - start);
		terms[nterms++] = *rest != '\0' ? psprintf("%s AND %s", sql.data, rest) : pstrdup(sql.data);
		resetStringInfo(&sql);
	}
	append_any(&sql, terms, nterms);
	terms[0] = pstrdup(sql.data);
	pfree(sql.data);
	return terms[0];
}

static void
append_partition_condition(StringInfo sql, const OdpsSource *source)
{
	const OdpsSchema *schema = &source->table->info->schema;
	int count = list_length(source->partitions);
	OdpsPartition **sorted = odps_partitions_sorted(source->table, source->partitions);

	/* No key is ever NULL.  Unlike FALSE, this counts as a condition on the partitions. */
	if (count == 0)
	{
		odps_append_identifier(sql, schema->partition_keys[0].name);
		appendStringInfoString(sql, " IS NULL");
		return;
	}
	appendStringInfoString(sql, keys_condition(source->table, 0, sorted, count));
}

static bool
is_view(const OdpsSource *source)
{
	return source->table->info->kind == ODPS_TABLE_VIEW;
}

static List *
add_setting(List *settings, char *name, bool value)
{
	return lappend(settings, makeDefElem(name, (Node *) makeString(value ? "true" : "false"), -1));
}

/* The service's own guard must agree with ours, and still watches the tables behind a view. */
static List *
full_scan_setting(OdpsChoice choice)
{
	if (choice == ODPS_CHOICE_PROJECT)
		return NIL;
	return add_setting(NIL, "odps.sql.allow.fullscan", choice == ODPS_CHOICE_YES);
}

static bool
has_view(List *sources)
{
	ListCell *cell;

	foreach(cell, sources)
	{
		if (is_view(lfirst(cell)))
			return true;
	}
	return false;
}

/* Everything but the SQL */
static OdpsJobSpec
generated_job(List *sources)
{
	OdpsTable *first = ((OdpsSource *) linitial(sources))->table;
	OdpsJobSpec job = {.naming = ODPS_NAMING_FLAT, .relid = first->relid};
	OdpsChoice full_scan = first->options->allow_full_scan;
	ListCell *cell;

	foreach(cell, sources)
	{
		const OdpsSource *source = lfirst(cell);
		const OdpsTable *table = source->table;

		if (odps_needs_namespaces(table->client, &table->name))
			job.naming = ODPS_NAMING_SCHEMAS;
		if ((source->whole && table->info->schema.npartition_keys > 0) ||
			(is_view(source) && table->options->allow_full_scan == ODPS_CHOICE_YES))
			full_scan = ODPS_CHOICE_YES;
		job.settings = list_concat(job.settings, table->options->sql_settings);
	}
	job.settings = list_concat(full_scan_setting(full_scan), job.settings);

	/* A view's logic was written for the project's own zone and dialect.  The last setting wins. */
	if (!has_view(sources))
		job.settings = list_concat(job.settings, odps_template_settings());
	return job;
}

/* The text that stands for a source; a job with a view keeps the project's zone. */
static char *
from_item(const OdpsSource *source, OdpsNaming naming, bool with_view)
{
	OdpsTable *table = source->table;
	bool wrapped = !source->whole || table->options->as_of != NULL;
	StringInfo item = makeStringInfo();

	appendStringInfoString(item, wrapped ? "(SELECT * FROM " : "");
	odps_append_table_name(item, &table->name, naming == ODPS_NAMING_SCHEMAS);
	if (table->options->as_of != NULL)
		odps_append_as_of(item, table, with_view ? odps_table_zone(table) : pg_tzset_offset(0));
	if (!source->whole)
	{
		appendStringInfoString(item, " WHERE ");
		append_partition_condition(item, source);
	}
	appendStringInfoString(item, wrapped ? ")" : "");
	return item->data;
}

OdpsJobSpec
odps_job_for_columns(OdpsSource *source, const char **names, int count, const char *filter)
{
	OdpsJobSpec job = generated_job(list_make1(source));
	StringInfo sql = makeStringInfo();

	for (int i = 0; i < count; i++)
	{
		if (names[i] == NULL)
			continue;
		appendStringInfo(sql, "%s" ODPS_FILTER_ALIAS ".", sql->len == 0 ? "SELECT " : ", ");
		odps_append_identifier(sql, names[i]);
	}
	if (sql->len == 0)
		appendStringInfoString(sql, "SELECT 1 AS c1");
	appendStringInfo(sql, " FROM %s " ODPS_FILTER_ALIAS,
					 from_item(source, job.naming, is_view(source)));
	if (filter != NULL)
		appendStringInfo(sql, " WHERE %s", filter);
	job.sql = sql->data;
	return job;
}

OdpsJobSpec
odps_job_for_template(List *sources, List *template, const NullableDatum *values)
{
	OdpsJobSpec job = generated_job(sources);
	bool with_view = has_view(sources);
	List *from_items = NIL;
	ListCell *cell;

	foreach(cell, sources)
		from_items = lappend(from_items, from_item(lfirst(cell), job.naming, with_view));
	job.sql = odps_template_render(template, values, from_items);
	return job;
}

OdpsJobSpec
odps_job_for_user(const OdpsOptions *options, const char *sql, bool writes)
{
	List *settings =
		list_concat(full_scan_setting(options->allow_full_scan), options->sql_settings);
	OdpsStatement statement =
		writes ? odps_statement_parse(sql, settings) : odps_statement_parse_query(sql, settings);

	return (OdpsJobSpec){
		.project = options->project,
		.sql = statement.sql,
		.settings = statement.settings,
		.naming = options->schema != NULL ? ODPS_NAMING_SCHEMAS : ODPS_NAMING_DEFAULT,
		.default_schema = options->schema,
		.writes = writes,
	};
}
