/*
 * choice.h
 *	  Translating CASE and COALESCE.  Each function returns NULL if it cannot.
 */
#ifndef ODPS_DEPARSE_CHOICE_H
#define ODPS_DEPARSE_CHOICE_H

#include "deparse/expr.h"

extern OdpsTerm *odps_deparse_case(const OdpsScope *scope, const CaseExpr *expr);
extern OdpsTerm *odps_deparse_coalesce(const OdpsScope *scope, const CoalesceExpr *expr);

#endif
