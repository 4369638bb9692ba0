/*
 * compress.h
 *		The compressed framings of a tunnel body: lz4 frames, zstd and zlib.
 *
 * A compressor or decompressor is freed with the memory context that was
 * current at its creation, and serves any number of streams in turn.
 * ODPS_COMPRESSION_NONE copies, so that callers need no special case.
 */
#ifndef ODPS_WIRE_COMPRESS_H
#define ODPS_WIRE_COMPRESS_H

#include "lib/stringinfo.h"

typedef enum OdpsCompression
{
	ODPS_COMPRESSION_NONE,
	ODPS_COMPRESSION_LZ4,
	ODPS_COMPRESSION_ZSTD,
	ODPS_COMPRESSION_ZLIB,
} OdpsCompression;

/* The token for Accept-Encoding or Content-Encoding; "identity" for NONE */
extern const char *odps_compression_encoding(OdpsCompression compression);

/* From a Content-Encoding, which may be NULL or empty; false if unknown */
extern bool odps_compression_from_encoding(const char *encoding, OdpsCompression *compression);

/*
 * Compression makes pieces that stand alone.  A prologue, any run of pieces
 * and an epilogue form one standard stream, so bytes compressed once can be
 * stored, read back and sent.
 */
typedef struct OdpsCompressor OdpsCompressor;

/* What an epilogue needs to know of a piece, or of all the pieces so far */
typedef struct OdpsPiece
{
	int64 raw_size;
	uint32 check;
} OdpsPiece;

extern OdpsCompressor *odps_compressor_create(OdpsCompression compression);

/* What a body's pieces are compressed with: NONE for zstd, whose pieces would not join */
extern OdpsCompression odps_piece_compression(OdpsCompression compression);

/*
 * For zstd alone: passes a body, in parts, through one frame.  "first" forgets
 * an unfinished frame.  Output may be held back until "last".
 */
extern void odps_compress_frame(OdpsCompressor *compressor, const char *data, size_t size,
								bool first, bool last, StringInfo out);

/* Appends one piece to "out".  Not for zstd. */
extern OdpsPiece odps_compress_piece(OdpsCompressor *compressor, const char *data, size_t size,
									 StringInfo out);

/* Appends the prologue, and returns the sum of no pieces. */
extern OdpsPiece odps_body_begin(OdpsCompression compression, StringInfo out);

/* Accounts for a piece that the caller placed next in the body. */
extern void odps_body_add(OdpsCompression compression, OdpsPiece *sum, OdpsPiece piece);

/* Appends the epilogue. */
extern void odps_body_end(OdpsCompression compression, OdpsPiece sum, StringInfo out);

typedef struct OdpsDecompressor OdpsDecompressor;

/* Both windows of a decompression step, which advances them */
typedef struct OdpsFlow
{
	const char *in;
	size_t in_size;
	char *out;
	size_t out_size;
} OdpsFlow;

extern OdpsDecompressor *odps_decompressor_create(OdpsCompression compression);

/*
 * Decompresses until the input is used up or the output is full; frames may
 * follow one another.  When the output was filled, more may be pending even
 * with no input left.  Returns NULL, or for corrupt input a constant phrase.
 * Never raises.
 */
extern const char *odps_decompress(OdpsDecompressor *decompressor, OdpsFlow *flow);

/* Whether the input so far ended with a whole frame, all of it delivered */
extern bool odps_decompressor_finished(const OdpsDecompressor *decompressor);

/* Forgets the stream so far, corrupt or not. */
extern void odps_decompressor_reset(OdpsDecompressor *decompressor);

/* False unless "in" is a run of pieces of exactly out_size bytes */
extern bool odps_decompress_piece(OdpsDecompressor *decompressor, const char *in, size_t in_size,
								  char *out, size_t out_size);

#endif
