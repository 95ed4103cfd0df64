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

.venv/peers: .venv/ready $(wildcard tests/peers/*.txt)
	$(PIP) --requirement tests/peers/installed.txt
	$(PIP) --no-deps --no-compile --ignore-requires-python --upgrade --target .cache/sources --requirement tests/peers/unpacked.txt
	$(BIN)/python -m pip download --quiet --no-deps --no-binary attrs,hydra-core,omegaconf --dest .cache/suites --requirement tests/peers/suites.txt
	$(BIN)/hf download --quiet distilbert/distilgpt2 config.json model.safetensors tokenizer.json tokenizer_config.json
	for archive in .cache/suites/*.tar.gz; do tar -xzf $$archive -C .cache/suites || exit; done
	touch $@
