/*
 * proxy.c
 *		Decides which proxy addresses libcurl may be given.
 *
 * libcurl quotes an address that it cannot use in its error, password and all,
 * and its schemes other than http and https can open the server's Unix sockets.
 */
#include "postgres.h"

#include <curl/curl.h>

#include "client/proxy.h"

static const char *
url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	const char *copy;

	if (curl_url_get(url, part, &text, CURLU_URLDECODE) != CURLUE_OK)
		return "";
	copy = pstrdup(text);
	curl_free(text);
	return copy;
}

bool
odps_proxy_parse(const char *address, OdpsProxyLogin *login)
{
	CURLU *url = curl_url();
	const char *volatile scheme = "";

	if (!url)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	*login = (OdpsProxyLogin){"", ""};
	PG_TRY();
	{
		if (curl_url_set(url, CURLUPART_URL, address, CURLU_GUESS_SCHEME) == CURLUE_OK)
		{
			scheme = url_part(url, CURLUPART_SCHEME);
			login->user = url_part(url, CURLUPART_USER);
			login->password = url_part(url, CURLUPART_PASSWORD);
		}
	}
	PG_FINALLY();
	{
		curl_url_cleanup(url);
	}
	PG_END_TRY();

	/* A bare "/", "?" or "#" in a password makes a host and a port of what precedes it. */
	if (strchr(address, '@') && login->user[0] == '\0')
		return false;
	return strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0;
}
