/*
 * spelling.h
 *	  The name under which a change reaches the partition that a row was read from.
 *
 * A row tells only the values of its partition keys, and the service knows a
 * partition by their text.  Both functions may leave garbage in the current
 * memory context.
 */
#ifndef ODPS_TXN_SPELLING_H
#define ODPS_TXN_SPELLING_H

#include "table/table.h"
#include "wire/record.h"

/* The text for one key of a row that was read.  Raises if the Tunnel cannot take it. */
extern char *odps_spell_existing(const OdpsTable *table, int key, const OdpsField *field);

/*
 * Before rows of these listed partitions (OdpsPartition pointers) are changed.
 * Raises if one goes by another text than its rows would give, like hh=08 for an
 * integer key: the change would go to hh=8, and leave the old rows.
 */
extern void odps_check_spellings(const OdpsTable *table, List *partitions);

#endif
