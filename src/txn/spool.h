/*
 * spool.h
 *	  Bytes that are appended and read back by offset, in bounded memory.
 *
 * The latest bytes stay in memory, and a temporary file is made only when they
 * no longer fit.  An append that raises (a full disk, temp_file_limit) leaves
 * the spool as it was.
 */
#ifndef ODPS_TXN_SPOOL_H
#define ODPS_TXN_SPOOL_H

#include "lib/stringinfo.h"
#include "utils/resowner.h"

typedef struct OdpsSpool OdpsSpool;

/* In the current memory context.  The file will belong to "owner". */
extern OdpsSpool *odps_spool_create(ResourceOwner owner);

/* Returns the offset of the bytes. */
extern int64 odps_spool_append(OdpsSpool *spool, const void *data, size_t size);

/* Reads from within one append. */
extern void odps_spool_read(OdpsSpool *spool, int64 offset, void *buffer, size_t size);

/* Forgets the appends from this offset on, and frees their space.  Never raises. */
extern void odps_spool_truncate(OdpsSpool *spool, int64 offset);

/* Deletes the file.  Never raises. */
extern void odps_spool_close(OdpsSpool *spool);

/* A spool of the top transaction, with memory that lasts as long.  All zeroes is closed. */
typedef struct OdpsStore
{
	MemoryContext context;
	OdpsSpool *spool;
	StringInfoData buffer; /* for the user's work */
} OdpsStore;

/* Each does nothing if that is the store's state.  The name is a constant.  Closing never raises.
 */
extern void odps_store_open(OdpsStore *store, const char *name);
extern void odps_store_close(OdpsStore *store);

#endif
