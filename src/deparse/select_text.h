/*
 * select_text.h
 *	  The SQL of an OdpsSelect, once its select list is known.
 */
#ifndef ODPS_DEPARSE_SELECT_TEXT_H
#define ODPS_DEPARSE_SELECT_TEXT_H

#include "deparse/select.h"

/* The position of a column in a select list, to which it is added if need be. */
extern int odps_select_list_add(List **columns, OdpsSql *column);

/* "alias.cN": a derived table's column at this position. */
extern OdpsSql *odps_select_list_column(OdpsSql *alias, int position);

/* The statement, with these columns, of which there must be one; NULL if it is too large. */
extern OdpsSql *odps_select_write(const OdpsSelect *select, List *columns);

/* Would two copies of it give the same rows?  Under a LIMIT they might not. */
extern bool odps_select_may_repeat(const OdpsSelect *select);

#endif
