PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long lint

demo: .venv/installed
	$(BIN)/fairlog demo

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

HISTORIES ?= 10000
test-long: .venv/installed
	$(BIN)/python -m tests.properties.run --count $(HISTORIES)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
