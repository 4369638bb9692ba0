/*
 * quote.c
 *		Decides how names and text are written so that they stay data.
 */
#include "postgres.h"

#include "client/quote.h"
#include "client/text.h"

/* Valid UTF-8 that XML 1.0 forbids all the same: U+FFFE and U+FFFF. */
#define NONCHARACTER_FFFE "\xEF\xBF\xBE"
#define NONCHARACTER_FFFF "\xEF\xBF\xBF"

static const char *const literal_escapes[128] = {
	['\''] = "\\'", ['\\'] = "\\\\", ['\n'] = "\\n", ['\r'] = "\\r", ['\t'] = "\\t", ['\b'] = "\\b",
};

static const char *const xml_escapes[128] = {
	['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['\r'] = "&#13;", ['\n'] = "\n", ['\t'] = "\t",
};

bool
odps_can_quote_identifier(const char *name)
{
	/* The lexer substitutes ${name} even between backquotes. */
	return name[0] != '\0' && !odps_has_control_character(name) && strstr(name, "${") == NULL;
}

void
odps_append_identifier(StringInfo sql, const char *name)
{
	if (!odps_can_quote_identifier(name))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("name \"%s\" cannot be written in MaxCompute SQL", name));

	appendStringInfoChar(sql, '`');
	for (; *name; name++)
	{
		if (*name == '`')
			appendStringInfoChar(sql, '`');
		appendStringInfoChar(sql, *name);
	}
	appendStringInfoChar(sql, '`');
}

void
odps_append_literal(StringInfo sql, const char *text)
{
	appendStringInfoChar(sql, '\'');
	for (; *text; text++)
	{
		unsigned char c = (unsigned char) *text;

		if (c < lengthof(literal_escapes) && literal_escapes[c])
			appendStringInfoString(sql, literal_escapes[c]);
		else if (c < ' ')
			appendStringInfo(sql, "\\%03o", c);
		else if (c == '$' && text[1] == '{')
			appendStringInfoString(sql, "$' '"); /* adjacent literals are joined */
		else
			appendStringInfoChar(sql, *text);
	}
	appendStringInfoChar(sql, '\'');
}

void
odps_append_table_name(StringInfo sql, const OdpsTableName *name, bool namespaces)
{
	odps_append_identifier(sql, name->project);
	appendStringInfoChar(sql, '.');
	if (namespaces)
	{
		odps_append_identifier(sql, name->schema ? name->schema : "default");
		appendStringInfoChar(sql, '.');
	}
	odps_append_identifier(sql, name->table);
}

void
odps_append_xml_element(StringInfo xml, const char *tag, const char *text)
{
	char *utf8 = odps_to_utf8(text);
	bool forbidden = strstr(utf8, NONCHARACTER_FFFE) || strstr(utf8, NONCHARACTER_FFFF);

	appendStringInfo(xml, "<%s>", tag);
	for (const unsigned char *c = (unsigned char *) utf8; *c; c++)
	{
		if (*c < lengthof(xml_escapes) && xml_escapes[*c])
			appendStringInfoString(xml, xml_escapes[*c]);
		else if (*c < ' ')
			forbidden = true;
		else
			appendStringInfoChar(xml, (char) *c);
	}
	appendStringInfo(xml, "</%s>", tag);
	pfree(utf8);

	if (forbidden)
		ereport(
			ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
			errmsg("text for MaxCompute holds a character that XML cannot carry"),
			errhint(
				"In a string literal, write a control character as an octal escape such as \\001."));
}
