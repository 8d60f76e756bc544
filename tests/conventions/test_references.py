"""The one scanner of references, and the phrases that are read over it."""

import contextvars

import pytest

from backportbot import dialects
from backportbot.conventions import (
    backport_claims,
    blaming,
    checklist_lines,
    commit_messages,
    landing_lines,
    quoting,
    references,
)
from backportbot.conventions.references import ReferenceKind
from backportbot.dialects.github import GITHUB
from backportbot.errors import UsageError
from backportbot.model import Commit, Key, Person, Thread

PULL, ISSUE, EITHER, COMMIT = ReferenceKind
SITE = "https://git.example.com"


@pytest.fixture(autouse=True)
def in_our_repository():
    with references.belonging_to(references.OwnNames(("o/r",), "o/r".__eq__)):
        yield


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see #12.", [(EITHER, "12", "")]),
        ("GH-12, gh-13 and PR#14", [(EITHER, "12", ""), (EITHER, "13", ""), (EITHER, "14", "")]),
        ("#1-#3", [(EITHER, "1", ""), (EITHER, "3", "")]),
        ("else/lib#1", [(EITHER, "1", "else/lib")]),
        (f"{SITE}/o/r/pull/12/files#diff-abc1234", [(PULL, "12", "o/r")]),
        (f"<{SITE}/o/r/issues/12>", [(ISSUE, "12", "o/r")]),
        (f"[#99]({SITE}/else/lib/pull/12)", [(PULL, "12", "else/lib")]),
        (f'<a href="{SITE}/else/lib/issues/12">#12</a>', [(ISSUE, "12", "else/lib")]),
        (f"{SITE}/o/r/commit/ABC1234", [(COMMIT, "abc1234", "o/r")]),
        ("o/r@abc1234 and `def5678`", [(COMMIT, "abc1234", "o/r"), (COMMIT, "def5678", "")]),
        (f"C#1 &#12; #0 #12px {SITE}/page#12 defaced 1234567 abc1234.c", []),
        ("#1  0x00007f3a in read () #2 parse (text=0x0) at parse.c:12", []),
        ("#3 worker pool.c:40 (server+0x4b1) #4 /srv/app.php(12): run()", []),
        ("#5 overflows (see parse.c:12) at 0x7f3a", [(EITHER, "5", "")]),
    ],
)
def test_a_reference_knows_its_kind_and_its_repository(text, expected):
    assert [found[:3] for found in references.find(text)] == expected


@pytest.mark.parametrize(
    "spelling", ["else/lib#1", f"{SITE}/else/lib/pull/1", f"[#1]({SITE}/else/lib/pull/1)", f"{SITE}/o/r/issues/1"]
)
def test_only_our_own_pull_request_is_read_as_ours(spelling):
    def said(name):
        revert = Commit("c", "t", ("p",), Person("A", "a@example.com"), "1 +0000", 1, f"Undo\n\nReverts {name}\n")
        return [
            list(blaming.blamed(f"This is a regression from {name}.").causes),
            backport_claims.backported("Fix it", f"Backport of {name}"),
            commit_messages.reverted(revert)[1],
            references.bracketed_pulls(f"Fix it ({name})"),
        ]

    assert said(spelling) == [[]] * 4
    assert said("#1") == said("o/r#1") == said(f"{SITE}/o/r/pull/1") == [[1]] * 4


def test_an_id_that_happens_to_have_only_digits_is_a_commit_where_a_change_is_expected():
    body = "- [ ] 2234259894, 3234259894: the parser\n- [ ] 20260105 is the day\n- [ ] See run 4234259894"
    assert [line.source for line in checklist_lines.parse(body)] == ["2234259894", "3234259894"]
    assert references.whole("2234259894").is_commit


def test_the_characters_of_a_mask_in_a_users_text_are_no_reference():
    assert backport_claims.backported("Fix it", f"Backport of {references.NUMBERED}, as is usual since #3") == []


@pytest.mark.parametrize(
    "word",
    [
        "12",
        " #12 ",
        f"{SITE}/o/r/issues/12#issuecomment-3",
        f"{SITE}/o/r/pull/12/",
        f"{SITE}/o/r/pull/12.patch",
        f"{SITE}/o/r/pull/12?q=is%3Aunread",
    ],
)
def test_a_user_names_a_number(word):
    assert references.number_in(word) == 12


@pytest.mark.parametrize("word", ["twelve", "abc1234", "12 13", f"{SITE}/else/lib/issues/12"])
def test_anything_else_is_refused(word):
    with pytest.raises(UsageError):
        references.number_in(word)


def test_a_forge_that_numbers_issues_apart_needs_only_a_dialect():
    def speak_it():
        dialects.speak(GITHUB._replace(pull_mark="!", pull_page="/-/merge_requests/", other_marks=()))
        return (
            references.pulls_in(f"!1 closes #2, as {SITE}/o/r/-/merge_requests/3 did"),
            [Key(1).reference(), str(Thread.of_pull(1)), str(Thread.of_issue(1))],
            quoting.qualify("!1 closes #2", "up/stream"),
        )

    assert contextvars.copy_context().run(speak_it) == ([1, 3], ["!1", "!1", "#1"], "up/stream!1 closes up/stream#2")


def test_a_fork_or_a_former_owner_is_the_same_project():
    assert blaming.blamed(f"A regression from {SITE}/former/r/pull/1.").causes == [1]


def test_a_claim_may_stand_in_a_links_text():
    links = (f"[Backport of #1]({SITE}/o/r/pull/1)", f"Not a [backport of #1]({SITE}/o/r/pull/1)")
    assert [backport_claims.backported("Fix it", link) for link in links] == [[1], []]


@pytest.mark.parametrize("line", ["Closes #12 from al/fix-gh-7", "COPYBARA_INTEGRATE_REVIEW=o/r#12 from al:gh-7-fix"])
def test_a_number_in_a_branchs_name_lands_nothing(line):
    commit = Commit("c", "t", ("p",), Person("A", "a@example.com"), "1 +0000", 1, f"Fix it\n\n{line}\n")
    assert landing_lines.claims(commit) == [(12, True)]
