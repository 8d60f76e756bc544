"""Ranges of commits: what each question gives, and what a shallow clone fetches for it."""

import subprocess
from contextlib import closing, contextmanager

import pytest

from backportbot.git.deepening import Deepener, TrunkTip
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository

DAY = 86_400
# Subject, branch, parents and the file that it writes. One commit a day, in this order.
COMMITS = [
    ("root", "main", [], "a"),
    ("old", "main", ["root"], "a"),
    ("older work", "main", ["old"], "b"),
    ("before the cut", "main", ["older work"], "b"),
    ("cut", "main", ["before the cut"], "a"),
    ("own", "rel", ["cut"], "r"),
    ("side", "topic", ["cut"], "s"),
    ("Fix a.c (#1)", "main", ["cut"], "a"),
    ("merge", "main", ["Fix a.c (#1)", "side"], "s"),
    ("Revert abc", "main", ["merge"], "b"),
    ("own again", "rel", ["own"], "r"),
    ("tip", "main", ["Revert abc"], "a"),
]
SUBJECTS = [subject for subject, *_ in COMMITS]
SINCE_THE_CUT = ["tip", "Revert abc", "merge", "Fix a.c (#1)", "side"]


def time_of(subject):
    return 1_700_000_000 + DAY * SUBJECTS.index(subject)


def git(folder, *args, stdin=None):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-C", folder, *args]
    return subprocess.run(command, input=stdin, text=True, capture_output=True, check=True).stdout.strip()


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A bare repository, and its commits' ids by subject."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "-q", "--bare", "--initial-branch=main")
    script = []
    for mark, (subject, branch, parents, path) in enumerate(COMMITS, 1):
        script += [f"commit refs/heads/{branch}", f"mark :{mark}", f"committer A <a@b.c> {time_of(subject)} +0200"]
        script += [f"data {len(subject)}", subject]
        script += [f"{word} :{SUBJECTS.index(p) + 1}" for word, p in zip(("from", "merge"), parents, strict=False)]
        content = "side" if path == "s" else subject
        script += [f"M 100644 inline {path}", f"data {len(content)}", content]
    git(folder, "fast-import", "--quiet", stdin="\n".join([*script, ""]))
    git(folder, "config", "uploadpack.allowAnySHA1InWant", "true")
    return folder, {row[41:]: row[:40] for row in git(folder, "log", "--all", "--format=%H %s").splitlines()}


@pytest.fixture(scope="module")
def history(origin):
    with closing(Repository(origin[0])) as repository:
        yield repository.history


@contextmanager
def shallow_clone(origin, folder):
    git(folder, "clone", "-q", "--depth=1", origin[0].as_uri(), ".")
    with closing(Repository(folder)) as repository:
        remote = Remote(repository, "origin", 30)
        tips = remote.tips(["main", "rel"])
        repository.history.fetch_older = Deepener(repository, remote, lambda: TrunkTip(remote, "main", tips["main"]))
        yield repository.history, remote


def subjects(commits):
    return [commit.subject for commit in commits.commits()]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (lambda r: r, SINCE_THE_CUT),
        (lambda r: r.oldest_first(), SINCE_THE_CUT[::-1]),
        (lambda r: r.by_ancestry(), ["tip", "Revert abc", "merge", "side", "Fix a.c (#1)"]),
        (lambda r: r.first_parents(), SINCE_THE_CUT[:-1]),
        (lambda r: r.without_merges(), ["tip", "Revert abc", "Fix a.c (#1)", "side"]),
        (lambda r: r.touching(["a"]), ["tip", "Fix a.c (#1)"]),
        (lambda r: r.touching(["--all", "*"]), []),
        (lambda r: r.touching([]), []),
        (lambda r: r.since(time_of("merge")), SINCE_THE_CUT[:3]),
        (lambda r: r.mentioning("a.c"), ["Fix a.c (#1)"]),
        (lambda r: r.mentioning("revert", "tip"), ["tip"]),
        (lambda r: r.mentioning("revert", ignore_case=True), ["Revert abc"]),
        (lambda r: r.matching("a.c"), ["Revert abc", "Fix a.c (#1)"]),
        (lambda r: r.newest(2, skipping=1).oldest_first(), ["merge", "Revert abc"]),
    ],
)
def test_questions(origin, history, question, expected):
    ids = origin[1]
    asked = question(history.range(ids["tip"], without=[ids["own again"]]))
    assert subjects(asked) == expected
    assert asked.ids() == [ids[subject] for subject in expected]
    assert (asked.count(), asked.is_empty()) == (len(expected), not expected)


def test_forks_merges_and_edits(origin, history):
    ids = origin[1]
    lacking, merge = history.range(ids["tip"], without=[ids["own again"]]), history.commit(ids["merge"])
    assert lacking.fork().subject == "cut"
    assert subjects(history.brought_in(merge)) == ["side"]
    assert [lacking.reaches(history.commit(ids[subject])) for subject in ("side", "own")] == [True, False]
    edits = lacking.touching(["a", "absent"]).edits()
    assert {path: [edit.commit.subject for edit in each] for path, each in edits.items()} == {
        "a": ["tip", "Fix a.c (#1)"],
        "absent": [],
    }
    assert merge.authored_at == time_of("merge")


@pytest.mark.parametrize(
    ("question", "expected", "left_alone"),
    [
        (lambda h, ids: h.range(ids["tip"]).as_fetched(), ["tip"], "Revert abc"),
        (lambda h, ids: h.range(ids["tip"]).since(time_of("Revert abc")), ["tip", "Revert abc"], "cut"),
        (lambda h, ids: h.range(ids["tip"], without=[ids["own again"]]), SINCE_THE_CUT, "old"),
        (lambda h, ids: h.range(ids["own again"], without=[ids["tip"]]), ["own again", "own"], "old"),
        (lambda h, ids: h.range(ids["own again"]).touching(["a"]), ["cut", "old", "root"], None),
    ],
)
def test_a_shallow_clone_fetches_what_the_range_spans(origin, tmp_path, question, expected, left_alone):
    with shallow_clone(origin, tmp_path) as (history, _):
        assert subjects(question(history, origin[1])) == expected
        assert not left_alone or not history.find(origin[1][left_alone])


def test_a_whole_trunk_is_not_taken_for_what_a_cut_off_branch_lacks(origin, tmp_path):
    ids = origin[1]
    with shallow_clone(origin, tmp_path) as (history, _):
        assert "root" in subjects(history.range(ids["tip"]))
        assert subjects(history.range(ids["tip"], without=[ids["own again"]])) == SINCE_THE_CUT


def test_a_published_offshoot_is_fetched_back_to_its_fork(origin, tmp_path):
    ids = origin[1]
    with shallow_clone(origin, tmp_path) as (history, remote):
        remote.fetch_commit(ids["side"])
        assert history.range(ids["side"], without=[ids["own again"]]).published_at(remote).fork().subject == "cut"
        assert not history.find(ids["old"])


def test_no_server_is_asked_for_an_unpublished_commit(origin, tmp_path, monkeypatch):
    clone, trace = tmp_path / "clone", tmp_path / "packets"
    clone.mkdir()
    monkeypatch.setenv("GIT_TRACE_PACKET", str(trace))
    with shallow_clone(origin, clone) as (history, remote):
        secret = git(clone, "commit-tree", "-p", "HEAD", "-m", "embargoed", "HEAD^{tree}")
        lacking = history.range(origin[1]["own again"], without=[secret]).published_at(remote)
        assert subjects(lacking.fetched_since(time_of("cut"))) == ["own again", "own"]
        assert subjects(history.range(secret, without=[origin[1]["own again"]])) == ["embargoed", *SINCE_THE_CUT]
        assert "root" in subjects(history.range(secret))
    assert "deepen" in trace.read_text()
    assert secret not in trace.read_text()
