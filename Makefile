PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install
PIP := $(INSTALL) --quiet --constraint constraints.txt

CYTHON_SOURCES := $(sort $(shell find tickwright -name '*.pyx' -o -name '*.pxd'))
COMPILED_PYTHON := $(wildcard $(patsubst %.pxd,%.py,$(filter %.pxd,$(CYTHON_SOURCES))))
NATIVE_SOURCES := hatch_build.py $(CYTHON_SOURCES) $(COMPILED_PYTHON) $(shell find tickwright -name '*.h')
NATIVE_MODULES := $(subst /,.,$(basename $(filter %.pyx,$(CYTHON_SOURCES))))

# The commit that `make bench` compares with: the last release.
BASELINE := bf5d9f10f279fd1e9072badaf85c927ef409f2a6
BASELINE_VENV := build/baseline/$(BASELINE)

.PHONY: play kernels test seeds lint docs proto bench wheel constraints

play:
	$(PYTHON) run.py play

# Compiled first, or each test process would compile them all for itself.
kernels: $(VENV)/.dev
	$(BIN)/python -m compileall -q tickwright
	$(BIN)/tickwright compile

test: kernels node_modules
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m 'not more_seeds'

seeds: kernels
	$(BIN)/python -m pytest --numprocesses 2 -m more_seeds tests/test_cluster_simulation.py

lint: $(VENV)/.dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	for package in $(wildcard tickwright/templates/*/my_game); do project=$${package%/*}; \
		MYPYPATH=$$project $(BIN)/mypy --explicit-package-bases \
			$$(find $$project -name '*.py' -not -path '*/tests/*') || exit; done
	$(BIN)/stubtest --concise --ignore-disjoint-bases --mypy-config-file pyproject.toml \
		--allowlist scripts/stubtest_allowlist.txt $(NATIVE_MODULES)
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate_proto.py --check
	$(BIN)/python scripts/unity_meta.py --check
	scripts/lint_csharp.sh
	for system in linux macos windows; do \
		$(BIN)/cibuildwheel --platform $$system --print-build-identifiers >/dev/null || exit; done
	@if [ -n "$$CI" ] || command -v actionlint >/dev/null; then actionlint; \
		else echo "actionlint is not installed, so the workflows cannot be checked" >&2; fi
	node_modules/.bin/tsc
	node_modules/.bin/prettier --log-level warn --check '{tickwright,tests,benchmarks}/**/*.js' '!**/descriptors.js'

docs: $(VENV)/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

proto: $(VENV)/.dev
	$(BIN)/python scripts/generate_proto.py
	$(BIN)/tickwright generate arena --lang csharp --out csharp/Samples~/Arena
	$(BIN)/python scripts/unity_meta.py

bench: $(VENV)/.dev $(BASELINE_VENV)/.installed
	$(BIN)/python benchmarks/swarm.py --chart docs/images/swarm.svg
	$(BIN)/python benchmarks/latency.py --relay
	for script in logins td moba combat netcode prediction matchmaking recovery overload rooms scale leaderboards age worlds \
		assets sleeping csharp; do \
		$(BIN)/python benchmarks/$$script.py || exit; done
	for script in capacity latency native startup restart; do \
		$(BIN)/python benchmarks/$$script.py --baseline $(BASELINE_VENV)/bin/python || exit; done

wheel: $(VENV)/.dev
	rm -rf dist
	$(BIN)/python -m build --wheel

# Pins whatever the environment has now. Upgrade there first.
constraints: $(VENV)/.dev
	$(BIN)/python scripts/pin_versions.py > constraints.txt

# Only for checking the browser's code; nothing from it is shipped. Without npm those tests skip.
node_modules: package.json
	@if command -v npm >/dev/null; then npm install --silent && touch $@; \
		else echo "npm is not installed, so the JavaScript cannot be checked" >&2; fi

$(BASELINE_VENV)/.installed: | $(BIN)/python
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt 'git+file://$(CURDIR)@$(BASELINE)'
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Tickwright needs Python 3.11 or newer: make PYTHON=python3.11" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

# Installing compiles the native modules that have changed. `.runtime` tells run.py so.
$(VENV)/.dev: pyproject.toml constraints.txt $(NATIVE_SOURCES) | $(BIN)/python
	@echo "Installing Tickwright and its development tools into $(VENV)"
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/.runtime
