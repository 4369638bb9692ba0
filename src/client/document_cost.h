/*
 * document_cost.h
 *		Whether a document from the network may be handed to its parser.
 *
 * Neither function allocates or raises.
 */
#ifndef ODPS_CLIENT_DOCUMENT_COST_H
#define ODPS_CLIENT_DOCUMENT_COST_H

extern bool odps_json_is_affordable(const char *data, size_t size);

/* False too for XML with a DTD. */
extern bool odps_xml_is_affordable(const char *data, size_t size);

#endif
