/*
 * spool.c
 *	  When appended bytes move from memory to a temporary file.
 *
 * BufFile would not do: it belongs to the current subtransaction, and a write
 * that fails leaves its buffer and position in doubt, whereas a spool must go
 * on after ROLLBACK TO.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "txn/spool.h"

/* Small appends are gathered up to this size. */
#define BUFFER_SIZE (64 * 1024 - 1)

struct OdpsSpool
{
	ResourceOwner owner;
	File file;			   /* 0 until it is needed */
	int64 written;		   /* bytes in the file */
	StringInfoData buffer; /* those that follow */
};

OdpsSpool *
odps_spool_create(ResourceOwner owner)
{
	OdpsSpool *spool = palloc0(sizeof(OdpsSpool));

	spool->owner = owner;
	initStringInfo(&spool->buffer);
	return spool;
}

static void
open_file(OdpsSpool *spool)
{
	ResourceOwner previous = CurrentResourceOwner;

	PrepareTempTablespaces();

	/* After an error, the abort sets the current owner right again. */
	CurrentResourceOwner = spool->owner;
	spool->file = OpenTemporaryFile(false);
	CurrentResourceOwner = previous;
}

static void
write_file(OdpsSpool *spool, const char *data, size_t size)
{
	if (spool->file == 0)
		open_file(spool);

	errno = 0;
	if (FileWrite(spool->file, unconstify(char *, data), (int) size, spool->written,
				  WAIT_EVENT_BUFFILE_WRITE) != (int) size)
	{
		if (errno == 0)
			errno = ENOSPC;
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write pending MaxCompute changes to file \"%s\": %m",
					   FilePathName(spool->file)));
	}
	spool->written += (int64) size;
}

int64
odps_spool_append(OdpsSpool *spool, const void *data, size_t size)
{
	int64 offset = spool->written + spool->buffer.len;

	if (spool->buffer.len > 0 && spool->buffer.len + size > BUFFER_SIZE)
	{
		write_file(spool, spool->buffer.data, spool->buffer.len);
		resetStringInfo(&spool->buffer);
	}
	if (size > BUFFER_SIZE)
		write_file(spool, data, size);
	else
		appendBinaryStringInfo(&spool->buffer, data, (int) size);
	return offset;
}

void
odps_spool_read(OdpsSpool *spool, int64 offset, void *buffer, size_t size)
{
	if (offset >= spool->written)
	{
		memcpy(buffer, spool->buffer.data + (offset - spool->written), size);
		return;
	}

	errno = 0;
	if (FileRead(spool->file, buffer, (int) size, offset, WAIT_EVENT_BUFFILE_READ) != (int) size)
	{
		if (errno == 0)
			errno = EIO;
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read pending MaxCompute changes from file \"%s\": %m",
					   FilePathName(spool->file)));
	}
}

void
odps_spool_truncate(OdpsSpool *spool, int64 offset)
{
	spool->written = Min(spool->written, offset);
	spool->buffer.len = (int) (offset - spool->written);

	/* Sorts share the disk and temp_file_limit.  If this fails, later appends reuse the space. */
	if (spool->file != 0)
		(void) FileTruncate(spool->file, spool->written, WAIT_EVENT_BUFFILE_TRUNCATE);
}

void
odps_spool_close(OdpsSpool *spool)
{
	if (spool->file != 0)
		FileClose(spool->file);
	spool->file = 0;
	odps_spool_truncate(spool, 0);
}

void
odps_store_open(OdpsStore *store, const char *name)
{
	MemoryContext previous;

	if (store->context != NULL)
		return;
	previous = MemoryContextSwitchTo(
		AllocSetContextCreate(TopTransactionContext, "odps_fdw store", ALLOCSET_DEFAULT_SIZES));
	MemoryContextSetIdentifier(CurrentMemoryContext, name);
	store->spool = odps_spool_create(TopTransactionResourceOwner);
	initStringInfo(&store->buffer);
	store->context = MemoryContextSwitchTo(previous);
}

void
odps_store_close(OdpsStore *store)
{
	if (store->context == NULL)
		return;
	odps_spool_close(store->spool);
	MemoryContextDelete(store->context);
	*store = (OdpsStore){0};
}
