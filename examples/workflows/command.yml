# Answers `/sargam fix [FILE:LINE] [hint]` and `/sargam apply` from people with write access.
name: Sargam on command

# It is safe because the pull request's code runs only in the sandbox, in a job that can only read.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  repair:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/sargam')
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # to find the head
    steps:
      # Keep this on the default branch. Sargam fetches the pull request itself, and runs it only in its sandbox.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.15"
      - run: pip install -e . pytest
      - uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit

  # The only job with a write token. It checks nothing out.
  answer:
    needs: repair
    if: always() && needs.repair.result != 'skipped'
    runs-on: ubuntu-latest
    permissions:
      actions: read # to download the fix
      contents: write # for `/sargam apply`; `read` does for the rest
      pull-requests: write # to post it
    steps:
      - uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit
        with:
          mode: post
