/*
 * credentials.c
 *		Decides which access key signs a request.
 *
 * A credentials file is read for every request.  That costs microseconds, and a
 * token that rotates in the middle of a scan needs no further care.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "storage/fd.h"

#include "client/credentials.h"
#include "client/reply.h"
#include "client/text.h"

#define MAX_FILE_SIZE 65536

/* A file that is unusable this soon after a change is taken to be half written. */
#define REWRITE_SECONDS 2

#define UTF8_BOM "\xEF\xBB\xBF"

typedef enum Part
{
	PART_ID,
	PART_KEY,
	PART_TOKEN,
	PART_COUNT
} Part;

static const struct
{
	const char *option;
	const char *variable;
	const char *ini_key;
	const char *json_keys[2]; /* as STS writes it; as Alibaba Cloud's tools do */
} parts[PART_COUNT] = {
	{"id", "ALIBABA_CLOUD_ACCESS_KEY_ID", "access_id", {"AccessKeyId", "access_key_id"}},
	{"key",
	 "ALIBABA_CLOUD_ACCESS_KEY_SECRET",
	 "access_key",
	 {"AccessKeySecret", "access_key_secret"}},
	{"sts_token", "ALIBABA_CLOUD_SECURITY_TOKEN", "sts_token", {"SecurityToken", "sts_token"}},
};

/* A file that is replaced can be missing for a moment; then its directory shows the change. */
static bool
was_just_changed(const char *path)
{
	char *directory = pstrdup(path);
	struct stat status;

	get_parent_directory(directory);
	return (stat(path, &status) == 0 || stat(directory[0] ? directory : ".", &status) == 0) &&
		   labs(time(NULL) - status.st_mtime) <= REWRITE_SECONDS;
}

/* Returns the number of bytes in *text, which also ends in a NUL. */
static ssize_t
read_file(const char *path, char **text, OdpsCredentials *credentials)
{
	/* Without O_NONBLOCK, opening a pipe would wait beyond the reach of a cancel. */
	int file = OpenTransientFile(path, O_RDONLY | O_NONBLOCK);
	ssize_t size = 0;
	struct stat status;

	if (file < 0 || fstat(file, &status) != 0)
		credentials->problem = psprintf("could not open %s: %m", credentials->source);
	else if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
		credentials->problem = psprintf("%s is not a regular file of at most %d kB",
										credentials->source, MAX_FILE_SIZE / 1024);
	else
	{
		*text = palloc0(status.st_size + 1);
		size = read(file, *text, status.st_size);
		if (size < 0)
			credentials->problem = psprintf("could not read %s: %m", credentials->source);
	}
	if (file >= 0)
		CloseTransientFile(file);
	return size;
}

static void
parse_json(const char *text, const char **values, OdpsCredentials *credentials)
{
	const OdpsJson *json = odps_json_parse(text, strlen(text));

	if (!json)
		credentials->problem = psprintf("%s is not valid JSON", credentials->source);

	/* The reply of AssumeRole, saved as it came. */
	if (odps_json_member(json, "Credentials"))
		json = odps_json_member(json, "Credentials");

	for (int part = 0; part < PART_COUNT; part++)
	{
		for (size_t i = 0; i < lengthof(parts[part].json_keys) && !values[part]; i++)
			values[part] = odps_json_utf8(json, parts[part].json_keys[i]);
	}
}

static const char *
unquote(const char *value)
{
	size_t length = strlen(value);

	if (length >= 2 && (value[0] == '"' || value[0] == '\'') && value[length - 1] == value[0])
		return pnstrdup(value + 1, length - 2);
	return value;
}

/* Comments and section headings need no care: neither is the name of a part. */
static void
parse_ini(char *text, const char **values, OdpsCredentials *credentials)
{
	char *position;

	for (char *line = strtok_r(text, "\r\n", &position); line;
		 line = strtok_r(NULL, "\r\n", &position))
	{
		char *separator = strpbrk(line, "=:");
		char *name;
		const char *value;

		if (!separator)
			continue;
		*separator = '\0';
		name = odps_trim(line);
		value = unquote(odps_trim(separator + 1));
		for (int part = 0; part < PART_COUNT; part++)
		{
			if (pg_strcasecmp(name, parts[part].ini_key) != 0 || value[0] == '\0')
				continue;
			if (values[part] && strcmp(values[part], value) != 0)
				credentials->problem = psprintf("%s sets %s to two different values",
												credentials->source, parts[part].ini_key);
			values[part] = value;
		}
	}
}

static void
load_file(const char *path, const char **values, OdpsCredentials *credentials)
{
	char *text = NULL;
	ssize_t size = read_file(path, &text, credentials);

	credentials->being_rewritten = was_just_changed(path);
	if (!text || credentials->problem)
	{
		credentials->hint =
			"The file is on the database server, and its operating system user must be able to read it.";
		return;
	}

	credentials->hint =
		"It must be UTF-8 text: an odps_config.ini with access_id and access_key, or JSON with AccessKeyId, AccessKeySecret and SecurityToken.";
	if (memchr(text, '\0', size))
	{
		credentials->problem =
			psprintf("%s holds NUL bytes, as text saved as UTF-16 does", credentials->source);
		return;
	}
	if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		text += strlen(UTF8_BOM);
	text = odps_trim(text);
	if (text[0] == '{' || strcasestr(text, "\"AccessKeyId\""))
		parse_json(text, values, credentials);
	else
		parse_ini(text, values, credentials);
}

/* The part without the white space and quotes that pasting brings along; NULL if it is empty. */
static const char *
clean_part(const char **values, Part part, OdpsCredentials *credentials)
{
	const char *value = unquote(odps_trim(values[part] ? values[part] : ""));

	if (credentials->problem)
		return NULL;

	if (value[0] == '\0' && part != PART_TOKEN)
		credentials->problem = psprintf("%s has no %s", credentials->source, parts[part].option);
	for (const char *c = value; *c && !credentials->problem; c++)
	{
		if ((unsigned char) *c <= ' ' || (unsigned char) *c > '~')
		{
			credentials->problem =
				psprintf("the %s in %s holds a space, a line break or a character outside ASCII",
						 parts[part].option, credentials->source);
			credentials->hint = "Paste the value again, with nothing before or after it.";
		}
	}
	return value[0] ? value : NULL;
}

OdpsCredentials *
odps_credentials(const OdpsClient *client)
{
	OdpsCredentials *credentials = palloc0(sizeof(OdpsCredentials));
	const char *values[PART_COUNT] = {0};

	if (client->credentials_file)
	{
		credentials->source = psprintf("credentials file \"%s\"", client->credentials_file);
		load_file(client->credentials_file, values, credentials);
	}
	else if (client->use_environment)
	{
		credentials->source = "the database server's environment";
		credentials->hint = psprintf("Set %s and %s before PostgreSQL starts.",
									 parts[PART_ID].variable, parts[PART_KEY].variable);
		for (int part = 0; part < PART_COUNT; part++)
			values[part] = getenv(parts[part].variable);
	}
	else
	{
		credentials->source = "the user mapping";
		credentials->hint = "Set the options id and key with ALTER USER MAPPING.";
		values[PART_ID] = client->id;
		values[PART_KEY] = client->key;
		values[PART_TOKEN] = client->sts_token;
	}

	credentials->proxy = client->proxy;
	credentials->id = clean_part(values, PART_ID, credentials);
	credentials->key = clean_part(values, PART_KEY, credentials);
	credentials->token = clean_part(values, PART_TOKEN, credentials);
	return credentials;
}
