/*
 * compress.c
 *		One row for each compressed framing, over its library.
 *
 * Compression favours speed, since it is half of an export's time.
 */
#include "postgres.h"

#include <lz4.h>
#include <lz4frame.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "wire/compress.h"
#include "wire/value.h"

#define LZ4_BLOCK_SIZE ((size_t) 64 * 1024)
#define LZ4_STORED_BLOCK 0x80000000U

/* On rows like TPC-H's, 30% less time than the default for 8% more bytes */
#define LZ4_ACCELERATION 4

#define ZSTD_LEVEL 1
#define ZLIB_MEMORY_LEVEL 8

/* What deflateBound() leaves out: the empty block that ends a flush */
#define ZLIB_FLUSH_ROOM 16

typedef struct Span
{
	const char *bytes;
	int size;
} Span;

#define SPAN(literal) \
	{ \
		literal, sizeof(literal) - 1 \
	}

/* The libraries allocate for themselves; whichever state exists is freed with its owner. */
struct OdpsCompressor
{
	OdpsCompression compression;
	ZSTD_CCtx *zstd;
	z_stream zlib;
	MemoryContextCallback cleanup;
};

struct OdpsDecompressor
{
	OdpsCompression compression;
	bool finished;
	bool holds_output; /* maybe: the last step filled its window */
	LZ4F_dctx *lz4;
	ZSTD_DCtx *zstd;
	z_stream zlib;
	MemoryContextCallback cleanup;
};

typedef struct Framing
{
	const char *encoding;
	Span prologue;
	Span epilogue;

	/* Appends a piece; NULL if pieces cannot be joined */
	void (*compress)(OdpsCompressor *compressor, const char *data, size_t size, StringInfo out);

	/* One call of the library: advances the flow, and notes the end of a frame */
	const char *(*step)(OdpsDecompressor *decompressor, OdpsFlow *flow, bool *frame_ended);
} Framing;

static void
check_allocated(bool allocated)
{
	if (!allocated)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed while setting up compression."));
}

static void
advance(OdpsFlow *flow, size_t taken, size_t given)
{
	flow->in += taken;
	flow->in_size -= taken;
	flow->out += given;
	flow->out_size -= given;
}

static void
compress_none(OdpsCompressor *compressor, const char *data, size_t size, StringInfo out)
{
	appendBinaryStringInfo(out, data, (int) size);
}

static const char *
step_none(OdpsDecompressor *decompressor, OdpsFlow *flow, bool *frame_ended)
{
	size_t size = Min(flow->in_size, flow->out_size);

	if (size > 0)
		memcpy(flow->out, flow->in, size);
	advance(flow, size, size);
	*frame_ended = true;
	return NULL;
}

/* Bare blocks of a frame, which the frame library cannot be made to write */
static void
compress_lz4(OdpsCompressor *compressor, const char *data, size_t size, StringInfo out)
{
	for (size_t done = 0; done < size; done += LZ4_BLOCK_SIZE)
	{
		int raw = (int) Min(size - done, LZ4_BLOCK_SIZE);
		char *header = odps_reserve(out, sizeof(uint32) + LZ4_COMPRESSBOUND(raw));
		char *block = header + sizeof(uint32);
		int packed =
			LZ4_compress_fast(data + done, block, raw, LZ4_COMPRESSBOUND(raw), LZ4_ACCELERATION);
		bool stored = packed <= 0 || packed >= raw;

		if (stored)
			memcpy(block, data + done, raw);
		odps_store32(header, stored ? raw | LZ4_STORED_BLOCK : packed);
		odps_written(out, block + (stored ? raw : packed));
	}
}

static const char *
step_lz4(OdpsDecompressor *decompressor, OdpsFlow *flow, bool *frame_ended)
{
	size_t taken = flow->in_size;
	size_t given = flow->out_size;
	size_t result = LZ4F_decompress(decompressor->lz4, flow->out, &given, flow->in, &taken, NULL);

	if (LZ4F_isError(result))
		return LZ4F_getErrorName(result);
	advance(flow, taken, given);
	*frame_ended = result == 0;
	return NULL;
}

void
odps_compress_frame(OdpsCompressor *compressor, const char *data, size_t size, bool first,
					bool last, StringInfo out)
{
	ZSTD_inBuffer in = {data, size, 0};
	size_t unflushed;

	if (first)
		ZSTD_CCtx_reset(compressor->zstd, ZSTD_reset_session_only);
	do
	{
		size_t room = ZSTD_CStreamOutSize();
		ZSTD_outBuffer part = {odps_reserve(out, room), room, 0};

		unflushed =
			ZSTD_compressStream2(compressor->zstd, &part, &in, last ? ZSTD_e_end : ZSTD_e_continue);
		check_allocated(!ZSTD_isError(unflushed));
		odps_written(out, (char *) part.dst + part.pos);
	} while (last ? unflushed > 0 : in.pos < in.size);
}

static const char *
step_zstd(OdpsDecompressor *decompressor, OdpsFlow *flow, bool *frame_ended)
{
	ZSTD_inBuffer in = {flow->in, flow->in_size, 0};
	ZSTD_outBuffer out = {flow->out, flow->out_size, 0};
	size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);

	if (ZSTD_isError(result))
		return ZSTD_getErrorName(result);
	advance(flow, in.pos, out.pos);
	*frame_ended = result == 0;
	return NULL;
}

/* Raw deflate blocks, none of them final, ending on a byte boundary */
static void
compress_zlib(OdpsCompressor *compressor, const char *data, size_t size, StringInfo out)
{
	z_stream *stream = &compressor->zlib;

	deflateReset(stream);
	stream->next_in = (const Bytef *) data;
	stream->avail_in = size;
	stream->avail_out = deflateBound(stream, size) + ZLIB_FLUSH_ROOM;
	stream->next_out = (Bytef *) odps_reserve(out, stream->avail_out);
	if (deflate(stream, Z_SYNC_FLUSH) != Z_OK || stream->avail_out == 0)
		elog(ERROR, "zlib could not compress %zu bytes", size);
	odps_written(out, (char *) stream->next_out);
}

static const char *
step_zlib(OdpsDecompressor *decompressor, OdpsFlow *flow, bool *frame_ended)
{
	z_stream *stream = &decompressor->zlib;
	int result;

	stream->next_in = (const Bytef *) flow->in;
	stream->avail_in = Min(flow->in_size, PG_INT32_MAX);
	stream->next_out = (Bytef *) flow->out;
	stream->avail_out = Min(flow->out_size, PG_INT32_MAX);
	result = inflate(stream, Z_NO_FLUSH);
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		return stream->msg != NULL ? stream->msg : zError(result);
	advance(flow, (const char *) stream->next_in - flow->in, (char *) stream->next_out - flow->out);
	*frame_ended = result == Z_STREAM_END;
	if (*frame_ended)
		inflateReset(stream);
	return NULL;
}

static const Framing framings[] = {
	[ODPS_COMPRESSION_NONE] = {"identity", SPAN(""), SPAN(""), compress_none, step_none},

	/* Independent blocks of up to 64 kB with no checksums; then the end mark */
	[ODPS_COMPRESSION_LZ4] = {"x-lz4-frame", SPAN("\x04\x22\x4d\x18\x60\x40\x82"), SPAN("\0\0\0\0"),
							  compress_lz4, step_lz4},
	[ODPS_COMPRESSION_ZSTD] = {"zstd", SPAN(""), SPAN(""), NULL, step_zstd},

	/* A 32 kB window at the fastest level; then an empty final block */
	[ODPS_COMPRESSION_ZLIB] = {"deflate", SPAN("\x78\x01"), SPAN("\x03\0"), compress_zlib,
							   step_zlib},
};

const char *
odps_compression_encoding(OdpsCompression compression)
{
	return framings[compression].encoding;
}

bool
odps_compression_from_encoding(const char *encoding, OdpsCompression *compression)
{
	*compression = ODPS_COMPRESSION_NONE;
	for (size_t i = 0; encoding != NULL && i < lengthof(framings); i++)
	{
		if (pg_strcasecmp(encoding, framings[i].encoding) == 0)
		{
			*compression = i;
			return true;
		}
	}
	return encoding == NULL || encoding[0] == '\0';
}

OdpsCompression
odps_piece_compression(OdpsCompression compression)
{
	return framings[compression].compress != NULL ? compression : ODPS_COMPRESSION_NONE;
}

static void
free_compressor(void *arg)
{
	OdpsCompressor *compressor = arg;

	ZSTD_freeCCtx(compressor->zstd);
	deflateEnd(&compressor->zlib);
}

OdpsCompressor *
odps_compressor_create(OdpsCompression compression)
{
	OdpsCompressor *compressor = palloc0(sizeof(OdpsCompressor));

	compressor->compression = compression;
	compressor->cleanup = (MemoryContextCallback){free_compressor, compressor};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &compressor->cleanup);
	if (compression == ODPS_COMPRESSION_ZSTD)
	{
		compressor->zstd = ZSTD_createCCtx();
		check_allocated(compressor->zstd != NULL);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	}
	else if (compression == ODPS_COMPRESSION_ZLIB)
		check_allocated(deflateInit2(&compressor->zlib, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS,
									 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
	return compressor;
}

OdpsPiece
odps_compress_piece(OdpsCompressor *compressor, const char *data, size_t size, StringInfo out)
{
	OdpsPiece piece = {.raw_size = (int64) size};

	framings[compressor->compression].compress(compressor, data, size, out);
	if (compressor->compression == ODPS_COMPRESSION_ZLIB)
		piece.check = adler32_z(adler32_z(0, NULL, 0), (const Bytef *) data, size);
	return piece;
}

OdpsPiece
odps_body_begin(OdpsCompression compression, StringInfo out)
{
	Span prologue = framings[compression].prologue;

	appendBinaryStringInfo(out, prologue.bytes, prologue.size);
	return (OdpsPiece){.check = adler32_z(0, NULL, 0)};
}

void
odps_body_add(OdpsCompression compression, OdpsPiece *sum, OdpsPiece piece)
{
	sum->raw_size += piece.raw_size;
	if (compression == ODPS_COMPRESSION_ZLIB)
		sum->check = adler32_combine(sum->check, piece.check, piece.raw_size);
}

void
odps_body_end(OdpsCompression compression, OdpsPiece sum, StringInfo out)
{
	Span epilogue = framings[compression].epilogue;
	uint32 check = pg_hton32(sum.check);

	appendBinaryStringInfo(out, epilogue.bytes, epilogue.size);
	if (compression == ODPS_COMPRESSION_ZLIB)
		appendBinaryStringInfo(out, (const char *) &check, sizeof(check));
}

static void
free_decompressor(void *arg)
{
	OdpsDecompressor *decompressor = arg;

	LZ4F_freeDecompressionContext(decompressor->lz4);
	ZSTD_freeDCtx(decompressor->zstd);
	inflateEnd(&decompressor->zlib);
}

/* The reset function of lz4 1.9 keeps the stated size of a frame that was cut. */
static void
renew_lz4(OdpsDecompressor *decompressor)
{
	LZ4F_freeDecompressionContext(decompressor->lz4);
	decompressor->lz4 = NULL;
	check_allocated(
		!LZ4F_isError(LZ4F_createDecompressionContext(&decompressor->lz4, LZ4F_VERSION)));
}

OdpsDecompressor *
odps_decompressor_create(OdpsCompression compression)
{
	OdpsDecompressor *decompressor = palloc0(sizeof(OdpsDecompressor));

	decompressor->compression = compression;
	decompressor->cleanup = (MemoryContextCallback){free_decompressor, decompressor};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &decompressor->cleanup);
	if (compression == ODPS_COMPRESSION_LZ4)
		renew_lz4(decompressor);
	else if (compression == ODPS_COMPRESSION_ZSTD)
	{
		decompressor->zstd = ZSTD_createDCtx();
		check_allocated(decompressor->zstd != NULL);
		ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, ODPS_MAX_ZSTD_WINDOW_LOG);
	}
	else if (compression == ODPS_COMPRESSION_ZLIB)
		check_allocated(inflateInit(&decompressor->zlib) == Z_OK);
	return decompressor;
}

/*
 * Steps until nothing moves.  A full output does not stop it, since the end of
 * a frame takes input and gives none.  There is no step with nothing to do: zstd
 * takes sixteen of those in a row for an error.
 */
const char *
odps_decompress(OdpsDecompressor *decompressor, OdpsFlow *flow)
{
	while (flow->in_size > 0 || (flow->out_size > 0 && decompressor->holds_output))
	{
		size_t before = flow->in_size + flow->out_size;
		bool ended;
		const char *problem = framings[decompressor->compression].step(decompressor, flow, &ended);

		if (problem != NULL)
			return problem;
		decompressor->holds_output = flow->out_size == 0 && !ended;
		if (flow->in_size + flow->out_size == before)
			break;
		decompressor->finished = ended;
	}
	return NULL;
}

bool
odps_decompressor_finished(const OdpsDecompressor *decompressor)
{
	return decompressor->finished;
}

void
odps_decompressor_reset(OdpsDecompressor *decompressor)
{
	decompressor->finished = decompressor->holds_output = false;
	if (decompressor->compression == ODPS_COMPRESSION_LZ4)
		renew_lz4(decompressor);
	else if (decompressor->compression == ODPS_COMPRESSION_ZSTD)
		ZSTD_DCtx_reset(decompressor->zstd, ZSTD_reset_session_only);
	else if (decompressor->compression == ODPS_COMPRESSION_ZLIB)
		inflateReset(&decompressor->zlib);
}

bool
odps_decompress_piece(OdpsDecompressor *decompressor, const char *in, size_t in_size, char *out,
					  size_t out_size)
{
	Span prologue = framings[decompressor->compression].prologue;
	OdpsFlow flow = {.in = prologue.bytes, .in_size = prologue.size};

	flow.out = out;
	flow.out_size = out_size;
	odps_decompressor_reset(decompressor);
	if (odps_decompress(decompressor, &flow) != NULL)
		return false;
	flow.in = in;
	flow.in_size = in_size;
	return odps_decompress(decompressor, &flow) == NULL && flow.in_size == 0 && flow.out_size == 0;
}
