name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # Makes `ln -s` create symbolic links in Git Bash.
  MSYS: winsymlinks:nativestrict

jobs:
  all-checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - run: .ci/run

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: rustup default stable
      - run: cargo test --locked

  build:
    if: github.event_name == 'push'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: rustup default stable && pip install 'maturin>=1.9,<2'
      - name: Build the command and its wheel
        run: |
          maturin build --release --locked --out dist
          pip install --no-index dist/promptc_cli-*.whl
          promptc check
          promptc man >dist/promptc.1
          cp "$(python -c 'import shutil; print(shutil.which("promptc"))')" dist/
      - name: Build the Python package
        run: |
          maturin build --release --locked --out dist --manifest-path bindings/python/Cargo.toml
          pip install --no-index dist/promptc_sdk-*.whl
          python -c 'import promptc; promptc.Pack.builtin().build("gpt-5")'
      - uses: actions/upload-artifact@v4
        with:
          name: promptc-${{ runner.os }}-${{ runner.arch }}
          path: dist
