PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test search lint benchmark figures signatures reference

demo: .venv/installed
	$(BIN)/priorly compare src/priorly/data/datasets/penguins.csv --target species

# Each worker has one core, on which BLAS threads would only wait for each other.
test: .venv/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2

# The property tests, on ten times as many examples and on new ones each time.
search: .venv/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m hypothesis --hypothesis-profile search

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(SUITES)

figures: .venv/installed
	$(BIN)/python docs/figures.py

signatures: .venv/installed
	$(BIN)/python tests/usual_signatures.py

# Needs R; the script says which packages.
reference: .venv/installed
	Rscript tests/reference/generate.R \
		"$$($(BIN)/python -c 'import sklearn.datasets.data as data; print(data.__path__[0])')"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
