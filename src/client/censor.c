/*
 * censor.c
 *		Decides what of the peer's text may appear in a message.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "client/censor.h"
#include "client/text.h"

#define MAX_SHOWN_SIZE 4000

/* Anything shorter is no real secret, and hiding it would only garble the message. */
#define MIN_SECRET_SIZE 6

/* The size of the longest secret with which the text begins, or 0. */
static size_t
leading_secret(const char *text, const OdpsCredentials *credentials)
{
	/* The id is one too: where id and key are swapped, it is the secret. */
	const char *secrets[] = {credentials->id, credentials->key, credentials->token,
							 credentials->proxy, credentials->signature};
	size_t longest = 0;

	for (size_t i = 0; i < lengthof(secrets); i++)
	{
		size_t size = secrets[i] && secrets[i][0] == *text ? strlen(secrets[i]) : 0;

		if (size >= MIN_SECRET_SIZE && strncmp(text, secrets[i], size) == 0)
			longest = Max(longest, size);
	}
	return longest;
}

/* Secrets are hidden before the text is cut, or the cut could leave the head of one. */
char *
odps_censor(const char *text, const OdpsCredentials *credentials)
{
	StringInfoData shown;

	initStringInfo(&shown);
	while (*text && shown.len < MAX_SHOWN_SIZE + MAX_MULTIBYTE_CHAR_LEN)
	{
		size_t hidden = leading_secret(text, credentials);

		if (hidden > 0)
			appendStringInfoString(&shown, "***");
		else
			appendStringInfoChar(&shown, *text);
		text += Max(hidden, 1);
	}
	shown.data[pg_mbcliplen(shown.data, shown.len, MAX_SHOWN_SIZE)] = '\0';
	return odps_trim(shown.data);
}
