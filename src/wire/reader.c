/*
 * reader.c
 *		Decides whether bytes from the network are a record, a trailer, too few
 *		to tell, or corrupt.
 *
 * Like the SDKs, it takes fields in any order and goes by the schema, not by a
 * tag's wire type.  Unlike them it takes no field twice, or a record of a few
 * integers could fill the largest window.
 */
#include "postgres.h"

#include "wire/checksum.h"
#include "wire/layout.h"

static const char *const problems[] = {
	[ODPS_BAD_VARINT] = "an integer is longer than 64 bits",
	[ODPS_BAD_BOOLEAN] = "a boolean is neither 0 nor 1",
	[ODPS_BAD_NANOS] = "a count of nanoseconds is longer than 32 bits",
	[ODPS_BAD_MARKER] = "a NULL marker is neither 0 nor 1",
	[ODPS_BAD_MAP] = "a map has different numbers of keys and values",
	[ODPS_BAD_FIELD] = "a field number matches no column",
	[ODPS_REPEATED_FIELD] = "a field comes twice in one record",
	[ODPS_BAD_TYPE] = "a value has a type with no known encoding",
	[ODPS_BAD_RECORD_CRC] = "a record's checksum does not match",
	[ODPS_BAD_COUNT] = "the trailer's record count does not match",
	[ODPS_BAD_TRAILER] = "the trailer is malformed",
	[ODPS_BAD_METRICS] = "the trailer's metrics are malformed",
	[ODPS_BAD_STREAM_CRC] = "the stream's checksum does not match",
	[ODPS_VALUE_TOO_LONG] = "a value is longer than the limit of 256 MB",
	[ODPS_TOO_MANY_ELEMENTS] = "an array or map has more than the limit of 33554432 elements",
	[ODPS_RECORD_TOO_LONG] = "a record is longer than the limit of 512 MB",
};

#define RETURN_ON_FAULT(step) \
	do \
	{ \
		OdpsFault fault_ = (step); \
		if (unlikely(fault_)) \
			return fault_; \
	} while (0)

static pg_attribute_always_inline OdpsFault
take_summed(bool native, uint32 *crc, OdpsForm form, OdpsCursor *cursor, OdpsField *field)
{
	RETURN_ON_FAULT(odps_take_scalar(cursor, form, field));
	*crc = odps_crc_scalar(native, *crc, form, field, odps_cursor_left(cursor));
	return ODPS_FINE;
}

static pg_attribute_always_inline OdpsFault
take_field(bool native, uint32 *crc, OdpsForm form, const OdpsType *type, OdpsCursor *cursor,
		   OdpsField *field)
{
	if (form == ODPS_FORM_NESTED)
	{
		/* Copies, so that the caller's own can stay in registers */
		OdpsCursor inner = *cursor;
		uint32 inner_crc = *crc;
		OdpsFault fault = odps_crc_nested(native, &inner_crc, type, &inner);

		field->bytes = cursor->at;
		field->length = inner.at - cursor->at;
		*cursor = inner;
		*crc = inner_crc;
		return fault;
	}
	return take_summed(native, crc, form, cursor, field);
}

static pg_attribute_always_inline OdpsFault
take_slots(bool native, uint32 *crc, OdpsForm form, const OdpsType *type, OdpsCursor *cursor,
		   uint64 count)
{
	for (; count > 0; count--)
	{
		OdpsField field;
		char marker;

		if (unlikely(cursor->at == cursor->end))
			return ODPS_SHORT;
		marker = *cursor->at++;
		if (likely(marker == ODPS_SLOT_VALUE))
			RETURN_ON_FAULT(take_field(native, crc, form, type, cursor, &field));
		else if (marker != ODPS_SLOT_NULL)
			return ODPS_BAD_MARKER;
	}
	return ODPS_FINE;
}

/* The commonest forms get loops of their own. */
static pg_attribute_always_inline OdpsFault
take_run(bool native, uint32 *crc, const OdpsType *type, OdpsCursor *cursor, uint64 count)
{
	OdpsForm form = odps_type_form(type);

	if (form == ODPS_FORM_INTEGER)
		return take_slots(native, crc, ODPS_FORM_INTEGER, type, cursor, count);
	if (form == ODPS_FORM_BYTES)
		return take_slots(native, crc, ODPS_FORM_BYTES, type, cursor, count);
	return take_slots(native, crc, form, type, cursor, count);
}

static pg_attribute_always_inline OdpsFault
take_count(OdpsCursor *cursor, uint64 *count)
{
	RETURN_ON_FAULT(odps_take_small(cursor, count));
	if (unlikely(*count > ODPS_MAX_ELEMENTS))
		return ODPS_TOO_MANY_ELEMENTS;
	if (unlikely(*count > odps_cursor_left(cursor)))
	{
		cursor->missing = *count - odps_cursor_left(cursor);
		return ODPS_SHORT;
	}
	return ODPS_FINE;
}

/* Every container is a run of slots for each child: one slot long in a STRUCT. */
static pg_attribute_always_inline OdpsFault
take_container(bool native, uint32 *crc, const OdpsType *type, OdpsCursor *cursor)
{
	uint64 count = 1;

	for (int child = 0; child < type->nchildren; child++)
	{
		if (type->kind != ODPS_STRUCT)
		{
			uint64 keys = count;

			RETURN_ON_FAULT(take_count(cursor, &count));
			if (unlikely(child > 0 && count != keys))
				return ODPS_BAD_MAP;
		}
		RETURN_ON_FAULT(take_run(native, crc, type->children[child], cursor, count));
	}
	return ODPS_FINE;
}

OdpsFault
odps_crc_nested(bool native, uint32 *crc, const OdpsType *type, OdpsCursor *cursor)
{
	OdpsCursor local = *cursor;
	uint32 local_crc = *crc;
	OdpsFault fault = native ? take_container(true, &local_crc, type, &local)
							 : take_container(false, &local_crc, type, &local);

	*cursor = local;
	*crc = local_crc;
	return fault;
}

void
odps_skip_slot(OdpsCursor *cursor, const OdpsType *type)
{
	uint32 unused = 0;

	(void) take_slots(false, &unused, odps_type_form(type), type, cursor, 1);
}

/* Some writers sign-extend a checksum to 64 bits. */
static pg_attribute_always_inline OdpsFault
take_crc(OdpsCursor *cursor, uint32 expected, OdpsFault otherwise)
{
	uint64 value;

	RETURN_ON_FAULT(odps_take_uvarint(cursor, &value));
	return (uint32) value == expected ? ODPS_FINE : otherwise;
}

/* The server's timings, which are checked and then of no use to us */
static OdpsFault
take_metrics(OdpsCursor *cursor)
{
	uint32 crc = odps_crc32(false, ODPS_CRC_MASK, 1);
	OdpsCursor ahead = *cursor;
	OdpsField json;
	uint64 value;

	RETURN_ON_FAULT(odps_take_uvarint(&ahead, &value));
	if (value > ODPS_MAX_METRICS_SIZE)
		return ODPS_BAD_METRICS;
	RETURN_ON_FAULT(take_summed(false, &crc, ODPS_FORM_BYTES, cursor, &json));
	RETURN_ON_FAULT(odps_take_uvarint(cursor, &value));
	if (ODPS_TAG_NUMBER(value) != ODPS_END_METRICS)
		return ODPS_BAD_METRICS;
	return take_crc(cursor, crc ^ ODPS_CRC_MASK, ODPS_BAD_METRICS);
}

static OdpsFault
take_trailer(const OdpsTally *tally, OdpsCursor *cursor)
{
	uint64 tag;
	int64 count;

	RETURN_ON_FAULT(odps_take_uvarint(cursor, &tag));
	if (ODPS_TAG_NUMBER(tag) != ODPS_META_COUNT)
		return ODPS_BAD_FIELD;
	RETURN_ON_FAULT(odps_take_svarint(cursor, &count));
	if (count != tally->count)
		return ODPS_BAD_COUNT;
	RETURN_ON_FAULT(odps_take_uvarint(cursor, &tag));
	if (ODPS_TAG_NUMBER(tag) == 1)
	{
		RETURN_ON_FAULT(take_metrics(cursor));
		RETURN_ON_FAULT(odps_take_uvarint(cursor, &tag));
	}
	if (ODPS_TAG_NUMBER(tag) != ODPS_META_CHECKSUM)
		return ODPS_BAD_TRAILER;
	return take_crc(cursor, tally->crc, ODPS_BAD_STREAM_CRC);
}

typedef struct Taken
{
	const char *end; /* NULL after any fault, which the general loop will meet again */
	uint32 crc;
} Taken;

/* Out of line, to leave the registers to the common forms */
static pg_noinline Taken
take_other_field(bool native, uint32 crc, const OdpsLayoutField *column, const char *at,
				 const char *end, OdpsField *field)
{
	OdpsCursor cursor = {at, end};
	OdpsFault fault = native ? take_field(true, &crc, column->form, column->type, &cursor, field)
							 : take_field(false, &crc, column->form, column->type, &cursor, field);

	return (Taken){fault ? NULL : cursor.at, crc};
}

/*
 * The fast path: takes fields while they come in order and need no check of the
 * window's end, and marks all others NULL.  The general loop goes on from there.
 */
static pg_attribute_always_inline uint32
take_easy_fields(bool native, const OdpsLayout *layout, OdpsCursor *cursor, OdpsField *field)
{
	const OdpsLayoutField *column = layout->fields;
	const OdpsField *end = field + layout->nfields;
	const char *at = cursor->at;
	const char *last_start = cursor->end - Min(odps_cursor_left(cursor), ODPS_EASY_FIELD_ROOM);
	uint32 crc = ODPS_CRC_MASK;

	for (; field < end && at < last_start; field++, column++)
	{
		const char *value = at + column->tag_size;
		uint32 numbered;
		uint64 number;

		if ((odps_load32(at) & column->tag_mask) != column->tag)
		{
			field->isnull = true;
			continue;
		}
		numbered = odps_crc32(native, crc, column->number);
		if (column->form == ODPS_FORM_BYTES && likely(!IS_HIGHBIT_SET(*value)))
		{
			size_t length = (uint8) *value++;

			at = value + length;
			crc = odps_crc_words(native, numbered, value, length);
			field->bytes = value;
			field->length = length;
		}
		else if (column->form == ODPS_FORM_INTEGER && odps_take_word_varint(&value, &number))
		{
			at = value;
			field->integer = odps_unzigzag(number);
			crc = odps_crc64(native, numbered, odps_unzigzag(number));
		}
		else
		{
			Taken taken = take_other_field(native, numbered, column, value, cursor->end, field);

			if (taken.end == NULL)
				break;
			at = taken.end;
			crc = taken.crc;
		}
		field->isnull = false;
	}
	for (; field < end; field++)
		field->isnull = true;
	cursor->at = at;
	return crc;
}

static pg_attribute_always_inline OdpsFault
take_record(bool native, OdpsReader *reader, OdpsCursor *cursor, OdpsField *fields)
{
	const OdpsLayout *layout = reader->layout;
	uint32 crc = take_easy_fields(native, layout, cursor, fields);
	uint64 nfields = layout->nfields;
	uint64 number;

	for (;;)
	{
		const OdpsLayoutField *column;
		OdpsField *field;
		uint64 tag;

		RETURN_ON_FAULT(odps_take_small(cursor, &tag));
		number = ODPS_TAG_NUMBER(tag);
		if (number - 1 >= nfields)
			break;
		column = &layout->fields[number - 1];
		field = &fields[number - 1];
		if (unlikely(!field->isnull))
			return ODPS_REPEATED_FIELD;
		field->isnull = false;
		crc = odps_crc32(native, crc, number);
		RETURN_ON_FAULT(take_field(native, &crc, column->form, column->type, cursor, field));
	}
	if (unlikely(number != ODPS_END_RECORD))
		return ODPS_BAD_FIELD;
	crc ^= ODPS_CRC_MASK;
	RETURN_ON_FAULT(take_crc(cursor, crc, ODPS_BAD_RECORD_CRC));
	odps_tally_count(native, &reader->tally, crc);
	return ODPS_FINE;
}

/* What is left to decide about bytes that are not a whole record */
static pg_noinline OdpsReadStatus
read_other(OdpsReader *reader, const char *window, size_t size, OdpsFault fault, size_t missing)
{
	if (fault == ODPS_BAD_FIELD)
	{
		OdpsCursor cursor = odps_cursor(window, size);

		fault = take_trailer(&reader->tally, &cursor);
		if (fault == ODPS_FINE)
		{
			reader->consumed = cursor.at - window;
			return ODPS_READ_END;
		}
		missing = cursor.missing;
	}
	reader->consumed = 0;
	if (fault == ODPS_SHORT)
	{
		reader->wanted = size + Max(missing, 1);
		if (reader->wanted <= ODPS_MAX_RECORD_SIZE)
			return ODPS_READ_NEED_MORE;
		fault = ODPS_RECORD_TOO_LONG;
	}
	reader->problem = problems[fault];
	return ODPS_READ_CORRUPT;
}

OdpsReadStatus
odps_read_record(OdpsReader *reader, const char *window, size_t size, OdpsField *fields)
{
	OdpsCursor cursor = odps_cursor(window, Min(size, ODPS_MAX_RECORD_SIZE));
	OdpsFault fault = likely(reader->layout->native_crc)
						  ? take_record(true, reader, &cursor, fields)
						  : take_record(false, reader, &cursor, fields);

	if (unlikely(fault))
		return read_other(reader, window, cursor.end - window, fault, cursor.missing);
	reader->consumed = cursor.at - window;
	return ODPS_READ_RECORD;
}

int
odps_bigint_array_values(const OdpsField *field, int64 *values, int capacity)
{
	OdpsCursor cursor = odps_cursor(field->bytes, field->length);
	int count = odps_next_count(&cursor);

	for (int i = 0; i < Min(count, capacity); i++)
	{
		values[i] = 0;
		if (!odps_next_is_null(&cursor))
			(void) odps_take_svarint(&cursor, &values[i]);
	}
	return count;
}
