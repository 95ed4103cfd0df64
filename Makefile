PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo bytecode test test-fresh test-slow test-newer-hydra check docs vscode peers bench

demo: .venv/demo
	$(BIN)/python examples/train.py examples/conf/run.yaml --optimizer.lr=3e-4
	@printf '\nA file with a typo, and a flag that clashes with its base. Nothing is trained:\n\n'
	! $(BIN)/python examples/train.py examples/conf/mistakes.yaml --steps=100
	@printf '\nWhere the learning rate came from:\n\n'
	$(BIN)/python examples/train.py examples/conf/run.yaml --optimizer.lr=3e-4 --explain optimizer.lr

# Many tests start a process. Each would compile the source anew where Python is told to write no bytecode.
bytecode: .venv/ready
	$(BIN)/python -m compileall -q src

test: bytecode
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m "not slow"

# `make test` as a newcomer runs it: in a copy of the source, with a new environment, no peers and no corpus.
test-fresh:
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$$copy" && \
	git init -q "$$copy" && git -C "$$copy" add --all && \
	env -u SETPOINT_CORPUS -u SETPOINT_NO_SKIPS -u PYTHONPATH $(MAKE) -C "$$copy" test

test-slow: bytecode .venv/peers
	$(BIN)/python -m pytest -q -n auto -m slow

# The environment has Hydra 1.3 and OmegaConf 2.3. This puts 1.4 and 2.4 in front of them.
test-newer-hydra: export PYTHONPATH := $(CURDIR)/.cache/newer-hydra
test-newer-hydra: bytecode .venv/peers
	$(BIN)/python -c "import hydra; assert hydra.__version__.startswith('1.4.')"
	$(BIN)/python -m pytest -q -n auto --dist worksteal tests/dialects/hydra tests/tools/test_hydra_runs.py \
		--ignore tests/dialects/hydra/test_corpus_programs.py --ignore tests/dialects/hydra/test_own_suites.py

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/generate.py --check
	$(BIN)/python -m setpoint lint src examples
	$(BIN)/python -m setpoint check README.md CONTRIBUTING.md docs $$(grep -rlE '^ +(python|torchrun) ' --include='*.py' examples)

# Writes the generated pages, and builds the manual in `site`. A broken link fails.
docs: .venv/ready
	$(BIN)/python docs/generate.py
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# Packages the VS Code extension as editors/vscode/setpoint.vsix.
vscode:
	cd editors/vscode && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	cp LICENSE editors/vscode/
	cd editors/vscode && node --check extension.js && node_modules/.bin/vsce package --allow-missing-repository --out setpoint.vsix

# Large packages that some tests run against. Without them, those tests are skipped.
peers: .venv/peers

bench: .venv/ready
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo: pyproject.toml | $(BIN)/python
	$(PIP) --editable . numpy
	touch $@

.venv/ready: pyproject.toml | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch $@

.venv/peers: .venv/ready $(wildcard tests/peers/*.txt)
	$(PIP) --requirement tests/peers/installed.txt
	rm -rf .cache/newer-hydra
	$(PIP) --no-deps --target .cache/newer-hydra --requirement tests/peers/newer_hydra.txt
	$(PIP) --no-deps --no-compile --ignore-requires-python --upgrade --target .cache/sources --requirement tests/peers/unpacked.txt
	$(PIP) --no-deps --no-compile --ignore-requires-python --upgrade --target .cache/newer-megatron --requirement tests/peers/newer_megatron.txt
	$(BIN)/python -m pip download --quiet --no-deps --no-binary attrs,hydra-core,omegaconf --dest .cache/suites --requirement tests/peers/suites.txt
	$(BIN)/hf download --quiet distilbert/distilgpt2 config.json model.safetensors tokenizer.json tokenizer_config.json
	for archive in .cache/suites/*.tar.gz; do tar -xzf $$archive -C .cache/suites || exit; done
	touch $@
