/*
 * as_of.h
 *	  The as_of option: a version number, or a time in ISO order.
 */
#ifndef ODPS_TABLE_AS_OF_H
#define ODPS_TABLE_AS_OF_H

#include "table/table.h"

/* May instead raise, for a time with a field out of range. */
extern bool odps_as_of_is_valid(const char *value);

/* Whether a time ends in a zone's abbreviation, whose meaning depends on the session */
extern bool odps_as_of_has_abbreviation(const char *value);

/* Appends the table's time travel clause, for a job that reads times in "job_zone". */
extern void odps_append_as_of(StringInfo sql, OdpsTable *table, pg_tz *job_zone);

#endif
