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
  model_url:
    description: The base URL of a chat-completions API, whose model ranks sweeps and suggests resolutions.
    default: ""
  model:
    description: That model's name.
    default: ""
  model_key:
    description: That API's key.
    default: ""
  wait_for_ci:
    description: For up to this many minutes, keep the pull request's testing label true until its CI ends.
    default: "0"
  dry_run:
    description: Report, and write nothing.
    default: "false"
  cache:
    description: Keep the pinned packages between runs. Each run checks them.
    default: "true"
  # The rest are korthout/backport-action's. One that is left empty leaves the config as it is.
  github_workspace:
    description: The clone to work in.
  pull_title:
    description: The backport's title, with placeholders. Sets `pull_request.title`.
  pull_description:
    description: The start of its description, with placeholders. Sets `pull_request.body`.
  branch_name:
    description: Its branch, with each of the two placeholders once. Sets `pick.branch_name`.
  add_labels:
    description: Labels to add, separated by commas. Sets `pull_request.add_labels`.
  copy_labels_pattern:
    description: A regular expression for the labels to copy. Sets `pull_request.copy_label_patterns`.
  copy_milestone:
    description: Copy the milestone. Sets `pull_request.copy_milestone`.
  copy_assignees:
    description: Copy the assignees. Sets `pull_request.copy_assignees`.
  add_author_as_assignee:
    description: Assign the original's author. Sets `pull_request.assign_author`.
  add_author_as_reviewer:
    description: Ask the original's author to review. Sets `pull_request.author_reviews`.
  add_reviewers:
    description: People to ask, separated by commas. Sets `pull_request.reviewers`.
  add_team_reviewers:
    description: Teams to ask, separated by commas. Sets `pull_request.team_reviewers`.
  copy_requested_reviewers:
    description: Ask those still asked on the original. Sets `pull_request.copy_requested_reviewers`.
  copy_all_reviewers:
    description: Ask those, and all who reviewed it. Sets `pull_request.copy_all_reviewers`.
  auto_merge_enabled:
    description: Turn on auto-merge for clean picks. Sets `pull_request.auto_merge`.
  auto_merge_method:
    description: Its method, which is `merge` where only `auto_merge_enabled` is given. Sets `pull_request.merge_method`.
  git_committer_name:
    description: The committer's name. Sets `pick.committer_name`.
  git_committer_email:
    description: The committer's address. Sets `pick.committer_email`.
  experimental:
    description: A JSON object, whose `conflict_resolution` sets `conflicts.draft`.
  cherry_picking:
    description: The bot works as `auto` does. `pull_request_head` gets a warning.
  cherry_picking_merge_mode:
    description: The bot works as `default` does. `whitespace_tolerant` gets a warning.
  merge_commits:
    description: The bot works as `skip` does, and keeps a merge's own edits. `fail` gets a warning.
  comment_style:
    description: The bot works as `summary` does. `legacy` gets a warning.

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
    # -I keeps Python from importing anything of the checked-out repository, and -S anything of the runner's.
    - id: name
      shell: bash
      run: python3 -I -S "$GITHUB_ACTION_PATH/backportbot/ci/install.py" name >> "$GITHUB_OUTPUT"

    # The cache action lets an archive write to any path, also over this Action. TAR_OPTIONS sends all of it to one file.
    - id: restore
      if: inputs.cache == 'true' && steps.name.outputs.key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      env:
        TAR_OPTIONS: --to-command='cat > "$RUNNER_TEMP/backportbot-cache/wheels.zip"'
      with:
        path: ${{ runner.temp }}/backportbot-cache
        key: backportbot-${{ steps.name.outputs.key }}-${{ runner.arch }}

    # Runs on these three events cannot save a cache. The last step downloads what it lacks.
    - id: install
      if: >-
        inputs.cache == 'true' && steps.name.outputs.key != '' && steps.restore.outputs.cache-hit != 'true' &&
        github.event_name != 'pull_request_target' && github.event_name != 'issue_comment' &&
        github.event_name != 'workflow_run'
      shell: bash
      run: |
        python3 -I -S "$GITHUB_ACTION_PATH/backportbot/ci/install.py" download
        echo filled=true >> "$GITHUB_OUTPUT"

    - id: save
      if: steps.install.outputs.filled == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/backportbot-cache
        key: backportbot-${{ steps.name.outputs.key }}-${{ runner.arch }}

    # Some runners offer a terminal. The pipe hides it, since the libraries that draw on one are left out.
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
        INPUT_MODEL_URL: ${{ inputs.model_url }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MODEL_KEY: ${{ inputs.model_key }}
        INPUT_WAIT_FOR_CI: ${{ inputs.wait_for_ci }}
        INPUT_DRY_RUN: ${{ inputs.dry_run }}
        INPUT_GITHUB_WORKSPACE: ${{ inputs.github_workspace }}
        INPUT_PULL_TITLE: ${{ inputs.pull_title }}
        INPUT_PULL_DESCRIPTION: ${{ inputs.pull_description }}
        INPUT_BRANCH_NAME: ${{ inputs.branch_name }}
        INPUT_ADD_LABELS: ${{ inputs.add_labels }}
        INPUT_COPY_LABELS_PATTERN: ${{ inputs.copy_labels_pattern }}
        INPUT_COPY_MILESTONE: ${{ inputs.copy_milestone }}
        INPUT_COPY_ASSIGNEES: ${{ inputs.copy_assignees }}
        INPUT_ADD_AUTHOR_AS_ASSIGNEE: ${{ inputs.add_author_as_assignee }}
        INPUT_ADD_AUTHOR_AS_REVIEWER: ${{ inputs.add_author_as_reviewer }}
        INPUT_ADD_REVIEWERS: ${{ inputs.add_reviewers }}
        INPUT_ADD_TEAM_REVIEWERS: ${{ inputs.add_team_reviewers }}
        INPUT_COPY_REQUESTED_REVIEWERS: ${{ inputs.copy_requested_reviewers }}
        INPUT_COPY_ALL_REVIEWERS: ${{ inputs.copy_all_reviewers }}
        INPUT_AUTO_MERGE_ENABLED: ${{ inputs.auto_merge_enabled }}
        INPUT_AUTO_MERGE_METHOD: ${{ inputs.auto_merge_method }}
        INPUT_GIT_COMMITTER_NAME: ${{ inputs.git_committer_name }}
        INPUT_GIT_COMMITTER_EMAIL: ${{ inputs.git_committer_email }}
        INPUT_EXPERIMENTAL: ${{ inputs.experimental }}
        INPUT_CHERRY_PICKING: ${{ inputs.cherry_picking }}
        INPUT_CHERRY_PICKING_MERGE_MODE: ${{ inputs.cherry_picking_merge_mode }}
        INPUT_MERGE_COMMITS: ${{ inputs.merge_commits }}
        INPUT_COMMENT_STYLE: ${{ inputs.comment_style }}
      run: python3 -I -S "$GITHUB_ACTION_PATH/backportbot/ci/install.py" run 2>&1 | cat
