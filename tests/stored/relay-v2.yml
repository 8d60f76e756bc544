# Labels, reviews and merges into release branches start no workflow that may write for a fork.
# This one has no permissions and does nothing; its completion wakes backportbot.yml.
# It runs from a pull request's base branch, so the release branches need this file too.
name: backportbot relay
# backportbot.yml reads this title.
run-name: >-
  backportbot relay #${{ github.event.pull_request.number }}${{
  contains(fromJSON('["opened", "reopened", "synchronize"]'), github.event.action)
  && github.event.pull_request.base.ref != github.event.repository.default_branch
  && github.event.pull_request.head.repo.full_name != github.event.repository.full_name
  && ', CI starts' || '' }}

on:
  pull_request:
    types:
      - opened
      - reopened
      - synchronize
      - closed
      - edited
      - labeled
      - unlabeled
      - milestoned
      - demilestoned
      - ready_for_review
      - converted_to_draft
  pull_request_review:
    types: [submitted, dismissed]

permissions: {}

jobs:
  relay:
    name: backportbot relay
    runs-on: ubuntu-latest
    timeout-minutes: 5
    # The bot's own labels are no news to it.
    if: >-
      !(github.event.sender.type == 'Bot' && contains(fromJSON('["pr-work-in-progress", "pr-awaiting-testing", "pr-awaiting-response", "pr-awaiting-merge", "pr-awaiting-review", "backport", "backport-queued rel", "backport-conflict rel", "backport-failed rel", "backport-open rel", "backport-done rel", "backport-dropped rel"]'), github.event.label.name))
      && (github.event.pull_request.base.ref != github.event.repository.default_branch
        || contains(toJSON(github.event.pull_request.labels.*.name), 'backport')
        || contains(toJSON(github.event.pull_request.labels.*.name), 'cherry')
        || github.event.pull_request.milestone)
    steps:
      - run: "true"
