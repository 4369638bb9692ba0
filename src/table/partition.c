/*
 * partition.c
 *	  Reads the partition option, and decides which values name a partition.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "client/text.h"
#include "client/tunnel.h"
#include "table/partition.h"
#include "table/statement.h"

/* The manual calls the effect of any other character undefined. */
#define LEGAL_PUNCTUATION " :_$#.!@-"
#define MAX_VALUE_BYTES 255

static void
bad_syntax(const char *text, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
			errmsg("invalid partition \"%s\"", text), errdetail_internal("%s", detail),
			errhint("Write it like ds=20270101,hh=08."));
}

static bool
is_quote(char c)
{
	return c == '\'' || c == '"' || c == '`';
}

/* Reads a word that is quoted, or else ends at one of "stops", and the spaces after it. */
static char *
read_word(const char *text, const char **cursor, const char *stops)
{
	const char *start = *cursor + strspn(*cursor, ODPS_SPACES);
	const char *end;

	if (!is_quote(*start))
	{
		*cursor = start + strcspn(start, stops);
		return odps_trim(pnstrdup(start, *cursor - start));
	}
	end = strchr(start + 1, *start);
	if (end == NULL)
		bad_syntax(text, "A quote is not closed.");
	*cursor = end + 1 + strspn(end + 1, ODPS_SPACES);
	return pnstrdup(start + 1, end - start - 1);
}

/* Signs that a value without quotes came with the SQL or the prose around it */
static bool
has_stray_punctuation(const char *value)
{
	/* In UTF-8: U+00A0, U+2000 to 203F, U+3000 to 303F, U+FEFF, and U+FF00 to FF3F */
	static const char *const wide[] = {"\xc2\xa0", "\xe2\x80", "\xe3\x80", "\xef\xbb\xbf",
									   "\xef\xbc"};
	const char *utf8 = odps_to_utf8(value);

	for (size_t i = 0; i < lengthof(wide); i++)
	{
		if (strstr(utf8, wide[i]) != NULL)
			return true;
	}
	return *value == '$' || strpbrk(value, ";()'\"`") != NULL;
}

/* What is not meant as a value would name no partition, and so silently read as empty. */
static char *
read_value(const char *text, const char **cursor, const char *key)
{
	bool quoted = is_quote((*cursor)[strspn(*cursor, ODPS_SPACES)]);
	char *value = read_word(text, cursor, "=,/");

	if (*value == '\0')
		bad_syntax(text, psprintf("Key \"%s\" has no value.", key));

	/* DataX and DataWorks take these here. */
	if (strchr(value, '*') != NULL || strstr(value, "${") != NULL)
		bad_syntax(text,
				   "There are no wildcards or variables: leave the last keys out, or use WHERE.");
	if (!quoted && has_stray_punctuation(value))
		bad_syntax(
			text,
			psprintf(
				"The value of key \"%s\" holds punctuation, or a pasted space that cannot be seen. Remove it, or put the value in straight quotes.",
				key));
	return value;
}

List *
odps_partition_parse(const char *text)
{
	const char *cursor = text + strspn(text, "/");
	List *pairs = NIL;

	do
	{
		char *key = read_word(text, &cursor, "=,/");
		char *value;

		if (*key == '\0' || *cursor++ != '=')
			bad_syntax(text, "Each part must be a key, an equals sign and a value.");
		value = read_value(text, &cursor, key);
		if (*cursor != '\0' && *cursor != ',' && *cursor != '/')
			bad_syntax(text, "Parts must be separated by a comma or a slash.");
		if (*cursor != '\0')
			cursor++;
		pairs = lappend(pairs, makeDefElem(key, (Node *) makeString(value), -1));
	} while (cursor[strspn(cursor, ODPS_SPACES)] != '\0');
	return pairs;
}

static void
bad_keys(const OdpsTable *table, const char *detail)
{
	const OdpsSchema *schema = &table->info->schema;

	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
			errmsg("partition \"%s\" does not fit MaxCompute table %s", table->options->partition,
				   table->label),
			errdetail_internal("%s", detail),
			schema->npartition_keys == 0
				? errhint("The table is not partitioned: drop the option \"partition\".")
				: errhint("The partition keys are, in order: %s.",
						  odps_column_names(schema->partition_keys, schema->npartition_keys)));
}

List *
odps_partition_fixed_keys(const OdpsTable *table)
{
	const OdpsSchema *schema = &table->info->schema;
	char **values = palloc0(schema->npartition_keys * sizeof(char *));
	List *pairs = table->options->partition ? odps_partition_parse(table->options->partition) : NIL;
	List *fixed = NIL;
	ListCell *cell;

	foreach(cell, pairs)
	{
		DefElem *pair = lfirst(cell);
		int key = odps_schema_find(schema, pair->defname) - schema->ncolumns;
		OdpsField field;

		if (key < 0)
			bad_keys(table, psprintf("\"%s\" is not a partition key.", pair->defname));
		if (values[key] != NULL)
			bad_keys(table, psprintf("Key \"%s\" is given twice.", pair->defname));

		/* Through a field, so that hh=08 and hh=8 are one integer partition. */
		odps_partition_field(table, key, defGetString(pair), &field);
		values[key] = odps_partition_text(table, key, &field);
	}
	for (int key = 0; key < list_length(pairs); key++)
	{
		if (values[key] == NULL)
			bad_keys(table,
					 psprintf("Key \"%s\" is missing, and only the last keys can be left out.",
							  schema->partition_keys[key].name));
		fixed = lappend(fixed, values[key]);
	}
	return fixed;
}

OdpsPartition *
odps_partition_unlisted(char **values)
{
	OdpsPartition *partition = palloc(sizeof(OdpsPartition));

	*partition =
		(OdpsPartition){.values = values, .size = -1, .rows = -1, .created = -1, .modified = -1};
	return partition;
}

int
odps_partition_compare(const void *a, const void *b, void *table)
{
	const OdpsSchema *schema = &((const OdpsTable *) table)->info->schema;
	char *const *left = (*(OdpsPartition *const *) a)->values;
	char *const *right = (*(OdpsPartition *const *) b)->values;

	for (int key = 0; key < schema->npartition_keys; key++)
	{
		int order = strcmp(left[key], right[key]);

		if (order != 0 && odps_type_is_integer(schema->partition_keys[key].type))
		{
			int64 first = strtoll(left[key], NULL, 10);
			int64 second = strtoll(right[key], NULL, 10);

			if (first != second)
				return first < second ? -1 : 1;
		}
		if (order != 0)
			return order;
	}
	return 0;
}

OdpsPartition **
odps_partitions_sorted(OdpsTable *table, List *partitions)
{
	int count = list_length(partitions);
	OdpsPartition **sorted = palloc(count * sizeof(OdpsPartition *));

	for (int i = 0; i < count; i++)
		sorted[i] = list_nth(partitions, i);
	qsort_arg(sorted, count, sizeof(OdpsPartition *), odps_partition_compare, table);
	return sorted;
}

void
odps_partition_field(const OdpsTable *table, int key, const char *text, OdpsField *field)
{
	const OdpsColumn *column = &table->info->schema.partition_keys[key];
	char *end;

	field->isnull = false;
	if (!odps_type_is_integer(column->type))
	{
		field->bytes = pg_server_to_any(text, (int) strlen(text), PG_UTF8);
		field->length = strlen(field->bytes);
		return;
	}
	errno = 0;
	field->integer = strtoll(text, &end, 10);
	if (errno != 0 || end == text || *end != '\0')
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("partition key \"%s\" of MaxCompute table %s is %s, but has the value \"%s\"",
				   column->name, table->label, odps_type_name(column->type), text));
}

char *
odps_partition_text(const OdpsTable *table, int key, const OdpsField *field)
{
	if (odps_type_is_integer(table->info->schema.partition_keys[key].type))
		return psprintf(INT64_FORMAT, field->integer);
	return pg_any_to_server(pnstrdup(field->bytes, field->length), (int) field->length, PG_UTF8);
}

static bool
is_legal_value(const char *value)
{
	for (const char *c = value; *c != '\0'; c++)
	{
		if (IS_HIGHBIT_SET(*c) || !(isalnum((unsigned char) *c) || strchr(LEGAL_PUNCTUATION, *c)))
			return false;
	}
	return *value != '\0' && strlen(value) <= MAX_VALUE_BYTES && odps_tunnel_can_address(value);
}

char *
odps_partition_value(const OdpsTable *table, int key, const OdpsField *field)
{
	const char *name = table->info->schema.partition_keys[key].name;
	char *value;

	if (field->isnull)
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("null value in partition key \"%s\" of MaxCompute table %s", name, table->label),
			errhint("Give the column a value, or set the table's option \"partition\"."));
	value = odps_partition_text(table, key, field);
	if (!is_legal_value(value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("illegal value \"%.*s\" for partition key \"%s\" of MaxCompute table %s",
					   pg_mbcliplen(value, (int) strlen(value), MAX_VALUE_BYTES), value, name,
					   table->label),
				errhint("A partition value has 1 to %d ASCII letters, digits, inner spaces or "
						"characters of \"%s\".",
						MAX_VALUE_BYTES, &LEGAL_PUNCTUATION[1]));
	return value;
}
