name: Gandalf
description: Audit and comment on a pull request, or run a deploy only if its audit passes. Check out with fetch-depth 0.
branding:
  icon: shield
  color: gray-dark

inputs:
  github-token:
    description: For comments, and for the team's state on origin. A deploy command is not given it.
    default: ${{ github.token }}
  url:
    description: The service's address. Without it, the audit runs on the runner.
  token:
    description: The service's deploy token.
  anthropic-api-key:
    description: For an audit that runs on the runner.
  anthropic-workspace-id:
    description: The workspace to bill, for a key that spans several.
  deploy:
    description: A shell command to run on a pass, under the deploy lock.
  override:
    description: A reason to run `deploy` with no audit. It goes on record with the actor's name.
  rollback:
    description: Run `deploy` with no audit, for a checked-out commit that was live before.
    default: "false"
  force:
    description: Run `deploy` for a commit that lacks the live one, as after a forced push.
    default: "false"
  config:
    description: A settings file to use for this run, in place of the base's .gandalf.toml. Never a pull request's.
  check-workflow:
    description: On a comment, the file name of the workflow whose check is run again. By default this one.
  base:
    description: By default a pull request's merge base, else the last commit deployed, else the start of the push.
  project:
    description: By default from the settings, else the repository's name.
  environment:
    description: By default pr-NUMBER for a pull request, else production.
  checks-only:
    description: Run the checks, and call no model.
    default: "false"
  build-passed:
    description: Attest that an earlier step has built this change.
    default: "false"
  rehearse:
    description: Rehearse the migrations on PostgreSQL, even if the settings do not ask for it. It needs Node 20+.
    default: "false"
  sarif:
    description: SARIF files that earlier steps wrote, one a line. Results on lines that the change adds count.
  advisory:
    description: Report, but fail nothing.
    default: "false"
  working-directory:
    description: The project's folder, in a monorepo.
    default: "."

outputs:
  verdict:
    description: BLOCKING, NEEDS_FIX, INCOMPLETE, APPROVED or SKIP.
    value: ${{ steps.audit.outputs.verdict }}
  passed:
    description: true or false.
    value: ${{ steps.audit.outputs.passed }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.audit.outputs.json }}
  sarif:
    description: The path of the SARIF report, for code scanning.
    value: ${{ steps.audit.outputs.sarif }}
  rdjson:
    description: The path of the report for reviewdog.
    value: ${{ steps.audit.outputs.rdjson }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    # With -I, Python imports nothing from the checkout that is being audited.
    - name: Install Gandalf
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/gandalf"
        "$RUNNER_TEMP/gandalf/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - id: audit
      name: Audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
      run: |
        "$RUNNER_TEMP/gandalf/bin/python" -I -m gandalf_cli.github
