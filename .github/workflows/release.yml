# Publishes the version that a pushed tag names. docs/releasing.md has the steps.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Check the tag, and take its notes from the changelog
        run: |
          version=$(sed -n 's/^__version__ = "\(.*\)"$/\1/p' engram_md/__init__.py)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but engram_md/__init__.py has $version."
            exit 1
          fi
          awk -v heading="## $version" '/^## / { inside = ($0 == heading); next } inside' \
            CHANGELOG.md > "$RUNNER_TEMP/notes.md"
          if ! grep -q '[^[:space:]]' "$RUNNER_TEMP/notes.md"; then
            echo "::error::CHANGELOG.md has nothing under '## $version'."
            exit 1
          fi
      - name: Build the sdist, and the wheel from it
        run: |
          python -m pip install --quiet 'build>=1,<2'
          python -m build
      - name: Try the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          PATH="$RUNNER_TEMP/venv/bin:$PATH"
          python -m pip install --quiet dist/*.whl
          git init --quiet "$RUNNER_TEMP/trial"
          cd "$RUNNER_TEMP/trial"
          mkdir memories
          engram-md --version | grep -Fx "engram-md ${GITHUB_REF_NAME#v}"
          engram-md save decision "The ledger is in Postgres: refunds need transactions."
          engram-md recall "why is the ledger in Postgres?" | grep '^\[mem:.*Postgres'
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: notes
          path: ${{ runner.temp }}/notes.md
          if-no-files-found: error

  test:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make test PYTHON=python

  # The two jobs that may publish run none of the project's code or dependencies.
  github:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist/
      - uses: actions/download-artifact@v8
        with:
          name: notes
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag \
            --title "engram-md ${GITHUB_REF_NAME#v}" --notes-file notes.md

  pypi:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
