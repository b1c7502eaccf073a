# Add this beside tests.yml to post on pull requests from forks, whose own runs can only read.
name: Sargam for forks

# It is safe because it checks nothing out, and takes the fork's artifact only as data.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [Tests]
    types: [completed]

permissions: {}

jobs:
  suggest:
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read # to download the fix
      contents: read
      pull-requests: write # to post it
    steps:
      - uses: your-org/sargam@0000000000000000000000000000000000000000 # your copy of Sargam, at a commit
        with:
          mode: post
