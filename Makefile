PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test soak install lint constraints

run: install
	$(BIN)/synth run

test: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup

soak: install
	$(BIN)/pytest -m soak --capture no tests/pipelines/execution/test_kills.py

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed -E 's/^torch[ =].*/torch==2.13.0/' > constraints.txt
