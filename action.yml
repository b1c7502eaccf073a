name: Sargam
description: Repairs a pull request's failing tests, and posts the fix as a suggestion
branding:
  icon: tool
  color: blue

inputs:
  mode:
    description: >-
      `repair` looks for a fix and uploads it. `post`, in a job that runs no project code, posts it. `learn`, on the
      default branch, fills the caches.
    default: repair
  test:
    description: The test command. By default the one in .github/sargam.toml, else pytest.
  folder:
    description: The project's folder, from the workspace.
    default: .
  env:
    description: Variables that the tests may see, as NAME or NAME=VALUE, separated by spaces or lines.
  ports:
    description: Ports on the runner's loopback that the tests may reach, besides those of the job's services.
  budget:
    description: Seconds for the search. By default those in .github/sargam.toml, else 60.
  timeout-minutes:
    description: The hard limit on installing, downloading and repairing together, in whole minutes.
    default: "10"
  model:
    description: The generator. `none` also leaves out torch, which makes the step much quicker to start.
    default: auto
  post:
    description: >-
      Post from the repairing step itself. Its job then needs a write token, which code that earlier steps ran outside
      the sandbox could steal.
    default: "false"

outputs:
  outcome:
    description: How a repair ended, such as `fixed`, `no_fix`, `flaky`, `inherited`, `not_reproduced` or `set_up`.
    value: ${{ steps.sargam.outputs.outcome }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.15"
        update-environment: false

    - id: corpus
      if: inputs.mode != 'post'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/sargam/home
        key: sargam-corpus-${{ github.sha }}
        restore-keys: sargam-corpus-

    - id: model
      if: inputs.mode != 'post' && inputs.model != 'none'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/sargam/models
        key: sargam-model-${{ inputs.model }}

    - id: sargam
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/deploy/action.sh"
      env:
        SARGAM_GITHUB_URL: ${{ github.server_url }}
        SARGAM_GITHUB_TOKEN: ${{ github.token }}
        SARGAM_MODEL: ${{ inputs.model }}
        SARGAM_INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        SARGAM_INPUT_MODEL_CACHED: ${{ steps.model.outputs.cache-hit }}
        SARGAM_INPUT_SERVICES: ${{ toJSON(job.services) }}
        SARGAM_INPUT_MATRIX: ${{ toJSON(matrix) }}
        SARGAM_INPUT_MODE: ${{ inputs.mode }}
        SARGAM_INPUT_TEST: ${{ inputs.test }}
        SARGAM_INPUT_FOLDER: ${{ inputs.folder }}
        SARGAM_INPUT_ENV: ${{ inputs.env }}
        SARGAM_INPUT_PORTS: ${{ inputs.ports }}
        SARGAM_INPUT_BUDGET: ${{ inputs.budget }}
        SARGAM_INPUT_MINUTES: ${{ inputs.timeout-minutes }}
        SARGAM_INPUT_POST: ${{ inputs.post }}

    # These go ahead even if posting has failed.
    - if: always() && steps.sargam.outputs.artifact != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.sargam.outputs.artifact }}
        path: ${{ runner.temp }}/${{ steps.sargam.outputs.artifact }}
        retention-days: 7 # `/sargam apply` commits from it

    # A comment's run saves nothing: it handles a pull request's code, and its caches would be the default branch's.
    - if: >-
        always() && github.event_name != 'issue_comment' && steps.sargam.outputs.learned == 'true' &&
        steps.corpus.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/sargam/home
        key: sargam-corpus-${{ github.sha }}

    - if: always() && github.event_name != 'issue_comment' && steps.sargam.outputs.downloaded == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/sargam/models
        key: sargam-model-${{ inputs.model }}
