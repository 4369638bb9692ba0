/*
 * template.h
 *	  Remote SQL with holes, and the settings that give it its meaning.
 *
 * MaxCompute has no statement parameters, and the partitions to read are known
 * only at execution.  So planning yields a template: a List that copyObject
 * and nodeToString can handle, whose holes stand for the values of fdw_exprs
 * and for the FROM items of the scan's sources.
 */
#ifndef ODPS_DEPARSE_TEMPLATE_H
#define ODPS_DEPARSE_TEMPLATE_H

#include "nodes/pg_list.h"

/* A base scan's filter calls its table this: "FROM item r WHERE filter". */
#define ODPS_FILTER_ALIAS "r"

/*
 * Returns the text of a template, palloc'd, in the database encoding.
 *
 * "values" has one entry for each of fdw_exprs.  Plain EXPLAIN passes NULL and
 * gets $1, $2 and so on.  "from_items" holds a char * for each source: a table
 * name or a bracketed query, without an alias.  A filter has none.
 *
 * A filter passes at least the rows that its conditions pass, so the caller
 * must recheck them; one whose values are too long to send passes all.  A whole
 * statement is exact and has no final semicolon; it raises an error if its
 * values would make it longer than the service allows.
 */
extern char *odps_template_render(List *template, const NullableDatum *values, List *from_items);

/*
 * The settings for a generated statement, as a new List of DefElem with String
 * values.  Send none of them if a source is a view or a user's query, whose
 * meaning depends on the project's own settings; templates over such sources
 * mean the same under any.
 */
extern List *odps_template_settings(void);

#endif
