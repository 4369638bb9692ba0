/*
 * connection.c
 *		Decides whom libcurl may talk to: protocols, proxy and certificates.
 */
#include "postgres.h"

#include "client/connection.h"

/* Gateways close a connection that has been idle for a minute. */
#define MAX_IDLE_SECONDS 50L

#define CA_CACHE_SECONDS 60L

void
odps_check_curl_option(CURLcode result, const char *option)
{
	if (result != CURLE_OK)
		elog(ERROR, "libcurl refused %s: %s", option, curl_easy_strerror(result));
}

/* Return values are ignored where a TLS library may have no directories, or no cache. */
static void
set_trust(CURL *easy, const char *ca_file)
{
	/*
	 * No directory of certificates may be trusted beside ca_file.  Recent libcurl takes NULL for
	 * its built-in one, so the file is given as the directory too, in which nothing is found.
	 */
	const char *ca_path = ca_file;

#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/*
	 * Parsing the system's bundle takes tens of milliseconds.  libcurl shares the result among
	 * connections only if no directory is set beside it.
	 */
	if (!ca_file)
		curl_easy_getinfo(easy, CURLINFO_CAINFO, &ca_file);
	curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, CA_CACHE_SECONDS);
#endif
	if (ca_file)
	{
		ODPS_CURL_SET(easy, CURLOPT_CAINFO, ca_file);
		ODPS_CURL_SET(easy, CURLOPT_PROXY_CAINFO, ca_file);
		curl_easy_setopt(easy, CURLOPT_CAPATH, ca_path);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, ca_path);
	}
	ODPS_CURL_SET(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
	ODPS_CURL_SET(easy, CURLOPT_PROXY_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
}

void
odps_set_connection(CURL *easy, const OdpsClient *client)
{
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	ODPS_CURL_SET(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	/* Otherwise a cancel waits for a name lookup that hangs. */
	ODPS_CURL_SET(easy, CURLOPT_QUICK_EXIT, 1L);
#else
	ODPS_CURL_SET(easy, CURLOPT_PROTOCOLS, (long) (CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	ODPS_CURL_SET(easy, CURLOPT_NOSIGNAL, 1L);
	ODPS_CURL_SET(easy, CURLOPT_DISALLOW_USERNAME_IN_URL, 1L);

	/* HTTP/2 would put all streams on one connection, and buffer those that are paused. */
	ODPS_CURL_SET(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
	ODPS_CURL_SET(easy, CURLOPT_CONNECTTIMEOUT_MS, (long) client->connect_timeout_ms);
	ODPS_CURL_SET(easy, CURLOPT_MAXAGE_CONN, MAX_IDLE_SECONDS);
	ODPS_CURL_SET(easy, CURLOPT_TCP_KEEPALIVE, 1L);

	/* The option alone decides; the empty strings shut out http_proxy and no_proxy. */
	ODPS_CURL_SET(easy, CURLOPT_PROXY, client->proxy ? client->proxy : "");
	ODPS_CURL_SET(easy, CURLOPT_NOPROXY, "");
	ODPS_CURL_SET(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	set_trust(easy, client->ca_file);
}
