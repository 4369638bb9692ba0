# Targets for developers; "make help" lists them.  Each sets up what it needs.
#
#   FILES     narrows format, compile and the linters
#   ARGS      goes to pytest, or to the tool that a target runs
#   VERSIONS  the servers of test-all

export PG_CONFIG
VENV = .deps/venv/bin
LINT_BUILD = build/lint-$(shell $(PG_CONFIG) --version --bindir | cksum | cut -d ' ' -f 1)
JAVA_FORMAT = java -jar .deps/java/tools/format.jar
RELEASE = $(EXTENSION)-$(EXTVERSION)
VERSIONS = 15 16 17 18

FILES = $(shell git ls-files --cached --others --exclude-standard)
PRESENT = $(wildcard $(FILES))
C_FILES = $(filter %.c %.h,$(PRESENT))
C_UNITS = $(filter %.c,$(PRESENT))
OBJECTS = $(patsubst %.c,%.o,$(filter src/%,$(C_UNITS)))
JAVA_FILES = $(filter %.java,$(PRESENT))
PYTHON_FILES = $(filter %.py,$(PRESENT))
TYPED_FILES = $(filter-out test/suites/%,$(PYTHON_FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^.!.*(\/|env )(ba)?sh$$/ { print FILENAME } { nextfile }' /dev/null $(PRESENT))

.PHONY: $(DEV_GOALS)
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-15s %s\n", $$1, $$2 }' test/dev.mk

demo: ## Query and write TPC-H data on the emulator
	@test/sandbox python -m demo

test: ## Run pg_regress, pytest and the Java interop
	@test/setup test
	@test/sandbox pytest -q $(ARGS)

test-all: ## Run the suites on each supported PostgreSQL, from conda-forge
	@test/setup $(addprefix pg,$(VERSIONS))
	@for version in $(VERSIONS); do \
		echo "PostgreSQL $$version"; \
		$(MAKE) -s compile test PG_CONFIG=$(CURDIR)/.deps/pg$$version/bin/pg_config || exit; \
	done

test-install: ## Install from each kind of package, and upgrade a cluster
	@test/setup test package pg15 pg18
	@test/sandbox pytest -q -m packaging test/suites/install $(ARGS)

test-sanitize: ## Run the suites under AddressSanitizer and UBSan
	@SANITIZE=1 $(MAKE) -s test

bench: ## Time the extension beside its alternatives
	@test/setup test
	@test/sandbox python -m bench $(ARGS)

fuzz: ## Run libFuzzer on the parsers
	@test/setup fuzz
	@test/fuzz/run $(ARGS)

soak: ## Mix reads, writes, cancels and faults for ten minutes
	@test/sandbox python -m soak $(ARGS)

livecheck: setup-base ## Check the real project that the environment names; jobs are billed
	@PYTHONPATH=test $(VENV)/python -P -m livecheck $(ARGS)

dist: ## Pack the last commit for PGXN, in build/
	@mkdir -p build
	@git archive --prefix=$(RELEASE)/ --output=build/$(RELEASE).zip HEAD
	@echo $(CURDIR)/build/$(RELEASE).zip

deb: ## Build a Debian package in build/
	@test/setup package
	@packaging/deb $(EXTVERSION)

format: setup-lint ## Lay out the C, Java and Python sources
	$(if $(C_FILES),@clang-format -i $(C_FILES))
	$(if $(JAVA_FILES),@$(JAVA_FORMAT) --replace $(JAVA_FILES))
	$(if $(PYTHON_FILES),@$(VENV)/ruff check -q --select I --fix $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@$(VENV)/ruff format -q $(PYTHON_FILES))

compile: setup-base ## Compile the extension with warnings as errors
	@mkdir -p $(LINT_BUILD)
	$(if $(OBJECTS),@$(MAKE) -s -k -j$$(nproc) -C $(LINT_BUILD) -f $(CURDIR)/Makefile COPT=-Werror \
		PG_CONFIG=$(abspath $(shell command -v $(PG_CONFIG))) $(OBJECTS))

lint: lint-c lint-java lint-python lint-shell lint-sql ## Run every linter and the type checker

.PHONY: setup-base setup-lint lint-layout lint-layers lint-tidy
setup-base:
	@test/setup

setup-lint:
	@test/setup lint

lint-c: compile lint-layout lint-layers lint-tidy

lint-layout: setup-lint
	$(if $(C_FILES),@clang-format --dry-run -Werror $(C_FILES))

lint-layers: setup-lint
	$(if $(C_FILES),@$(VENV)/python test/support/layers.py $(C_FILES))

lint-tidy: setup-lint
	$(if $(C_UNITS),@printf '%s\n' $(C_UNITS) | xargs -P $$(nproc) -I {} \
		clang-tidy --quiet {} -- -fno-caret-diagnostics $(shell $(MAKE) -s print-flags))

lint-java: setup-lint
	$(if $(JAVA_FILES),@$(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_FILES))

lint-python: setup-lint
	$(if $(PYTHON_FILES),@$(VENV)/ruff check -q $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@$(VENV)/ruff format -q --check $(PYTHON_FILES))
	$(if $(TYPED_FILES),@$(VENV)/mypy --no-error-summary $(TYPED_FILES))

lint-shell: setup-lint
	$(if $(SHELL_FILES),@shellcheck $(SHELL_FILES))

lint-sql: setup-lint
	@$(VENV)/pgspot sql/$(EXTENSION)--*.sql
