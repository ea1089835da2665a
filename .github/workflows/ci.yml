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
      - uses: actions/setup-node@v4
        with: {node-version: 24}
      - run: rustup default stable && pip install 'maturin>=1.9,<2'
      - name: Build the command's wheel
        run: |
          maturin build --locked --out dist
          pip install --no-index dist/promptc_cli-*.whl
          promptc check
          promptc man >dist/promptc.1
      - name: Copy the command from its wheel
        if: runner.os != 'Linux'
        run: cp "$(python -c 'import shutil; print(shutil.which("promptc"))')" dist/
      - name: Build the static command
        if: runner.os == 'Linux'
        env:
          # With `--target`, the flag does not apply to build scripts and macros, which cannot be static.
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          cargo build --locked --profile dist --target x86_64-unknown-linux-gnu
          cp target/x86_64-unknown-linux-gnu/dist/promptc dist/
          file dist/promptc | grep static
          dist/promptc check
      - name: Build the Python package
        run: |
          maturin build --locked --out dist --manifest-path bindings/python/Cargo.toml
          pip install --no-index dist/promptc_sdk-*.whl
          python -c 'import promptc; promptc.Pack.builtin().build("gpt-5")'
      - name: Build the Node addon
        working-directory: bindings/js
        run: |
          npm ci
          npm run build -- --only addon
          node -e 'require(`./dist/promptc-${process.platform}-${process.arch}.node`).Pack.loadBuiltin().checkPack()'
      - uses: actions/upload-artifact@v4
        with:
          name: promptc-${{ runner.os }}-${{ runner.arch }}
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ runner.os }}-${{ runner.arch }}
          path: bindings/js/dist/*.node

  javascript-package:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 24}
      - uses: actions/download-artifact@v4
        with: {pattern: addon-*, merge-multiple: true, path: bindings/js/dist}
      - run: rustup default stable && rustup target add wasm32-unknown-unknown
      - name: Build the tarball, with the addon of each system
        working-directory: bindings/js
        run: |
          npm ci
          npm run build -- --only wasm
          node -e 'require("./dist/node.cjs").Pack.builtin().check()'
          node --no-addons -e 'require("./dist/node.cjs").Pack.builtin().build("gpt-5")'
          npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: promptc-sdk-javascript
          path: bindings/js/*.tgz
