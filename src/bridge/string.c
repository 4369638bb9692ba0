/*
 * string.c
 *		Strings as text, as bytea, or as any type that has an input function.
 *
 * A CHAR's padding means nothing on either side, and downloads may or may not
 * carry it, so it is dropped in both directions and added only for char(n).
 */
#include "postgres.h"

#include "bridge/encoding.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

typedef struct TextState
{
	OdpsRecoder recoder;
	uint32 limit;  /* characters in varchar(n) or char(n) */
	bool narrower; /* than the remote type */
} TextState;

typedef struct IoState
{
	OdpsRecoder recoder;
	FmgrInfo input;
	FmgrInfo output;
	Oid ioparam;
	pg_tz *utc;
	bool is_varlena;
} IoState;

/* Has a high bit set if any byte of the word has one, or is zero */
static inline uint64
unusual_bytes(uint64 word)
{
	return word | (word - ODPS_EACH_BYTE(1));
}

/*
 * Copies a string, and says whether it is ASCII with no NUL, which is valid in
 * every encoding.  One shorter than a word is written as a word, padded with
 * spaces.  In a longer one the last word overlaps the one before.
 */
static pg_attribute_always_inline bool
copy_ascii(char *to, const char *from, size_t size)
{
	uint64 seen = 0;
	uint64 word;

	if (size < 8)
	{
		word = odps_load_short(from, size) | ODPS_EACH_BYTE(' ') << 8 * size;
		odps_store64(to, word);
	}
	else
	{
		for (size_t i = 0; i < size - 8; i += 8)
		{
			word = odps_load64(from + i);
			odps_store64(to + i, word);
			seen |= unusual_bytes(word);
		}
		word = odps_load64(from + size - 8);
		odps_store64(to + size - 8, word);
	}
	return ((seen | unusual_bytes(word)) & ODPS_EACH_BYTE(0x80)) == 0;
}

static inline OdpsField
without_padding(OdpsField string)
{
	while (string.length > 0 && string.bytes[string.length - 1] == ' ')
		string.length--;
	return string;
}

static inline OdpsField
remote_content(const OdpsConversion *conversion, const OdpsField *field)
{
	return conversion->remote->kind == ODPS_CHAR ? without_padding(*field) : *field;
}

static void
too_many_characters(const OdpsConversion *conversion, uint32 count, OdpsRow *row)
{
	odps_range_error(conversion, row, ERRCODE_STRING_DATA_RIGHT_TRUNCATION,
					 psprintf("a string of %u characters", count), NULL);
}

static pg_noinline Datum
decode_any_text(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row)
{
	const TextState *state = conversion->state;
	OdpsField string = odps_recode(&state->recoder, remote_content(conversion, field), row);
	bool padded = conversion->type == BPCHAROID && conversion->typmod >= 0;
	uint32 count;

	if (string.length <= state->limit && !padded)
		return odps_make_varlena(string, 0, row);
	count = pg_mbstrlen_with_len(string.bytes, (int) string.length);

	/* As in an assignment, only spaces may be cut, and only for a narrower type. */
	if (count > state->limit)
	{
		if (!state->narrower ||
			count - state->limit > string.length - without_padding(string).length)
			too_many_characters(conversion, count, row);
		string.length -= count - state->limit;
		count = state->limit;
	}
	return odps_make_varlena(string, padded ? state->limit - count : 0, row);
}

/* For a string that was copied whole, and turned out not to be ASCII */
static pg_noinline Datum
decode_other_text(const OdpsConversion *conversion, const OdpsField *field, text *copy,
				  OdpsRow *row)
{
	const TextState *state = conversion->state;

	if (odps_needs_no_recoding(&state->recoder, *field))
		return PointerGetDatum(copy);
	return decode_any_text(conversion, field, row);
}

static Datum
decode_text(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row)
{
	const TextState *state = conversion->state;
	uint32 length = field->length;
	text *result;

	if (unlikely(length > state->limit))
		return decode_any_text(conversion, field, row);
	result = odps_row_alloc(row, VARHDRSZ + Max(length, 8));
	SET_VARSIZE(result, VARHDRSZ + length);
	if (likely(copy_ascii(VARDATA(result), field->bytes, length)))
		return PointerGetDatum(result);
	return decode_other_text(conversion, field, result, row);
}

static Datum
decode_padded_text(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row)
{
	uint32 limit = ((const TextState *) conversion->state)->limit;
	text *result;

	if (unlikely(field->length > limit))
		return decode_any_text(conversion, field, row);
	result = odps_row_alloc(row, VARHDRSZ + Max(limit, 8));
	for (size_t i = 0; i < MAXALIGN(VARHDRSZ + limit); i += 8)
		odps_store64((char *) result + i, ODPS_EACH_BYTE(' '));
	SET_VARSIZE(result, VARHDRSZ + limit);
	if (likely(copy_ascii(VARDATA(result), field->bytes, field->length)))
		return PointerGetDatum(result);
	return decode_any_text(conversion, field, row);
}

static pg_noinline void
check_length(const OdpsConversion *conversion, OdpsField string, OdpsRow *row)
{
	uint32 count = 0;

	if (string.length > ODPS_MAX_VALUE_SIZE)
		odps_value_error(row, ERRCODE_PROGRAM_LIMIT_EXCEEDED, "value too long",
						 psprintf("a value of %u bytes, and the limit is %d", string.length,
								  ODPS_MAX_VALUE_SIZE),
						 NULL);
	for (uint32 i = 0; i < string.length; i++)
		count += (string.bytes[i] & 0xC0) != 0x80;
	if (count > (uint32) conversion->remote->length)
		too_many_characters(conversion, count, row);
}

/* Sets a field to bytes that are ready for the wire, if the remote type can hold them. */
static inline void
put_bytes(const OdpsConversion *conversion, OdpsField string, OdpsField *field, OdpsRow *row)
{
	uint32 characters = conversion->remote->length;

	string = remote_content(conversion, &string);
	if (unlikely(string.length > ODPS_MAX_VALUE_SIZE ||
				 (characters > 0 && string.length > characters)))
		check_length(conversion, string, row);
	field->bytes = string.bytes;
	field->length = string.length;
}

static OdpsField
to_utf8(OdpsField string)
{
	const char *converted = pg_server_to_any(string.bytes, (int) string.length, PG_UTF8);

	return converted == string.bytes ? string : odps_cstring_field(converted);
}

static inline OdpsField
local_content(const OdpsConversion *conversion, Datum value)
{
	OdpsField string = odps_varlena_field(value);

	return conversion->type == BPCHAROID ? without_padding(string) : string;
}

/* Also for text that is UTF-8 already */
static void
encode_bytes(const OdpsConversion *conversion, Datum value, OdpsField *field, OdpsRow *row)
{
	put_bytes(conversion, local_content(conversion, value), field, row);
}

static void
encode_any_text(const OdpsConversion *conversion, Datum value, OdpsField *field, OdpsRow *row)
{
	if (conversion->remote->kind == ODPS_JSON)
		DirectFunctionCall1(json_in, CStringGetDatum(TextDatumGetCString(value)));
	put_bytes(conversion, to_utf8(local_content(conversion, value)), field, row);
}

static bool
prepare_text(OdpsConversion *conversion, OdpsCompiler *compiler)
{
	const OdpsType *remote = conversion->remote;
	TextState *state = palloc(sizeof(TextState));
	bool limited = conversion->typmod >= 0;
	bool local_char = conversion->type == BPCHAROID;
	bool remote_char = remote->kind == ODPS_CHAR;

	conversion->state = state;
	state->limit = limited ? (uint32) conversion->typmod - VARHDRSZ : PG_UINT32_MAX;
	if (local_char && limited)
		conversion->codec.decode = decode_padded_text;
	else if (remote_char)
		conversion->codec.decode = decode_any_text;
	if (GetDatabaseEncoding() != PG_UTF8 || remote->kind == ODPS_JSON)
		conversion->codec.encode = encode_any_text;

	state->narrower = limited && (remote->length == 0 || state->limit < (uint32) remote->length);
	compiler->lossy |= !remote_char && (local_char || state->narrower);
	compiler->altered |=
		local_char != remote_char || (state->narrower && !remote_char) || remote->kind == ODPS_JSON;
	return odps_recoder_init(&state->recoder, compiler);
}

const OdpsCodec odps_text_codec = {prepare_text, decode_text, encode_bytes};

static Datum
decode_bytea(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row)
{
	return odps_make_varlena(*field, 0, row);
}

static bool
prepare_bytea(OdpsConversion *conversion, OdpsCompiler *compiler)
{
	compiler->altered |= conversion->remote->kind != ODPS_BINARY;
	return true;
}

const OdpsCodec odps_bytea_codec = {prepare_bytea, decode_bytea, encode_bytes};

static Datum
decode_by_input(const OdpsConversion *conversion, const OdpsField *field, OdpsRow *row)
{
	IoState *state = conversion->state;
	OdpsField string = odps_recode(&state->recoder, remote_content(conversion, field), row);
	char *cstring = odps_row_alloc(row, string.length + 1);
	Datum value;

	memcpy(cstring, string.bytes, string.length);
	cstring[string.length] = '\0';
	value = InputFunctionCall(&state->input, cstring, state->ioparam, conversion->typmod);
	return state->is_varlena ? PointerGetDatum(PG_DETOAST_DATUM(value)) : value;
}

/* What is stored may be a key, so it must not depend on how this session likes to see it. */
static char *
portable_output(IoState *state, Datum value)
{
	pg_tz *zone = session_timezone;
	int date_style = DateStyle;
	int interval_style = IntervalStyle;
	int float_digits = extra_float_digits;
	char *volatile result = NULL;

	session_timezone = state->utc;
	DateStyle = USE_ISO_DATES;
	IntervalStyle = INTSTYLE_POSTGRES;
	extra_float_digits = 1;
	PG_TRY();
	{
		result = OutputFunctionCall(&state->output, value);
	}
	PG_FINALLY();
	{
		session_timezone = zone;
		DateStyle = date_style;
		IntervalStyle = interval_style;
		extra_float_digits = float_digits;
	}
	PG_END_TRY();
	return result;
}

static void
encode_by_output(const OdpsConversion *conversion, Datum value, OdpsField *field, OdpsRow *row)
{
	IoState *state = conversion->state;

	put_bytes(conversion, to_utf8(odps_cstring_field(portable_output(state, value))), field, row);
}

static bool
prepare_io(OdpsConversion *conversion, OdpsCompiler *compiler)
{
	IoState *state = palloc(sizeof(IoState));
	Oid function;

	/* A query's column list may name a type that no table's column can have. */
	if (get_typtype(conversion->type) == TYPTYPE_PSEUDO)
		return false;
	getTypeInputInfo(conversion->type, &function, &state->ioparam);
	fmgr_info(function, &state->input);
	getTypeOutputInfo(conversion->type, &function, &state->is_varlena);
	fmgr_info(function, &state->output);
	state->utc = pg_tzset("GMT");
	conversion->state = state;
	compiler->altered = true;
	compiler->lossy |= conversion->type != JSONOID;
	return odps_recoder_init(&state->recoder, compiler);
}

const OdpsCodec odps_io_codec = {prepare_io, decode_by_input, encode_by_output};
