name: backportbot
description: Backports merged fixes to release branches, and keeps testing labels and tracking issues true.
branding:
  icon: git-branch
  color: blue

inputs:
  github_token:
    description: The token for the API and for pushing. An App's token lets CI start on the backports.
    default: ${{ github.token }}
  label_pattern:
    description: A regular expression for the labels that ask for a backport. Its first group is the branch.
    default: ""
  target_branches:
    description: Further branches to backport to, or the branches to sweep, separated by spaces.
    default: ""
  source_pr_number:
    description: A pull request to serve, whatever the event.
    default: ""
  sweep:
    description: Run `sweep --apply` and ignore the event.
    default: "false"
  config:
    description: The config file's path on the default branch.
    default: ""
  fail_on_conflict:
    description: Fail the job when a backport needs a person.
    default: "false"
  run_commands:
    description: Run the config's `verify` and `resolver` commands. The code that they run can reach the job's token.
    default: "false"
  dry_run:
    description: Report, and write nothing.
    default: "false"
  cache:
    description: Keep the installed dependencies between runs.
    default: "true"

outputs:
  created_pull_numbers:
    description: The pull requests that this run opened, separated by spaces.
    value: ${{ steps.run.outputs.created_pull_numbers }}
  conflict_pull_numbers:
    description: The backports that hold conflicts, separated by spaces.
    value: ${{ steps.run.outputs.conflict_pull_numbers }}
  was_successful:
    description: Whether no target failed or needs a person, as true or false.
    value: ${{ steps.run.outputs.was_successful }}
  was_successful_by_target:
    description: The same for each target, as lines of BRANCH=true or BRANCH=false.
    value: ${{ steps.run.outputs.was_successful_by_target }}
  results:
    description: The results as JSON, as `--json` prints them.
    value: ${{ steps.run.outputs.results }}

runs:
  using: composite
  steps:
    # -I keeps Python from importing anything of the checked-out repository.
    - id: python
      shell: bash
      run: |
        python3 -I - "$GITHUB_ACTION_PATH/requirements.txt" >> "$GITHUB_OUTPUT" <<'PYTHON'
        import hashlib, pathlib, sys
        if sys.version_info < (3, 11):
            sys.exit("backportbot needs Python 3.11 or newer. Add actions/setup-python before it.")
        pins = pathlib.Path(sys.argv[1]).read_bytes()
        print("key=" + hashlib.sha256(pins + sys.version.encode()).hexdigest()[:20])
        PYTHON

    - if: inputs.cache == 'true'
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/backportbot-wheels
        key: backportbot-${{ runner.os }}-${{ runner.arch }}-${{ steps.python.outputs.key }}

    # The cache holds wheels, so that their hashes are checked on every run.
    - shell: bash
      run: |
        wheels="$RUNNER_TEMP/backportbot-wheels"
        pinned=(--quiet --disable-pip-version-check --require-hashes --only-binary :all: -r "$GITHUB_ACTION_PATH/requirements.txt")
        [ -d "$wheels" ] || python3 -I -m pip download "${pinned[@]}" --dest "$wheels"
        python3 -I -m pip install "${pinned[@]}" --no-index --find-links "$wheels" --no-compile --upgrade \
          --target "$RUNNER_TEMP/backportbot-packages"

    - id: run
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_USES_DEFAULT_TOKEN: ${{ inputs.github_token == github.token }}
        INPUT_LABEL_PATTERN: ${{ inputs.label_pattern }}
        INPUT_TARGET_BRANCHES: ${{ inputs.target_branches }}
        INPUT_SOURCE_PR_NUMBER: ${{ inputs.source_pr_number }}
        INPUT_SWEEP: ${{ inputs.sweep }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON_CONFLICT: ${{ inputs.fail_on_conflict }}
        INPUT_RUN_COMMANDS: ${{ inputs.run_commands }}
        INPUT_DRY_RUN: ${{ inputs.dry_run }}
      run: |
        python3 -I -B -c 'import sys; sys.path[:0] = sys.argv[1:]; sys.argv[1:] = ["action"]; import backportbot.__main__' \
          "$GITHUB_ACTION_PATH" "$RUNNER_TEMP/backportbot-packages"
