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
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The tests know Debian 12's drivers, and the lints are those of one Rust release.
    container:
      image: rust:1.95-bookworm
      # Tests kill child processes, which something must reap, and MPI needs shared memory.
      options: --init --shm-size 1g
    env:
      # The runner's disk is small.
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # scripts/cross-check installs the oldest supported Rust with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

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
