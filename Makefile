PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test test-long test-faults lint

demo: .venv/installed
	$(BIN)/fairlog demo

docs: .venv/installed
	$(BIN)/python -m tools.reference

# Reordered, the files with one long test each would run last and together, and two have three brokers.
test: lint
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

HISTORIES ?= 10000
test-long: .venv/installed
	$(BIN)/python -m tests.properties.run --count $(HISTORIES)

FAULTS ?= 200
JOBS ?= 100000
SEED ?= 1
test-faults: .venv/installed
	$(BIN)/python -m tests.faults.run --faults $(FAULTS) --jobs $(JOBS) --seed $(SEED)
	$(BIN)/python -m tests.faults.run --embedded --faults 100 --jobs 20000 --seed $(SEED)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
