PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: prove test test-slow lint bench wheel-check clean

prove: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/warpproof prove --html build/report.html --json build/results.json $(ARGS)

# Many tests start the command, which is slow where Python is told to keep no bytecode.
unexport PYTHONDONTWRITEBYTECODE

test: $(VENV)/.installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n auto -m "not slow" $(ARGS)

test-slow: $(VENV)/.installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n auto --dist loadfile -m slow $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python benchmarks/solvers.py $(ARGS)

wheel-check: $(VENV)/.installed
	PYTHON="$(PYTHON)" bash .ci/check-install wheel

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[nvrtc]'
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps nvidia-cutlass
	@touch $@ $(VENV)/.installed
