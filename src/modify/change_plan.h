/*
 * change_plan.h
 *	  The planning of UPDATE and DELETE.  It does no I/O.
 */
#ifndef ODPS_MODIFY_CHANGE_PLAN_H
#define ODPS_MODIFY_CHANGE_PLAN_H

#include "nodes/pathnodes.h"
#include "utils/relcache.h"

/* The members of a change's fdw_private */
typedef enum OdpsChangeItem
{
	ODPS_CHANGE_JOINED,	 /* a Boolean: a join may present a row twice */
	ODPS_CHANGE_ATTNUMS, /* for odps_check_update or odps_check_delete */
} OdpsChangeItem;

/* AddForeignUpdateTargets */
extern void odps_change_add_targets(PlannerInfo *root, Index rtindex, RangeTblEntry *entry,
									Relation relation);

/* Returns fdw_private.  Raises if the change depends on a system column. */
extern List *odps_change_plan(PlannerInfo *root, Index rtindex);

#endif
