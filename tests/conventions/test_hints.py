"""How pull requests name what they backport, and what people put on tracking issues."""

import pytest

from backportbot.conventions import backport_hints, checklist_lines, references, task_lines
from backportbot.forge.actions import workflow_triggers

URL = "https://example.com/o/r"


def named(title="Mend it", body="", head="topic"):
    return sorted({found.name for found in backport_hints.named_by(title, body, head, "release-1.8")})


@pytest.fixture(autouse=True)
def in_our_repository():
    with references.belonging_to(references.OwnNames(("o/r",), "o/r".__eq__)):
        yield


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "Fix the loader (#12)"},
        {"title": "[1.8] gh-7: Fix the loader (GH-12)"},
        {"title": "Release 1.8.x #12 backport"},
        {"title": "Backport 12 for the release branch"},
        {"title": "Backport PR12"},
        {"body": "Original PR: #12\r\n\r\nFixes #7"},
        {"body": f"**Upstream PR:** [Fix the loader]({URL}/pull/12)"},
        {"body": f"PR-URL: {URL}/pull/12"},
        {"body": "Backport 1/1 commits from #12."},
        {"body": "This backports the loader's fix from #12, which fixes #7."},
        {"body": "The 1.8 version of #12. It needs #7."},
        {"body": "Same as #12"},
        {"head": "backport-12-to-release-1.8"},
        {"head": "mergify/bp/release-1.8/pr-12"},
        {"head": "automated-cherry-pick-of-#12-upstream-release-1.8"},
    ],
)
def test_a_source_is_named_in_many_ways(fields):
    assert named(**fields) == ["12"]


def test_a_source_may_be_a_commit():
    assert named(body="Cherry-pick of `3F2A1BC9`") == named(head="backport-3f2a1bc9-1.8") == ["3f2a1bc9"]


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "Fix the loader (fixes #12)"},
        {"title": 'Revert "Fix the loader (#12)"'},
        {"title": "Follow-up to (#12)"},
        {"title": "Backport 12 fixes"},
        {"body": "We should backport #12 too."},
        {"body": "Backport of the loader, without #12"},
        {"body": "Is this the same as #12?"},
        {"body": "> Original PR: #12\n\n<!-- Original PR: #12 -->"},
        {"body": "Changes:\n- #12"},
        {"head": "fix-12"},
        {"head": "backports-2024-08-03"},
        {"head": "backport-12.1"},
    ],
)
def test_a_mention_names_no_source(fields):
    assert named(**fields) == []


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Backports for 1.8.2", "Backported PRs:\n- [x] #1\n- [ ] #3\n\nNeed manual backport:\n- [ ] #4\n- [x] #2"),
        ("1.8 Backports", " * [x] #1 (@a)\n * [ ] #2\n\nSkipped, conflicts:\n\n * #3\n\n```upstream-prs\n 1 2\n```"),
        ("[beta] backports", "* Do not crash on start #1\n* Fix the loader (o/r#2)\n* ~#3~\n* Tidy, see #4"),
        ("Prepare 1.8.2", f"This is a backport of:\r\n- {URL}/pull/1\r\n- #2\r\n\r\nRelated:\r\n- #3"),
        ("Backports", "#1\n#2\n\nThese were not picked\n\n#3\n\n## Fixes\n- #4"),
        ("Beta rollup", "- #1, #2\n    - #3 came first\n- #4 (dropped)"),
    ],
)
def test_a_batch_names_what_it_carries_and_not_what_it_leaves_out(title, body):
    assert named(title, body) == ["1", "2"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"Trunk:\n* #1\n* #2\n\nRelease branch:\n* {URL}/pull/9", {"1": (9,), "2": (9,), "9": ()}),
        (f"Landed main PR (if any): {URL}/pull/1\r\nRelease branch PR: #9\r\nWhy: a crash", {"1": (9,)}),
        ("It is mended here:\n- #1\n\nI backported it here:\n- #9", {"1": (9,), "9": ()}),
        ("- #1 by @someone / #9", {"1": (9,)}),
        ("- [ ] #1 (needs #9 first)", {"1": ()}),
        ("- #1\n\nOther backports:\n- #8\n- #9", {"1": (), "8": (), "9": ()}),
    ],
)
def test_a_backport_is_paired_on_a_line_or_in_a_form(body, expected):
    assert {line.source: line.beside for line in checklist_lines.parse(body)} == expected


@pytest.mark.parametrize(
    "line", ["- #1 (already in main)", "- #1 is it already present?", "- #1, not already merged", "- [ ] #1 already in"]
)
def test_only_a_plain_statement_says_that_an_item_is_done(line):
    assert [found.done for found in checklist_lines.parse(line)] == [False]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"- [ ] {URL}/issues/7 / @someone / TODO", ["#7"]),
        ("- [ ] The crash on start, #7", ["#7"]),
        ("- [ ] Wait for https://example.com/else/lib/pull/7", ["else/lib#7"]),
        ("- [ ] #1 and else/lib#7", ["else/lib#7"]),
        ("- [ ] The loader (`3f2a1bc9`)", ["3f2a1bc9"]),
        ("- [ ] Mend cve-2025-12345", ["CVE-2025-12345"]),
        ("- [ ] [The crash](https://bugs.example.com/7)", ["https://bugs.example.com/7"]),
        ("- [ ] WIDGET-7: the crash", ["WIDGET-7"]),
        ("- [ ] ~#1~ #7", ["#7"]),
        ("- [ ] ~~else/lib#7~~ is too large", []),
        ("- [x] else/lib#7", []),
        (f"- Part of {URL}/issues/7", []),
        ("- [ ] Hold the vote: https://lists.example.com/7", []),
        ("- [ ] #1", []),
    ],
)
def test_a_box_may_wait_for_something_that_cannot_be_picked(line, expected):
    assert [task.name for task in task_lines.parse(line) if task.is_linked and not task.is_settled] == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("push", True),
        ("[pull_request, push]", True),
        ("{push: {branches: [main, 'release/**']}}", True),
        ("{push: {branches: 'release/[0-9]+.[0-9]+'}}", True),
        ("{push: {branches-ignore: ['dependabot/**']}}", True),
        ("{push: {branches: ['*']}}", False),
        ("{push: {branches: ['**', '!release/*']}}", False),
        ("{push: {tags: ['v*']}}", False),
        ("{push: {paths: [src]}}", False),
        ("pull_request", False),
        ("{push: [", False),
    ],
)
def test_a_workflow_says_which_pushes_start_it(events, expected):
    assert (
        bool(workflow_triggers.jobs_on_every_push(f"on: {events}\njobs:\n  test: {{}}\n", "release/1.10")) is expected
    )
