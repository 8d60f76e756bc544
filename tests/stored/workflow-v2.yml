name: backportbot

# `workflow_run` is safe here: the job reads its facts from the API, and runs nothing from a pull request.
on: # zizmor: ignore[dangerous-triggers]
  push:
    branches: ["main", "rel"]
  issue_comment:
    types: [created]
  issues:
    types: [opened, edited, reopened]
  workflow_run:
    # The relay, and every workflow that tests pull requests.
    workflows: ["backportbot relay"]
    types: [requested, completed]
  status:
  workflow_dispatch:
    inputs:
      source_pr_number:
        description: A pull request to serve. Leave it empty to catch up on everything.
      target_branches:
        description: Branches to backport it to, separated by spaces.

permissions: {}

jobs:
  backportbot:
    name: backportbot
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Events that cannot concern the bot start no runner.
    # CI on a fork's commit does not name the pull request's base, so it counts if the message is a backport's, or on a re-run.
    if: >-
      contains(fromJSON('["push", "workflow_dispatch"]'), github.event_name)
      || (github.event_name == 'status' && !contains(github.event.branches.*.name, github.event.repository.default_branch)
        && (github.event.branches[0] || (contains(github.event.commit.commit.message, 'cherry') || contains(github.event.commit.commit.message, 'backport'))))
      || (github.event_name == 'workflow_run' && startsWith(github.event.workflow_run.event, 'pull_request')
        && github.event.workflow_run.conclusion != 'skipped'
        && (startsWith(github.event.workflow_run.name, 'backportbot')
            && (github.event.workflow_run.conclusion || endsWith(github.event.workflow_run.display_title, 'CI starts'))
          || !startsWith(github.event.workflow_run.name, 'backportbot')
            && github.event.workflow_run.pull_requests[0].base.ref != github.event.repository.default_branch
            && (github.event.workflow_run.head_repository.full_name == github.event.repository.full_name
              || (contains(github.event.workflow_run.head_commit.message, 'cherry') || contains(github.event.workflow_run.head_commit.message, 'backport'))
              || github.event.workflow_run.run_attempt != 1)))
      || (github.event.comment && github.event.sender.type != 'Bot'
        && (contains(github.event.comment.body, '/backport') || contains(github.event.comment.body, '/cherry')
          || contains(github.event.comment.body, '/retest') || contains(github.event.comment.body, '/accept')))
      || (github.event.issue && !github.event.issue.pull_request && github.event.sender.type != 'Bot'
        && (contains(github.event.issue.title, 'backport') || contains(github.event.issue.title, 'cherry')
          || contains(github.event.issue.title, 'tracking') || contains(github.event.issue.title, 'release')))
    # A group keeps only its latest waiting run, so each comment and each push has a group of its own.
    # A commit's CI workflows start together, and share one.
    concurrency:
      group: >-
        backportbot-${{ github.event_name }}-${{ github.event.comment.id || github.event.issue.number
        || github.event.workflow_run.head_sha || github.event.sha || github.event.after
        || github.run_id }}-${{ github.event.action == 'requested' || github.event.workflow_run.workflow_id }}
    permissions:
      actions: write # for /retest
      checks: read # for testing labels
      contents: write # to push backport branches
      issues: write # for labels, comments and the tracking issue
      pull-requests: write # to open backports
      statuses: read # for testing labels
    steps:
      # Always the default branch: no unmerged code runs in this job.
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: "main"
          persist-credentials: false
      - uses: o/backportbot@1111111111111111111111111111111111111111
        with:
          source_pr_number: ${{ inputs.source_pr_number }}
          target_branches: ${{ inputs.target_branches }}
          # Any other pull request from a fork into a release branch is followed from the relay's word until its CI ends.
          wait_for_ci: >-
            ${{ startsWith(github.event.workflow_run.name, 'backportbot') && github.event.workflow_run.conclusion == 'success'
            && github.event.workflow_run.head_repository.full_name != github.event.repository.full_name
            && !(contains(github.event.workflow_run.head_commit.message, 'cherry') || contains(github.event.workflow_run.head_commit.message, 'backport'))
            && 50 || 0 }}
