# Builds and tests a wheel for each platform and Python. The options are in pyproject.toml.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
          - runner: ubuntu-24.04-arm
          # Homebrew's OpenMP would need the runner's own macOS; conda-forge's runs on older ones.
          - runner: macos-15
            tools: llvm-openmp
          - runner: macos-15-intel
            tools: llvm-openmp
          - runner: windows-2025
            tools: gcc_impl_win-64 libgomp
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - if: matrix.tools
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: ${{ matrix.tools }}
          init-shell: bash

      - name: Name the OpenMP library
        if: runner.os == 'macOS'
        run: echo "OpenMP_ROOT=$CONDA_PREFIX" >> "$GITHUB_ENV"

      - name: Name the compiler
        if: runner.os == 'Windows'
        run: |
          cygpath --windows "$CONDA_PREFIX/Library/bin" >> "$GITHUB_PATH"
          echo "CC=x86_64-w64-mingw32-gcc" >> "$GITHUB_ENV"

      - uses: pypa/cibuildwheel@v3.3.0

      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
