PYTHON ?= python3
BIN := .venv/bin

.PHONY: up check test lint bench install

# Options go through, as in: make up ARGS="--api-port 9000"
up: install
	PLUMELINE_MODEL_STORE="$${PLUMELINE_MODEL_STORE:-model_store}" exec $(BIN)/plumeline up $(ARGS)

# The inner loop: all that needs no server and no training.
check: lint
	$(BIN)/pytest --numprocesses 2 --ignore tests/integration -m "not slow" $(ARGS)

# The tests of one file share their servers, so each file stays in one process.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ARGS)

install: .venv/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Plumeline needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[$*]'
	touch $@ .venv/.installed
