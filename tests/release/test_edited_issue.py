"""An edit of the tracking issue by someone who cannot write never makes a release ready."""

import pytest

from tests.standin.server import Fault

BOXES = "- [ ] Audit\n- [ ] Announce"
EDITS = {
    "ticked": "- [x] Audit\n- [x] Announce",
    "struck": "- ~Audit~\n- ~Announce~",
    "hidden": f"<!--\n{BOXES}\n-->",
    "emptied": "",
    "ticked and cut": "- [x] Audit",
}


def holds(world):
    return [row for row in world.run("status", "rel").rows if not row["waived_by"]]


def tracking_issue(world, author="maintainer"):
    issue = world.repo.open_issue("Backports to rel", BOXES, author)
    world.repo.label(issue, "backport-tracking rel")
    return issue


@pytest.mark.parametrize("edit", EDITS)
def test_a_reporters_edit_holds_the_release(lab, edit):
    lab.repo.describe(tracking_issue(lab), EDITS[edit], "triager")
    (held,) = holds(lab)
    assert (held["kind"], "triager" in held["reason"]) == ("unticked", True)


def test_only_a_waiver_lifts_that_hold_and_only_until_the_next_such_edit(lab):
    issue = tracking_issue(lab)
    lab.repo.describe(issue, "- [ ] Announce", "triager")
    lab.repo.describe(issue, "- [ ] Announce\n- [ ] Tag", "maintainer")  # who need not have missed the line
    lab.repo.describe(issue, "- [x] Announce\n- [x] Tag", "maintainer")
    (held,) = holds(lab)
    assert lab.run("status", "rel", "--waive", held["item"], "--reason", "Read it").json["ready"]
    lab.repo.describe(issue, "- [ ] Sign", "maintainer")
    assert [row["item"] for row in holds(lab)] == ["Sign"]
    lab.repo.describe(issue, "", "triager")
    assert len(holds(lab)) == 1


def test_a_developers_ticks_need_no_waiver(lab):
    lab.repo.describe(tracking_issue(lab, "triager"), EDITS["ticked"], "maintainer")
    assert holds(lab) == []


def test_a_list_by_someone_whose_role_is_hidden_holds_the_release(lab):
    lab.repo.comment(lab.repo.open_issue("Backports to rel"), BOXES, "colleague")
    lab.server.faults.append(Fault("refuse", "GET .*/members/", only_writes=False))
    assert ["colleague" in row["reason"] for row in holds(lab)] == [True]


def test_on_github_an_outsider_can_edit_the_issue_that_they_opened(world):
    issue = tracking_issue(world, "stranger")
    world.repo.describe(issue, EDITS["ticked"], "maintainer")
    assert holds(world) == []
    world.server.faults.append(Fault("refuse", "graphql", only_writes=False, times=99))
    assert ["does not tell" in row["reason"] for row in holds(world)] == [True]
    world.server.faults.clear()
    world.repo.describe(issue, "", "stranger")
    assert ["stranger" in row["reason"] for row in holds(world)] == [True]


def test_an_issue_that_the_config_names_holds_though_it_is_closed(lab):
    issue = tracking_issue(lab)
    lab.configure(f"[branches.rel]\nissue = {issue.number}")
    lab.repo.comment(issue, "/close", "triager")
    assert (issue.state, [row["item"] for row in holds(lab)]) == ("closed", ["Audit", "Announce"])
