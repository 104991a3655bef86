PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install --quiet
BENCHMARKS ?= $(filter-out measure brute_force engine_rivals cutoff_worlds mutants,$(basename $(notdir $(wildcard benchmarks/*.py))))
SEED ?= 13
SIZE ?= 300

.PHONY: demo test test-lowest lint docs site bench mutants

demo: $(VENV)/installed
	$(BIN)/causal-harm demo

test: $(VENV)/installed-test $(VENV)/installed-guide
	$(BIN)/python -m pytest -q -n auto --dist worksteal

test-lowest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[test]'
	.venv-lowest/bin/python -m pytest -q -n auto

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy .ci/planted_typo.py

docs: $(VENV)/installed-docs
	$(BIN)/python docs/generate.py

site: $(VENV)/installed-docs
	$(BIN)/python docs/build_site.py $(SITE_OPTIONS)

bench: $(VENV)/installed-bench
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py || exit; done

mutants: $(VENV)/installed-mutants
	$(BIN)/python benchmarks/mutants.py --seed $(SEED) --size $(SIZE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
