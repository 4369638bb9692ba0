/*
 * value_size.c
 *	  Whether a row holds a string or binary value that is too long for its project.
 *
 * As in the official SDKs, the limit is on each value inside an ARRAY, MAP or
 * STRUCT, and not on the whole.
 */
#include "postgres.h"

#include "modify/value_size.h"
#include "wire/value.h"

/* Moves the cursor past a nested value, and returns the length of its longest string. */
static int64
longest_inside(const OdpsType *type, OdpsCursor *cursor)
{
	int64 longest = 0;

	for (int i = 0; i < type->nchildren; i++)
	{
		const OdpsType *child = type->children[i];

		for (int count = type->kind == ODPS_STRUCT ? 1 : odps_next_count(cursor); count > 0;
			 count--)
		{
			OdpsField field = {0};

			if (odps_next_is_null(cursor))
				continue;
			if (odps_type_is_nested(child))
				field.length = (uint32) longest_inside(child, cursor);
			else
				(void) odps_take_scalar(cursor, odps_type_form(child), &field);
			if (odps_type_form(child) != ODPS_FORM_SECONDS)
				longest = Max(longest, field.length);
		}
	}
	return longest;
}

static int64
longest_string(const OdpsType *type, const OdpsField *field)
{
	if (field->isnull)
		return 0;
	if (odps_type_is_nested(type))
		return longest_inside(type, &(OdpsCursor){field->bytes, field->bytes + field->length});
	return odps_type_form(type) == ODPS_FORM_BYTES ? field->length : 0;
}

/* Where the project's settings cannot be read, the service has to decide. */
static int64
value_limit(const OdpsTable *table)
{
	const OdpsProjectInfo *project = odps_project_info(table->client, table->name.project);

	if (!project->readable)
		return PG_INT64_MAX;
	return project->max_value_size > 0 ? project->max_value_size : ODPS_DEFAULT_VALUE_LIMIT;
}

void
odps_check_value_sizes(const OdpsTable *table, const OdpsField *fields)
{
	const OdpsSchema *schema = &table->info->schema;

	for (int i = 0; i < schema->ncolumns; i++)
	{
		int64 length = longest_string(schema->columns[i].type, &fields[i]);
		int64 limit = length > ODPS_DEFAULT_VALUE_LIMIT ? value_limit(table) : length;

		if (length <= limit)
			continue;

		/* Someone who follows the hint must not be refused again. */
		odps_client_drop_caches();
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("value too long for column \"%s\" of MaxCompute table %s",
					   schema->columns[i].name, table->label),
				errdetail("It has %lld bytes, and the project allows %lld.", (long long) length,
						  (long long) limit),
				errhint("Shorten the value, or raise the project's property "
						"odps.sql.cfile2.field.maxsize."));
	}
}
