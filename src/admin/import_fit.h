/*
 * import_fit.h
 *	  Whether an update may leave a column's type alone.
 */
#ifndef ODPS_ADMIN_IMPORT_FIT_H
#define ODPS_ADMIN_IMPORT_FIT_H

#include "admin/import_types.h"

/* For a remote type that is not unknown.  Only reads the catalog. */
extern bool odps_import_fits(const OdpsType *remote, OdpsLocalType local);

#endif
