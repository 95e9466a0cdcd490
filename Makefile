# `make dataset` and `make test` set up .venv by themselves.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := requirements/dev.txt

.PHONY: dataset test lint benchmark lock

dataset: $(VENV)/.package  ## ARGS="--samples 100" goes to `parol6 generate`
	$(BIN)/parol6 generate $(ARGS)

test: $(VENV)/.tools
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.tools  ## DESCRIPTION is the maker's ROS package; see docs/performance.md
	$(if $(DESCRIPTION),,$(error Give the maker's package: make benchmark DESCRIPTION=DIR))
	$(PIP) -c $(LOCK) mujoco
	$(BIN)/python -m benchmarks.dataset $(DESCRIPTION)

lock:  ## needs uv
	uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--extra test setup.py requirements/dev.in -o $(LOCK)

# Where PyBullet has no wheel it is compiled, and it must find NumPy then to return arrays.
$(VENV)/.package: $(LOCK) setup.py
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). On Python 3.12 and later, PyBullet compiles for some minutes."
	$(PIP) -c $(LOCK) numpy setuptools wheel
	$(PIP) -c $(LOCK) --no-build-isolation --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.package
	$(PIP) -r $(LOCK)
	@touch $@
