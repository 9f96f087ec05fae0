name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --locked --out dist
      - name: Install the wheel, and rename a symbol with it
        shell: bash
        run: |
          python -m pip install --no-index --find-links dist renym
          mkdir "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          echo 'def load(): ...' > store.py
          echo 'from store import load' > app.py
          renym rename store.load fetch --apply
          python -c 'from app import fetch'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          command: sdist
          args: --out dist
      - name: Build and run it from the archive alone
        run: python -m pip install dist/*.tar.gz && renym --version
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
