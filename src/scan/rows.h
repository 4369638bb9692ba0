/*
 * rows.h
 *	  Remote rows in the shape that a scan wants, from either kind of session.
 *
 * A session's own schema says where a column is and what type it has.  So a
 * column that was added or moved since the definition was cached shifts nothing.
 */
#ifndef ODPS_SCAN_ROWS_H
#define ODPS_SCAN_ROWS_H

#include "client/download_stream.h"
#include "table/table.h"

typedef struct OdpsRows
{
	OdpsTable *table;
	int nfields;
	const char **names; /* of the remote columns; a NULL one is not fetched */
	int nkeys;			/* so many last fields are the table's partition keys */
	const OdpsType **types;

	bool started;
	OdpsField *fields; /* the current row */
	OdpsPosition position;

	/* private */
	OdpsStream *stream;
	OdpsStreamSpec spec;
	const OdpsSlice *slice; /* whose partition values are in the fields */
	int *sources;			/* for each field its place in "fetched", or -1 */
	OdpsField *fetched;		/* the same as "fields" if no field has to move */
} OdpsRows;

/* In the current memory context.  The caller fills in the names. */
extern OdpsRows *odps_rows_create(OdpsTable *table, int nfields, int nkeys);

/*
 * Binds the names to the first slice's session, which is ready, and sets their
 * types.  Raises for a name that it lacks.  With no slices there are no rows.
 */
extern void odps_rows_bind(OdpsRows *rows, List *slices);

/* After binding: waits for every session, and checks that all have those columns. */
extern void odps_rows_open_all(OdpsRows *rows);

extern void odps_rows_start(OdpsRows *rows, OdpsPace pace);

/* False at the end. */
extern bool odps_rows_next(OdpsRows *rows);

/*
 * A decoder that fills the attributes from bound rows.  Attribute number n of
 * the list takes field number n of "fields", or if that is NIL, field n.
 */
extern OdpsDecoder *odps_rows_decoder(const OdpsRows *rows, List *attnums, List *fields);

/* Decodes a row, telling the decoder where the current one of "rows" came from. */
static inline void
odps_rows_decode(const OdpsRows *rows, OdpsDecoder *decoder, const OdpsField *row, Datum *values,
				 bool *isnull)
{
	const OdpsSlice *slice = rows->position.slice;

	odps_decode_row(decoder, row, values, isnull, slice != NULL ? slice->session->partition : NULL,
					rows->position.row);
}

#endif
