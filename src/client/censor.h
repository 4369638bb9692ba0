/*
 * censor.h
 *		Text from the peer, made fit to show.
 */
#ifndef ODPS_CLIENT_CENSOR_H
#define ODPS_CLIENT_CENSOR_H

#include "client/credentials.h"

/*
 * The text, trimmed and cut to a length that suits a message, with *** for each
 * part of the credentials, also one that is percent-encoded or cut short.  It is
 * palloc'd in the current memory context.
 */
extern char *odps_censor(const char *text, const OdpsCredentials *credentials);

#endif
