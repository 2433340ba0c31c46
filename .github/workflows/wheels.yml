name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The oldest Python that the wheel serves.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - name: Check the size
        run: test "$(wc -c <dist/*.whl)" -lt 15000000
      - name: Test the wheel on the host's threads
        env:
          ANYCL_DEVICE: native
        run: |
          python -m pip install dist/*.whl ml_dtypes onnx pytest
          anycl --version
          python -m pytest -k native bindings/python/tests/test_{arrays,blas,models}.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
