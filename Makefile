PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := $(shell find src -type f)
CHECKED := build/checked
LOWEST := build/lowest
FUZZ ?= --seconds 30
export PARQUETX_BUILD := develop

# Most modules of the peers are never imported, so each is compiled when it first is.
INSTALL := $(BIN)/python -m pip install -q --no-compile
unexport PYTHONDONTWRITEBYTECODE
PYTEST := -m pytest -q -n auto --maxprocesses 4 --dist worksteal

# Python itself is not built with the sanitizers, so their runtime is loaded first. It needs C++'s,
# to follow pyarrow's exceptions. Leaks are counted by the tests, as Python keeps much until it exits.
SANITIZERS = $(shell $(BIN)/python -c "import atheris; print(atheris.path())")/asan_with_fuzzer.so
CHECKED_PYTHON = LD_PRELOAD="$(SANITIZERS) $(shell cc -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=4:quarantine_size_mb=32 \
	UBSAN_OPTIONS=print_stacktrace=1 \
	PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$(CHECKED):$(CURDIR)" $(BIN)/python

.PHONY: demo test test-benchmarks test-stores test-scale test-ecosystem test-checked test-install fuzz lint bench build checked clean
.PHONY: test-lowest test-python test-postgres

demo: build
	$(BIN)/python -m benchmarks.demo

test: build
	$(BIN)/python $(PYTEST) $(TESTS)

# The benchmarks in miniature.
test-benchmarks: build
	$(BIN)/python $(PYTEST) tests/benchmarks

# Object stores on loopback, and the commit protocol under failures, kills and races.
test-stores: build
	$(BIN)/python $(PYTEST) tests/stores

# Exports from a PostgreSQL server that the tests start on loopback.
test-postgres: build $(VENV)/installed-postgres
	$(BIN)/python -m pytest -q tests/postgres

# Spark needs Java 17 or later. One process, so that the tests share a session and a cluster.
test-scale: build $(VENV)/installed-scale
	$(BIN)/python -m pytest -q tests/scale

# Libraries that read and write through the drop-in.
test-ecosystem: build $(VENV)/installed-ecosystem
	$(BIN)/python -m pytest -q tests/ecosystem

# The tests are shared among the kernel levels. Those of the kernels run at every level.
test-checked: checked
	$(CHECKED_PYTHON) $(PYTEST) --deal-kernels --capture=sys -o pythonpath= -m "not unchecked" $(TESTS)

# The modules that `build` made, beside the oldest versions that pyproject.toml allows.
test-lowest: build $(LOWEST)/installed
	PYTHONPATH="$(CURDIR)" $(LOWEST)/bin/python $(PYTEST) $(TESTS)

# With the interpreter that PYTHON names. The names of its modules have its tag, so they lie beside
# those of `.venv`.
test-python:
	$(MAKE) test VENV=build/$$($(PYTHON) -c "import sysconfig; print(sysconfig.get_config_var('SOABI'))")

test-install: build
	BUILDER="$(CURDIR)/$(BIN)/python" tests/packaging/install wheel $(PYTHON)

fuzz: checked
	$(CHECKED_PYTHON) -m tests.fuzz $(FUZZ)

# The adapters are checked against the types of Spark and Dask.
lint: build $(VENV)/installed-scale
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(SOURCES))
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: build
	$(BIN)/python -m benchmarks

# A second make, so that it sees the stamp that installing leaves.
build: $(VENV)/installed
	@$(MAKE) --no-print-directory -s $(VENV)/built
	@$(BIN)/python -m compileall -q parquetx

# With AddressSanitizer and UBSan. It needs clang.
checked: build $(VENV)/installed-checked
	CC=clang PARQUETX_BUILD=checked $(BIN)/python setup.py -q build \
		--build-lib $(CHECKED) --build-temp $(CHECKED)-objects

# Installing compiles everything once. Later changes to src/ are built in place. The dependencies
# come first, because one that has no wheel needs build tools of its own.
$(VENV)/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=26.2"
	$(INSTALL) --group build --group peers --group test --group lint
	$(INSTALL) --only-deps .
	$(INSTALL) --no-build-isolation -e .
	touch $@ $(VENV)/built

$(VENV)/installed-%: $(VENV)/installed
	$(INSTALL) --group $*
	touch $@

$(LOWEST)/installed: pyproject.toml tests/packaging/lowest.py
	$(BIN)/python -m venv --clear --without-pip $(LOWEST)
	$(BIN)/python tests/packaging/lowest.py >$(LOWEST)/requirements.txt
	$(BIN)/python -m pip --python $(LOWEST) install -q --no-compile \
		-r $(LOWEST)/requirements.txt --group lowest
	touch $@

$(VENV)/built: $(SOURCES)
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@

clean:
	rm -rf build *.egg-info $(VENV)/built
	find parquetx -name '*.so' -delete
