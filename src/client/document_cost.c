/*
 * document_cost.c
 *		Decides which XML and JSON would cost too much to parse.
 *
 * No interrupt reaches libxml2 or Jansson, and their trees can be forty times
 * the size of the text.  So the punctuation that could begin a node is counted
 * first.  That inside strings counts too: libxml2 reads on after an error, and
 * may then take any text for markup.
 */
#include "postgres.h"

#include "client/document_cost.h"

/* A page of partitions, the busiest reply, has less than a tenth of this. */
#define MAX_NODES 1000000

/* libxml2 compares each attribute with all before it in its tag. */
#define MAX_ATTRIBUTES INT64CONST(10000)
#define MAX_COMPARISONS (MAX_ATTRIBUTES * (MAX_ATTRIBUTES - 1) / 2)

#define DOCTYPE "<!DOCTYPE"

bool
odps_json_is_affordable(const char *data, size_t size)
{
	size_t nodes = 0;

	for (size_t i = 0; i < size; i++)
		nodes += data[i] == ',' || data[i] == '[' || data[i] == '{';
	return nodes <= MAX_NODES;
}

/* Whether nothing but the XML declaration precedes the root element. */
static bool
begins_with_root(const char *data, const char *end)
{
	const char *tag = memchr(data, '<', end - data);

	if (tag && end - tag > 1 && tag[1] == '?')
	{
		const char *close = memchr(tag, '>', end - tag);

		tag = close && close[-1] == '?' ? memchr(close, '<', end - close) : NULL;
	}
	return tag && end - tag > 1 && tag[1] != '?' && tag[1] != '!';
}

bool
odps_xml_is_affordable(const char *data, size_t size)
{
	int64 nodes = 0;
	int64 attributes = 0; /* since the last "<", which no tag can hold */
	int64 comparisons = 0;
	char previous = '\0';

	/* The service sends no DTD, and only a DTD can define entities or attributes that multiply. */
	if (memmem(data, size, DOCTYPE, strlen(DOCTYPE)) && !begins_with_root(data, data + size))
		return false;

	for (size_t i = 0; i < size; i++)
	{
		if (data[i] == '<')
		{
			nodes++;
			attributes = 0;
		}
		else if (previous == '=' && (data[i] == '"' || data[i] == '\''))
		{
			nodes++;
			comparisons += attributes++;
		}
		if ((unsigned char) data[i] > ' ')
			previous = data[i];
	}
	return nodes <= MAX_NODES && comparisons <= MAX_COMPARISONS;
}
