/*
 * heap.c
 *		Shows tests how much of malloc's heap is in use, which the resident size blurs.
 */
#include "postgres.h"

#include <malloc.h>

#include "fmgr.h"
#include "utils/memutils.h"

/* conda's compiler builds for a glibc that has no mallinfo2(). */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* library_bytes() is what is allocated outside memory contexts. */
PG_FUNCTION_INFO_V1(library_bytes);
Datum
library_bytes(PG_FUNCTION_ARGS)
{
	struct mallinfo heap = mallinfo();

	PG_RETURN_INT64((int64) heap.uordblks + heap.hblkhd -
					(int64) MemoryContextMemAllocated(TopMemoryContext, true));
}
