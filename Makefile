# `make dataset` and `make test` set up .venv by themselves.
PYTHON ?= python3
VENV ?= .venv
SUITE ?= dataset
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := requirements/dev.txt

# Without a sourced distro, tests get the real rclpy from wheels, where those exist.
HAS_WHEELS := import platform, sys; print(platform.machine() == "x86_64" and sys.version_info < (3, 13))
ifeq ($(ROS_DISTRO)$(shell $(PYTHON) -c '$(HAS_WHEELS)'),True)
ROS := $(VENV)/.ros
endif
WITH_ROS := . $(BIN)/activate && export OPENBLAS_NUM_THREADS=1 &&

.PHONY: dataset test lint benchmark lock

dataset: $(VENV)/.package  ## ARGS="--samples 100" goes to `parol6 generate`
	$(BIN)/parol6 generate $(ARGS)

test: $(VENV)/.tools $(ROS)
	$(WITH_ROS) python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.tools $(ROS)  ## docs/performance.md names each SUITE
	$(if $(DATA)$(filter-out dataset ros training,$(SUITE)),,$(error Give DATA=DIR))
	$(PIP) -c $(LOCK) mujoco
	$(WITH_ROS) python -m benchmarks.$(SUITE) $(DATA)

lock:  ## needs uv
	uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--extra test setup.py requirements/dev.in -o $(LOCK)
	uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		-c $(LOCK) requirements/ros.in -o requirements/ros.txt

# Where PyBullet has no wheel it is compiled, and it must find NumPy then to return arrays.
# That build fails under NumPy 2, so it stays out of pip's cache.
$(VENV)/.package: $(LOCK) setup.py
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). On Python 3.12 and later, PyBullet compiles for some minutes."
	$(PIP) -c $(LOCK) numpy setuptools wheel
	$(PIP) -c $(LOCK) --no-build-isolation --no-cache-dir pybullet
	$(PIP) -c $(LOCK) --no-build-isolation --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.package
	$(PIP) -r $(LOCK)
	@touch $@

# The wheels lack tf2_msgs, so ours is built and installed beside them.
$(VENV)/.ros: $(VENV)/.tools requirements/ros.txt $(wildcard test/interfaces/tf2_msgs/*.*)
	$(PIP) -r requirements/ros.txt
	$(WITH_ROS) export AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV" && \
		cmake -S test/interfaces/tf2_msgs -B $(VENV)/tf2_msgs -Wno-dev --log-level=ERROR \
			-DCMAKE_INSTALL_PREFIX="$$VIRTUAL_ENV" -DBUILD_TESTING=OFF && \
		cmake --build $(VENV)/tf2_msgs --parallel 2 --target install >/dev/null
	@touch $@
