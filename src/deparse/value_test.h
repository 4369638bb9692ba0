/*
 * value_test.h
 *	  Conditions that test a remote expression against a PostgreSQL value.
 *
 * Results are palloc'd, in the database encoding.
 */
#ifndef ODPS_DEPARSE_VALUE_TEST_H
#define ODPS_DEPARSE_VALUE_TEST_H

#include "access/stratnum.h"

#include "wire/type.h"

/* The first five are the B-tree strategies. */
typedef enum OdpsComparison
{
	ODPS_LESS = BTLessStrategyNumber,
	ODPS_LESS_EQUAL,
	ODPS_EQUAL,
	ODPS_GREATER_EQUAL,
	ODPS_GREATER,
	ODPS_NOT_EQUAL,
	ODPS_NOT_DISTINCT,
} OdpsComparison;

extern const char *const odps_comparison_names[];

/* "operand comparison value", where only the value is unknown at plan time. */
typedef struct OdpsTest
{
	OdpsComparison comparison;
	bool list;	/* the value is an array: "= ANY" or "<> ALL" */
	bool loose; /* the condition may be true where PostgreSQL's is not */

	/* The operand is a time, but in an unknown zone; needs "loose". */
	bool any_zone;

	/* the operand's remote type */
	OdpsKind kind;
	int precision;
	int scale;

	Oid value_type; /* of the elements, for a list */
	Oid order_proc; /* the B-tree function for (operand, value) */
} OdpsTest;

/*
 * A condition that is true, false or NULL just when PostgreSQL's would be,
 * for any value, even one that the remote type cannot hold.  For FLOAT and
 * DOUBLE the test must be loose, and not "<>".  Returns NULL for a list that is too long.
 */
extern char *odps_render_test(const OdpsTest *test, const char *operand, NullableDatum value);

/* Is this a time so long ago that the service's calendar may differ from ours? */
extern bool odps_test_is_ancient(const OdpsTest *test, NullableDatum value);

#endif
