# Read after the extension's Makefile: links its lower layers and the fuzz targets into one module.
# LIBFUZZER=1 is for a build directory of its own, since it instruments every object.

FUZZ_SOURCES = compression driver grammar heap key_hash record reply service write
FUZZ_WRAPPED = HMAC clock_gettime odps_request_stream odps_transfer_begin odps_transfer_feed \
	odps_transfer_make_room odps_transfers_advance odps_transfers_sleep

ifdef LIBFUZZER
override CC = clang
FUZZ_SOURCES += guarded_palloc
FUZZ_WRAPPED += palloc palloc0 repalloc pfree $(if $(filter 15,$(MAJORVERSION)),,GetMemoryChunkContext)
FUZZ_LINK = -shared-libasan -lstdc++ \
	$(shell clang -print-file-name=libclang_rt.fuzzer_no_main-$(shell uname -m).a)

# With no arena, each value of a row has guards of its own.
override CFLAGS = -g -O1 -fwrapv -fno-strict-aliasing -fPIC -MMD -MP -U_FORTIFY_SOURCE \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-Wno-ignored-attributes -DWITH_LIBFUZZER -DARENA_BLOCK_SIZE=0
endif

FUZZ_OBJS = $(FUZZ_SOURCES:%=test/fuzz/%.o)

odps_fuzz.so: $(FUZZ_OBJS) $(filter src/wire/% src/bridge/% src/client/% src/table/%,$(OBJS))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(FUZZ_WRAPPED:%=-Wl,--wrap=%) $(FUZZ_LINK) $(SHLIB_LINK)

$(FUZZ_OBJS): override CFLAGS += -fPIC
$(FUZZ_OBJS): $(ROOT)/test/fuzz/fuzz.mk | test/fuzz/.
test/fuzz/.:
	mkdir -p $@

-include $(FUZZ_OBJS:.o=.d)

# Preloaded, this starts AddressSanitizer before a library can do so under the locale's lock, and hang.
start_asan.so:
	echo 'int unused;' | $(CC) -shared -fPIC -fsanitize=address -shared-libasan -Wl,-z,initfirst -xc - -o $@
