/*
 * rel.h
 *	  What the planning callbacks know about a relation.
 *
 * The fdw_private of a foreign table's relation is an OdpsBaseRel.  That of a
 * join, an upper relation or a subquery is its OdpsSelect, or NULL if no remote
 * statement yields exactly its rows.
 */
#ifndef ODPS_PLAN_REL_H
#define ODPS_PLAN_REL_H

#include "foreign/fdwapi.h"

#include "deparse/select.h"
#include "scan/spec.h"

/* Stored or sent bytes, as a share of the same values' width in PostgreSQL */
#define ODPS_COMPRESSED_SHARE 0.4

/* The part of a table that a scan reads, after pruning and before filtering */
typedef struct OdpsExtent
{
	double rows;
	double bytes;	   /* of the needed columns */
	double partitions; /* 1 for an unpartitioned table, or if not known */
} OdpsExtent;

/* A foreign table as remote SQL refers to it */
typedef struct OdpsPlanSource
{
	OdpsSourceSpec spec;
	const OdpsTable *table;
	OdpsExtent extent;
	const char *needs_job; /* why no download will do, or NULL */
} OdpsPlanSource;

typedef struct OdpsBaseRel
{
	OdpsPlanSource source;
	Bitmapset *attnums;		  /* the needed columns, offset as pull_varattnos does */
	List *per_row_conditions; /* partition conditions on the rows of an outer query */
	bool filters_rows;		  /* some condition is not on partition columns alone */
	OdpsSql *filter;		  /* or NULL */
	double filter_selectivity;
	OdpsSelect *select; /* or NULL */
} OdpsBaseRel;

static inline OdpsSelect *
odps_rel_select(const RelOptInfo *rel)
{
	if (IS_SIMPLE_REL(rel) && rel->rtekind == RTE_RELATION && rel->fdw_private != NULL)
		return ((const OdpsBaseRel *) rel->fdw_private)->select;
	return rel->fdw_private;
}

static inline OdpsScope
odps_rel_scope(PlannerInfo *root, const RelOptInfo *rel)
{
	return (OdpsScope){.root = root, .rel = rel};
}

/* base.c */
extern void odps_plan_base_size(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* route.c */
extern bool odps_plan_has_bare_limit(const PlannerInfo *root, const RelOptInfo *rel);
extern void odps_plan_base_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern ForeignScan *odps_plan_base_scan(PlannerInfo *root, RelOptInfo *rel, const ForeignPath *path,
										List *tlist, List *clauses);

/* join.c */
extern void odps_plan_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
								 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

/* upper.c */
extern void odps_plan_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
								  RelOptInfo *rel, void *extra);

#endif
