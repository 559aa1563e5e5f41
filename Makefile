# Each target does its own set-up. All it needs is Python 3.11 or later.

PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11,\
	$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile -ra

# Airflow imports several times slower without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-engines lint demo ui constraints
.DEFAULT_GOAL := test

test: .venv/.extra-dev
	$(PYTEST) -m "not engine" $(ARGS)

test-engines: .venv/.extra-dev
	$(PYTEST) -m engine $(ARGS)

lint: .venv/.extra-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/.extra-demo
	@$(BIN)/dq demo $(ARGS)

ui: .venv/.extra-demo
	@$(BIN)/dq demo --ui $(ARGS)

# Keeps the pins that still fit. To move them, pass ARGS=--upgrade.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml $(ARGS)

$(BIN)/uv:
	$(if $(PYTHON),,$(error Python 3.11 or later was not found. Install it, or run: make PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.extra-dev .venv/.extra-demo: .venv/.extra-%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing the $* environment into .venv"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[$*]"
	@touch $@
