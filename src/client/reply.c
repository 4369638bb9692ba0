/*
 * reply.c
 *		Decides how leniently the JSON and XML of replies are read.
 */
#include "postgres.h"

#include <jansson.h>
#include <libxml/parser.h>
#include <libxml/tree.h>

#include "mb/pg_wchar.h"

#include "client/document_cost.h"
#include "client/reply.h"
#include "client/text.h"

/* Without NOENT and DTDLOAD, libxml2 reads no external entity. */
#define XML_OPTIONS \
	(XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOCDATA | \
	 XML_PARSE_IGNORE_ENC | XML_PARSE_COMPACT)

/* Made before its document, so that running out of memory cannot leak one. */
static MemoryContextCallback *
new_owner(MemoryContextCallbackFunction release)
{
	MemoryContextCallback *owner = palloc0(sizeof(MemoryContextCallback));

	owner->func = release;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, owner);
	return owner;
}

static void
release_json(void *json)
{
	json_decref(json);
}

static void
release_xml(void *document)
{
	xmlFreeDoc(document);
}

static int64
parse_integer(const char *text, int64 fallback)
{
	char *end;
	int64 value;

	if (!text)
		return fallback;
	errno = 0;
	value = strtoll(text, &end, 10);
	return errno != 0 || end == text || *end != '\0' ? fallback : value;
}

const OdpsJson *
odps_json_parse(const char *data, size_t size)
{
	MemoryContextCallback *owner = new_owner(release_json);

	if (odps_json_is_affordable(data, size))
		owner->arg = json_loadb(data, size, JSON_ALLOW_NUL, NULL);
	return owner->arg;
}

const OdpsJson *
odps_reply_json(const OdpsRequest *request)
{
	const OdpsJson *json;

	odps_request_check(request);
	json = odps_json_parse(request->reply.data, request->reply.len);
	if (!json && !odps_json_is_affordable(request->reply.data, request->reply.len))
		odps_reply_malformed(request, "JSON within the limit on its number of values");
	if (!json)
		odps_reply_malformed(request, "JSON");
	return json;
}

static json_t *
member(const OdpsJson *object, const char *key)
{
	json_t *json = (json_t *) unconstify(OdpsJson *, object);
	json_t *value = key ? json_object_get(json, key) : json;

	for (void *iter = value ? NULL : json_object_iter(json); iter && !value;
		 iter = json_object_iter_next(json, iter))
	{
		if (pg_strcasecmp(json_object_iter_key(iter), key) == 0)
			value = json_object_iter_value(iter);
	}
	return json_is_null(value) ? NULL : value;
}

const OdpsJson *
odps_json_member(const OdpsJson *object, const char *key)
{
	return (OdpsJson *) member(object, key);
}

const char *
odps_json_utf8(const OdpsJson *object, const char *key)
{
	return json_string_value(member(object, key));
}

const OdpsJson *
odps_json_embedded(const OdpsJson *object, const char *key)
{
	const char *text = odps_json_utf8(object, key);

	return text ? odps_json_parse(text, strlen(text)) : odps_json_member(object, key);
}

char *
odps_json_text(const OdpsJson *object, const char *key)
{
	json_t *value = member(object, key);

	if (json_is_integer(value))
		return psprintf("%lld", (long long) json_integer_value(value));
	return json_is_string(value) ? odps_from_utf8(json_string_value(value)) : NULL;
}

int64
odps_json_int(const OdpsJson *object, const char *key, int64 fallback)
{
	json_t *value = member(object, key);

	return json_is_integer(value) ? json_integer_value(value)
								  : parse_integer(json_string_value(value), fallback);
}

bool
odps_json_bool(const OdpsJson *object, const char *key, bool fallback)
{
	json_t *value = member(object, key);
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	if (json_is_true(value) || pg_strcasecmp(text, "true") == 0)
		return true;
	if (json_is_false(value) || pg_strcasecmp(text, "false") == 0)
		return false;
	return fallback;
}

int
odps_json_length(const OdpsJson *array)
{
	return (int) json_array_size(member(array, NULL));
}

const OdpsJson *
odps_json_element(const OdpsJson *array, int index)
{
	return (OdpsJson *) json_array_get(member(array, NULL), index);
}

const OdpsXml *
odps_xml_parse(const char *data, size_t size)
{
	MemoryContextCallback *owner = new_owner(release_xml);

	if (odps_xml_is_affordable(data, size))
		owner->arg = xmlReadMemory(data, (int) size, NULL, "UTF-8", XML_OPTIONS);
	return (OdpsXml *) xmlDocGetRootElement(owner->arg);
}

static const OdpsXml *
first_named(const xmlNode *node, const char *name)
{
	for (; node; node = node->next)
	{
		if (node->type == XML_ELEMENT_NODE && strcmp((const char *) node->name, name) == 0)
			return (const OdpsXml *) node;
	}
	return NULL;
}

const OdpsXml *
odps_reply_xml(const OdpsRequest *request, const char *root)
{
	const OdpsXml *xml;

	odps_request_check(request);
	xml = odps_xml_parse(request->reply.data, request->reply.len);
	xml = first_named((const xmlNode *) xml, root);
	if (!xml && !odps_xml_is_affordable(request->reply.data, request->reply.len))
		odps_reply_malformed(request, "XML without a DTD, and within the limit on its markup");
	if (!xml)
		odps_reply_malformed(request, psprintf("XML element %s", root));
	return xml;
}

const OdpsXml *
odps_xml_child(const OdpsXml *parent, const char *name)
{
	return parent ? first_named(((const xmlNode *) parent)->children, name) : NULL;
}

const OdpsXml *
odps_xml_next(const OdpsXml *node)
{
	const xmlNode *element = (const xmlNode *) node;

	return element ? first_named(element->next, (const char *) element->name) : NULL;
}

/* The parser has joined adjacent text and CDATA, so a value is a single node. */
static const char *
text_among(const xmlNode *children)
{
	for (; children; children = children->next)
	{
		if (children->type == XML_TEXT_NODE)
			return (const char *) children->content;
	}
	return "";
}

static const char *
utf8_content(const OdpsXml *parent, const char *name)
{
	const xmlNode *element = (const xmlNode *) (name ? odps_xml_child(parent, name) : parent);

	return element ? text_among(element->children) : NULL;
}

char *
odps_xml_text(const OdpsXml *parent, const char *name)
{
	const char *text = utf8_content(parent, name);

	return text ? odps_from_utf8(text) : NULL;
}

int64
odps_xml_int(const OdpsXml *parent, const char *name, int64 fallback)
{
	return parse_integer(utf8_content(parent, name), fallback);
}

const OdpsJson *
odps_xml_json(const OdpsXml *parent, const char *name)
{
	const char *text = utf8_content(parent, name);

	return text ? odps_json_parse(text, strlen(text)) : NULL;
}

char *
odps_xml_attribute(const OdpsXml *node, const char *name)
{
	const xmlAttr *attribute = xmlHasProp((const xmlNode *) node, (const xmlChar *) name);
	const char *text;

	if (!attribute)
		return NULL;
	text = text_among(attribute->children);
	return pstrdup(pg_any_to_server(text, (int) strlen(text), PG_UTF8));
}
