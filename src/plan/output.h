/*
 * output.h
 *	  The columns that a pushed scan fetches, and the tuple made from them.
 */
#ifndef ODPS_PLAN_OUTPUT_H
#define ODPS_PLAN_OUTPUT_H

#include "deparse/select.h"

typedef struct OdpsOutput
{
	List *columns;	/* OdpsSql pointers: the select list, never empty */
	List *tlist;	/* fdw_scan_tlist: an entry for each column, then for each of "computed" */
	List *computed; /* see scan/spec.h */
} OdpsOutput;

/* What PostgreSQL needs to evaluate "exprs" over the select's rows, or NULL. */
extern OdpsOutput *odps_output_create(PlannerInfo *root, const OdpsSelect *select, List *exprs);

#endif
