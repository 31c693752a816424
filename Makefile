PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick long lint

demo: $(VENV)/installed
	$(BIN)/hwfront frontier telescope-correlator

test quick long: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -rs -n auto --dist worksteal $(SELECTION)

test: SELECTION := -m "not long"
quick: SELECTION := -m "not slow and not long"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/installed
