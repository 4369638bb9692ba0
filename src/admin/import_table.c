/*
 * import_table.c
 *	  Decides the columns of an imported table, and what an update changes in them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "admin/import_fit.h"
#include "admin/import_names.h"
#include "admin/import_table.h"
#include "client/text.h"
#include "compat.h"
#include "table/table.h"
#include "txn/name.h"

/* The table that DDL is being written for. */
typedef struct Subject
{
	OdpsImportTarget target;
	const OdpsTableInfo *info;
	const char *name;
	const char *sql; /* the qualified name */
} Subject;

static Subject
make_subject(const OdpsImportTarget *target, const OdpsTableInfo *info, const char *name)
{
	return (Subject){*target, info, name, quote_qualified_identifier(target->schema_name, name)};
}

static bool
is_importable(const Subject *subject, const OdpsColumn *column)
{
	if (column->type->kind != ODPS_UNKNOWN)
		return true;
	ereport(WARNING, errcode(ERRCODE_FDW_INVALID_DATA_TYPE),
			errmsg("column \"%s\" of MaxCompute table %s is left out: its type %s is not supported",
				   column->name, odps_table_label(&subject->info->name), column->type_text),
			errhint("To read it, cast it to another type in a foreign table's option \"query\"."));
	return false;
}

/*
 * The planner trusts NOT NULL.  A mask can show NULL for any value, and a key
 * can be left out of an INSERT.
 */
static bool
is_not_null(const Subject *subject, const OdpsColumn *column)
{
	return !column->nullable && !column->masked && column < subject->info->schema.partition_keys;
}

/*
 * As in postgres_fdw, the option lets the column be renamed locally.  It holds
 * one trimmed line, so any other name has to bind by the column's own.
 */
static const char *
name_option(const char *remote)
{
	if (odps_has_control_character(remote) || strcmp(odps_trim(remote), remote) != 0)
		return "";
	return psprintf(" OPTIONS (column_name %s)", quote_literal_cstr(remote));
}

static char *
column_definition(const Subject *subject, const OdpsColumn *column, const char *name)
{
	OdpsLocalType type = odps_import_type(&subject->target, column->type);

	return psprintf("%s %s%s%s", quote_identifier(name), odps_local_type_sql(type),
					name_option(column->name), is_not_null(subject, column) ? " NOT NULL" : "");
}

/* For the table itself, "attnum" is 0.  A local comment stays if there is no remote one. */
static void
set_comment(Oid relid, int attnum, const char *comment)
{
	if (comment != NULL && *comment != '\0')
		CreateComments(relid, RelationRelationId, attnum, comment);
}

void
odps_import_create(const OdpsImportTarget *target, const ForeignServer *server,
				   const OdpsTableInfo *info, const char *name)
{
	Subject subject = make_subject(target, info, name);
	const OdpsSchema *schema = &info->schema;
	StringInfo sql = makeStringInfo();
	List *comments = NIL;
	Oid relid;

	appendStringInfo(sql, "CREATE FOREIGN TABLE %s (", subject.sql);
	for (int i = 0; i < schema->ncolumns + schema->npartition_keys; i++)
	{
		const OdpsColumn *column = &schema->columns[i];

		if (!is_importable(&subject, column))
			continue;
		appendStringInfo(
			sql, "%s%s", comments != NIL ? ", " : "",
			column_definition(&subject, column, odps_local_column_name(schema, column->name)));
		comments = lappend(comments, column->comment);
	}
	appendStringInfo(sql, ") SERVER %s OPTIONS (project %s", quote_identifier(server->servername),
					 quote_literal_cstr(info->name.project));
	if (info->name.schema != NULL)
		appendStringInfo(sql, ", schema %s", quote_literal_cstr(info->name.schema));
	appendStringInfo(sql, ", \"table\" %s)", quote_literal_cstr(info->name.table));
	odps_run_ddl(sql->data);

	relid = get_relname_relid(name, target->schema);
	set_comment(relid, 0, info->comment);
	for (int i = 0; i < list_length(comments); i++)
		set_comment(relid, i + 1, list_nth(comments, i));
}

static void
alter(const Subject *subject, const char *action)
{
	odps_run_ddl(psprintf("ALTER FOREIGN TABLE %s %s", subject->sql, action));
}

static bool
keeps_type(const Subject *subject, const OdpsType *remote, OdpsLocalType local, bool keep_jsonb)
{
	bool nested = odps_type_is_nested(remote);

	if (nested && subject->target.complex_as == ODPS_COMPLEX_AS_JSONB)
		return getBaseType(local.oid) == JSONBOID;
	if (nested && local.oid == JSONBOID)
		return keep_jsonb;
	return odps_import_fits(remote, local);
}

static void
update_column(const Subject *subject, const OdpsColumn *column, Form_pg_attribute attribute,
			  bool keep_jsonb)
{
	const char *name = quote_identifier(NameStr(attribute->attname));
	OdpsLocalType local = {attribute->atttypid, attribute->atttypmod};
	bool not_null = is_not_null(subject, column);

	if (!keeps_type(subject, column->type, local, keep_jsonb))
		alter(subject,
			  psprintf("ALTER COLUMN %s TYPE %s", name,
					   odps_local_type_sql(odps_import_type(&subject->target, column->type))));
	if (attribute->attnotnull != not_null && column < subject->info->schema.partition_keys)
		alter(subject, psprintf("ALTER COLUMN %s %s NOT NULL", name, not_null ? "SET" : "DROP"));
	set_comment(attribute->attrelid, attribute->attnum, column->comment);
}

static OdpsTable *
open_existing(const ForeignServer *server, const OdpsTableName *remote, Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE &&
		GetForeignTable(relid)->serverid == server->serverid)
	{
		OdpsTable *table = odps_table_open(relid, InvalidOid);

		if (table->name.table != NULL && odps_same_table_name(&table->name, remote))
			return table;
	}
	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
		errmsg(
			"relation \"%s\" already exists, and does not stand for MaxCompute table %s on server \"%s\"",
			get_rel_name(relid), odps_table_label(remote), server->servername),
		errhint("Leave the table out with EXCEPT, or import with the option \"prefix\"."));
}

void
odps_import_update(const OdpsImportTarget *target, const ForeignServer *server,
				   const OdpsTableInfo *info, Oid relid, bool keep_jsonb)
{
	Subject subject = make_subject(target, info, get_rel_name(relid));
	const OdpsSchema *schema = &info->schema;
	int ncolumns = schema->ncolumns + schema->npartition_keys;
	bool *present = palloc0(ncolumns * sizeof(bool));
	Relation relation;
	OdpsTable *table;
	TupleDesc desc;

	if (!odps_owns_relation(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)),
					   subject.name);

	/* As COMMENT does; readers wait only if something has changed. */
	relation = relation_open(relid, ShareUpdateExclusiveLock);
	desc = CreateTupleDescCopyConstr(RelationGetDescr(relation));
	subject.target.table_owner = relation->rd_rel->relowner;
	relation_close(relation, NoLock);
	table = open_existing(server, &info->name, relid);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		int found = odps_schema_find(schema, table->columns[i].name);

		if (table->columns[i].role == ODPS_COLUMN_DROPPED ||
			table->columns[i].role == ODPS_COLUMN_DELETE_FLAG)
			continue;
		if (found < 0)
			alter(&subject, psprintf("DROP COLUMN %s RESTRICT",
									 quote_identifier(NameStr(attribute->attname))));
		else
		{
			present[found] = true;
			if (is_importable(&subject, &schema->columns[found]))
				update_column(&subject, &schema->columns[found], attribute, keep_jsonb);
		}
	}
	for (int i = 0; i < ncolumns; i++)
	{
		const OdpsColumn *column = &schema->columns[i];
		const char *name = odps_local_column_name(schema, column->name);

		if (present[i] || !is_importable(&subject, column))
			continue;
		alter(&subject, psprintf("ADD COLUMN %s", column_definition(&subject, column, name)));
		set_comment(relid, get_attnum(relid, name), column->comment);
	}
	set_comment(relid, 0, info->comment);
}
