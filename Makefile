# Needs only make and Python 3.11 or newer. Everything is installed into .venv.

IS_NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c '$(IS_NEW_ENOUGH)' 2>/dev/null && echo $$python && break; done)
UV ?= uv

BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
LOCK := $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-header --no-annotate

.PHONY: demo install test lint bench findings lock

demo: install  ## Such as: make demo ARGS="--port 8080"
	@exec $(BIN)/gpu-planner demo --data-dir .data/demo $(ARGS)

install: .venv/installed

# Reordered, the slowest files would come last, since they have the fewest tests.
test: .venv/installed-dev  ## Such as: make test ARGS=tests/core
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

bench: .venv/installed-dev  ## Such as: make bench ARGS="--pools 1000"
	@missed=; for run in "bench $(ARGS)" bench.rollout "bench.sizing $(WORKLOADS)" \
		$(if $(PLANNER_TERRAFORM_PLUGINS),bench.check); \
	do $(BIN)/python -m $$run || missed="$$missed $${run%% *}"; echo; done; \
	test -z "$$missed" || { echo "A target was missed in:$$missed"; exit 1; }

findings: install  ## Writes the reference page from the declared codes
	$(BIN)/python -m planner.formats.reference > docs/findings.md

lock:  ## Keeps every pin that still fits. To move them: make lock ARGS=--upgrade
	$(LOCK) --output-file requirements.lock $(ARGS)
	$(LOCK) --output-file requirements-dev.lock --extra dev --constraint requirements.lock $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error GPU Planner needs Python 3.11 or newer)) -m venv .venv

.venv/installed: requirements.lock | $(BIN)/pip
	@echo "Installing GPU Planner into .venv. This takes about a minute, once."
	@$(PIP_INSTALL) --requirement requirements.lock --editable .
	@$(BIN)/python -m compileall -q planner api
	@touch $@

.venv/installed-dev: requirements-dev.lock | .venv/installed
	@echo "Installing the tools for tests and checks into .venv."
	@$(PIP_INSTALL) --requirement requirements-dev.lock
	@touch $@
