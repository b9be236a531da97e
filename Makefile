PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := $(shell find src -type f)

.PHONY: demo test test-scale lint bench build clean

demo: build
	$(BIN)/python -m benchmarks.demo

test: build
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

# Spark needs Java 17 or later. One process, so that the tests share a session and a cluster.
test-scale: build $(VENV)/installed-scale
	$(BIN)/python -m pytest -q tests/scale

# The adapters are checked against the types of Spark and Dask.
lint: build $(VENV)/installed-scale
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(SOURCES))
	$(BIN)/mypy

bench: build
	$(BIN)/python -m benchmarks

# A second make, so that it sees the stamp that installing leaves.
build: $(VENV)/installed
	@$(MAKE) --no-print-directory -s $(VENV)/built
	@$(BIN)/python -m compileall -q parquetx

# Installing compiles everything once. Later changes to src/ are built in place.
$(VENV)/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q --group build --group peers --group test --group lint
	$(BIN)/python -m pip install -q --no-build-isolation -e .
	touch $@ $(VENV)/built

$(VENV)/installed-scale: $(VENV)/installed
	$(BIN)/python -m pip install -q --group scale
	touch $@

$(VENV)/built: $(SOURCES)
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@

clean:
	rm -rf build *.egg-info $(VENV)/built
	find parquetx -name '*.so' -delete
