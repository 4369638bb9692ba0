/*
 * heap.c
 *		Shows tests how much of malloc's heap is in use, which the resident size blurs.
 */
#include "postgres.h"

#include <malloc.h>

#include "fmgr.h"
#include "utils/memutils.h"

/* library_bytes() is what is allocated outside memory contexts. */
PG_FUNCTION_INFO_V1(library_bytes);
Datum
library_bytes(PG_FUNCTION_ARGS)
{
	struct mallinfo2 heap = mallinfo2();

	PG_RETURN_INT64(heap.uordblks + heap.hblkhd -
					MemoryContextMemAllocated(TopMemoryContext, true));
}
