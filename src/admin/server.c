/*
 * server.c
 *	  Decides whether a SQL function may use a server.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_foreign_server.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "admin/admin.h"
#include "admin/server.h"
#include "compat.h"

ForeignServer *
odps_server_for_call(const char *name)
{
	ForeignServer *server = GetForeignServerByName(name, false);
	AclResult access = odps_server_aclcheck(server->serverid, GetUserId(), ACL_USAGE);
	FdwRoutine ours = {0};

	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FOREIGN_SERVER, server->servername);

	/* A worker knows nothing of its leader's pending writes. */
	if (IsParallelWorker())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot use server \"%s\" from a function that runs in a parallel worker",
					   server->servername),
				errhint("Mark the calling function as PARALLEL RESTRICTED."));

	/* The wrapper can be renamed, so it is known by its callbacks. */
	odps_admin_callbacks(&ours);
	if (GetFdwRoutineByServerId(server->serverid)->ImportForeignSchema != ours.ImportForeignSchema)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" does not use odps_fdw", server->servername));
	return server;
}
