/*
 * proxy.h
 *		A proxy's address, read as libcurl reads it.
 */
#ifndef ODPS_CLIENT_PROXY_H
#define ODPS_CLIENT_PROXY_H

/* Both are percent-decoded, and "" if the address lacks them. */
typedef struct OdpsProxyLogin
{
	const char *user;
	const char *password;
} OdpsProxyLogin;

/*
 * Whether this is the address of an http or https proxy.  If so it fills
 * "login", in the current memory context.  Raises only when out of memory.
 */
extern bool odps_proxy_parse(const char *address, OdpsProxyLogin *login);

#endif
