PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install

.PHONY: run test lint

run: .venv/installed
	$(BIN)/python app.py $(ARGS)

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Swara needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: requirements.txt requirements-dev.txt requirements-judges.txt requirements-korean.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch .venv/installed $@
