/*
 * server.h
 *	  The server that a SQL function was given.
 */
#ifndef ODPS_ADMIN_SERVER_H
#define ODPS_ADMIN_SERVER_H

#include "foreign/foreign.h"

/*
 * Raises unless it exists, belongs to this wrapper, and the current user has
 * USAGE on it; and in a parallel worker.
 */
extern ForeignServer *odps_server_for_call(const char *name);

#endif
