name: Release

# A tag such as v0.1.0 publishes the `rekindle` program with the sample game, so that a pack author needs no compiler.
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    name: Build for ${{ matrix.name }}
    strategy:
      matrix:
        include:
          # The oldest image, so that the program runs with older versions of glibc too.
          - { system: ubuntu-22.04, name: linux-x86_64 }
          - { system: windows-latest, name: windows-x86_64, ending: .exe }
          - { system: macos-latest, name: macos-arm64 }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --locked --profile dist
      - run: .ci/archive "target/dist/rekindle${{ matrix.ending }}" "rekindle-${{ matrix.name }}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
