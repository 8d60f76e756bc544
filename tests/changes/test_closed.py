"""Changes that land by a script, inside a rollup, or through a feature branch."""

import pytest

from backportbot.conventions import landing_lines
from backportbot.model import Commit, Person
from tests import events
from tests.world import lines

A, B, C = ({f"{name}.txt": lines(name, l3="fixed")} for name in "abc")
URL = "https://github.com/acme/widget/pull/12"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Fix\r\n\r\nPR-URL: {URL} \r\nReviewed-By: A", [(12, True)]),
        ("Fix\n\nFixes #3\nGitHub-Pull-Request: acme/widget#12", [(12, True)]),
        (f"Fix\n\nCOPYBARA_INTEGRATE_REVIEW={URL} from a:b 1a2b3c4", [(12, True)]),
        (f"Fix\n\n(Merged from {URL})", [(12, True)]),
        ("Fix (#12)\n\nCloses #3\n\nPR Close #12", [(12, True)]),
        ("Fix\n\nCloses #3\n\nCloses #12 from someone/topic.", [(12, True)]),
        ("PR #12: Fix", [(12, False)]),
        ("Fix\n\nCloses gh-12", [(12, False)]),
        ("Fix\n\nThis closes #12.", [(12, False)]),
        (f"Fix\n\nFUTURE_COPYBARA_INTEGRATE_REVIEW={URL} from a:b 1a2b3c4", []),
        (f"Update a dependency\n\n    PR-URL: {URL}", []),
        (f"Like #12, but right\n\nSee {URL}\nRefs: #12\nThe pull request #12 closes #12 too soon.", []),
        ('Revert "Fix (#12)"', []),
    ],
)
def test_what_a_message_claims_to_land(message, expected):
    assert landing_lines.claims(Commit("1" * 40, "", ("2" * 40,), Person("", ""), "", 0, message)) == expected


def closed(world, title, *commits, **fields):
    pull = world.propose(title, *commits, **fields)
    world.repo.close(pull)
    return pull


def commits_by_pull(ran):
    return {row["pull"]: row["commits"] for row in ran.rows}


def test_what_scripts_landed_is_found_by_number_and_by_sweep(world):
    url, asks = f"{world.server.url}/o/r/pull", {"labels": ["backport rel"]}
    series, again = closed(world, "Series", A, B, **asks), closed(world, "Again", C, **asks)
    rebased = closed(world, "Rebased", {"d": "d\n"}, {"e": "e\n"}, **asks)
    by_event = world.propose("By event", {"f": "f\n"}, **asks)
    expected = {series.number: [world.commit("main", f"Step\n\nPR-URL: {url}/1", files) for files in (A, B)]}
    world.revert("main", world.commit("main", f"First try\n\nPull Request resolved: {url}/2", C), {"c.txt": lines("c")})
    expected[again.number] = [world.commit("main", f"Second try\n\nPull Request resolved: {url}/2", C)]
    expected[rebased.number] = [
        world.commit("main", "Rebased, part 1", {"d": "d\n"}),
        world.commit("main", "Reworded\n\nCloses #3", {"e": "e\n"}),
    ]
    expected[by_event.number] = [world.commit("main", "Add f, which resolves #4", {"f": "f\n"})]
    world.repo.close(by_event, *expected[by_event.number])
    world.make_clone("--depth=1")
    assert commits_by_pull(world.run("check", 1, 2, 3, 4)) == expected
    assert commits_by_pull(world.run("sweep", "--to", "rel")) == expected
    assert world.run("check", *expected[again.number], "--to", "rel").row["source"] == "#2"
    offline = world.run("check", 1, 2, "--to", "rel", env={"GITHUB_TOKEN": ""})
    assert commits_by_pull(offline) == {number: expected[number] for number in (1, 2)}


def test_a_mention_a_replacement_or_another_branch_lands_nothing(world):
    url = world.server.url
    pulls = [world.propose(f"Try {n}", {f"f{n}": "tried\n"}, labels=["backport rel"]) for n in range(1, 7)]
    world.commit("main", "Do what #1 tried", {"f1": "tried\n"})
    replacement = world.commit("main", "Another way\n\nCloses #2", {"f2": "better\n"})
    world.commit("main", "An idea from elsewhere (#3)", {"f3": "other\n"})
    world.commit("main", f"Vendor it\n\nPR-URL: {url}/else/where/pull/4", {"f4": "tried\n"})
    world.cut("side")
    world.commit("side", f"Try 5\n\nPR-URL: {url}/o/r/pull/5", {"f5": "tried\n"})
    world.repo.merge(world.propose("Take over", {"f6": "tried\n"}), message="Take over\n\nCloses #6")
    for pull in pulls:
        world.repo.close(pull, replacement if pull.number == 2 else None)
    assert [row["reason_code"] for row in world.run("check", *range(1, 7)).rows] == ["not_merged"] * 6
    assert world.run("status", "rel").json["ready"] is True


@pytest.mark.parametrize("heard", ["push", "relay", "schedule"])
def test_the_action_backports_what_a_script_landed(active, heard):
    pull = closed(active, "Fix a", A, labels=["backport rel"])
    landed = active.commit("main", f"[CORE-1] Fix a\n\nCloses #{pull.number} from someone/topic.", A)
    active.event(
        *{"push": events.push(active), "relay": events.relay(active, pull), "schedule": events.SCHEDULE}[heard]
    )
    assert [active.picked(made.head) for made in active.backports()] == [[landed]]
    assert pull.labels == ["backport rel", "backport-open rel"]


def test_a_rollup_that_the_forge_names_as_the_merge_is_not_picked_whole(world):
    wanted, other = world.propose("Fix a", A, labels=["backport rel"]), world.propose("Feature", B)
    world.cut("rollup")
    for pull in (other, wanted):
        world.commit("rollup", f"Merge branch '{pull.head}'", {}, merging=pull.head_commit)
    merge = world.repo.merge(world.repo.open_pull("rollup", "main", "Rollup"), "merge")
    for pull in (other, wanted):
        world.repo.record_merge(pull, merge, [merge, pull.head_commit])
    assert commits_by_pull(world.run("sweep", "--to", "rel"))[wanted.number] == [wanted.head_commit]
    world.run("sweep", "--to", "rel", "--apply")
    (backport,) = world.backports()
    assert world.repo.git("diff", "--name-only", "rel", backport.head).split() == list(A)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_merge_into_a_feature_branch_waits_for_the_trunk(active, method):
    active.cut("feature")
    active.commit("feature", "Begin", {"new": "new\n"})
    inner = active.fix(base="feature", labels=["backport rel"])
    active.event(*events.relay(active, inner))
    active.event(*events.SCHEDULE)
    assert (active.backports(), inner.labels[-1]) == ([], "backport-queued rel")
    active.commit("main", "Meanwhile", {"other": "other\n"})
    active.repo.merge(active.repo.open_pull("feature", "main", "A feature"), method)
    late = active.fix("b", base="feature", labels=["backport rel"])
    assert commits_by_pull(active.run("sweep", "--to", "rel")) == {inner.number: [inner.merge_commit]}
    active.event(*events.push(active))
    assert [active.picked(made.head) for made in active.backports()] == [[inner.merge_commit]]
    assert active.pick(late).row["created"]
