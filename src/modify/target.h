/*
 * target.h
 *	  What a statement's result relation asks of each row that is written.
 */
#ifndef ODPS_MODIFY_TARGET_H
#define ODPS_MODIFY_TARGET_H

#include "nodes/execnodes.h"

#include "modify/writer.h"

typedef struct OdpsWriteTarget
{
	EState *estate;
	ResultRelInfo *relation;
	CmdType operation; /* of the statement */
	OdpsWriter *writer;
	TupleTableSlot *stored; /* private */
} OdpsWriteTarget;

/* Acquires the writer, with the user mapping that the statement's permissions go by. */
extern OdpsWriteTarget odps_target_open(ModifyTableState *node, ResultRelInfo *relation,
										CommandId command);

/*
 * The row in "slot", whose fields the writer holds, as later reads will see it.
 * It is "slot" itself unless "filled", or something will look at the row.
 */
extern TupleTableSlot *odps_target_stored_row(OdpsWriteTarget *target, TupleTableSlot *slot,
											  bool filled);

/* Raises if the new row of an INSERT or UPDATE breaks a row security policy of a local parent. */
extern void odps_target_check_policies(const OdpsWriteTarget *target, TupleTableSlot *slot);

/* The same, and if it breaks the partition constraint or, if it is whole, a NOT NULL or CHECK. */
extern void odps_target_check_row(const OdpsWriteTarget *target, TupleTableSlot *slot, bool whole);

#endif
