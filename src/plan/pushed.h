/*
 * pushed.h
 *	  Scans that run a whole remote statement.
 */
#ifndef ODPS_PLAN_PUSHED_H
#define ODPS_PLAN_PUSHED_H

#include "plan/rel.h"

typedef struct OdpsPushedPath
{
	Path *path; /* NULL if the statement cannot be run */

	/* No other way to these rows is wanted: pushdown is 'always', or all need jobs too. */
	bool preferred;
} OdpsPushedPath;

/* May this condition of the relation be part of a remote statement, if it translates? */
extern bool odps_condition_may_move(PlannerInfo *root, const RelOptInfo *rel,
									RestrictInfo *condition);

/*
 * A path that computes "target" from the rows of "select" that pass the
 * "local" conditions, which are bare expressions.  The caller adds it.
 */
extern OdpsPushedPath odps_pushed_path(PlannerInfo *root, RelOptInfo *rel, const OdpsSelect *select,
									   PathTarget *target, double rows, List *local);

extern ForeignScan *odps_plan_pushed_scan(PlannerInfo *root, RelOptInfo *rel,
										  const ForeignPath *path, List *tlist);

#endif
