/*
 * failure.h
 *		What the end of a transfer means for its request.
 *
 * Texts are palloc'd in the current memory context.
 */
#ifndef ODPS_CLIENT_FAILURE_H
#define ODPS_CLIENT_FAILURE_H

#include "client/credentials.h"
#include "client/transfer.h"

/*
 * Fills in the request's outcome from a finished transfer, leaving out the
 * credentials and the signature wherever the service echoes them.  Returns the
 * pause in ms that the service asks for before a retry, or 0.
 */
extern int odps_assess(OdpsRequest *request, const OdpsTransfer *transfer,
					   const OdpsCredentials *credentials);

/* Whether the failure is one that an endpoint without V4 signatures answers. */
extern bool odps_failure_asks_for_v2(const OdpsRequest *request);

/* The SQLSTATE for the ODPS-nnnnnnn number in a message, or the fallback. */
extern int odps_message_sqlstate(const char *message, int fallback);

#endif
