/*
 * slow_lookup.c
 *		Preloaded into a server, makes the lookup of one name hang and then fail.
 */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

int
getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
			struct addrinfo **pai)
{
	__typeof__(getaddrinfo) *next = dlsym(RTLD_NEXT, "getaddrinfo");

	if (!name || strcmp(name, "slow.invalid") != 0)
		return next(name, service, req, pai);
	sleep(10);
	return EAI_AGAIN;
}
