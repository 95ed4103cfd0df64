PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test check peers bench

demo: .venv/ready
	$(BIN)/python examples/train.py examples/conf/run.yaml --optimizer.lr=3e-4

test: .venv/ready
	$(BIN)/python -m pytest -q -n auto

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m setpoint lint src examples

# Large packages that some tests run against. Without them, those tests are skipped.
peers: .venv/peers

bench: .venv/ready
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

.venv/ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $@

.venv/peers: .venv/ready tests/peers/installed.txt tests/peers/unpacked.txt
	$(PIP) --requirement tests/peers/installed.txt
	$(PIP) --no-deps --no-compile --upgrade --target .cache/sources --requirement tests/peers/unpacked.txt
	touch $@
