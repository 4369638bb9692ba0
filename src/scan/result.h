/*
 * result.h
 *	  The rows of a user's own query, or of a job that has already run.
 */
#ifndef ODPS_SCAN_RESULT_H
#define ODPS_SCAN_RESULT_H

#include "scan/memo.h"
#include "scan/rows.h"

/* Runs the table's query or waits for its instance_id, and opens the result. */
extern OdpsDownload *odps_result_open(OdpsMemo *memo, OdpsTable *table);

/* Bound rows with a field for each of the attributes.  Raises for a name that is missing or
 * ambiguous. */
extern OdpsRows *odps_result_by_name(OdpsTable *table, OdpsDownload *result, List *attnums);

/* Bound rows of the result's first "count" columns */
extern OdpsRows *odps_result_by_position(OdpsTable *table, OdpsDownload *result, int count);

#endif
