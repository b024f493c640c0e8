# Builds the binary, the wheels and the npm package for a tag, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, os: ubuntu-24.04 }
          - { platform: linux-arm64, os: ubuntu-24.04-arm }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: win32-x64, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: packages/python
          rust-toolchain: stable
          manylinux: 2_28
          args: --release --out wheels
      - name: Run a new project from the wheel
        run: |
          pip install --no-index packages/python/wheels/*.whl
          tooldef init "$RUNNER_TEMP/project" --python
          cd "$RUNNER_TEMP/project"
          tooldef call greet '{"name": "Ada"}'
      - name: Take the binary out of the wheel, which has the widest reach
        run: |
          python -m zipfile --extract packages/python/wheels/*.whl unpacked
          mkdir -p out/${{ matrix.platform }}
          cp unpacked/*.data/scripts/tooldef* out/${{ matrix.platform }}
          cp packages/python/wheels/*.whl out
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: out

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          path: built
          merge-multiple: true
      - name: Pack
        run: |
          mkdir dist
          cp built/*.whl dist
          binaries=()
          for binary in built/*/tooldef*; do
            platform=$(basename "$(dirname "$binary")")
            chmod +x "$binary"
            tar -czf "dist/tooldef-$platform.tar.gz" -C "built/$platform" .
            binaries+=("$platform=$binary")
          done
          node packages/node/pack.mjs dist "${binaries[@]}"
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
