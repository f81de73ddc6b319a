PYTHON ?= python3
VENV ?= .venv
AIRFLOW_VENV ?= .venv-airflow
DBT_VENV ?= .venv-dbt
PEERS_VENV ?= .venv-peers
LOWEST_VENV ?= .venv-lowest
OIDC := .venv-oidc
BIN := $(VENV)/bin
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-unknown-linux-musl aarch64-unknown-linux-musl
SLOW := browser or fault or fuzzing or slow
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --ignore tests/interop

.PHONY: demo test test-slow histories interop lowest wheels chaos bench bench-quick lint format clean

demo: $(VENV)/.runtime
	@$(BIN)/partwise demo

test: $(VENV)/.dev
	@$(BIN)/python -m compileall -q src
	$(PYTEST) -m 'not ($(SLOW))'

test-slow: $(VENV)/.dev $(OIDC)/.installed
	@$(BIN)/python -m compileall -q src
	$(PYTEST) -m '$(SLOW)'

histories: $(VENV)/.dev
	HISTORIES=5000 $(BIN)/pytest -q -n auto tests/model/test_freshness.py

# Spark needs Java. Airflow and dbt each get a venv, since their pins are not ours.
interop: $(VENV)/.spark $(AIRFLOW_VENV)/.installed $(DBT_VENV)/.installed
	AIRFLOW_VENV=$(abspath $(AIRFLOW_VENV)) DBT_VENV=$(abspath $(DBT_VENV)) $(BIN)/pytest -q tests/interop

# Each direct dependency at the lowest version that pyproject.toml accepts.
lowest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST_VENV)
	$(BIN)/uv pip install --quiet --python $(LOWEST_VENV) --resolution lowest-direct .
	$(LOWEST_VENV)/bin/partwise serve --help >/dev/null
	$(LOWEST_VENV)/bin/partwise demo

# The base install needs no compiler, with glibc 2.28 (RHEL 8) or with musl (Alpine).
wheels: $(VENV)/.dev
	for platform in $(PLATFORMS); do \
		$(BIN)/uv pip compile --quiet --only-binary :all: --python-version 3.11 --python-platform $$platform \
			--constraint constraints.txt pyproject.toml >/dev/null || exit 1; \
	done

chaos: $(VENV)/.dev
	CHAOS=full $(BIN)/pytest -q -s tests/production/test_chaos.py

bench: $(VENV)/.dev $(AIRFLOW_VENV)/.installed $(PEERS_VENV)/.installed $(DBT_VENV)/.installed
	AIRFLOW_VENV=$(abspath $(AIRFLOW_VENV)) DBT_VENV=$(abspath $(DBT_VENV)) PEERS_VENV=$(abspath $(PEERS_VENV)) $(BIN)/python -m bench $(if $(PART),--only $(PART))

bench-quick: $(VENV)/.dev
	$(BIN)/python -m bench --quick

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

clean:
	rm -rf .venv .venv-* build dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Partwise needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@ $(VENV)/.runtime

$(VENV)/.spark: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[spark]' 'pyspark[connect]'
	@touch $@

$(AIRFLOW_VENV)/.installed: Makefile
	$(PYTHON) -m venv $(AIRFLOW_VENV)
	$(AIRFLOW_VENV)/bin/python -m pip install --quiet 'apache-airflow[openlineage,postgres]==3.3.2'
	@touch $@

# The provider at which the tests sign in. It needs Node.js.
$(OIDC)/.installed: Makefile
	npm install --silent --prefix $(OIDC) --no-package-lock --no-audit --no-fund --ignore-scripts oidc-provider@9.16.1
	@touch $@

# PgQueuer's command line fails on a newer Typer, and Dagster on the driver that a newer SQLAlchemy chooses.
$(PEERS_VENV)/.installed:
	$(PYTHON) -m venv $(PEERS_VENV)
	$(PEERS_VENV)/bin/python -m pip install --quiet 'procrastinate==3.10.*' 'pgqueuer[asyncpg]==1.6.*' 'psycopg[binary]' \
		'dagster==1.13.*' dagster-postgres dagster-webserver 'typer<0.21' 'sqlalchemy<2.1'
	@touch $@

# Later releases of dbt-core download a parser from outside the package index while they are installed.
$(DBT_VENV)/.installed: Makefile
	$(PYTHON) -m venv $(DBT_VENV)
	$(DBT_VENV)/bin/python -m pip install --quiet 'dbt-core==1.10.*' 'dbt-duckdb==1.10.*' 'dbt-postgres==1.11.*'
	@touch $@
