/*
 * sign.h
 *		The Authorization header, in MaxCompute's schemes V2 and V4.
 *
 * Results are palloc'd in the current memory context.
 */
#ifndef ODPS_CLIENT_SIGN_H
#define ODPS_CLIENT_SIGN_H

#include "nodes/pg_list.h"

#include "client/credentials.h"

/* A query parameter or a header, in UTF-8 and not percent-encoded. */
typedef struct OdpsPair
{
	char *name;
	char *value;
} OdpsPair;

/*
 * The header lines ("name: value") of a request that is sent now: "headers",
 * whose names are in lower case, with the date and the proof of identity.  A
 * NULL region selects V2.  The signature is also noted in the credentials.
 */
extern List *odps_sign(OdpsCredentials *credentials, const char *region, const char *method,
					   const char *path, List *params, List *headers);

/* The region in a public endpoint such as service.cn-hangzhou.maxcompute..., or NULL. */
extern char *odps_endpoint_region(const char *endpoint);

/* The host of an endpoint onwards. */
extern const char *odps_endpoint_host(const char *endpoint);

#endif
