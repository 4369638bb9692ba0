/*
 * value_size.h
 *	  Refusing at the statement a value that the service would refuse at COMMIT.
 */
#ifndef ODPS_MODIFY_VALUE_SIZE_H
#define ODPS_MODIFY_VALUE_SIZE_H

#include "table/table.h"
#include "wire/record.h"

/* Unless a project sets another.  A record that is no larger need not be checked. */
#define ODPS_DEFAULT_VALUE_LIMIT (INT64CONST(8) * 1024 * 1024)

/* For a bound table, and a field for each of its data columns.  May do I/O. */
extern void odps_check_value_sizes(const OdpsTable *table, const OdpsField *fields);

#endif
