/*
 * identity.c
 *	  What is remembered of a row between its scan and its change.
 *
 * The key finds the row.  Where the table takes no partial upserts, an UPDATE
 * must send whole rows, so it also gets every other value just as it came:
 * converting to a Datum and back can lose something.
 *
 * A handle is an offset in one spool, which nested statements share.
 */
#include "postgres.h"

#include "txn/identity.h"
#include "txn/partial.h"
#include "txn/shape.h"
#include "txn/spool.h"

/* Of an offset, these bits go into the item pointer's offset number. */
#define LOW_BITS 15
#define LOW_MASK ((1 << LOW_BITS) - 1)

struct OdpsIdentity
{
	const OdpsTableInfo *info;
	OdpsShape shape;
	OdpsField *row;
	OdpsField *fields;
};

/* Precedes each saved row */
typedef struct SavedHeader
{
	OdpsIdentity *identity;
	int64 count;
	int64 size;
} SavedHeader;

static OdpsStore store;
static int retainers;

void
odps_identity_reset(void)
{
	odps_store_close(&store);
}

static void
release(void *arg)
{
	if (--retainers == 0)
		odps_identity_reset();
}

void
odps_identity_retain(void)
{
	MemoryContextCallback *callback = palloc0(sizeof(MemoryContextCallback));

	callback->func = release;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	retainers++;
}

OdpsIdentity *
odps_identity_create(const OdpsTable *table, CmdType operation, Bitmapset **columns)
{
	const OdpsTableInfo *info = table->info;
	MemoryContext previous = CurrentMemoryContext;
	OdpsIdentity *identity;

	*columns = odps_add_primary_key(info, *columns);
	if (operation == CMD_UPDATE && odps_partial_support(table) != ODPS_PARTIAL_YES)
		*columns = bms_add_range(*columns, 0, info->schema.ncolumns - 1);

	odps_store_open(&store, "saved rows");
	MemoryContextSwitchTo(store.context);
	identity = palloc(sizeof(OdpsIdentity));
	identity->info = info;
	identity->shape = odps_shape_create(info, *columns);
	identity->row = palloc(identity->shape.nfields * sizeof(OdpsField));
	identity->fields = palloc(identity->shape.ncolumns * sizeof(OdpsField));
	MemoryContextSwitchTo(previous);
	return identity;
}

void
odps_identity_save(OdpsIdentity *identity, const OdpsField *row, int64 count, ItemPointer handle)
{
	SavedHeader header = {identity, count};
	int64 offset;

	resetStringInfo(&store.buffer);
	odps_write_record(identity->shape.layout, row, &store.buffer);
	header.size = store.buffer.len;
	offset = odps_spool_append(store.spool, &header, sizeof(header));
	odps_spool_append(store.spool, store.buffer.data, store.buffer.len);
	ItemPointerSet(handle, (BlockNumber) (offset >> LOW_BITS),
				   (OffsetNumber) ((offset & LOW_MASK) + FirstOffsetNumber));
}

OdpsSavedRow
odps_identity_fetch(ItemPointer handle)
{
	int64 offset = ((int64) ItemPointerGetBlockNumber(handle) << LOW_BITS) +
				   ItemPointerGetOffsetNumber(handle) - FirstOffsetNumber;
	SavedHeader header;
	OdpsIdentity *identity;
	char *record;

	odps_spool_read(store.spool, offset, &header, sizeof(header));
	identity = header.identity;
	record = palloc(header.size);
	odps_spool_read(store.spool, offset + (int64) sizeof(header), record, header.size);
	odps_shape_parse(&identity->shape, record, header.size, identity->row);
	odps_shape_spread(&identity->shape, identity->row, identity->fields);
	return (OdpsSavedRow){identity->info, header.count, identity->fields};
}
