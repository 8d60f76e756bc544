"""How far back a sweep and the gate look, and what a label that does not count does."""

from datetime import UTC, datetime

import pytest

from tests import events
from tests.world import FILES, lines


def on(day):
    return dict.fromkeys(("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"), f"{day}T00:00:00Z")


def old_fix(world, name, day, labels=()):
    edit = {f"{name}.txt": lines(name, l3="fixed")}
    fix = world.propose(f"Fix a crash in {name}", edit, labels=list(labels))
    tip = world.commit("main", f"{fix.title} (#{fix.number})", edit, env=on(day))
    world.repo.record_merge(fix, tip, [tip])
    fix.created = fix.closed = fix.updated = then = datetime.fromisoformat(day).replace(tzinfo=UTC)
    fix.events[:] = [(kind, label, by, then) for kind, label, by, _ in fix.events]
    return fix


@pytest.fixture
def released(empty):
    """The last release is from June 2020, and `since` from 2021."""
    config = '[branches.rel]\nsince = "2021-01-01"\n[sweep]\nopen = ["requested", "fix"]\n'
    config += '[targets]\nmilestone_patterns = ["^For (.+)$"]\n'
    world = empty.start(FILES | {".github/backportbot.toml": config})
    world.repo.git("tag", "v1.0.0", world.commit("rel", "Release", {"VERSION": "1\n"}, env=on("2020-06-01")))
    return world


def test_a_sweep_reaches_the_last_release_and_older_requests_and_opens_neither_unattended(released):
    asked, _ = old_fix(released, "a", "2020-02-01", ["backport rel"]), old_fix(released, "b", "2020-03-01")
    later = old_fix(released, "c", "2020-08-01", ["build"])
    swept = released.run("sweep", "--to", "rel")
    assert [row["pull"] for row in swept.rows] == [asked.number, later.number]
    assert swept.json["looked_back_to"] == {"rel": "v1.0.0"}
    assert [row["item"] for row in released.run("status", "rel").rows] == [f"#{asked.number}"]
    released.event(*events.SCHEDULE, clone=(), sweep="true")
    assert not released.backports()
    assert any(f"#{asked.number}" in c.body and f"#{later.number}" in c.body for c in released.repo.comments)
    released.run("sweep", "--to", "rel", "--apply")
    assert any(f"#{asked.number}" in pull.title for pull in released.backports())


def test_a_line_on_the_tracking_issue_is_found_however_old_its_fix(released):
    pull, commit = old_fix(released, "a", "2020-02-01"), old_fix(released, "b", "2020-03-01").merge_commit
    released.repo.open_issue("Backports to rel", f"- [x] #{pull.number}\n- [ ] {commit[:10]}")
    rows = released.run("sweep", "--to", "rel").rows
    assert [(row["commits"], row["chosen_code"]) for row in rows] == [
        ([pull.merge_commit], "requested"),
        ([commit], "requested"),
    ]


def test_a_milestone_holds_the_gate_however_old_its_fix(released):
    asked, other = old_fix(released, "a", "2020-02-01"), old_fix(released, "b", "2020-03-01")
    released.repo.set_milestone(other, "Some day")
    released.repo.set_milestone(asked, "For rel")
    assert [row["item"] for row in released.run("status", "rel").rows] == [f"#{asked.number}"]


def test_a_sweep_that_finds_nothing_says_how_far_it_looked(active):
    assert active.text("sweep", "--to", "rel").out == "No fix is missing.\n\nLooked back to the cut for rel.\n"


def test_a_triagers_label_is_answered_once_and_the_fix_is_proposed(active):
    active.repo.permissions["triager"] = "read"
    fix = active.fix(title="Fix a crash in the parser")
    active.repo.label(fix, "backport rel", by="triager")
    active.event(*events.SCHEDULE)
    (answer,) = active.repo.comments_on(fix.number)
    assert "write access" in answer.body
    row = active.run("sweep", "--to", "rel", "--apply").row
    assert (row["chosen_code"], active.backports()) == ("likely", [])
    assert active.repo.comments_on(fix.number) == [answer]
    assert any(f"#{fix.number}" in comment.body for comment in active.repo.comments if comment.number != fix.number)


@pytest.mark.parametrize("labeller", ["triager", "renovate[bot]"])
def test_a_skip_label_from_someone_without_write_access_hides_nothing(active, labeller):
    hidden, skipped = (active.fix(name, labels=["backport rel"]) for name in "ab")
    active.repo.label(hidden, "No-Backport", by=labeller)
    active.repo.label(skipped, "no-backport", by=labeller)
    active.repo.label(skipped, "skip-backport", by="colleague")
    assert [row["pull"] for row in active.run("sweep", "--to", "rel").rows] == [hidden.number]
    assert [row["item"] for row in active.run("status", "rel").rows] == [f"#{hidden.number}"]
    assert "skip label" not in active.text("why", hidden.number).out
    assert "Take off 'skip-backport'." in active.text("why", skipped.number).out
    assert not active.server.writes
    for _ in range(2):
        assert active.run("sweep", "--to", "rel", "--apply").row["pull"] == hidden.number
    answers = [comment.number for comment in active.repo.comments if "stops no backport" in comment.body]
    assert (answers, len(active.backports())) == ([hidden.number], 1)


def test_a_triagers_skip_label_does_not_stop_the_action(active):
    fix = active.fix(labels=["backport rel"])
    active.repo.label(fix, "no-backport", by="triager")
    active.event(*events.pull_request(active, fix))
    assert len(active.backports()) == 1
    assert any("stops no backport" in comment.body for comment in active.repo.comments_on(fix.number))


def test_who_set_many_skip_labels_is_read_together(active):
    for number in range(6):
        active.merged(f"Fix crash {number}", {f"{number}.c": "x\n"}, labels=["no-backport"])
    assert active.run("sweep", "--to", "rel").rows == []
    assert not [each.path for each in active.server.log if each.path.endswith(("/events", "/timeline"))]
