PYTHON ?= 3.15
BIN := .venv/bin
UV := .uv/bin/uv
export UV_SYSTEM_CERTS := 1
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --constraints requirements.lock
# PyPI's torch brings several GB of CUDA libraries. Where this index is empty or out of reach, that one is installed.
TORCH_INDEX ?= $(if $(wildcard /dev/nvidiactl /dev/dxg),,https://download.pytorch.org/whl/cpu)

.PHONY: install sandbox tools test lint demo bench soak lock

install: sandbox .venv/installed

$(UV): requirements.lock
	python3 -m venv .uv
	.uv/bin/python -m pip install --quiet --constraint requirements.lock uv
	touch $@

# uv would compile thousands of modules that are never imported.
NEVER_IMPORTED := /tests?/|/torch/testing/|/transformers/models/(?!auto|llama|qwen2/)|/devtools/|_schemas/(?!core|v2022)
.venv/installed: pyproject.toml $(UV)
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null \
		|| $(UV) venv --quiet --clear --python $(PYTHON) .venv
	@[ -z '$(TORCH_INDEX)' ] || UV_HTTP_RETRIES=1 $(INSTALL) --no-deps --default-index '$(TORCH_INDEX)' torch 2>/dev/null \
		|| echo "No torch for the CPU from $(TORCH_INDEX); taking PyPI's, which brings CUDA."
	$(INSTALL) --editable '.[dev]'
	-@$(BIN)/python -W ignore -m compileall -qq -j0 -x '$(NEVER_IMPORTED)' .venv/lib sargam.py bot worker index
	touch $@

sandbox:
	@[ "$$(uname)" = Linux ] || { echo 'Sargam needs Linux. docs/install.md covers Docker and WSL.' >&2; exit 2; }
	@.ci/need bubblewrap bwrap

tools: $(UV)
	@xargs .ci/need < .ci/packages
	@npm ls --prefix .ci/node >/dev/null 2>&1 \
		|| npm install --prefix .ci/node --loglevel error --engine-strict --no-package-lock --ignore-scripts
	@.ci/old-pythons $(UV)
	@.ci/llama-cpp

# Two processes more than there are cores, since many tests wait for a server or a time limit.
test: tools .venv/installed
	$(BIN)/python -m pytest -q --numprocesses $$(($$(nproc) < 6 ? $$(nproc) + 2 : 8)) --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/zizmor --offline --quiet action.yml examples/workflows/*.yml
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

demo: install
	$(BIN)/python -m examples.demo

# make bench CLONES=folder [HALF=sealed] [EVERY=1]; with CASES=cases.jsonl CASES_PYTHON=env/bin/python, the small fixes
HALF ?= open
EVERY ?= 4
RESULTS ?= .bench/$(shell git rev-parse --short HEAD)
REAL = --clones $(CLONES) --cases $(CASES) --python $(CASES_PYTHON)
bench: install
ifndef CASES
	$(BIN)/python -m bench.branches --clones $(CLONES) --half $(HALF) --every $(EVERY) --by sargam,fixer --results $(RESULTS)
else
	$(BIN)/python -m bench.repairs --quixbugs $(REAL) --every $(EVERY) --results $(RESULTS)
	$(BIN)/python -m bench.validation $(REAL) --every 11 --candidates 600 --compared 3
	$(BIN)/python -m bench.footprint $(REAL)
	$(BIN)/python -m bench.latency
endif

soak: tools .venv/installed
	$(BIN)/python -m bench.soak

# The CUDA libraries are left out: torch pins those itself, where it needs them.
lock: $(UV)
	$(UV) pip compile --quiet --extra dev --python-version 3.15 --no-header --no-annotate --upgrade pyproject.toml \
		--output-file .uv/resolved.txt
	grep -viE '^(nvidia|cuda|triton)' .uv/resolved.txt > requirements.lock
