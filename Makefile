# Builds and installs the extension with PGXS.  Targets for developers are in test/dev.mk.

PG_CONFIG ?= pg_config
ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))

EXTENSION = odps_fdw
EXTVERSION := $(shell sed -n "s/^default_version *= *'\(.*\)'/\1/p" $(ROOT)/$(EXTENSION).control)
SOURCES := $(patsubst $(ROOT)/%,%,$(sort $(wildcard $(ROOT)/src/*.c $(ROOT)/src/*/*.c)))
LIBRARIES = libcurl libcrypto liblz4 zlib libzstd jansson libxml-2.0

DEV_GOALS = help demo test test-all test-install test-sanitize lint lint-c lint-java \
	lint-python lint-shell lint-sql format compile bench fuzz soak livecheck dist deb

# Those targets install PostgreSQL where it is missing, so they cannot start from PGXS.
ifneq ($(filter $(DEV_GOALS),$(MAKECMDGOALS)),)
include $(ROOT)/test/dev.mk
else

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's development files are missing: install them, or set PG_CONFIG; see docs/install.md)
endif

# A server that brings its own OpenSSL or libxml2 must not meet a second copy in its process.
PKG_CONFIG_RUN := PKG_CONFIG_PATH="$$PKG_CONFIG_PATH:$(shell $(PG_CONFIG) --libdir)/pkgconfig" pkg-config
LIBRARY_FLAGS := $(shell $(PKG_CONFIG_RUN) --cflags $(LIBRARIES))
LIBRARY_LINK := $(shell $(PKG_CONFIG_RUN) --libs $(LIBRARIES))
ifeq ($(LIBRARY_LINK),)
$(error pkg-config must find $(LIBRARIES); see docs/install.md)
endif

MODULE_big = odps_fdw
PGFILEDESC = "odps_fdw - foreign data wrapper for Alibaba Cloud MaxCompute"
OBJS = $(SOURCES:.c=.o)
DATA := $(patsubst $(ROOT)/%,%,$(wildcard $(ROOT)/sql/$(EXTENSION)--*.sql))
REGRESS := $(basename $(notdir $(filter-out $(addprefix $(ROOT)/,$(DATA)),$(sort $(wildcard $(ROOT)/sql/*.sql)))))
REGRESS_OPTS = --use-existing
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CPPFLAGS = -I$(ROOT)/src $(LIBRARY_FLAGS) -DODPS_FDW_VERSION='"$(EXTVERSION)"'

# Our own functions are inlined or called directly.  From 16, PGXS also hides them; on 15 that
# would hide the SQL functions too.
PG_CFLAGS = -fno-semantic-interposition -fno-plt -MMD -MP
SHLIB_LINK = $(LIBRARY_LINK) -lm -Wl,-Bsymbolic

# PGXS's own dependency tracking writes to .deps, and deletes it in "make clean".
override autodepend = no
override with_llvm = no
override CONTRIB_TESTDB = $(PGDATABASE)

include $(PGXS)

# The scripts create tables through the server "odps", which anywhere else may be a real project.
ifndef SANDBOX_DIR
ifneq ($(filter installcheck,$(MAKECMDGOALS)),)
$(error the tests need the emulator: run "make test"; see docs/testing.md)
endif
endif

# A conda environment keeps the compiler that the server names beside the server.
export PATH := $(PATH):$(bindir)

# A build outside the tree must not pick up objects that were built inside it.
VPATH =
vpath %.c $(ROOT)
vpath %.control $(ROOT)

OBJECT_DIRS := $(sort $(dir $(OBJS)))
$(OBJS): $(ROOT)/Makefile $(ROOT)/$(EXTENSION).control | $(addsuffix .,$(OBJECT_DIRS))
$(addsuffix .,$(OBJECT_DIRS)):
	@mkdir -p $@

-include $(OBJS:.o=.d)

.PHONY: print-flags
print-flags:
	$(info $(CPPFLAGS))
	@:

endif
