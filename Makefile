# Each target sets up .venv by itself. Pass options as in: make benchmark ARGS="--datasets wine"
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
BASELINE ?= ../shared/baseline_sweep.py
COMMITTED := paper audit breadth shrinkage

.PHONY: benchmark $(COMMITTED) report test lint speed lock

benchmark: $(INSTALLED)
	$(BIN)/harness run benchmark --skip-unreachable $(ARGS)

$(COMMITTED): $(INSTALLED)
	$(BIN)/harness run $@ $(ARGS)

report: $(INSTALLED)
	for folder in results/*/; do $(BIN)/harness report "$$(basename "$$folder")" || exit 1; done
	$(BIN)/python docs/update_readme.py

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

speed: $(INSTALLED)
	$(BIN)/pip install --quiet --no-deps wideboost==0.4.2
	$(BIN)/python benchmarks/speed.py $(BASELINE)

lock: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --all-extras --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
