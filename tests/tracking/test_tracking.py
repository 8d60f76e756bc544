"""The tracking issue, and the upkeep of open and closed backports."""

import pytest

from tests import events
from tests.world import lines


def states(ran):
    return {row["source"]: row["state"] for row in ran.rows}


def test_an_issue_that_people_wrote_is_adopted_in_all_its_shapes(world):
    world.repo.former_names = ["o/former"]
    pulls = [world.merged(f"Fix {n}", {f"f{n}": f"{n}\n"}) for n in range(1, 8)]
    by_hand = world.merged("A hand-made one", {"f1": "adapted\n"}, base="rel")
    world.commit("rel", "Same content", {"f2": "2\n"})
    url = f"{world.server.url}/o/former/pull"
    body = (
        f"We need these, see #7 for why.\r\n\r\n- [x] {url}/1 (back port PR #{by_hand.number} )\r\n"
        f"- {url}/2 (changes already present in v1.x)\r\n{url}/3\r\n~{url}/4~\r\n- [ ] #5\r\n"
        f"* [x] Backport #6 to 1.8 branch\r\n- [ ] Write the notes\r\n- [ ] {world.server.url}/else/where/pull/7\r\n"
    )
    issue = world.repo.open_issue("Backports to rel", body)
    expected = {
        "#1": "merged",
        "#2": "already present",
        "#3": "queued",
        "#4": "dropped",
        "#5": "queued",
        "#6": "unconfirmed",
    }
    assert states(world.run("track", issue.number)) == expected
    assert states(world.run("track", issue.number, "--apply")) == expected | {"#3": "testing", "#5": "testing"}
    assert [world.picked(made.head) for made in world.backports()[1:]] == [
        [pulls[2].merge_commit],
        [pulls[4].merge_commit],
    ]
    world.repo.merge(world.backports()[2])
    world.run("track", issue.number)
    assert issue.body == body
    world.configure("[tracking]\ntick_boxes = true")
    world.run("track", issue.number)
    assert issue.body == body.replace("[ ] #5", "[x] #5")


def test_only_a_writers_lines_and_markers_count(world):
    world.fix("a"), world.fix("b")
    issue = world.repo.open_issue("Wishes", "- [ ] #1", author="stranger")
    forged = world.repo.comment(
        issue, '<!-- backportbot:v1 {"kind":"checklist","branch":"rel","items":[["2","queued"]]} -->', "stranger"
    )
    world.repo.comment(issue, "- [ ] #2", "stranger")
    assert states(world.run("track", issue.number, "--to", "rel", "--apply")) == {"#1": "unconfirmed"}
    assert not world.backports()
    assert forged.body.startswith("<!--")


def test_the_issue_is_found_by_exact_version_or_created(empty):
    world = empty.start(branches=("v1.8", "v2.0"))
    for title in ("Backports to 1.8.1", "Backports to 11.8", "Crash on 2.0"):
        world.repo.open_issue(title)
    wanted = world.repo.open_issue("[RFC] Backport list for 1.8")
    pull = world.fix()
    world.pick(pull, "--to", "v2.0", to="v1.8")
    assert f"effort #{wanted.number}" in world.backports("v1.8")[0].body
    assert [issue.title for issue in world.repo.issues()[4:]] == ["Backports to v2.0"]


def test_backports_by_hand_are_counted_under_their_originals(active):
    issue = active.repo.open_issue("Backports to rel")
    active.fix("a"), active.fix("b"), active.fix("c")
    between = active.fix("c", title="[old] Backport #4", base="old")
    active.propose("[BACKPORT] #2, #3", {"x": "x\n"}, base="rel")
    active.merged(f"backport #{between.number} to rel", {"c.txt": lines("c", l3="fixed, in other words")}, base="rel")
    assert states(active.run("track", issue.number)) == {"#2": "in review", "#3": "in review", "#4": "merged"}


def test_a_long_checklist_continues_in_another_comment(world):
    issue = world.repo.open_issue("Backports to rel", "".join(f"- [x] #{n}\n" for n in range(100, 400)))
    world.configure("", checklist="{% for item in items %}\n{{ item.ref }}: {{ 'x' * 300 }}\n{% endfor %}")
    world.run("track", issue.number)
    assert len(world.repo.comments) > 1
    assert [line.partition(":")[0] for line in world.checklist().split("\n") if line] == [
        f"#{n}" for n in range(100, 400)
    ]


def test_runs_at_once_lose_no_item(world):
    issue = world.repo.open_issue("Backports to rel")
    pulls = [world.fix(name) for name in "abc"]
    world.clash("c")
    runs = [
        world.spawn("pick", pull.number, "--to", "rel", "--issue", issue.number, cwd=world.make_clone())
        for pull in pulls
    ]
    assert [world.finish(run).code for run in runs] == [0, 0, 1]
    assert [line.rpartition(": ")[2] for line in world.checklist().splitlines() if line.startswith("- ")] == [
        "testing — Fix a",
        "testing — Fix b",
        "conflict — Fix c",
    ]


@pytest.mark.parametrize("how", ["closed", "reverted"])
def test_a_dropped_backport_stays_dropped_until_asked_for_again(active, how):
    pull = active.fix(labels=["backport rel"])
    active.event(*events.push(active))
    (backport,) = active.backports()
    if how == "closed":
        active.repo.close(backport)
    else:
        active.revert("rel", active.repo.merge(backport), {"a.txt": lines("a")})
    for event in (events.relay(active, backport), events.relay(active, pull), events.SCHEDULE):
        assert active.event(*event).code == 0
    assert "~#1~" in active.checklist()
    assert (len(active.backports()), active.repo.tip(backport.head), pull.labels[-1]) == (
        1,
        None,
        "backport-dropped rel",
    )
    active.event(*events.comment(active, pull, "/backport rel"))
    assert len(active.backports()) == 2
    assert "- [ ] #1 → #4: testing" in active.checklist()


@pytest.mark.parametrize("is_touched", [False, True])
def test_a_backport_that_a_sibling_made_unmergeable_is_picked_afresh(active, is_touched):
    active.configure("[pull_request]\nauto_merge = true\n[branches.rel]")
    active.pick(active.fix())
    (backport,) = active.backports()
    before = active.commit(backport.head, "A person's work", {"z": "z\n"}) if is_touched else backport.head_commit
    active.merged("Sibling", {"a.txt": lines("a", l4="sibling")}, base="rel")
    assert active.event(*events.push(active, "rel")).code == 0
    if is_touched:
        assert active.repo.tip(backport.head) == before
    else:
        assert active.read(backport.head, "a.txt") == lines("a", l3="fixed", l4="sibling")
        assert "backport-adapted" in backport.labels and backport.auto_merge is None


def test_a_backport_whose_source_is_reverted_becomes_a_draft_once(active):
    pull = active.fix()
    active.pick(pull)
    revert = active.revert("main", pull.merge_commit, {"a.txt": lines("a")})
    active.event(*events.push(active))
    (backport,) = active.backports()
    assert backport.draft
    assert revert[:10] in active.repo.comments_on(backport.number)[0].body
    backport.draft = False
    active.event(*events.push(active))
    assert not backport.draft


def test_a_command_on_the_issue_takes_every_item(active):
    issue = active.repo.open_issue("Backports to rel")
    active.fix("a"), active.fix("b")
    commit = active.commit("main", "Pushed directly", {"z": "z\n"})
    active.event(*events.comment(active, issue, f"/backport #2 {active.server.url}/o/r/pull/3 {commit}\r\n"))
    assert [made.head for made in active.backports()] == [f"backport/{key}-to-rel" for key in (2, 3, commit[:10])]


def test_editing_the_issue_queues_its_new_item(active):
    issue = active.repo.open_issue("Backports to rel", f"- [ ] #{active.fix().number}")
    active.event(*events.issues(active, issue))
    assert "- [ ] #1 → #3: testing" in active.checklist()
