/*
 * compression.c
 *		The fuzz target for the compressed framings.
 *
 * Three bytes choose the framing and the sizes of a step's two windows.  The rest
 * is read as a body, which must give the same bytes in steps as at once; and is
 * then compressed, which must give a body that holds it.
 */
#include "postgres.h"

#include "fuzz.h"
#include "wire/compress.h"

#define ROOM 16384

typedef struct Result
{
	char *bytes;
	size_t size;
	bool whole; /* every frame was sound and complete, and there was room */
} Result;

static Result
decompress_in_steps(OdpsDecompressor *decompressor, const char *data, size_t size, size_t in_step,
					size_t out_step)
{
	Result result = {palloc(ROOM)};
	OdpsFlow flow = {.in = data, .out = result.bytes};
	const char *problem;
	bool moved;

	odps_decompressor_reset(decompressor);
	do
	{
		size_t offered;

		flow.in_size = Min(in_step, (size_t) (data + size - flow.in));
		flow.out_size = Min(out_step, ROOM - result.size);
		offered = flow.in_size + flow.out_size;
		problem = odps_decompress(decompressor, &flow);
		REQUIRE(problem != NULL || flow.in_size == 0 || flow.out_size == 0);
		result.size = flow.out - result.bytes;
		moved = flow.in_size + flow.out_size < offered;
	} while (problem == NULL && moved);
	result.whole =
		problem == NULL && result.size < ROOM && odps_decompressor_finished(decompressor);
	return result;
}

static bool
holds(Result result, const char *data, size_t size)
{
	return result.whole && result.size == size && memcmp(result.bytes, data, size) == 0;
}

/* Two pieces, as an upload joins them */
static StringInfo
compress_body(OdpsCompression compression, const char *data, size_t size, size_t cut)
{
	OdpsCompressor *compressor = odps_compressor_create(compression);
	StringInfo body = makeStringInfo();
	OdpsPiece sum;

	if (odps_piece_compression(compression) != compression)
	{
		odps_compress_frame(compressor, data, cut, true, false, body);
		odps_compress_frame(compressor, data + cut, size - cut, false, true, body);
		return body;
	}
	sum = odps_body_begin(compression, body);
	odps_body_add(compression, &sum, odps_compress_piece(compressor, data, cut, body));
	odps_body_add(compression, &sum, odps_compress_piece(compressor, data + cut, size - cut, body));
	odps_body_end(compression, sum, body);
	return body;
}

void
fuzz_compression(const char *data, size_t size)
{
	OdpsCompression compression = take_choice(&data, &size, ODPS_COMPRESSION_ZLIB + 1);
	size_t in_step = 1 + take_choice(&data, &size, 256);
	size_t out_step = 1 + take_choice(&data, &size, 256);
	OdpsDecompressor *decompressor = odps_decompressor_create(compression);
	Result at_once = decompress_in_steps(decompressor, data, size, size, ROOM);
	Result in_steps = decompress_in_steps(decompressor, data, size, in_step, out_step);
	StringInfo body;

	/* A library checks more when it keeps the history itself, so only one may find a fault. */
	if (at_once.whole && in_steps.whole)
		REQUIRE(holds(in_steps, at_once.bytes, at_once.size));
	(void) odps_decompress_piece(decompressor, data, size, palloc(out_step), out_step);

	if (size == 0 || size >= ROOM)
		return;
	body = compress_body(compression, data, size, Min(in_step, size));
	REQUIRE(holds(decompress_in_steps(decompressor, body->data, body->len, in_step, out_step), data,
				  size));
}
