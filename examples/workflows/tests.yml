# Your own test workflow, with Sargam added. It posts on pull requests from this repository's branches.
name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.15"
      - run: pip install -e . pytest
      - run: python -m pytest
      - if: failure() && github.event_name == 'pull_request'
        uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit

  # The only job with a write token. It checks nothing out.
  suggest:
    needs: test
    if: failure() && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read # to download the fix
      contents: read # `write` for `commit-tool-fixes`
      pull-requests: write # to post it
    steps:
      - uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit
        with:
          mode: post

  # Optional. Pull requests cannot read one another's caches, but all of them can read the default branch's.
  learn:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit
        with:
          mode: learn
