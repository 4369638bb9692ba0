/*
 * censor.c
 *		Decides what of the peer's text may appear in a message.
 */
#include "postgres.h"

#include <openssl/evp.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"

#include "client/censor.h"
#include "client/proxy.h"
#include "client/text.h"

#define MAX_SHOWN_SIZE 4000

/* Anything shorter is no real secret, and hiding it would only garble the message. */
#define MIN_SECRET_SIZE 6

/* This much of a secret's beginning marks an echo of it that the peer has cut short. */
#define TELLING_HEAD_SIZE 12

#define ESCAPE_SIZE 3

static List *
list_secrets(const OdpsCredentials *credentials)
{
	/* The id is one too: where id and key are swapped, it is the secret. */
	const char *parts[] = {credentials->id, credentials->key, credentials->token,
						   credentials->signature};
	List *secrets = NIL;
	OdpsProxyLogin login;

	for (size_t i = 0; i < lengthof(parts); i++)
	{
		if (parts[i])
			secrets = lappend(secrets, unconstify(char *, parts[i]));
	}
	if (credentials->proxy && odps_proxy_parse(credentials->proxy, &login) && login.user[0])
	{
		const char *pair = psprintf("%s:%s", login.user, login.password);
		unsigned char *in_header = palloc(2 * strlen(pair) + 4);

		EVP_EncodeBlock(in_header, (const unsigned char *) pair, (int) strlen(pair));
		secrets = lappend(lappend(secrets, in_header), unconstify(char *, login.password));
	}
	return secrets;
}

/* How many bytes of the text spell this one, plainly or percent-encoded; 0 if none do. */
static size_t
spelling_size(const char *text, char byte)
{
	char escape[ESCAPE_SIZE + 1];

	if (*text == '%')
	{
		snprintf(escape, sizeof(escape), "%%%02X", (unsigned char) byte);
		if (pg_strncasecmp(text, escape, ESCAPE_SIZE) == 0)
			return ESCAPE_SIZE;
	}
	return *text == byte;
}

/*
 * The size of the secret's echo with which the text begins, or 0.  A partial one
 * lasts to the end of its word, right or wrong: if the output showed how far it
 * is right, a user who can choose the text could guess on letter by letter.
 */
static size_t
echo_size(const char *text, const char *secret)
{
	size_t matched = 0;
	size_t size = 0;
	size_t step;

	for (; secret[matched] && (step = spelling_size(text + size, secret[matched])) > 0; matched++)
		size += step;
	if (secret[matched] == '\0')
		return matched >= MIN_SECRET_SIZE ? size : 0;
	return matched >= TELLING_HEAD_SIZE ? size + strcspn(text + size, " \t\r\n\"'<>,;") : 0;
}

/* Secrets are hidden before the text is cut, or the cut could leave the head of one. */
char *
odps_censor(const char *text, const OdpsCredentials *credentials)
{
	List *secrets = list_secrets(credentials);
	StringInfoData shown;

	initStringInfo(&shown);
	while (*text && shown.len < MAX_SHOWN_SIZE + MAX_MULTIBYTE_CHAR_LEN)
	{
		size_t hidden = 0;
		ListCell *cell;

		foreach(cell, secrets)
		{
			size_t size = echo_size(text, lfirst(cell));

			hidden = Max(hidden, size);
		}
		if (hidden > 0)
			appendStringInfoString(&shown, "***");
		else
			appendStringInfoChar(&shown, *text);
		text += Max(hidden, 1);
	}
	shown.data[pg_mbcliplen(shown.data, shown.len, MAX_SHOWN_SIZE)] = '\0';
	return odps_trim(shown.data);
}
