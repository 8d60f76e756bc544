"""How GitLab, Forgejo and Gitea spell references and merges."""

from contextvars import copy_context

import pytest

from backportbot import dialects
from backportbot.conventions import checklist_lines, quoting, references
from backportbot.dialects import MergeNote
from backportbot.dialects.forgejo import FORGEJO
from backportbot.dialects.github import GITHUB
from backportbot.dialects.gitlab import GITLAB
from backportbot.errors import UsageError
from backportbot.render.templates import Renderer

MERGE = "Merge branch 'fix' into 'main'\n\nFix x\n\nCloses #4\n\nSee merge request a/b/c!12"
BUTTON = f"{MERGE}\n\n(cherry picked from commit {'1' * 40})\n\n547edc4c Fix x\n\nCo-authored-by: A <a@example.com>"


def spoken(dialect, function, *args, **options):
    context = copy_context()
    context.run(dialects.speak, dialect)
    return context.run(function, *args, **options)


@pytest.mark.parametrize(
    ("dialect", "message", "number", "title", "repository"),
    [
        (GITLAB, MERGE, 12, "Fix x", "a/b/c"),
        (GITLAB, MERGE.replace("\n", "\r\n"), 12, "Fix x", "a/b/c"),
        (GITLAB, BUTTON, 12, "Fix x", "a/b/c"),
        (GITLAB, MERGE.replace("Closes #4", "See merge request a/b/c!3"), 12, "Fix x", "a/b/c"),
        (GITLAB, MERGE.replace("a/b/c!", "https://example.com/a/b/c/-/merge_requests/"), 12, "Fix x", "a/b/c"),
        (GITLAB, "Merge branch 'fix' into 'main'\n\nSee merge request !12", 12, None, ""),
        (GITLAB, "Fix x\n\nWhy.\n\nSee merge request a/b!12", 12, None, "a/b"),
        (GITLAB, "Merge topic 'fix'\n\n547edc4c Fix x\n\nMerge-request: !12", 12, None, ""),
        (GITLAB, "Fix x (a/b!12)", 12, "Fix x", "a/b"),
        (GITLAB, "Fix x (#12)", None, None, ""),
        (GITLAB, "Fix x\n\nSee merge request a/b!12 for the reason.", None, None, ""),
        (FORGEJO, "Merge pull request 'Don't (#3)' (#12) from fix into main", 12, "Don't (#3)", ""),
        (FORGEJO, "Merge pull request 'Fix x' (!12) from me/r:fix into main\n\nWhy.", 12, "Fix x", ""),
        (FORGEJO, "Fix x (#12)\n\nReviewed-on: https://example.com/git/o/r/pulls/12", 12, "Fix x", "o/r"),
        (FORGEJO, "Fix x (!12)", 12, "Fix x", ""),
        (FORGEJO, "Fix #4: x\n\nPull Request: https://example.com/o/r/pulls/12\r\n", 12, None, "o/r"),
        (FORGEJO, "Fix x\n\nReviewed-on: https://review.example.com/c/r/+/12", None, None, ""),
    ],
)
def test_a_merge_names_its_request(dialect, message, number, title, repository):
    assert dialect.read_merge(message) == MergeNote(number, title, repository=repository)


@pytest.mark.parametrize(
    ("dialect", "text", "kind", "repository"),
    [
        (GITLAB, "!12", "PULL", ""),
        (GITLAB, "#12", "ISSUE", ""),
        (GITLAB, "a/b/c!12", "PULL", "a/b/c"),
        (GITLAB, "https://example.com/a/b/c/-/merge_requests/12/diffs#note_3", "PULL", "a/b/c"),
        (GITLAB, "https://example.com/a/b/merge_requests/12", "PULL", "a/b"),
        (GITLAB, "https://example.com/a/b/c/-/work_items/12", "ISSUE", "a/b/c"),
        (FORGEJO, "https://example.com/o/r/pulls/12/files", "PULL", "o/r"),
        (FORGEJO, "!12", "PULL_OR_ISSUE", ""),
    ],
)
def test_references(dialect, text, kind, repository):
    found = spoken(dialect, references.whole, text)
    assert (found.kind.name, found.name, found.repository) == (kind, "12", repository)


def test_an_issue_is_no_merge_request():
    listed = spoken(GITLAB, lambda: [line.source for line in checklist_lines.parse("- [ ] #4\n- [ ] !5, #6")])
    assert listed == ["5"]
    for word, of_pull in (("#4", True), ("!4", False)):
        with pytest.raises(UsageError, match="Did you mean"):
            spoken(GITLAB, references.number_in, word, of_pull=of_pull)


def test_a_quotation_closes_nothing_in_gitlabs_words():
    assert spoken(GITLAB, quoting.defuse, "Implements #4, fixing a/b/c#5") == "Refs #4, refs a/b/c#5"


def test_a_compiled_template_serves_each_forge():
    for dialect, example in ((GITHUB, "#123"), (GITLAB, "!123")):
        assert f"- [ ] {example}" in spoken(dialect, Renderer({}, "").render, "tracking_body", branch="rel")
