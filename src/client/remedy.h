/*
 * remedy.h
 *		What a user can do about a failed request.
 *
 * A remedy is whole sentences in the current memory context, or NULL.
 */
#ifndef ODPS_CLIENT_REMEDY_H
#define ODPS_CLIENT_REMEDY_H

#include "client/credentials.h"
#include "client/transfer.h"

/* For a failed request whose outcome is filled in. */
extern const char *odps_remedy(const OdpsRequest *request, const OdpsTransfer *transfer,
							   const OdpsCredentials *credentials);

/* Whether a request to odps_endpoint was refused in the way of a tunnel. */
extern bool odps_answered_by_wrong_service(const OdpsRequest *request);

/* A slip that shows in the settings alone. */
extern const char *odps_settings_remedy(const OdpsClient *client);

/* For a reply that does not look like MaxCompute's. */
extern const char *odps_stranger_remedy(const OdpsClient *client);

/* The service refuses a request whose date is further off than this. */
#define ODPS_MAX_CLOCK_SKEW_S 900

/* How far our clock is ahead of the Date in a reply; false if it has none. */
extern bool odps_clock_skew(const OdpsRequest *request, int64 *ahead_s);
extern const char *odps_clock_remedy(int64 ahead_s);

#endif
