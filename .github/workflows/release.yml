# A tag such as v1.2.3 drafts a GitHub release. Started by hand, it only builds and packs.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The container sets the oldest glibc that the binary needs: 2.36.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1-bookworm" }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          # With the C runtime linked in, users need no redistributable.
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build, and run the demo
        run: >-
          cargo run --profile packed --locked --package hawser-mcp --features quick-start
          --target "$TARGET" -- demo
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: |
            target/${{ matrix.target }}/packed/hawser
            target/${{ matrix.target }}/packed/hawser.exe
          if-no-files-found: error

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag hawser .
      - name: Serve
        run: |
          docker run --detach --env "HAWSER_TOKEN=$(openssl rand -hex 32)" --publish 127.0.0.1:8080:8080 hawser
          curl --fail --retry 10 --retry-all-errors http://localhost:8080/health

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: "*-*-*"
          path: binaries
      - name: Pack
        env:
          NPM_NAME: ${{ vars.NPM_NAME }}
          PYPI_NAME: ${{ vars.PYPI_NAME }}
        run: |
          options=(--repository "$GITHUB_REPOSITORY")
          if [[ $GITHUB_REF_TYPE == tag ]]; then options+=(--tag "$GITHUB_REF_NAME"); fi
          if [[ -n $NPM_NAME ]]; then options+=(--npm-name "$NPM_NAME"); fi
          if [[ -n $PYPI_NAME ]]; then options+=(--pypi-name "$PYPI_NAME"); fi
          for binary in binaries/*/hawser*; do
            options+=(--binary "$(basename "$(dirname "$binary")")=$binary")
          done
          cargo xtask dist "${options[@]}"
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: [pack, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
