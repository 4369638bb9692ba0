/*
 * driver.c
 *		Runs fuzz targets inside a backend, from SQL or under libFuzzer.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "compat.h"
#include "fuzz.h"

PG_MODULE_MAGIC;

typedef void (*Target)(const char *data, size_t size);

static Target
find_target(const char *name)
{
	static const struct
	{
		const char *name;
		Target run;
	} targets[] = {
		{"record", fuzz_record},	   {"compression", fuzz_compression}, {"type", fuzz_type},
		{"partition", fuzz_partition}, {"statement", fuzz_statement},	  {"reply", fuzz_reply},
		{"write", fuzz_write},
	};

	for (size_t i = 0; i < lengthof(targets); i++)
	{
		if (strcmp(name, targets[i].name) == 0)
			return targets[i].run;
	}
	elog(ERROR, "there is no fuzz target \"%s\"", name);
}

/* Returns the error that the input caused, or NULL. */
static ErrorData *
run_input(Target target, const char *data, size_t size)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		target(data, size);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	return error;
}

/* fuzz_input(target, input) returns the SQLSTATE and message that it ends with, or NULL. */
PG_FUNCTION_INFO_V1(fuzz_input);
Datum
fuzz_input(PG_FUNCTION_ARGS)
{
	bytea *input = PG_GETARG_BYTEA_PP(1);
	ErrorData *error = run_input(find_target(text_to_cstring(PG_GETARG_TEXT_PP(0))),
								 VARDATA_ANY(input), VARSIZE_ANY_EXHDR(input));

	if (error == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(
		cstring_to_text(psprintf("%s %s", unpack_sql_state(error->sqlerrcode), error->message)));
}

#ifdef WITH_LIBFUZZER

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8 *, size_t));

static Target fuzzed;

static int
test_one_input(const uint8 *data, size_t size)
{
	ErrorData *error;

	MemoryContextSwitchTo(TopTransactionContext);
	error = run_input(fuzzed, (const char *) data, size);
	if (error != NULL && error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
	{
		fprintf(stderr, "internal error: %s\n", error->message);
		abort();
	}

	/* Cached definitions are freed only when a transaction ends. */
	SPI_rollback();
	return 0;
}

/* CALL fuzz_forever(target, libFuzzer's arguments); the process ends with the run. */
PG_FUNCTION_INFO_V1(fuzz_forever);
Datum
fuzz_forever(PG_FUNCTION_ARGS)
{
	Datum *arguments;
	char **argv;
	int argc;

	fuzzed = find_target(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &arguments, NULL,
					  &argc);
	argv = MemoryContextAllocZero(TopMemoryContext, (argc + 1) * sizeof(char *));
	for (int i = 0; i < argc; i++)
		argv[i] = MemoryContextStrdup(TopMemoryContext, TextDatumGetCString(arguments[i]));

	/* libFuzzer times inputs with this signal, but does not replace a handler. */
	(void) signal(SIGALRM, SIG_DFL);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&argc, &argv, test_one_input));
}

#endif
