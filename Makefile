PYTHON ?= python3
JOBS ?= 3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint torch bench faults slow collectors fuzz manual

demo: .venv/.installed
	$(BIN)/fadecast demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

torch: .venv/.torch

bench: .venv/.torch .venv-peers/.installed
	$(BIN)/python -m benchmarks.race $(ARGS)

faults: .venv/.dev
	$(BIN)/python -m tools.faults $(ARGS)

slow: .venv/.dev
	$(BIN)/pytest -m slow tests/daemon $(ARGS)

collectors: .venv/.dev
	$(BIN)/pytest -m slow tests/collectors $(ARGS)

manual: .venv/.dev
	$(BIN)/pytest -m 'slow or not slow' tests/manual $(ARGS)

fuzz: .venv/.dev
	$(BIN)/python -m fuzz $(ARGS)

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[dev]'
	touch $@

.venv/.torch: .venv/.dev
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[torch]'
	touch $@

# Quix Streams pins its own confluent-kafka, so the peers live apart.
.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(INSTALL) -r $<
	touch $@
