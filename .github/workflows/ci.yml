name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all-checks:
    runs-on: ubuntu-24.04
    container: debian:12 # the emulated targets take their CPython from Debian
    timeout-minutes: 45
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - run: apt-get -qq update && apt-get -qq install -y ca-certificates git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$PWD"
      - run: bash .ci/run

  other-x86:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test-old-x86, test-avx512]
    steps:
      - run: apt-get -qq update && apt-get -qq install -y ca-certificates git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$PWD"
      - run: scripts/install-tools
      - run: make ${{ matrix.target }}

  versions:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.10", numpy: "numpy==1.24.*" }
          - { runner: ubuntu-24.04, python: "3.14t", numpy: numpy }
          - { runner: ubuntu-24.04-arm, python: "3.13", numpy: numpy }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --upgrade pip
      - run: python -m pip install . --group test "${{ matrix.numpy }}"
      - run: python -m pytest -n auto
