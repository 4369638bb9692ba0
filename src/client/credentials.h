/*
 * credentials.h
 *		The identity that signs a request.
 */
#ifndef ODPS_CLIENT_CREDENTIALS_H
#define ODPS_CLIENT_CREDENTIALS_H

#include "client/client.h"

typedef struct OdpsCredentials
{
	const char *source; /* "the user mapping" and so on, for messages */
	const char *id;
	const char *key;
	const char *token; /* or NULL */

	/* Only for keeping them out of messages; either may be NULL. */
	const char *proxy;	   /* its URL can hold a password */
	const char *signature; /* the latest that odps_sign made */

	/* When there are none to use.  Neither text quotes a secret or a file's contents. */
	const char *problem;
	const char *hint;
	bool being_rewritten; /* the file changed a moment ago, so try again */
} OdpsCredentials;

/*
 * Reads them afresh from the user mapping, its credentials_file or the server's
 * environment, into the current memory context.  Raises only when out of memory.
 */
extern OdpsCredentials *odps_credentials(const OdpsClient *client);

#endif
