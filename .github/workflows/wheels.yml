name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels: # pyproject.toml has the matrix of Pythons, and the tests that each wheel must pass
    name: ${{ matrix.build }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { build: linux-x86_64, runner: ubuntu-24.04, arch: x86_64 }
          - { build: linux-aarch64, runner: ubuntu-24.04-arm, arch: aarch64 }
          - { build: linux-armv7l, runner: ubuntu-24.04-arm, arch: armv7l }
          - { build: macos-arm64, runner: macos-15, arch: arm64 }
          - { build: macos-x86_64, runner: macos-15-intel, arch: x86_64 }
          - { build: windows-x64, runner: windows-2025, arch: AMD64 }
    steps:
      - uses: actions/checkout@v6
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          CIBW_ARCHS: ${{ matrix.arch }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.build }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - name: Install from the sdist, and check the result
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install dist/*.tar.gz
          "$RUNNER_TEMP/venv/bin/python" -m minmax
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz

  release:
    if: github.ref_type == 'tag'
    needs: [wheels, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  publish: # PyPI must list this workflow and environment as a trusted publisher of minmax-simd
    if: github.ref_type == 'tag'
    needs: [wheels, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
