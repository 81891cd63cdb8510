PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark figures

demo: .venv/installed
	$(BIN)/priorly compare src/priorly/data/datasets/penguins.csv --target species

# Each worker has one core, on which BLAS threads would only wait for each other.
test: .venv/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(SUITES)

figures: .venv/installed
	$(BIN)/python docs/figures.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
