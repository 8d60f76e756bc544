"""`ready` is said only when it is true."""

import pytest

from tests.world import lines

WORKFLOW = "name: {}\non: {}\njobs:\n  test:\n    steps: []\n"


def held(world):
    return {row["item"]: row["kind"] for row in world.run("status", "rel").rows if not row["waived_by"]}


def test_every_unticked_box_holds_until_it_is_ticked_struck_or_waived(world):
    bug, commit = world.repo.open_issue("A crash"), world.commit("main", "Pushed", {"z": "z\n"})
    boxes = [f"{world.server.url}/o/r/issues/{bug.number}", f"`{commit}`", "else/lib#7", "CVE-2025-1234", "Announce it"]
    issue = world.repo.open_issue("Backports to rel", "".join(f"- [ ] {box}\r\n" for box in boxes))
    world.repo.comment(issue, "- [x] else/lib#7\n- [ ] else/lib#8", "stranger")
    assert held(world) == dict.fromkeys(["#1", commit[:10], "else/lib#7", "CVE-2025-1234", "Announce it"], "unticked")
    world.commit("rel", "The same", {"z": "z\n"})
    world.repo.comment(issue, f"- [x] #{bug.number}\n- ~CVE-2025-1234~\n- [x] Announce it")
    ran = world.run("status", "rel", "--waive", "else/lib#7", "--reason", "Next time")
    assert ran.json["ready"] is True


def test_a_box_waits_for_every_change_that_it_names(world):
    world.fix("a"), world.fix("b")
    world.commit("rel", "The first", {"a.txt": lines("a", l3="fixed")})
    issue = world.repo.open_issue("Backports to rel", "- [ ] #1 + #2")
    world.configure("[tracking]\ntick_boxes = true")
    world.run("track", issue.number)
    assert (held(world), issue.body) == ({"#2": "unticked"}, "- [ ] #1 + #2")


def test_a_box_holds_though_its_pull_request_was_closed(world):
    world.repo.close(world.propose("Fix a", {"z": "z\n"}))
    issue = world.repo.open_issue("Backports to rel", "- [ ] #1")
    assert held(world) == {"#1": "unticked"}
    issue.body = "- [ ] ~#1~"
    assert held(world) == {}


def test_a_stranger_cannot_pair_an_item_with_something_merged(world):
    world.merged("Bump the version", {"version": "2\n"}, base="rel")
    issue = world.repo.open_issue("Backports to rel", f"- [ ] #{world.fix().number}")
    world.repo.comment(issue, "- #2 (backport #1)", "stranger")
    assert [row["state"] for row in world.run("track", issue.number).rows] == ["queued"]


def test_a_backport_by_hand_holds_while_it_is_open(world):
    world.fix(labels=["backport rel"])
    world.propose("Mend the old cards", {"a.txt": lines("a", l3="fixed")}, base="rel", author="stranger")
    world.propose("Backports for 1.1", {"z": "z\n"}, base="rel", author="colleague", body="- #77")
    world.propose("An idea", {"y": "y\n"}, base="rel", author="colleague")
    assert held(world) == {"#2": "open", "#3": "open"}


@pytest.mark.parametrize("service", ["actions", "outside"])
def test_a_tip_that_ci_missed_holds_however_long_ago_it_ran(world, service):
    def report(commit):
        if service == "actions":
            return world.repo.run_workflow(commit, "CI", {"linux": "success"})
        return world.repo.report_status(commit, "jenkins", "success")

    report(world.commit("rel", "Tested", {"x": "x\n"}))
    tip = [world.commit("rel", "Merged by a token", {"x": f"{n}\n"}) for n in range(6)][-1]
    world.repo.run_workflow(tip, "backportbot", {"backport": "success"})
    assert held(world) == {f"CI@{tip[:10]}": "ci"}
    report(tip)
    assert held(world) == {}


def test_a_workflow_for_every_push_must_have_run(world):
    tip = world.commit("rel", "Add CI", {".github/workflows/ci.yml": WORKFLOW.format("Tests", "push")})
    world.repo.report_status(tip, "docs-preview", "success")
    assert held(world) == {f"CI@{tip[:10]}": "ci"}
    world.configure('[testing]\nignored_jobs = ["Tests"]')
    assert held(world) == {}


def test_ci_that_is_only_the_trunks_holds_nothing(world):
    files = {
        ".github/workflows/ci.yml": WORKFLOW.format("Tests", "{push: {branches: [main]}}"),
        ".github/workflows/bot.yml": WORKFLOW.format("backportbot", "push"),
    }
    world.repo.run_workflow(world.commit("main", "Add CI", files), "Tests", {"test": "success"})
    world.cut("rel")
    world.commit("rel", "Bump the version", {"version": "2\n"})
    assert held(world) == {}


def test_a_shallow_clone_sees_that_ci_ran_before(world):
    world.repo.run_workflow(world.commit("rel", "Tested", {"x": "x\n"}), "CI", {"linux": "success"})
    world.commit("rel", "Untested", {"y": "y\n"})
    world.make_clone("--depth=1")
    assert list(held(world).values()) == ["ci"]


def test_an_open_preparation_holds_status_and_release_alike(world):
    world.commit("rel", "Add a changelog", {"CHANGELOG.md": "# Changelog\n\n## 1.0.0\n\n- First.\n"})
    world.repo.git("tag", "v1.0.0", "rel")
    world.fix(base="rel")
    world.run("prepare", "rel")
    preparation = world.backports()[-1]
    preparation.title = "Ship it"
    blocker = world.run("status", "rel").row
    assert (blocker["item"], blocker["kind"]) == (f"#{preparation.number}", "open")
    assert (world.run("release", "rel").json["blockers"], list(world.repo.releases)) == ([blocker], [])
    world.repo.merge(preparation)
    assert world.run("release", "rel").code == 0
