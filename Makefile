PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: run test lint spec lock bench bench-many

run: .venv/installed
	@$(BIN)/rundelta serve $(if $(DIR),"$(DIR)",--demo) $(if $(PORT),--port $(PORT))

# The tests start some hundred processes, and each would compile the source again if Python may not keep bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q service
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-peers
	PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

bench-many: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m bench.many_runs $(ARGS)

spec: .venv/installed
	$(BIN)/python -m rundelta.api.spec > openapi/openapi.json

# Needs uv. The tests' lock is held to the versions that the daemon's lock chose.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --custom-compile-command "make lock"
lock:
	$(COMPILE) pyproject.toml -o deploy/requirements.txt
	$(COMPILE) --group dev -c deploy/requirements.txt --no-annotate -o tests/requirements.txt
	$(COMPILE) --group peers -c deploy/requirements.txt -c tests/requirements.txt --no-annotate -o tests/requirements-peers.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rundelta needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml deploy/requirements.txt | $(BIN)/python
	$(PIP) install -r deploy/requirements.txt
	$(PIP) install --no-deps --editable .
	@touch $@

.venv/installed-dev: .venv/installed tests/requirements.txt
	$(PIP) install $(TOOL_FLAGS) -r tests/requirements.txt
	@touch $@

.venv/installed-peers: .venv/installed-dev tests/requirements-peers.txt
	$(PIP) install $(TOOL_FLAGS) -r tests/requirements-peers.txt
	@touch $@
