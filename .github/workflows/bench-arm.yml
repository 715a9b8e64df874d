name: Benchmark on Arm

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    defaults:
      run:
        shell: bash # with pipefail, so that tee hides no failure
    steps:
      - uses: actions/checkout@v6
      - run: make build
      - run: .venv/bin/pip install bottleneck numbagg onnx onnxruntime opencv-python-headless scipy
      - run: .venv/bin/python -m minmax | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - run: make --silent bench ARGS="--json comparison.json" | tee -a "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: comparison-arm
          path: comparison.json
