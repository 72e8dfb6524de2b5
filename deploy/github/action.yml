name: rundelta gate
description: Compares a pull request's eval results with the target branch's, and keeps one comment up to date.

inputs:
  results:
    description: The pull request's result file or run directory.
    required: true
  evals:
    description: The `outcome` of the step that wrote the results. Anything but `success` is reported as an error.
  baseline:
    description: The path of the results on the target branch, if it is not the same.
  baseline-file:
    description: A baseline that the job made or downloaded, in place of the target branch's.
  target:
    description: The branch to compare with, if it is not the pull request's target.
  fail-on:
    description: The policies, one a line.
    default: worse
  allow:
    description: What may be missing, such as `removed` or `skipped`.
  if-no-baseline:
    description: "`fail` or `pass`, when the target branch has no results."
    default: fail
  history:
    description: Whether to learn noise and flakiness from the results' commits on the target branch.
    default: "true"
  junit:
    description: A file to write the gate to, as a JUnit report.
  arguments:
    description: More options for `rundelta compare`, quoted as in a shell. Nothing in them is expanded.
  name:
    description: What the comment calls this gate. Each name has a comment of its own.
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: For the comment. It needs to write to pull requests.
    default: ${{ github.token }}
  working-directory:
    description: Where the paths start. It must be inside the checkout.
    default: .
  python:
    description: Python 3.11 or later.
    default: python3

outputs:
  result:
    description: "`passed`, `failed`, `no_baseline` or `error`."
    value: ${{ steps.gate.outputs.result }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Values reach the script only as variables, so none is ever read as shell code.
      env:
        GATE_RESULTS: ${{ inputs.results }}
        GATE_EVALS: ${{ inputs.evals }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_BASELINE_FILE: ${{ inputs.baseline-file }}
        GATE_TARGET: ${{ inputs.target || github.base_ref }}
        GATE_BASE: ${{ !inputs.target && github.event.merge_group.base_sha || '' }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_ALLOW: ${{ inputs.allow }}
        GATE_IF_NO_BASELINE: ${{ inputs.if-no-baseline }}
        GATE_HISTORY: ${{ inputs.history }}
        GATE_JUNIT: ${{ inputs.junit }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_NAME: ${{ inputs.name }}
        GATE_COMMENT: ${{ inputs.comment }}
        GATE_TOKEN: ${{ inputs.token }}
        GATE_PYTHON: ${{ inputs.python }}
        GATE_JOB: ${{ github.workflow }} ${{ github.job }} ${{ toJSON(matrix) }} ${{ inputs.working-directory }}
        GATE_PULL_REQUEST: ${{ github.event.pull_request.number }}
        GATE_COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
        GATE_LOG_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
      run: GATE_VENV="$RUNNER_TEMP/rundelta-venv" "$GATE_PYTHON" -E -X utf8 "$GITHUB_ACTION_PATH/../ci/gate.py"
