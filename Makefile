# Each target sets up .venv by itself. Pass options as in: make benchmark ARGS="--datasets wine"
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
COMMITTED := paper audit breadth shrinkage sweeps

.PHONY: benchmark $(COMMITTED) report test lint speed lock

benchmark: $(INSTALLED)
	$(BIN)/harness run benchmark --skip-unreachable $(ARGS)

$(COMMITTED): $(INSTALLED)
	$(BIN)/harness run $@ $(ARGS)

report: $(INSTALLED)
	for file in results/*/manifest.json; do $(BIN)/harness report "$$(basename "$${file%/*}")" || exit 1; done
	$(BIN)/python docs/update_readme.py

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

speed: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[speed]"
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/speed.py $(ARGS)

# The fewest forks give every Python the same libraries, and so the same numbers.
lock: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.14 --upgrade \
		--extra cluster --extra dev --fork-strategy fewest \
		--no-header --no-annotate --output-file requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
