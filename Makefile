PYTHON ?= python3
BIN := .venv/bin

.PHONY: install sandbox tools test lint demo bench soak lock

install: sandbox .venv/installed

# pip would compile on one core, and thousands of modules that are never imported.
NEVER_IMPORTED := /tests?/|/torch/testing/|/transformers/models/(?!auto|llama|qwen2/)|/devtools/|_schemas/(?!core|v2022)
.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable '.[dev]'
	-@$(BIN)/python -m compileall -qq -j0 -x '$(NEVER_IMPORTED)' .venv/lib sargam.py bot worker index
	touch $@

sandbox:
	@[ "$$(uname)" = Linux ] || { echo 'Sargam needs Linux. docs/install.md covers Docker and WSL.' >&2; exit 2; }
	@.ci/need bubblewrap bwrap

tools:
	@xargs .ci/need < .ci/packages
	@[ -d .ci/node/node_modules ] || npm install --prefix .ci/node --silent --no-package-lock --ignore-scripts

# One process more than there are cores, since many tests wait for a server or a time limit.
test: tools .venv/installed
	$(BIN)/python -m pytest -q --numprocesses $$(($$(nproc) < 7 ? $$(nproc) + 1 : 8)) --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/zizmor --offline --quiet action.yml examples/workflows/*.yml
	$(BIN)/mypy

demo: install
	$(BIN)/python -m examples.demo

# make bench CLONES=folder CASES=cases.jsonl CASES_PYTHON=env/bin/python [EVERY=1]
EVERY ?= 4
RESULTS ?= .bench/$(shell git rev-parse --short HEAD)
REAL = --clones $(CLONES) --cases $(CASES) --python $(CASES_PYTHON)
bench: install
	$(BIN)/python -m bench.repairs --quixbugs $(REAL) --every $(EVERY) --results $(RESULTS)
	$(BIN)/python -m bench.validation $(REAL) --every 11 --candidates 600 --compared 3
	$(BIN)/python -m bench.footprint $(REAL)
	$(BIN)/python -m bench.latency

soak: tools .venv/installed
	$(BIN)/python -m bench.soak

# The CUDA libraries are left out: torch pins those itself, where it needs them.
lock: .venv/installed
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia|cuda|triton)' > requirements.lock
