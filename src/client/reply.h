/*
 * reply.h
 *		Reading the JSON and XML in replies.
 *
 * A document lives until the memory context in which it was parsed is reset;
 * strings are palloc'd in the current one.  Accessors take NULL for a node and
 * treat it as empty, so lookups can be chained.  The libraries stay behind this
 * header because Jansson's names clash with PostgreSQL's.
 */
#ifndef ODPS_CLIENT_REPLY_H
#define ODPS_CLIENT_REPLY_H

#include "client/request.h"
#include "compat.h"

typedef struct OdpsJson OdpsJson;
typedef struct OdpsXml OdpsXml;

/* The body of a successful request; raises if it failed or is malformed. */
extern const OdpsJson *odps_reply_json(const OdpsRequest *request);
extern const OdpsXml *odps_reply_xml(const OdpsRequest *request, const char *root);

/* Raises a protocol violation: the reply lacks or garbles "what". */
pg_noreturn extern void odps_reply_malformed(const OdpsRequest *request, const char *what);

/* Parse UTF-8 text; NULL if it is malformed, or past the limits of document_cost.h. */
extern const OdpsJson *odps_json_parse(const char *data, size_t size);
extern const OdpsXml *odps_xml_parse(const char *data, size_t size);

/*
 * Members are found in any case.  A NULL key means the node itself.  Scalars
 * convert as the service mixes them: numbers and booleans may be quoted, and a
 * number reads as text.  What is absent or does not convert gives NULL or the
 * fallback.
 */
extern const OdpsJson *odps_json_member(const OdpsJson *object, const char *key);
extern const OdpsJson *odps_json_embedded(const OdpsJson *object,
										  const char *key); /* JSON in a string */
extern char *odps_json_text(const OdpsJson *object, const char *key);
extern const char *odps_json_utf8(const OdpsJson *object,
								  const char *key); /* a string, unconverted */
extern int64 odps_json_int(const OdpsJson *object, const char *key, int64 fallback);
extern bool odps_json_bool(const OdpsJson *object, const char *key, bool fallback);
extern int odps_json_length(const OdpsJson *array);
extern const OdpsJson *odps_json_element(const OdpsJson *array, int index);

/* The first child, and the next sibling of the same name; NULL at the end. */
extern const OdpsXml *odps_xml_child(const OdpsXml *parent, const char *name);
extern const OdpsXml *odps_xml_next(const OdpsXml *node);

/* The content of a child, or of the node itself for a NULL name. */
extern char *odps_xml_text(const OdpsXml *parent, const char *name);
extern int64 odps_xml_int(const OdpsXml *parent, const char *name, int64 fallback);
extern const OdpsJson *odps_xml_json(const OdpsXml *parent, const char *name);

/* Unlike the others, this raises for a character that the database cannot hold. */
extern char *odps_xml_attribute(const OdpsXml *node, const char *name);

#endif
