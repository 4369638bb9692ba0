/*
 * options.c
 *	  The validator: decides whether DDL may store a set of options.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "fmgr.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rel.h"

#include "table/options.h"

PG_FUNCTION_INFO_V1(odps_fdw_validator);

static OdpsOptionPlace
place_of(Oid catalog)
{
	switch (catalog)
	{
		case ForeignServerRelationId:
			return ODPS_ON_SERVER;
		case UserMappingRelationId:
			return ODPS_ON_MAPPING;
		case ForeignTableRelationId:
			return ODPS_ON_TABLE;
		case AttributeRelationId:
			return ODPS_ON_COLUMN;
		default:
			return 0;
	}
}

/*
 * The statement may hold a key, so no error of ours may copy it into the server log.  The
 * callbacks of a calling function or DO block would quote it too, so this one replaces them.
 */
static void
hide_statement(void *arg)
{
	errhidestmt(true);
}

/* Sees every option of the object, so only a superuser can change any beside such a one. */
static void
check_privilege(List *defs, OdpsOptionPlace place)
{
	ListCell *cell;

	foreach(cell, defs)
	{
		const OdpsOption *option = odps_option_find(lfirst_node(DefElem, cell)->defname, place);

		if (option->superuser && !superuser())
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("only a superuser can set the option \"%s\", or change others beside it",
						   option->name),
					errdetail("It uses the files or the environment of the database server."));
	}
}

static bool
lends_identity(Relation mappings, HeapTuple mapping)
{
	bool isnull;
	Datum stored =
		heap_getattr(mapping, Anum_pg_user_mapping_umoptions, RelationGetDescr(mappings), &isnull);
	List *defs = isnull ? NIL : untransformRelOptions(stored);
	ListCell *cell;

	foreach(cell, defs)
	{
		for (const OdpsOption *option = odps_option_table; option->name != NULL; option++)
		{
			if (option->superuser && strcmp(option->name, lfirst_node(DefElem, cell)->defname) == 0)
				return true;
		}
	}
	return false;
}

/*
 * An identity is lent only to a server that a superuser owns, but a member of that role can
 * alter the server without being a superuser.  A validator is not told which server it is
 * judging, so such a member can set the options of none.
 */
static void
refuse_heir_of_lender(void)
{
	Relation mappings = table_open(UserMappingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(mappings, InvalidOid, false, NULL, 0, NULL);
	HeapTuple mapping;

	while (HeapTupleIsValid(mapping = systable_getnext(scan)))
	{
		ForeignServer *server =
			GetForeignServer(((Form_pg_user_mapping) GETSTRUCT(mapping))->umserver);

		if (superuser_arg(server->owner) && has_privs_of_role(GetUserId(), server->owner) &&
			lends_identity(mappings, mapping))
			ereport(
				ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a role that inherits the ownership of server \"%s\" must be a "
					   "superuser to set a server's options",
					   server->servername),
				errdetail("A user mapping of that server lends the database server's identity."),
				errhint("Use SET ROLE to become the owner first."));
	}
	systable_endscan(scan);
	table_close(mappings, AccessShareLock);
}

static void
refuse_together(bool conflict, const char *hint)
{
	if (conflict)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE), errmsg("conflicting options"),
				errhint("%s", hint));
}

static void
check_combination(const OdpsOptions *options, OdpsOptionPlace place)
{
	const OdpsClient *client = &options->client;
	bool typed_keys = client->id != NULL || client->key != NULL || client->sts_token != NULL;
	int results = (options->query != NULL) + (options->instance_id != NULL);

	if (place == ODPS_ON_SERVER && client->odps_endpoint == NULL && client->tunnel_endpoint == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("a server needs the option \"odps_endpoint\" or \"tunnel_endpoint\""),
				errhint("For example: odps_endpoint "
						"'https://service.cn-hangzhou.maxcompute.aliyun.com/api'."));
	refuse_together(typed_keys + (client->credentials_file != NULL) + client->use_environment > 1,
					"Use only one of id and key, credentials_file, and use_environment.");
	refuse_together(results + (options->table != NULL) > 1,
					"Use only one of table, query and instance_id.");
	refuse_together(
		results > 0 && (options->partition != NULL || options->as_of != NULL),
		"The options partition and as_of apply to a table, not to query or instance_id.");
	refuse_together(options->delete_flag && options->column_name != NULL,
					"A column with delete_flag has no remote twin, so it takes no column_name.");
}

Datum
odps_fdw_validator(PG_FUNCTION_ARGS)
{
	List *defs = untransformRelOptions(PG_GETARG_DATUM(0));
	OdpsOptionPlace place = place_of(PG_GETARG_OID(1));
	ErrorContextCallback *callers = error_context_stack;
	ErrorContextCallback callback = {.callback = hide_statement};
	OdpsOptions options = {0};

	error_context_stack = &callback;
	check_privilege(defs, place);
	if (place == ODPS_ON_SERVER && !superuser())
		refuse_heir_of_lender();
	odps_options_apply(&options, defs, place);
	check_combination(&options, place);
	error_context_stack = callers;
	PG_RETURN_VOID();
}
