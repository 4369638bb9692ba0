/*
 * type.h
 *		MaxCompute types as trees, and their text.
 *
 * Trees are allocated in the current memory context and never changed.
 */
#ifndef ODPS_WIRE_TYPE_H
#define ODPS_WIRE_TYPE_H

typedef enum OdpsKind
{
	ODPS_UNKNOWN, /* has a text, and no encoding that we know */
	ODPS_VOID,	  /* the type of a bare NULL */
	ODPS_BOOLEAN,
	ODPS_TINYINT,
	ODPS_SMALLINT,
	ODPS_INT,
	ODPS_BIGINT,
	ODPS_FLOAT,
	ODPS_DOUBLE,
	ODPS_DECIMAL,
	ODPS_STRING,
	ODPS_VARCHAR,
	ODPS_CHAR,
	ODPS_BINARY,
	ODPS_JSON,
	ODPS_DATE,
	ODPS_DATETIME,
	ODPS_TIMESTAMP,
	ODPS_TIMESTAMP_NTZ,
	ODPS_INTERVAL_DAY_TIME,
	ODPS_INTERVAL_YEAR_MONTH,
	ODPS_ARRAY,
	ODPS_MAP,
	ODPS_STRUCT,
} OdpsKind;

#define ODPS_KIND_COUNT (ODPS_STRUCT + 1)

/* How a kind's values are encoded, and which members of OdpsField hold them */
typedef enum OdpsForm
{
	ODPS_FORM_NONE,	   /* always NULL, or unreadable */
	ODPS_FORM_BOOLEAN, /* integer, 0 or 1 */
	ODPS_FORM_INTEGER, /* integer: also days, milliseconds or months */
	ODPS_FORM_FLOAT,   /* f4 */
	ODPS_FORM_DOUBLE,  /* f8 */
	ODPS_FORM_BYTES,   /* bytes and length: also a decimal's digits */
	ODPS_FORM_SECONDS, /* integer (seconds) and nanos */
	ODPS_FORM_NESTED,  /* bytes and length: the encoded container */
} OdpsForm;

typedef struct OdpsKindInfo
{
	const char *name; /* the keyword, in upper case */
	OdpsForm form;
	int64 min; /* the range of OdpsField.integer that may be written */
	int64 max;
} OdpsKindInfo;

extern const OdpsKindInfo odps_kinds[ODPS_KIND_COUNT];

typedef struct OdpsType
{
	OdpsKind kind;
	int length;	   /* CHAR and VARCHAR: characters */
	int precision; /* DECIMAL; the legacy type is (54,18) */
	int scale;
	int nchildren; /* ARRAY: element; MAP: key, value; STRUCT: members */
	struct OdpsType **children;
	char **names; /* STRUCT: member names in UTF-8, as written */
	char *text;	  /* UNKNOWN: the whole text that was given */
} OdpsType;

#define ODPS_LEGACY_DECIMAL_PRECISION 54
#define ODPS_LEGACY_DECIMAL_SCALE 18

/*
 * Text that is malformed, passes a limit, or names an unknown type at any
 * level gives one ODPS_UNKNOWN node, so that it fails its column and not its
 * table.  Raises only when out of memory.
 */
extern OdpsType *odps_type_parse(const char *text);

/* The type as MaxCompute SQL spells it, such as ARRAY<DECIMAL(10,2)> */
extern char *odps_type_name(const OdpsType *type);

/* Member names are compared without regard to case. */
extern bool odps_type_equal(const OdpsType *a, const OdpsType *b);

static inline OdpsForm
odps_type_form(const OdpsType *type)
{
	return odps_kinds[type->kind].form;
}

static inline bool
odps_type_is_nested(const OdpsType *type)
{
	return odps_type_form(type) == ODPS_FORM_NESTED;
}

static inline bool
odps_type_is_integer(const OdpsType *type)
{
	return type->kind >= ODPS_TINYINT && type->kind <= ODPS_BIGINT;
}

/* STRING, VARCHAR or CHAR */
static inline bool
odps_type_is_text(const OdpsType *type)
{
	return type->kind >= ODPS_STRING && type->kind <= ODPS_CHAR;
}

#endif
