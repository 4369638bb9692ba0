/*
 * compat.h
 *		The differences among PostgreSQL 15 to 18.
 */
#ifndef ODPS_COMPAT_H
#define ODPS_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 180000
#define pg_noreturn pg_attribute_noreturn()
#endif

#if PG_VERSION_NUM >= 170000
#define odps_register_wait_event(name) WaitEventExtensionNew(name)
#else
#define odps_register_wait_event(name) ((void) (name), PG_WAIT_EXTENSION)
#endif

#if PG_VERSION_NUM < 160000
#define pgstat_get_local_beentry_by_index(index) pgstat_fetch_stat_local_beentry(index)
#endif

#if PG_VERSION_NUM >= 160000
#define odps_server_aclcheck(server, role, mode) \
	object_aclcheck(ForeignServerRelationId, server, role, mode)
#define odps_owns_relation(relid, role) object_ownercheck(RelationRelationId, relid, role)
#else
#define odps_server_aclcheck pg_foreign_server_aclcheck
#define odps_owns_relation pg_class_ownercheck

/* Later versions declare it themselves. */
extern void _PG_init(void);
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM >= 180000
#define odps_collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define odps_collation_is_c(collation) lc_collate_is_c(collation)
#endif

/* From 17, a path is kept beside each subplan; only a CTE's is ever looked at. */
#if PG_VERSION_NUM >= 170000
#define odps_add_subplan_path(glob) ((glob)->subpaths = lappend((glob)->subpaths, NULL))
#else
#define odps_add_subplan_path(glob) ((void) 0)
#endif

/* The Datum is the sort's own from 16, and before that a copy in the current memory context. */
#if PG_VERSION_NUM >= 160000
#define odps_tuplesort_next_datum(sort, datum, isnull) \
	tuplesort_getdatum(sort, true, false, datum, isnull, NULL)
#else
#define odps_tuplesort_next_datum(sort, datum, isnull) \
	tuplesort_getdatum(sort, true, datum, isnull, NULL)
#endif

/* Whose permissions a result relation's statement runs with; invalid for the current user */
#if PG_VERSION_NUM >= 160000
#define odps_result_check_as_user(relation, estate) ExecGetResultRelCheckAsUser(relation, estate)
#else
#define odps_result_check_as_user(relation, estate) \
	(exec_rt_fetch((relation)->ri_RangeTableIndex != 0 \
					   ? (relation)->ri_RangeTableIndex \
					   : (relation)->ri_RootResultRelInfo->ri_RangeTableIndex, \
				   estate) \
		 ->checkAsUser)
#endif

/* Whether a Var of a RETURNING list is qualified by OLD */
#if PG_VERSION_NUM >= 180000
#define odps_var_is_old(var) ((var)->varreturningtype == VAR_RETURNING_OLD)
#else
#define odps_var_is_old(var) ((void) (var), false)
#endif

#endif
