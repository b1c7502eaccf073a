PYTHON ?= python3
BIN := .venv/bin

.PHONY: install sandbox test test-jobs test-rest lint demo bench lock

install: .venv/installed sandbox

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

sandbox:
	@.ci/need bubblewrap bwrap

test: install
	@.ci/need postgresql '/usr/lib/postgresql/*/bin/initdb'
	@$(MAKE) --no-print-directory --jobs=2 --output-sync test-jobs test-rest

# The App's end-to-end tests take as long as all the others, and leave a core idle.
test-jobs:
	$(BIN)/python -m pytest -q tests/bot/jobs

test-rest:
	$(BIN)/python -m pytest -q --ignore=tests/bot/jobs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: install
	$(BIN)/python -m examples.demo

# make bench CLONES=folder CASES=cases.jsonl CASES_PYTHON=env/bin/python [EVERY=1]
EVERY ?= 4
bench: install
	$(BIN)/python -m bench.repairs --quixbugs --clones $(CLONES) --cases $(CASES) --python $(CASES_PYTHON) \
		--every $(EVERY) --results .bench/$(shell git rev-parse --short HEAD)

# The CUDA libraries are left out: torch pins those itself, where it needs them.
lock: .venv/installed
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -viE '^(nvidia|cuda|triton)' > requirements.lock
