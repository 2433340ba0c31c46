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
