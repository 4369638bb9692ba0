/*
 * value.h
 *		The encoding of one value, without its tag.
 *
 * A nested value is made of slots: a marker byte, then the value unless it is
 * NULL.  An ARRAY is a count and that many slots, a MAP two such arrays, and a
 * STRUCT one slot for each member.  None has a byte length, so none can be
 * skipped without its type.
 *
 * Nothing here raises, except when a StringInfo cannot grow.
 */
#ifndef ODPS_WIRE_VALUE_H
#define ODPS_WIRE_VALUE_H

#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "wire/limits.h"
#include "wire/record.h"

#define ODPS_SLOT_VALUE 0
#define ODPS_SLOT_NULL 1

/* Ten bytes, and what writing them by words may overwrite */
#define ODPS_MAX_VARINT 12

/* The most that a scalar takes, apart from a string's content */
#define ODPS_MAX_SCALAR (2 * ODPS_MAX_VARINT)

/* Why bytes could not be read */
typedef enum OdpsFault
{
	ODPS_FINE,
	ODPS_SHORT, /* they end too early, which more of them may cure */
	ODPS_BAD_VARINT,
	ODPS_BAD_BOOLEAN,
	ODPS_BAD_NANOS,
	ODPS_BAD_MARKER,
	ODPS_BAD_MAP,
	ODPS_BAD_FIELD,
	ODPS_REPEATED_FIELD,
	ODPS_BAD_TYPE,
	ODPS_BAD_RECORD_CRC,
	ODPS_BAD_COUNT,
	ODPS_BAD_TRAILER,
	ODPS_BAD_METRICS,
	ODPS_BAD_STREAM_CRC,
	ODPS_VALUE_TOO_LONG,
	ODPS_TOO_MANY_ELEMENTS,
	ODPS_RECORD_TOO_LONG,
} OdpsFault;

typedef struct OdpsCursor
{
	const char *at;
	const char *end;
	size_t missing; /* after ODPS_SHORT: how many more are needed, if known */
} OdpsCursor;

#ifdef WORDS_BIGENDIAN
#define odps_le32(x) pg_bswap32(x)
#define odps_le64(x) pg_bswap64(x)
#else
#define odps_le32(x) (x)
#define odps_le64(x) (x)
#endif

#define ODPS_EACH_BYTE(byte) (UINT64CONST(0x0101010101010101) * (byte))

static inline uint32
odps_load32(const char *at)
{
	uint32 word;

	memcpy(&word, at, sizeof(word));
	return odps_le32(word);
}

static inline uint64
odps_load64(const char *at)
{
	uint64 word;

	memcpy(&word, at, sizeof(word));
	return odps_le64(word);
}

static inline void
odps_store32(char *at, uint32 word)
{
	word = odps_le32(word);
	memcpy(at, &word, sizeof(word));
}

static inline void
odps_store64(char *at, uint64 word)
{
	word = odps_le64(word);
	memcpy(at, &word, sizeof(word));
}

/* From 0 to 8 bytes, filled up with zeroes.  Loads that overlap spare a loop. */
static pg_attribute_always_inline uint64
odps_load_short(const char *at, size_t size)
{
	if (size >= 4)
		return odps_load32(at) | (uint64) odps_load32(at + size - 4) << 8 * (size - 4);
	if (size <= 1)
		return size == 1 ? (uint8) at[0] : 0;
	return (uint8) at[0] | (uint8) at[1] << 8 | (uint8) at[size - 1] << 8 * (size - 1);
}

static inline uint32
odps_float_bits(const OdpsField *field)
{
	uint32 bits;

	memcpy(&bits, &field->f4, sizeof(bits));
	return bits;
}

static inline OdpsCursor
odps_cursor(const char *bytes, size_t size)
{
	return (OdpsCursor){bytes, bytes + size, 0};
}

static inline size_t
odps_cursor_left(const OdpsCursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Reading */

/*
 * Takes a varint of up to 8 bytes from memory where 8 can be read; false for a
 * longer one.  The gaps between its 7-bit groups are closed all at once, since a
 * branch on each byte is mispredicted wherever a column's lengths vary.
 */
static pg_attribute_always_inline bool
odps_take_word_varint(const char **at, uint64 *value)
{
	uint32 half = odps_load32(*at);
	uint32 half_ends = ~half & 0x80808080;
	uint64 word;
	uint64 ends;

	if (likely(half_ends != 0))
	{
		half &= (half_ends ^ (half_ends - 1)) & 0x7f7f7f7f;
		half -= (half & 0xff00ff00) >> 1;
		*value = (uint16) half | (half >> 16) << 14;
		*at += ((size_t) pg_rightmost_one_pos32(half_ends) + 1) / 8;
		return true;
	}
	word = odps_load64(*at);
	ends = ~word & ODPS_EACH_BYTE(0x80);
	if (unlikely(ends == 0))
		return false;
	word &= (ends ^ (ends - 1)) & ODPS_EACH_BYTE(0x7f);
	word -= (word & UINT64CONST(0xff00ff00ff00ff00)) >> 1;
	word = (word & UINT64CONST(0x0000ffff0000ffff)) | (word & UINT64CONST(0xffff0000ffff0000)) >> 2;
	*value = (uint32) word | (word >> 32) << 28;
	*at += ((size_t) pg_rightmost_one_pos64(ends) + 1) / 8;
	return true;
}

static inline int64
odps_unzigzag(uint64 zigzag)
{
	return (int64) ((zigzag >> 1) ^ -(zigzag & 1));
}

static pg_attribute_always_inline OdpsFault
odps_take_uvarint(OdpsCursor *cursor, uint64 *value)
{
	if (likely(odps_cursor_left(cursor) >= 8 && odps_take_word_varint(&cursor->at, value)))
		return ODPS_FINE;
	*value = 0;
	for (int shift = 0; cursor->at < cursor->end; shift += 7)
	{
		uint8 byte = *cursor->at++;

		if (shift == 63 && byte > 1)
			return ODPS_BAD_VARINT;
		*value |= (uint64) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return ODPS_FINE;
	}
	return ODPS_SHORT;
}

/* The same for a tag, length or count, which is nearly always one byte */
static pg_attribute_always_inline OdpsFault
odps_take_small(OdpsCursor *cursor, uint64 *value)
{
	if (likely(cursor->at < cursor->end && !IS_HIGHBIT_SET(*cursor->at)))
	{
		*value = (uint8) *cursor->at++;
		return ODPS_FINE;
	}
	return odps_take_uvarint(cursor, value);
}

static pg_attribute_always_inline OdpsFault
odps_take_svarint(OdpsCursor *cursor, int64 *value)
{
	uint64 zigzag;
	OdpsFault fault = odps_take_uvarint(cursor, &zigzag);

	*value = odps_unzigzag(zigzag);
	return fault;
}

static pg_attribute_always_inline OdpsFault
odps_take_bytes(OdpsCursor *cursor, OdpsField *field)
{
	uint64 length;
	OdpsFault fault = odps_take_small(cursor, &length);

	if (unlikely(fault))
		return fault;
	if (unlikely(length > ODPS_MAX_VALUE_SIZE))
		return ODPS_VALUE_TOO_LONG;
	if (unlikely(length > odps_cursor_left(cursor)))
	{
		cursor->missing = length - odps_cursor_left(cursor);
		return ODPS_SHORT;
	}
	field->bytes = cursor->at;
	field->length = length;
	cursor->at += length;
	return ODPS_FINE;
}

static pg_attribute_always_inline OdpsFault
odps_take_seconds(OdpsCursor *cursor, OdpsField *field)
{
	int64 nanos;
	OdpsFault fault = odps_take_svarint(cursor, &field->integer);

	if (unlikely(fault))
		return fault;
	fault = odps_take_svarint(cursor, &nanos);
	if (unlikely(fault))
		return fault;
	field->nanos = (int32) nanos;
	return field->nanos == nanos ? ODPS_FINE : ODPS_BAD_NANOS;
}

/* Leaves field->isnull alone. */
static pg_attribute_always_inline OdpsFault
odps_take_scalar(OdpsCursor *cursor, OdpsForm form, OdpsField *field)
{
	uint32 bits;

	switch (form)
	{
		case ODPS_FORM_BYTES:
			return odps_take_bytes(cursor, field);
		case ODPS_FORM_INTEGER:
			return odps_take_svarint(cursor, &field->integer);
		case ODPS_FORM_SECONDS:
			return odps_take_seconds(cursor, field);
		case ODPS_FORM_BOOLEAN:
			if (unlikely(odps_cursor_left(cursor) < 1))
				return ODPS_SHORT;
			field->integer = (uint8) *cursor->at++;
			return field->integer <= 1 ? ODPS_FINE : ODPS_BAD_BOOLEAN;
		case ODPS_FORM_FLOAT:
			if (unlikely(odps_cursor_left(cursor) < sizeof(float4)))
				return ODPS_SHORT;
			bits = odps_load32(cursor->at);
			memcpy(&field->f4, &bits, sizeof(float4));
			cursor->at += sizeof(float4);
			return ODPS_FINE;
		case ODPS_FORM_DOUBLE:
			if (unlikely(odps_cursor_left(cursor) < sizeof(float8)))
				return ODPS_SHORT;
			field->integer = (int64) odps_load64(cursor->at); /* shares its bytes with f8 */
			cursor->at += sizeof(float8);
			return ODPS_FINE;
		default:
			return ODPS_BAD_TYPE;
	}
}

/* Reading inside a nested field, whose structure the record's reader has checked */

static inline int
odps_next_count(OdpsCursor *cursor)
{
	uint64 count;

	(void) odps_take_small(cursor, &count);
	return (int) count;
}

static inline bool
odps_next_is_null(OdpsCursor *cursor)
{
	return *cursor->at++ == ODPS_SLOT_NULL;
}

extern void odps_skip_slot(OdpsCursor *cursor, const OdpsType *type);

/* Writing: each put function returns the end of what it wrote. */

/* Opens a gap after each 7 of the low 28 bits. */
static inline uint32
odps_spread28(uint32 bits)
{
	bits = (bits & 0x3fff) | (bits & 0xfffc000) << 2;
	return bits + (bits & 0x3f803f80);
}

/* Four bytes at a time, so it needs ODPS_MAX_VARINT bytes of room for any value. */
static pg_attribute_always_inline char *
odps_put_uvarint(char *at, uint64 value)
{
	uint32 groups;
	uint32 more;

	for (; value >> 28 != 0; value >>= 28, at += 4)
		odps_store32(at, odps_spread28(value) | 0x80808080);
	groups = odps_spread28(value);
	more = (uint32) pg_leftmost_one_pos32(groups | 1) & ~7U;
	odps_store32(at, groups | 0x808080U >> (24 - more));
	return at + more / 8 + 1;
}

/* The same for a length or count, which is nearly always one byte */
static pg_attribute_always_inline char *
odps_put_small(char *at, uint32 value)
{
	*at = (char) value;
	return likely(value < 0x80) ? at + 1 : odps_put_uvarint(at, value);
}

static pg_attribute_always_inline char *
odps_put_svarint(char *at, int64 value)
{
	return odps_put_uvarint(at, ((uint64) value << 1) ^ (uint64) (value >> 63));
}

static inline size_t
odps_value_room(OdpsForm form, const OdpsField *field)
{
	bool has_bytes = form == ODPS_FORM_BYTES || form == ODPS_FORM_NESTED;

	return ODPS_MAX_SCALAR + (has_bytes ? field->length : 0);
}

/* Needs odps_value_room() bytes. */
static pg_attribute_always_inline char *
odps_put_value(char *at, OdpsForm form, const OdpsField *field)
{
	switch (form)
	{
		case ODPS_FORM_BYTES:
			at = odps_put_small(at, field->length);
			if (field->length <= 8)
				odps_store64(at, odps_load_short(field->bytes, field->length));
			else
				memcpy(at, field->bytes, field->length);
			return at + field->length;
		case ODPS_FORM_NESTED:
			memcpy(at, field->bytes, field->length);
			return at + field->length;
		case ODPS_FORM_INTEGER:
			return odps_put_svarint(at, field->integer);
		case ODPS_FORM_SECONDS:
			return odps_put_svarint(odps_put_svarint(at, field->integer), field->nanos);
		case ODPS_FORM_BOOLEAN:
			*at = (char) field->integer;
			return at + 1;
		case ODPS_FORM_FLOAT:
			odps_store32(at, odps_float_bits(field));
			return at + sizeof(float4);
		case ODPS_FORM_DOUBLE:
			odps_store64(at, field->integer);
			return at + sizeof(float8);
		default:
			return at;
	}
}

/* Where "size" more bytes can be written; follow with odps_written(). */
static inline char *
odps_reserve(StringInfo out, size_t size)
{
	if (unlikely(size >= (size_t) (out->maxlen - out->len)))
		enlargeStringInfo(out, (int) size);
	return out->data + out->len;
}

static inline void
odps_written(StringInfo out, char *end)
{
	*end = '\0';
	out->len = (int) (end - out->data);
}

static inline void
odps_append_count(StringInfo out, int count)
{
	odps_written(out, odps_put_small(odps_reserve(out, ODPS_MAX_VARINT), count));
}

static pg_attribute_always_inline void
odps_append_slot(StringInfo out, OdpsForm form, const OdpsField *field)
{
	char *at = odps_reserve(out, 1 + odps_value_room(form, field));

	*at++ = ODPS_SLOT_VALUE;
	odps_written(out, odps_put_value(at, form, field));
}

#endif
