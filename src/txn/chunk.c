/*
 * chunk.c
 *	  How sealed records are laid out in the transaction's spool.
 *
 * A chunk is one piece of a compressed body, which an upload can send as it is.
 * If several commands wrote its records, their ids follow.
 */
#include "postgres.h"

#include "txn/chunk.h"
#include "txn/spool.h"

static OdpsStore store;

/* In the store's memory */
static OdpsCompressor *compressors[ODPS_COMPRESSION_ZLIB + 1];
static OdpsDecompressor *decompressors[ODPS_COMPRESSION_ZLIB + 1];

/* Returns the caller's memory context, having switched to the store's. */
static MemoryContext
enter_store(void)
{
	odps_store_open(&store, "chunks");
	resetStringInfo(&store.buffer);
	return MemoryContextSwitchTo(store.context);
}

static int64
command_list_size(const OdpsChunk *chunk)
{
	return chunk->command == InvalidCommandId ? chunk->tally.count * (int64) sizeof(CommandId) : 0;
}

OdpsChunk
odps_chunk_store(OdpsCompression compression, const char *records, uint32 size,
				 const OdpsRecordNote *notes, int count)
{
	MemoryContext previous = enter_store();
	OdpsChunk chunk = {.piece.raw_size = size, .command = notes[0].command};

	for (int i = 0; i < count; i++)
	{
		odps_tally_add(&chunk.tally, notes[i].crc);
		if (notes[i].command != chunk.command)
			chunk.command = InvalidCommandId;
	}

	if (compression != ODPS_COMPRESSION_NONE)
	{
		if (compressors[compression] == NULL)
			compressors[compression] = odps_compressor_create(compression);
		chunk.piece = odps_compress_piece(compressors[compression], records, size, &store.buffer);
		records = store.buffer.data;
		size = store.buffer.len;
	}
	chunk.stored_size = size;
	chunk.offset = odps_spool_append(store.spool, records, size);

	if (chunk.command == InvalidCommandId)
	{
		resetStringInfo(&store.buffer);
		for (int i = 0; i < count; i++)
			appendBinaryStringInfo(&store.buffer, (const char *) &notes[i].command,
								   sizeof(CommandId));
		odps_spool_append(store.spool, store.buffer.data, store.buffer.len);
	}
	MemoryContextSwitchTo(previous);
	return chunk;
}

void
odps_chunk_read(const OdpsChunk *chunk, char *buffer)
{
	odps_spool_read(store.spool, chunk->offset, buffer, chunk->stored_size);
}

void
odps_chunk_report_damage(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("temporary file of MaxCompute rows is damaged"));
}

void
odps_chunk_load(const OdpsChunk *chunk, OdpsCompression compression, char *records)
{
	MemoryContext previous;

	if (compression == ODPS_COMPRESSION_NONE)
	{
		odps_chunk_read(chunk, records);
		return;
	}

	previous = enter_store();
	if (decompressors[compression] == NULL)
		decompressors[compression] = odps_decompressor_create(compression);
	enlargeStringInfo(&store.buffer, (int) chunk->stored_size);
	odps_chunk_read(chunk, store.buffer.data);
	if (!odps_decompress_piece(decompressors[compression], store.buffer.data, chunk->stored_size,
							   records, chunk->piece.raw_size))
		odps_chunk_report_damage();
	MemoryContextSwitchTo(previous);
}

void
odps_chunk_load_commands(const OdpsChunk *chunk, CommandId *commands)
{
	if (chunk->command == InvalidCommandId)
		odps_spool_read(store.spool, chunk->offset + chunk->stored_size, commands,
						command_list_size(chunk));
	else
		for (int i = 0; i < chunk->tally.count; i++)
			commands[i] = chunk->command;
}

const OdpsChunk *
odps_chunk_later(const OdpsChunk *a, const OdpsChunk *b)
{
	return a == NULL || (b != NULL && b->offset > a->offset) ? b : a;
}

void
odps_chunks_forget_after(const OdpsChunk *last)
{
	if (store.context == NULL)
		return;
	odps_spool_truncate(
		store.spool, last == NULL ? 0 : last->offset + last->stored_size + command_list_size(last));
}

void
odps_chunks_reset(void)
{
	odps_store_close(&store);
	memset(compressors, 0, sizeof(compressors));
	memset(decompressors, 0, sizeof(decompressors));
}
