name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    name: Every check, on Linux
    runs-on: ubuntu-latest
    # Ubuntu has Chromium and Firefox only as snaps.
    container: rust:1.95-trixie
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: .ci/run

  tests:
    name: Tests on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo test --workspace --no-fail-fast

  narrow:
    name: Type check for 32 bits
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y gcc-multilib
      - run: rustup default 1.95 && rustup target add i686-unknown-linux-gnu
      - run: cargo check --target i686-unknown-linux-gnu
