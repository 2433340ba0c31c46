name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        job: [lint, test, install, cross]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The tests know Debian 12's drivers, and the lints are those of one Rust release.
    container:
      image: rust:1.95-bookworm
      # Tests kill child processes, which something must reap, and MPI needs shared memory.
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # It installs the linters and the oldest supported Rust.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: ${{ matrix.job }}-rust-1.95-${{ hashFiles('Cargo.lock', 'scripts/**') }}
      - run: .ci/run ${{ matrix.job }}

  android:
    # This image has an NDK, which ANDROID_NDK_HOME names, and Android's SDK.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: scripts/android target/android
      - uses: actions/upload-artifact@v4
        with:
          name: anycl-android
          path: target/android
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "8.11.1"
      - run: gradle --project-dir bindings/android/example assembleDebug
