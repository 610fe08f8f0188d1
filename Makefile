PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# A process for each core. Each may start a Kafka of its own, so more would need much memory.
SPREAD := --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder
# numba's cache misses a change in another file than the kernel's own.
FORGET_KERNELS := find engine stream_app -name '*.nb[ic]' -delete

.PHONY: demo install test check minimums lint kafka peers docs lock

demo: install  ## Run a simulated network through the whole pipeline
	@$(BIN)/beliefstream demo

install: .venv/.product  ## Leave the command in .venv/bin/beliefstream

test: .venv/.test  ## Run every test
	$(BIN)/python -m pytest $(SPREAD)

check: lint  ## Lint, and run the tests that need no server
	$(BIN)/python -m pytest $(SPREAD) -m 'not server'

minimums: .venv/.test  ## Run those tests with the oldest version of each library that we claim
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/minimums
	$(BIN)/uv pip compile pyproject.toml --extra msk --resolution lowest-direct --no-deps --quiet \
		--python $(BIN)/python > .venv/minimums/oldest.txt
	$(BIN)/uv pip install --quiet --python .venv/minimums --constraint .venv/minimums/oldest.txt \
		--editable '.[test]'
	NUMBA_CACHE_DIR=.venv/minimums/numba .venv/minimums/bin/python -m pytest -m 'not server'

lint: .venv/.test  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: install  ## Run Apache Kafka on localhost:9092 (needs Java 17 and Maven)
	@$(BIN)/python -m benchmarks.local_kafka

peers: .venv/.peers  ## Install what the benchmarks compare against

docs: install  ## Write the references of the settings and the engine again
	$(BIN)/python -m docs.reference > docs/engine.md
	sed '/^| Setting |/,$$d' docs/settings.md > docs/settings.new
	$(BIN)/python -m stream_app.settings.reference >> docs/settings.new
	mv docs/settings.new docs/settings.md

lock: .venv/.test  ## Pin the newest versions that fit pyproject.toml
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing beliefstream and its libraries into .venv ..."
	@$(INSTALL) .
	@$(FORGET_KERNELS)
	@$(BIN)/python -m compileall -q engine stream_app
	@touch $@

.venv/.test .venv/.peers: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@$(FORGET_KERNELS)
	@touch $@
