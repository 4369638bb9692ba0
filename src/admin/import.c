/*
 * import.c
 *	  IMPORT FOREIGN SCHEMA: decides which tables to import.
 *
 * The DDL runs here instead of being handed back, since PostgreSQL takes back
 * only CREATE FOREIGN TABLE, and would apply LIMIT TO to the prefixed names alone.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "admin/admin.h"
#include "admin/import_names.h"
#include "admin/import_table.h"
#include "client/scratch.h"
#include "client/text.h"

static char *
local_name(const OdpsOptions *options, const char *remote)
{
	char *name = odps_local_name(remote);
	char *prefixed = psprintf("%s%s", options->prefix != NULL ? options->prefix : "", name);

	return strlen(prefixed) < NAMEDATALEN ? prefixed : odps_hashed_name(prefixed, name);
}

/* "project" or "project.schema" */
static void
set_remote_schema(OdpsOptions *options, const char *text)
{
	const char *dot = strchr(text, '.');

	options->project =
		odps_trim(pnstrdup(text, dot != NULL ? (size_t) (dot - text) : strlen(text)));
	if (dot != NULL)
		options->schema = odps_trim(dot + 1);
	if (*options->project == '\0' ||
		(dot != NULL && (*options->schema == '\0' || strchr(dot + 1, '.'))))
		ereport(ERROR, errcode(ERRCODE_FDW_SCHEMA_NOT_FOUND),
				errmsg("invalid remote schema \"%s\"", text),
				errhint("Name a project, or a schema as \"project.schema\"."));
	odps_options_settle_project(options);
}

/*
 * Marks the entries of LIMIT TO or EXCEPT that name the table, and returns
 * whether any does.  An entry may be the remote name, which the parser has cut
 * if it is long, or the local one.
 */
static bool
match_table(const OdpsOptions *options, const char *remote, List *entries, bool *matched)
{
	MemoryContext scratch = odps_scratch_begin();
	char *cut = pnstrdup(remote, pg_mbcliplen(remote, (int) strlen(remote), NAMEDATALEN - 1));
	char *local = local_name(options, remote);
	bool any = false;
	ListCell *cell;

	foreach(cell, entries)
	{
		const char *entry = lfirst_node(RangeVar, cell)->relname;

		if (pg_strcasecmp(entry, cut) == 0 || strcmp(entry, local) == 0)
			any = matched[foreach_current_index(cell)] = true;
	}
	odps_scratch_end(scratch);
	return any;
}

static List *
choose_tables(const OdpsOptions *options, const ImportForeignSchemaStmt *stmt)
{
	bool *matched = palloc0(list_length(stmt->table_list) * sizeof(bool));
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, odps_list_tables(&options->client, options->project, options->schema))
	{
		CHECK_FOR_INTERRUPTS();
		if (match_table(options, lfirst(cell), stmt->table_list, matched) ==
			(stmt->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO))
			chosen = lappend(chosen, lfirst(cell));
	}
	foreach(cell, stmt->table_list)
	{
		if (!matched[foreach_current_index(cell)])
			ereport(WARNING, errcode(ERRCODE_FDW_TABLE_NOT_FOUND),
					errmsg("there is no MaxCompute table \"%s\" in \"%s\"",
						   lfirst_node(RangeVar, cell)->relname, stmt->remote_schema));
	}
	return chosen;
}

static void
name_table(void *info)
{
	errcontext("importing MaxCompute table %s",
			   odps_table_label(&((const OdpsTableInfo *) info)->name));
}

static bool
has_option(List *defs, const char *name)
{
	ListCell *cell;

	foreach(cell, defs)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return true;
	}
	return false;
}

static void
import_table(const OdpsImportTarget *target, const ForeignServer *server,
			 const OdpsOptions *options, const ImportForeignSchemaStmt *stmt, OdpsTableInfo *info)
{
	ErrorContextCallback context = {
		.previous = error_context_stack, .callback = name_table, .arg = info};
	const char *name = local_name(options, info->name.table);
	Oid existing = get_relname_relid(name, target->schema);

	error_context_stack = &context;
	if (!OidIsValid(existing))
		odps_import_create(target, server, info, name);
	else if (options->if_exists == ODPS_IF_EXISTS_UPDATE)
		odps_import_update(target, server, info, existing,
						   !has_option(stmt->options, "complex_as"));
	else if (options->if_exists == ODPS_IF_EXISTS_ERROR)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_TABLE), errmsg("relation \"%s\" already exists", name),
			errhint(
				"Set the option if_exists to 'skip' or 'update', or use the option \"prefix\"."));
	CommandCounterIncrement();
	error_context_stack = context.previous;
}

static List *
import_schema(ImportForeignSchemaStmt *stmt, Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	OdpsOptions *options = odps_options_for_server(serverid, GetUserId());
	OdpsImportTarget target = {.schema_name = stmt->local_schema,
							   .schema = LookupCreationNamespace(stmt->local_schema),
							   .table_owner = GetUserId()};
	List *tables;
	int settings;
	ListCell *cell;

	odps_options_apply(options, stmt->options, ODPS_ON_IMPORT);
	set_remote_schema(options, stmt->remote_schema);
	target.complex_as = options->complex_as;
	tables = odps_load_tables(&options->client, options->project, options->schema,
							  choose_tables(options, stmt));
	foreach(cell, tables)
		target.table_names =
			lappend(target.table_names,
					makeString(local_name(options, ((OdpsTableInfo *) lfirst(cell))->name.table)));

	/* No name in the DDL may find an object that someone has put on the search path. */
	settings = NewGUCNestLevel();
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	foreach(cell, tables)
	{
		/* Each connection's memory goes with it. */
		SPI_connect();
		import_table(&target, server, options, stmt, lfirst(cell));
		SPI_finish();
	}
	AtEOXact_GUC(true, settings);

	/* The new columns must not meet older cached definitions. */
	odps_client_drop_caches();
	return NIL;
}

void
odps_admin_callbacks(FdwRoutine *routine)
{
	routine->ImportForeignSchema = import_schema;
}
