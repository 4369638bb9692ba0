/*
 * key.c
 *	  When two fields hold the same key.
 *
 * The service may spell a value otherwise than we wrote it.  Numbers are laid
 * out so that memcmp puts integers in order, which makes sorting rows that
 * were inserted in order cheap.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "txn/key.h"

void
odps_key_trim(const OdpsType *type, OdpsField *field)
{
	if (type->kind != ODPS_CHAR || field->isnull)
		return;
	while (field->length > 0 && field->bytes[field->length - 1] == ' ')
		field->length--;
}

static void
append_integer(StringInfo key, int64 value)
{
	pq_sendint64(key, (uint64) value ^ (UINT64CONST(1) << 63));
}

static void
append_bytes(StringInfo key, const OdpsType *type, OdpsField field)
{
	if (type->kind == ODPS_DECIMAL)
	{
		Datum number =
			DirectFunctionCall3(numeric_in, CStringGetDatum(pnstrdup(field.bytes, field.length)),
								ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

		field.bytes = numeric_normalize(DatumGetNumeric(number));
		field.length = strlen(field.bytes);
	}
	odps_key_trim(type, &field);
	pq_sendint32(key, field.length);
	appendBinaryStringInfo(key, field.bytes, (int) field.length);
}

void
odps_key_append(StringInfo key, const OdpsType *type, const OdpsField *field)
{
	if (field->isnull)
		elog(ERROR, "MaxCompute row has a null key");

	switch (odps_type_form(type))
	{
		case ODPS_FORM_BOOLEAN:
		case ODPS_FORM_INTEGER:
			append_integer(key, field->integer);
			break;
		case ODPS_FORM_SECONDS:
			append_integer(key, field->integer);
			pq_sendint32(key, field->nanos);
			break;
		case ODPS_FORM_FLOAT:
			pq_sendfloat4(key, isnan(field->f4) ? get_float4_nan() : field->f4);
			break;
		case ODPS_FORM_DOUBLE:
			pq_sendfloat8(key, isnan(field->f8) ? get_float8_nan() : field->f8);
			break;
		case ODPS_FORM_BYTES:
		case ODPS_FORM_NESTED:
			append_bytes(key, type, *field);
			break;
		case ODPS_FORM_NONE:
			break;
	}
}
