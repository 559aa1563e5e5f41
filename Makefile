# Each target does its own set-up. All it needs is Python 3.11 or later.

PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11,\
	$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile -ra

# The oldest supported dependencies, on Python 3.13. The rest are of their day: Airflow 3.2 fails with today's.
OLDEST := $(CURDIR)/.venv-oldest
OLDEST_DAY := 2026-04-08
OLDEST_EXTRAS := postgres,mysql,hive,trino,duckdb,kafka,demo
OLDEST_TESTS := tests/installed/test_wheel.py tests/test_operators.py tests/test_sensors.py \
	tests/integration/test_listener.py tests/lineage/parsing/test_queries.py tests/lineage/parsing/test_statements.py \
	tests/checks/test_every_engine.py tests/checks/test_statuses.py tests/rules/test_monitor.py tests/web/test_pages.py
PYTHON_3_13 ?= $(shell PYENV_VERSION=3.13 python3.13 -c 'import sys; print(sys.executable)' 2>/dev/null)

# Airflow imports several times slower without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE
# So that a failure can be repeated. To try other orders of sets: make test PYTHONHASHSEED=random
export PYTHONHASHSEED ?= 0

.PHONY: test test-engines test-oldest lint bench demo ui constraints
.DEFAULT_GOAL := test

test: .venv/.extra-dev
	$(PYTEST) -m "not engine" $(ARGS)

test-engines: .venv/.extra-dev
	$(PYTEST) -m engine $(ARGS)

# The tests run from a copy, where the checkout's package cannot hide the wheel's.
test-oldest: $(OLDEST)/bin/python | $(BIN)/uv
	rm -rf $(OLDEST)/work
	$(BIN)/uv build --quiet --wheel --out-dir $(OLDEST)/work
	$(BIN)/uv pip install --quiet --python $< --constraint constraints-oldest.txt --group oldest \
		--reinstall-package airflow-dq-provider "$$(echo $(OLDEST)/work/*.whl)[$(OLDEST_EXTRAS)]"
	cp -R pyproject.toml README.md dags docs example_rules tests $(OLDEST)/work
	cd $(OLDEST)/work && ../bin/pytest -n 2 --dist loadfile --no-loadscope-reorder -ra -m "not engine" \
		$(OLDEST_TESTS) $(ARGS)

lint: .venv/.extra-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.extra-dev
	$(BIN)/python -m benchmarks.peers $(ARGS)

demo: .venv/.extra-demo
	@$(BIN)/dq demo $(ARGS)

ui: .venv/.extra-demo
	@$(BIN)/dq demo --ui $(ARGS)

# Keeps the pins that still fit. To move them, pass ARGS=--upgrade.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml $(ARGS)
	$(BIN)/uv pip compile --quiet --extra $(OLDEST_EXTRAS) --group oldest --universal --python-version 3.13 \
		--resolution lowest-direct --exclude-newer $(OLDEST_DAY) --upgrade --no-header --no-annotate \
		$(foreach name,sqlglot sqlglotc apache-airflow-providers-duckdb,--exclude-newer-package $(name)=false) \
		--output-file constraints-oldest.txt pyproject.toml

$(OLDEST)/bin/python: | $(BIN)/uv
	$(if $(PYTHON_3_13),$(BIN)/uv venv --quiet --clear --python $(PYTHON_3_13) $(OLDEST),\
		micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(OLDEST) python=3.13)

$(BIN)/uv:
	$(if $(PYTHON),,$(error Python 3.11 or later was not found. Install it, or run: make PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.extra-dev .venv/.extra-demo: .venv/.extra-%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing the $* environment into .venv"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[$*]"
	@touch $@
