/*
 * grammar.c
 *		Fuzz targets for the texts that we parse: types, partition specs and users' SQL.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "mb/pg_wchar.h"

#include "fuzz.h"
#include "table/partition.h"
#include "table/statement.h"
#include "wire/type.h"

/* A type's name must parse to the same type. */
void
fuzz_type(const char *data, size_t size)
{
	OdpsType *type = odps_type_parse(pnstrdup(data, size));

	REQUIRE(odps_type_equal(type, odps_type_parse(odps_type_name(type))));
}

/* Every pair that a spec yields must have been typed. */
void
fuzz_partition(const char *data, size_t size)
{
	static OdpsType string = {.kind = ODPS_STRING};
	static OdpsType bigint = {.kind = ODPS_BIGINT};
	static OdpsColumn keys[] = {
		{.name = "ds", .type = &string},
		{.name = "hh", .type = &bigint},
		{.name = "region", .type = &string},
	};
	OdpsTableInfo info = {
		.schema = {.npartition_keys = lengthof(keys), .columns = keys, .partition_keys = keys}};
	OdpsOptions options = {.partition = pnstrdup(data, size)};
	OdpsTable table = {.options = &options, .info = &info, .label = "demo.t"};
	ListCell *cell;

	pg_verifymbstr(options.partition, (int) strlen(options.partition), false);
	foreach(cell, odps_partition_parse(options.partition))
	{
		DefElem *pair = lfirst(cell);

		REQUIRE(pair->defname[0] != '\0' && strstr(options.partition, pair->defname) != NULL);
		REQUIRE(strstr(options.partition, defGetString(pair)) != NULL);
	}
	foreach(cell, odps_partition_fixed_keys(&table))
	{
		int key = foreach_current_index(cell);
		OdpsField field;

		odps_partition_field(&table, key, lfirst(cell), &field);
		REQUIRE(strcmp(odps_partition_value(&table, key, &field), lfirst(cell)) == 0);
	}
}

/* The SQL that would be sent, or NULL if the text is refused */
static const char *
as_query(const char *text)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *volatile sql = NULL;

	PG_TRY();
	{
		sql = odps_statement_parse_query(text, NIL).sql;
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		if (geterrcode() == ERRCODE_INTERNAL_ERROR)
			PG_RE_THROW();
		FlushErrorState();
	}
	PG_END_TRY();
	return sql;
}

/*
 * What is sent must hold nothing that was hidden from the check, so checking it
 * again changes nothing; and it must end outside any quote or comment.
 */
void
fuzz_statement(const char *data, size_t size)
{
	bool is_settings = take_choice(&data, &size, 2);
	const char *text = pnstrdup(data, size);
	const char *sql;
	const char *again;

	pg_verifymbstr(text, (int) strlen(text), false);
	if (is_settings)
	{
		odps_settings_parse(text);
		return;
	}

	/* A view's text comes from the service, and may not parse. */
	odps_statement_mentions(text, "t");
	sql = odps_statement_parse_query(text, NIL).sql;
	REQUIRE(pg_verifymbstr(sql, (int) strlen(sql), true));
	again = as_query(sql);
	REQUIRE(again != NULL && strcmp(again, sql) == 0);
	REQUIRE(as_query(psprintf("%s; SELECT 1", sql)) == NULL);
	REQUIRE(odps_statement_mentions(psprintf("%s `T`", sql), "t"));
}
