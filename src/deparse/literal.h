/*
 * literal.h
 *	  PostgreSQL values as MaxCompute literals.
 *
 * Results are palloc'd, in the database encoding.
 */
#ifndef ODPS_DEPARSE_LITERAL_H
#define ODPS_DEPARSE_LITERAL_H

#include "wire/type.h"

/*
 * A value of the PostgreSQL type that IMPORT gives the kind: a boolean, an
 * integer, a float8, text, a bpchar, a bytea, a finite numeric or a date.
 * Returns NULL for a float8 that is not finite, and for a date that is ancient
 * or out of range.
 */
extern char *odps_literal(OdpsKind kind, NullableDatum value);

/* An integer that compares exactly with any other, in whatever type the service gives it. */
extern char *odps_plain_integer_literal(int64 value);

/* A temporal kind, as a count of ticks from PostgreSQL's epoch */
typedef struct OdpsCalendar
{
	int64 tick;		/* microseconds; 0 for any other kind */
	int first_year; /* before it, SQL and clients were seen to disagree */
} OdpsCalendar;

extern const OdpsCalendar odps_calendars[ODPS_KIND_COUNT];

/* The first year that the service does not have */
#define ODPS_END_YEAR 10000

extern int64 odps_first_tick(OdpsKind kind, int year);

/*
 * "nanoseconds" is three further digits, or empty.  Instants are written in
 * UTC, the zone of every generated statement.
 */
extern char *odps_time_literal(OdpsKind kind, int64 ticks, const char *nanoseconds);

#endif
