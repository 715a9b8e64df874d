# `make demo` and `make test` need Python 3.10 or later and GCC or Clang.
# The emulated, sanitized and cross-built targets need Debian and scripts/install-tools.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
SOURCES := setup.py pyproject.toml $(shell find csrc -type f) $(shell find src -name '*.pyx' -o -name '*.px[di]')
QUICK_SUITE := -m pytest -n auto -m "not slow" --ignore tests/ecosystem $(ARGS)

# Where Debian's ccache is installed, every clone and Python version shares the kernels' objects.
export PATH := /usr/lib/ccache:$(PATH)

.PHONY: help build demo test test-ecosystem test-arm test-armv7 test-old-x86 \
	test-avx512 test-windows lint sanitize fuzz bench bench-sweep bench-arm wheels clean

help: ## list the targets; ARGS reaches pytest or the benchmark
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' Makefile

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"

$(VENV)/built: $(SOURCES) | $(BIN)/python
	@echo "Compiling the kernels, which takes about 7 minutes on 2 cores."
	$(INSTALL) --editable . --group dev
	@touch $@

build: $(VENV)/built ## make the venv, and build the package in place

demo: build ## auto-contrast of a photograph, or of IMAGE=path
	$(BIN)/python examples/demo.py $(if $(IMAGE),"$(IMAGE)")

test: build ## the suite, on every ISA that this CPU has
	$(BIN)/python -m pytest -n auto $(ARGS)

# Separate from `make test`: on Linux, PyPI's torch brings several GB of CUDA libraries. To avoid
# them, set PIP_EXTRA_INDEX_URL to PyTorch's index of CPU builds.
$(VENV)/ecosystem: pyproject.toml | $(VENV)/built
	$(INSTALL) torch==2.13.0 --group ecosystem
	@touch $@

test-ecosystem: build $(VENV)/ecosystem ## install PyTorch, ONNX, Dask and xarray, and test with them
	$(BIN)/python -m pytest -n auto tests/ecosystem $(ARGS)

test-arm: ## the suite on an emulated Raspberry Pi 4, or on the core that QEMU_CPU names
	MINMAX_EXPECT_ISA=neon scripts/emulate arm64 $(QUICK_SUITE)

test-armv7: ## the suite on an emulated 32-bit Raspberry Pi 2, and the self-check without NEON
	MINMAX_EXPECT_ISA=neon scripts/emulate armhf $(QUICK_SUITE)
	MINMAX_EXPECT_ISA=scalar QEMU_CPU=cortex-a7,neon=off scripts/emulate armhf \
		-m pytest tests/runtime/test_config.py -k isa
	QEMU_CPU=cortex-a7,neon=off scripts/emulate armhf -m minmax

test-old-x86: ## the suite on emulated x86 CPUs without AVX2, and without AVX-512
	MINMAX_EXPECT_ISA=sse4 QEMU_CPU=SandyBridge,check=off scripts/emulate amd64 $(QUICK_SUITE)
	MINMAX_EXPECT_ISA=avx2 QEMU_CPU=Haswell,check=off scripts/emulate amd64 $(QUICK_SUITE)

test-avx512: build ## the suite with AVX-512 emulated on generic vectors; needs AVX2 and GCC
	$(BIN)/python scripts/emulate_avx512.py $(ARGS)

test-windows: ## build for Windows, and run the self-check under wine
	scripts/test-windows

lint: build $(VENV)/ecosystem ## ruff, mypy, stubtest, cython-lint, clang-format, and checks of layers and mutants
	$(INSTALL) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml minmax._minmax
	PATH=$(BIN):$$PATH cython-lint $$(git ls-files '*.pyx' '*.px[di]')
	$(BIN)/clang-format --dry-run --Werror $$(git ls-files '*.[ch]' '*.inc')
	$(BIN)/python scripts/check_layers.py
	$(BIN)/python scripts/mutate.py --check

sanitize: build ## the suite under ASan and UBSan, and the threaded tests under TSan
	$(BIN)/python scripts/sanitize.py $(ARGS)

fuzz: build ## the fuzzers, for SECONDS
	$(BIN)/python scripts/fuzz.py $(SECONDS) $(ARGS)

bench: build ## time the suites beside each installed peer; pip's --group peers installs them
	$(BIN)/python benchmarks/compare.py $(ARGS)

bench-sweep: build ## time random calls beside NumPy, each option, the thread pool and cache aliasing
	$(BIN)/python benchmarks/random_benchmark.py $(ARGS)
	$(BIN)/python benchmarks/options.py
	$(BIN)/python benchmarks/threads.py
	$(BIN)/python benchmarks/cache_aliasing.py

bench-arm: build ## count Arm instructions beside NumPy's, under emulation
	$(BIN)/python benchmarks/instruction_counts.py $(ARGS)

wheels: ## manylinux wheels for x86_64, aarch64 and armv7l, into wheelhouse/
	for arch in amd64 arm64 armhf; do scripts/build-wheel $$arch || exit; done

clean: ## remove the venv and everything built
	rm -rf $(VENV) build dist wheelhouse src/*.egg-info src/minmax/*.c src/minmax/*.so
