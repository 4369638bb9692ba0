/*
 * conversion.h
 *		What the files of the bridge share.
 *
 * A column is compiled into a tree of conversions, one for each level of its
 * type.  Each runs a codec, which the table in compile.c chose for its pair of
 * types.  While a row is converted, the current memory context is the row's.
 */
#ifndef ODPS_BRIDGE_CONVERSION_H
#define ODPS_BRIDGE_CONVERSION_H

#include "bridge/bridge.h"
#include "compat.h"
#include "fmgr.h"
#include "wire/value.h"

/* The row being converted */
typedef struct OdpsRow
{
	char *next; /* the free part of the arena's current block */
	char *end;
	pg_tz *zone;

	/* For errors */
	bool writing;
	const char *table;
	const char *column; /* NULL once an error has named it */
	const char *partition;
	int64 number;
} OdpsRow;

/* The column being compiled */
typedef struct OdpsCompiler
{
	bool replace_invalid;

	/* Findings, for the whole tree */
	bool lossy;
	bool altered; /* not plain */
	bool needs_zone;
	const char *problem; /* a sentence on why compiling failed */
} OdpsCompiler;

typedef struct OdpsConversion OdpsConversion;

typedef Datum (*OdpsDecode)(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row);
typedef void (*OdpsEncode)(const OdpsConversion *conversion, Datum value, OdpsField *field,
						   OdpsRow *row);

/* A scalar codec has decode and encode; a nested one has read and write. */
typedef struct OdpsCodec
{
	/* Optional: sets up the conversion and reports findings; false if it cannot */
	bool (*prepare)(OdpsConversion *conversion, OdpsCompiler *compiler);

	OdpsDecode decode;
	OdpsEncode encode;

	/* Reads a value whose marker was taken; writes a whole slot. */
	Datum (*read)(const OdpsConversion *conversion, OdpsCursor *cursor, OdpsRow *row);
	void (*write)(const OdpsConversion *conversion, Datum value, StringInfo out, OdpsRow *row);
} OdpsCodec;

/*
 * A fast path that a codec may offer: remote integers from min to min + span
 * become Datums by adding "bias".  Its functions still serve all other values.
 */
typedef struct OdpsShift
{
	int width; /* of the local type; 0 if there is no such path */
	uint64 min;
	uint64 span;
	uint64 bias;
} OdpsShift;

struct OdpsConversion
{
	OdpsCodec codec;
	OdpsShift shift;
	const OdpsType *remote;
	OdpsForm form;
	Oid type; /* under any domains */
	int32 typmod;
	struct OdpsDomain *domain; /* NULL unless there are constraints to check */
	void *state;			   /* the codec's own */
	StringInfo encoded;		   /* a nested column's latest value */
};

/* compile.c */

/* Returns NULL, and sets compiler->problem, if the types cannot be converted. */
extern OdpsConversion *odps_compile(const OdpsType *remote, Oid type, int32 typmod,
									OdpsCompiler *compiler);
extern OdpsConversion *odps_compile_with(const OdpsCodec *codec, const OdpsType *remote, Oid type,
										 int32 typmod, OdpsCompiler *compiler);

/* Offers the fast path for a local integer type, over the range that both sides can hold. */
extern void odps_offer_shift(OdpsConversion *conversion, int64 bias);

extern void odps_check_domain(const OdpsConversion *conversion, Datum value, bool isnull);

/* Raises the error for a column that did not compile. */
pg_noreturn extern void odps_mapping_error(const OdpsMapping *mapping, const char *table,
										   const OdpsCompiler *compiler);

/* row.c */

/*
 * Raises "<what> in column C of MaxCompute table T", with the detail "Row N of
 * partition P holds <holds>."  The hint may be NULL.
 */
pg_noreturn extern void odps_value_error(OdpsRow *row, int sqlstate, const char *what,
										 const char *holds, const char *hint);

/* The same for a value, given as text, that the type it is going to cannot hold */
pg_noreturn extern void odps_range_error(const OdpsConversion *conversion, OdpsRow *row,
										 int sqlstate, const char *value, const char *hint);

/* "MaxCompute table T", for messages */
extern char *odps_table_phrase(const char *table);

extern void *odps_row_alloc_block(OdpsRow *row, size_t size);

/* Aligned memory that lasts for the row, at the price of a pointer's bump */
static inline void *
odps_row_alloc(OdpsRow *row, size_t size)
{
	char *start = row->next;

	size = MAXALIGN(size);
	if (unlikely(size > (size_t) (row->end - start)))
		return odps_row_alloc_block(row, size);
	row->next = start + size;
	return start;
}

static inline bool
odps_shift_in(const OdpsShift *shift, int64 remote, Datum *value)
{
	*value = (Datum) (remote + shift->bias);
	return remote - shift->min <= shift->span;
}

/* Only the low bytes of a narrow Datum count. */
static inline bool
odps_shift_out(const OdpsShift *shift, Datum value, int64 *remote)
{
	int unused = 64 - 8 * shift->width;

	*remote = (int64) (((int64) ((uint64) value << unused) >> unused) - shift->bias);
	return *remote - shift->min <= shift->span;
}

/* A varlena's content, detoasted if need be */
static inline OdpsField
odps_varlena_field(Datum value)
{
	struct varlena *datum = (struct varlena *) DatumGetPointer(value);

	if (unlikely(VARATT_IS_EXTERNAL(datum) || VARATT_IS_COMPRESSED(datum)))
		datum = pg_detoast_datum_packed(datum);
	return (OdpsField){.bytes = VARDATA_ANY(datum), .length = VARSIZE_ANY_EXHDR(datum)};
}

/* A text or bytea of these bytes, and so many spaces */
static inline Datum
odps_make_varlena(OdpsField content, uint32 padding, OdpsRow *row)
{
	size_t size = (size_t) VARHDRSZ + content.length + padding;
	struct varlena *result = odps_row_alloc(row, size);

	SET_VARSIZE(result, size);
	memcpy(VARDATA(result), content.bytes, content.length);
	if (padding > 0)
		memset(VARDATA(result) + content.length, ' ', padding);
	return PointerGetDatum(result);
}

/* An array, tuple or jsonb with a plain header, and so aligned */
static inline void *
odps_plain_varlena(Datum value, OdpsRow *row)
{
	const char *datum = DatumGetPointer(value);

	if (VARATT_IS_SHORT(datum) && !VARATT_IS_EXTERNAL(datum))
		return DatumGetPointer(odps_make_varlena(odps_varlena_field(value), 0, row));
	return PG_DETOAST_DATUM(value);
}

static inline OdpsField
odps_cstring_field(const char *string)
{
	return (OdpsField){.bytes = string, .length = strlen(string)};
}

/* The codecs, named for their local side, and the helpers of their files */

/* number.c */
extern const OdpsCodec odps_boolean_codec;
extern const OdpsCodec odps_integer_codec;
extern const OdpsCodec odps_float_codec;
extern const OdpsCodec odps_number_codec;

/* decimal.c */
extern const OdpsCodec odps_decimal_codec;
extern Datum odps_numeric_from_cstring(const char *text, int32 typmod);
extern char *odps_numeric_to_cstring(Datum value);

/* Quicker than numeric_in and the casts; the last is false unless the value is such an integer. */
extern Datum odps_numeric_from_text(const char *text, OdpsRow *row);
extern Datum odps_numeric_from_integer(int64 value, OdpsRow *row);
extern bool odps_numeric_to_integer(Datum value, int64 *result);

/* string.c */
extern const OdpsCodec odps_text_codec;
extern const OdpsCodec odps_bytea_codec;
extern const OdpsCodec odps_io_codec;

/* time.c */
extern const OdpsCodec odps_date_codec;
extern const OdpsCodec odps_timestamp_codec;
extern const OdpsCodec odps_wall_clock_codec;
extern const OdpsCodec odps_interval_codec;

/* timetext.c */
extern const OdpsCodec odps_time_text_codec;
extern const OdpsCodec odps_time_json_codec;

/* array.c, composite.c, jsonb.c */
extern const OdpsCodec odps_array_codec;
extern const OdpsCodec odps_composite_codec;
extern const OdpsCodec odps_jsonb_codec;

#endif
