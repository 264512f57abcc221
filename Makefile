# Each target creates the environment in $(VENV), installs what it needs and builds first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# TARGETS=avx2 builds that instruction set and scalar alone. DEBUG is `plain`, `bounds` or `sanitize`.
TARGETS := $(TRUENO_TARGETS)
DEBUG := $(TRUENO_DEBUG)
# The tests read it too, to know which backends to expect.
export TRUENO_TARGETS = $(TARGETS)
CYTHON := $(shell find trueno_cy -name '*.pyx' -o -name '*.pxd')
SOURCES := setup.py trueno_cy/_ops/elementwise/table.py trueno_cy/_array/dtypes.py $(wildcard trueno_cy/csrc/tools/*_build.py) \
	$(CYTHON) $(shell find trueno_cy -name '*.[ch]')
SITE := import site; print(site.getsitepackages()[0])
PYTEST := -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

.PHONY: build demo test test-slow test-gpu test-model test-exhaustive test-libraries test-platforms wheel bench bench-gpu gpu-wheels gpu-offline gpu-build gpu-test lint docs stubs constants clean always
.PRECIOUS: $(VENV)/has-%

demo: build $(VENV)/has-demo
	$(BIN)/python examples/demo.py

test: build $(VENV)/has-test
	$(BIN)/python $(PYTEST) $(ARGS)

test-slow: build $(VENV)/has-test
	$(BIN)/python $(PYTEST) -m slow $(ARGS)

# On the GPU if there is one, and else on an emulated driver. One file has half of the work.
test-gpu: build $(VENV)/has-test
	$(BIN)/python -m tests.gpu.run $(PYTEST) --dist=worksteal -m "not slow" -k "gpu or cuda" $(ARGS)

test-model: build $(VENV)/has-test $(VENV)/has-model
	$(BIN)/python -m pytest tests/model $(ARGS)

test-exhaustive: build $(VENV)/has-test
	$(BIN)/python -m tests.exhaustive.sweep $(ARGS)

# The suites of NumPy, SciPy and scikit-learn, with those packages accelerated.
test-libraries: build $(VENV)/has-test
	$(BIN)/python -m tests.compiler.library_suites $(ARGS)

# Wheels for Windows, Arm, macOS and Python 3.14, run where an emulator can.
test-platforms: build $(VENV)/has-test
	$(BIN)/python -m tests.platforms.run $(ARGS)

# It is built from the sdist, so nothing stale gets in. On Linux, auditwheel adds the OpenMP library.
wheel: $(VENV)/has-wheel
	rm -rf build/wheel
	$(BIN)/python -m build --outdir build/wheel
	mkdir -p dist && cp build/wheel/*.tar.gz dist
ifeq ($(shell uname),Linux)
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
else
	cp build/wheel/*.whl dist
endif

bench: build $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-gpu: build
	$(BIN)/python -m benchmarks.gpu $(ARGS)

# For a GPU machine with no network. Run the first beforehand, and take the checkout and $(WHEELS) along.
GPU_PYTHON ?= python3.12
WHEELS := build/wheelhouse
STEPS ?= gpu-build gpu-test bench-gpu

gpu-wheels:
	$(MAKE) PYTHON=$(GPU_PYTHON) VENV=build/gpu/collector build/gpu/collector/has-build
	build/gpu/collector/bin/python -m tests.gpu.wheels $(WHEELS)

gpu-offline: export PIP_NO_INDEX = 1
gpu-offline: export PIP_FIND_LINKS = $(abspath $(WHEELS))
gpu-offline: build/gpu/offline/bin/pip
	$(MAKE) VENV=build/gpu/offline $(STEPS)

# A system's Python may come without pip, which can run from its own wheel. Its CuPy and PyTorch are the peers.
build/gpu/offline/bin/pip:
	$(GPU_PYTHON) -m venv --without-pip build/gpu/offline
	build/gpu/offline/bin/python $(or $(wildcard $(WHEELS)/pip-*.whl),$(error run `make gpu-wheels` first))/pip install --quiet pip
	$(GPU_PYTHON) -c '$(SITE)' > "$$(build/gpu/offline/bin/python -c '$(SITE)')/peers.pth"

gpu-build: build $(VENV)/has-gpu-test

gpu-test: gpu-build
	$(BIN)/python -m tests.gpu.run -m pytest --numprocesses=auto --maxprocesses=8 tests/gpu $(ARGS)

lint: build $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@PATH="$(BIN):$$PATH" cython-lint $(CYTHON)

docs: build $(VENV)/has-docs
	$(BIN)/sphinx-build -q -E -W --keep-going -b html docs build/docs
	$(BIN)/sphinx-build -q -W --keep-going -b doctest docs build/doctest

stubs:
	$(PYTHON) trueno_cy/csrc/tools/write_stubs.py

constants: $(VENV)/has-test
	$(BIN)/python trueno_cy/csrc/tools/fit_constants.py

clean:
	rm -rf build dist *.egg-info
	find trueno_cy \( -name '*.so' -o -name '*.dylib' \) -delete

build: build/stamp

# This file changes only when the switches do.
build/switches: always
	@mkdir -p build; echo '$(TARGETS) $(DEBUG)' | cmp -s - $@ || echo '$(TARGETS) $(DEBUG)' > $@

# The modules are built in place. A path file makes the checkout importable, and so its entry points.
build/stamp: $(SOURCES) build/switches $(VENV)/has-build
	@echo "Building; the first time takes a few minutes."
	TRUENO_DEBUG='$(DEBUG)' $(BIN)/python setup.py --quiet egg_info build_ext --inplace
	$(BIN)/python -m compileall -q trueno_cy
	pwd > "$$($(BIN)/python -c '$(SITE)')/trueno_cy.pth"
	touch $@

# Prints the requirements of one extra of pyproject.toml, or those of the build.
REQUIREMENTS := import sys, tomllib; p = tomllib.load(open("pyproject.toml", "rb")); \
	print(*p["project"]["optional-dependencies"].get(sys.argv[1], p["build-system"]["requires"]), sep="\n")

# llama.cpp is a fair peer only if it is built for this CPU.
$(VENV)/has-bench: export CMAKE_ARGS = -DGGML_NATIVE=ON

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c '$(REQUIREMENTS)' $* > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	mv $@.txt $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
