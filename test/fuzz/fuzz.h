/*
 * fuzz.h
 *		What the fuzz targets share.
 *
 * A target takes any bytes.  It may return or raise an ordinary error; a crash,
 * an internal error (XX000) or a failed REQUIRE is a finding.
 */
#ifndef ODPS_FUZZ_H
#define ODPS_FUZZ_H

#include "client/client.h"

#define REQUIRE(condition) \
	do \
	{ \
		if (!(condition)) \
			elog(ERROR, "%s:%d: expected %s", __FILE__, __LINE__, #condition); \
	} while (0)

/* Defines what the linker's --wrap puts in place of a function; see fuzz.mk. */
#define WRAPPED(type, name, ...) \
	extern type __real_##name(__VA_ARGS__); \
	extern type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

/* Takes a byte that chooses among "count" things off the front of the input. */
static inline int
take_choice(const char **data, size_t *size, int count)
{
	if (*size == 0)
		return 0;
	(*size)--;
	return (uint8) * (*data)++ % count;
}

/* A client whose requests get the replies in "data", which must outlast them; see service.c. */
extern OdpsClient *fuzz_service(const char *data, size_t size);

extern void fuzz_record(const char *data, size_t size);
extern void fuzz_compression(const char *data, size_t size);
extern void fuzz_type(const char *data, size_t size);
extern void fuzz_partition(const char *data, size_t size);
extern void fuzz_statement(const char *data, size_t size);
extern void fuzz_reply(const char *data, size_t size);
extern void fuzz_write(const char *data, size_t size);

#endif
