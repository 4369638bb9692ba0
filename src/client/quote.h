/*
 * quote.h
 *		Writing names and text into MaxCompute SQL and XML so that they stay data.
 */
#ifndef ODPS_CLIENT_QUOTE_H
#define ODPS_CLIENT_QUOTE_H

#include "lib/stringinfo.h"

#include "client/schema.h"

extern bool odps_can_quote_identifier(const char *name);

/* `name`.  Raises for a name that quoting cannot protect. */
extern void odps_append_identifier(StringInfo sql, const char *name);

/* 'text', with MaxCompute's escapes. */
extern void odps_append_literal(StringInfo sql, const char *text);

/*
 * `project`.`table`, or with "namespaces" `project`.`schema`.`table`.  One
 * statement uses one form throughout, and says which in OdpsJobSpec.
 */
extern void odps_append_table_name(StringInfo sql, const OdpsTableName *name, bool namespaces);

#define ODPS_XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

/* <tag>text</tag> in UTF-8.  Raises for a character that XML cannot carry. */
extern void odps_append_xml_element(StringInfo xml, const char *tag, const char *text);

#endif
