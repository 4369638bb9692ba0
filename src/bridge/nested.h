/*
 * nested.h
 *		What arrays, composite types and jsonb share in handling containers.
 */
#ifndef ODPS_BRIDGE_NESTED_H
#define ODPS_BRIDGE_NESTED_H

#include "bridge/elements.h"

/* The general halves of the next two functions */
extern Datum odps_read_any(const OdpsConversion *conversion, OdpsCursor *cursor, bool isnull,
						   OdpsRow *row);
extern void odps_write_any(const OdpsConversion *conversion, Datum value, StringInfo out,
						   OdpsRow *row);

/* Reads the next slot, and checks it against the conversion's domain. */
static pg_attribute_always_inline Datum
odps_read_slot(const OdpsConversion *conversion, OdpsCursor *cursor, bool *isnull, OdpsRow *row)
{
	OdpsField field = {0};
	Datum value;

	*isnull = odps_next_is_null(cursor);
	if (unlikely(*isnull || conversion->domain != NULL))
		return odps_read_any(conversion, cursor, *isnull, row);
	if (conversion->shift.width > 0)
	{
		(void) odps_take_svarint(cursor, &field.integer);
		if (likely(odps_shift_in(&conversion->shift, field.integer, &value)))
			return value;
	}
	else if (conversion->form == ODPS_FORM_BYTES)
		(void) odps_take_bytes(cursor, &field);
	else
		return odps_read_any(conversion, cursor, false, row);
	return conversion->codec.decode(conversion, &field, row);
}

static pg_attribute_always_inline void
odps_write_slot(const OdpsConversion *conversion, Datum value, bool isnull, StringInfo out,
				OdpsRow *row)
{
	OdpsField field;

	if (isnull)
		appendStringInfoCharMacro(out, ODPS_SLOT_NULL);
	else if (conversion->shift.width > 0 &&
			 odps_shift_out(&conversion->shift, value, &field.integer))
		odps_append_slot(out, ODPS_FORM_INTEGER, &field);
	else if (conversion->form == ODPS_FORM_BYTES)
	{
		conversion->codec.encode(conversion, value, &field, row);
		odps_append_slot(out, ODPS_FORM_BYTES, &field);
	}
	else
		odps_write_any(conversion, value, out, row);
}

/* Returns the count of a container that is to be written; raises past the limit. */
extern int odps_check_count(int count, OdpsRow *row);

/* Raises for a NULL or repeated key among the slots between starts[0...count] in "out". */
extern void odps_check_map_keys(const StringInfoData *out, const int *starts, int count,
								OdpsRow *row);

/* A STRUCT's members, to be found by name without regard to case */
typedef struct OdpsMembers
{
	int count;
	char **names; /* in the database's encoding */
	int *sorted;
} OdpsMembers;

extern OdpsMembers odps_members(const OdpsType *type);

/* The member's index, or -1 */
extern int odps_find_member(const OdpsMembers *members, const char *name, size_t length);

/* composite.c */

/* The entries of a MAP, as a composite type of two attributes */
extern const OdpsCodec odps_entry_codec;

/* Each handles the rest of a MAP, after its first count. */
extern void odps_read_entries(const OdpsConversion *entry, OdpsCursor *cursor,
							  const OdpsDatums *entries, OdpsRow *row);
extern void odps_write_entries(const OdpsConversion *entry, const OdpsDatums *entries,
							   StringInfo out, OdpsRow *row);

#endif
