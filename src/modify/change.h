/*
 * change.h
 *	  UPDATE and DELETE of the rows that a scan returns.
 */
#ifndef ODPS_MODIFY_CHANGE_H
#define ODPS_MODIFY_CHANGE_H

#include "nodes/execnodes.h"

typedef struct OdpsChange OdpsChange;

/*
 * In the current memory context; "plan" is from odps_change_plan.  Waits for the
 * table's lock, and may do I/O.
 */
extern OdpsChange *odps_change_begin(ModifyTableState *node, ResultRelInfo *target, List *plan);

/*
 * As ExecForeignUpdate and ExecForeignDelete: NULL if the statement has already
 * changed the row.  Call it in a short-lived memory context.
 */
extern TupleTableSlot *odps_change_row(OdpsChange *change, TupleTableSlot *slot,
									   TupleTableSlot *plan_slot);

extern void odps_change_end(OdpsChange *change);

#endif
