/*
 * statement.c
 *	  Decides whether a user's SQL is one read-only query, and finds its settings.
 *
 * This is a scanner, not a parser.  It errs towards refusing: a column named
 * like a writing keyword has to be put in backticks.  Comments are removed from
 * what is sent, so the service sees nothing that was not checked, whatever its
 * own rules for comments are.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/makefuncs.h"

#include "client/text.h"
#include "table/statement.h"

#define UTF8_BOM "\xef\xbb\xbf"

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_QUOTED,
	TOKEN_UNCLOSED,
	TOKEN_SYMBOL,
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	char *start;
	char *end;
} Token;

static const char *const query_starts[] = {"select", "with", "from", "values", NULL};
static const char *const writing_words[] = {"alter",	"create", "delete", "drop",
											"insert",	"into",	  "merge",	"overwrite",
											"truncate", "unload", "update", NULL};

static void
blank(char *start, const char *end)
{
	for (; start < end; start++)
	{
		if (*start != '\n')
			*start = ' ';
	}
}

static bool
is_word_byte(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c) || c == '_';
}

/* A token from "start" to just after "closer". */
static Token
token_until(char *start, char *from, const char *closer)
{
	char *found = strstr(from, closer);

	if (found == NULL)
		return (Token){TOKEN_UNCLOSED, start, from + strlen(from)};
	return (Token){TOKEN_QUOTED, start, found + strlen(closer)};
}

static Token
string_token(char *start)
{
	char *c = start + 1;

	for (; *c != *start; c++)
	{
		if (*c == '\\')
			c++;
		if (*c == '\0')
			return (Token){TOKEN_UNCLOSED, start, c};
	}
	return (Token){TOKEN_QUOTED, start, c + 1};
}

/* The token at or after "c".  Comments on the way are blanked; hints are code. */
static Token
next_token(char *c)
{
	Token token;

	for (c += strspn(c, ODPS_SPACES);; c += strspn(c, ODPS_SPACES))
	{
		if (c[0] == '-' && c[1] == '-')
			blank(c, c + strcspn(c, "\r\n"));
		else if (c[0] == '/' && c[1] == '*' && c[2] != '+')
		{
			token = token_until(c, c + 2, "*/");
			if (token.kind == TOKEN_UNCLOSED)
				return token;
			blank(c, token.end);
		}
		else
			break;
	}
	if (*c == '\0')
		return (Token){TOKEN_END, c, c};
	if (*c == '`')
		return token_until(c, c + 1, "`");
	if (*c == '\'' || *c == '"')
		return string_token(c);
	if ((*c == 'R' || *c == 'r') && (c[1] == '"' || c[1] == '\'') && c[2] == '(')
		return token_until(c, c + 3, c[1] == '"' ? ")\"" : ")'");
	if (!is_word_byte(*c))
		return (Token){TOKEN_SYMBOL, c, c + 1};
	for (token = (Token){TOKEN_WORD, c, c}; is_word_byte(*token.end);)
		token.end++;
	return token;
}

static Token
next_closed_token(char *c)
{
	Token token = next_token(c);

	if (token.kind == TOKEN_UNCLOSED)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("unterminated %s in MaxCompute SQL", *token.start == '/' ? "comment" : "quote"));
	return token;
}

static bool
token_is(Token token, const char *text)
{
	size_t length = token.end - token.start;

	return strlen(text) == length && pg_strncasecmp(token.start, text, length) == 0;
}

static bool
token_among(Token token, const char *const *words)
{
	for (; *words != NULL; words++)
	{
		if (token_is(token, *words))
			return true;
	}
	return false;
}

static DefElem *
parse_setting(const char *start, const char *end)
{
	char *item = odps_trim(pnstrdup(start, end - start));
	char *name =
		pg_strncasecmp(item, "set", 3) == 0 && isspace((unsigned char) item[3]) ? item + 3 : item;
	char *equals = strchr(name, '=');
	char *value;
	size_t length;

	if (equals != NULL)
		name = odps_trim(pnstrdup(name, equals - name));
	if (equals == NULL || *name == '\0' || strpbrk(name, ODPS_SPACES "{\"'") != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid MaxCompute setting \"%s\"", item),
				errhint("Write settings as name=value, each ended by a semicolon."));
	value = odps_trim(equals + 1);
	length = strlen(value);
	if (length >= 2 && (*value == '\'' || *value == '"') && value[length - 1] == *value)
		value = pnstrdup(value + 1, length - 2);
	else if (strchr(value, '\n') != NULL || (strchr(value, '=') && strstr(value, "odps.")))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("MaxCompute setting \"%s\" runs into what follows it", name),
				errhint("End each setting with a semicolon, or put its value in quotes."));
	return makeDefElem(name, (Node *) makeString(value), -1);
}

/* The semicolon, or the end, that closes the statement with this token. */
static Token
statement_end(Token token)
{
	while (token.kind != TOKEN_END && !token_is(token, ";"))
		token = next_closed_token(token.end);
	return token;
}

List *
odps_settings_parse(const char *text)
{
	List *settings = NIL;
	char *rest;

	for (char *line = strtok_r(pstrdup(text), "\r\n", &rest); line != NULL;
		 line = strtok_r(NULL, "\r\n", &rest))
	{
		for (Token first = next_closed_token(line); first.kind != TOKEN_END;)
		{
			Token end = statement_end(first);

			if (end.start > first.start)
				settings = lappend(settings, parse_setting(first.start, end.start));
			first = next_closed_token(end.end);
		}
	}
	return settings;
}

OdpsStatement
odps_statement_parse(const char *text, List *settings)
{
	OdpsStatement statement = {.settings = list_copy(settings)};
	char *sql = pstrdup(strncmp(text, UTF8_BOM, 3) == 0 ? text + 3 : text);
	Token token = next_closed_token(sql);
	Token last;

	while (token_is(token, "set") || token_is(token, ";"))
	{
		Token end = statement_end(token);

		if (end.start > token.start)
			statement.settings = lappend(statement.settings, parse_setting(token.start, end.start));
		blank(token.start, end.end);
		token = next_closed_token(end.end);
	}
	if (token.kind == TOKEN_END)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the MaxCompute SQL holds no statement"));
	for (last = token; token.kind != TOKEN_END; token = next_closed_token(token.end))
	{
		if (!token_is(token, ";"))
			last = token;
	}
	*last.end = '\0';
	statement.sql = sql;
	return statement;
}

static void
refuse(const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("the MaxCompute SQL must be exactly one read-only query"),
			errdetail_internal("%s", detail),
			errhint("Run other statements with odps_execute(). Put a name that is spelled like a "
					"keyword in backticks."));
}

static void
refuse_script_mode(List *settings)
{
	ListCell *cell;

	foreach(cell, settings)
	{
		DefElem *setting = lfirst(cell);

		if (pg_strcasecmp(setting->defname, "odps.sql.submit.mode") == 0 &&
			*defGetString(setting) != '\0')
			refuse("The setting odps.sql.submit.mode would let it be a script.");
	}
}

/*
 * A lexer may take a hint for code or for a comment, so both must end it in
 * the same place.  Returns where the hint ends that the token is in, if any.
 */
static const char *
follow_hint(Token token, const char *hint_end)
{
	bool opens = strncmp(token.start, "/*+", 3) == 0;

	if (hint_end != NULL && token.start < hint_end)
	{
		if (token.end > hint_end || opens)
			refuse("A hint holds an open quote or another hint.");
		return hint_end;
	}
	hint_end = opens ? strstr(token.start + 3, "*/") : NULL;
	if (opens && hint_end == NULL)
		refuse("A hint is not closed.");
	return hint_end;
}

/* The service may replace ${name} with a setting's value, also between backticks. */
static bool
has_variable(Token token)
{
	if (*token.start != '`')
		return strncmp(token.start, "${", 2) == 0;
	return strstr(pnstrdup(token.start, token.end - token.start), "${") != NULL;
}

OdpsStatement
odps_statement_parse_query(const char *text, List *settings)
{
	OdpsStatement statement = odps_statement_parse(text, settings);
	Token token = next_token(statement.sql);
	const char *hint_end = NULL;
	bool after_dot = false;

	refuse_script_mode(statement.settings);
	while (token_is(token, "("))
		token = next_token(token.end);
	if (!token_among(token, query_starts))
		refuse(psprintf("It starts with \"%.*s\".", (int) (token.end - token.start), token.start));
	for (; token.kind != TOKEN_END; token = next_token(token.end))
	{
		if (token_is(token, ";"))
			refuse("It has a second statement.");
		if (has_variable(token))
			refuse("It has a variable, which could stand for any SQL.");
		hint_end = follow_hint(token, hint_end);
		if (!after_dot && token_among(token, writing_words) && *token.end != '(')
			refuse(psprintf("It has the keyword \"%.*s\".", (int) (token.end - token.start),
							token.start));

		/* In "1.insert" the dot ends a number, and qualifies nothing. */
		after_dot = token_is(token, ".") && !isdigit((unsigned char) token.start[-1]);
	}
	return statement;
}

bool
odps_statement_mentions(const char *sql, const char *name)
{
	for (Token token = next_token(pstrdup(sql)); token.kind != TOKEN_END;
		 token = next_token(token.end))
	{
		Token inside = {TOKEN_WORD, token.start + 1, token.end - 1};

		if (token_is(token.kind == TOKEN_QUOTED && *token.start == '`' ? inside : token, name))
			return true;
	}
	return false;
}

bool
odps_statement_selects_star(const char *sql)
{
	/* The slash ends a hint. */
	static const char *const before_star[] = {"select", "distinct", "all", ",", ".", "/", NULL};
	bool expected = false;

	for (Token token = next_token(pstrdup(sql)); token.kind != TOKEN_END;
		 token = next_token(token.end))
	{
		if (expected && token_is(token, "*") && *token.end != '+')
			return true;
		expected = token_among(token, before_star);
	}
	return false;
}
