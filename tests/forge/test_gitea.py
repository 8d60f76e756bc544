"""The whole job on a forge that someone else wrote, with its own merges."""

import time

from tests.gitea import eventually
from tests.world import FILES, lines

CONFIG = '[branches.rel]\nsince = "2020-01-01"\n'
STYLES = {"squash": 1, "rebase": 2, "rebase-merge": 2, "merge": 2, "fast-forward-only": 2}


def fix(name="a"):
    return {f"{name}.txt": lines(name, l3="fixed")}


def test_each_merge_style_is_one_change_and_is_picked_whole(gitea, world):
    project = gitea.project(world)
    project.call("PATCH", "", by="owner", allow_fast_forward_only_merge=True)
    numbers = {}
    for style in STYLES:
        numbers[style] = project.propose(f"Fix by {style}", {f"{style}-1.txt": style}, {f"{style}-2.txt": style * 2})
        if style == "rebase":
            project.commit("main", "Other work", {"other.txt": "other\n"})
        project.merge(numbers[style], style)

    swept = world.run("sweep", "--to", "rel", "--all").rows
    assert sorted(row["title"] for row in swept) == sorted(["Other work", *(f"Fix by {style}" for style in STYLES)])
    project.make_clone("--depth=1")
    for style, picks in STYLES.items():
        row = world.pick(numbers[style], "--local").row
        assert (row["status"], len(row["commits"])) == ("clean", picks), (style, row["reason"])
        changed = world.git("diff", "--name-only", "origin/rel", row["commit"]).split()
        assert changed == [f"{style}-1.txt", f"{style}-2.txt"]


def test_from_a_labelled_merge_to_a_draft_release(gitea, empty):
    files = {".github/backportbot.toml": CONFIG, "pyproject.toml": '[project]\nname = "x"\nversion = "1.0.0"\n'}
    world = empty.start(FILES | files)
    world.repo.git("tag", "v1.0.0", "rel")
    project = gitea.project(world)
    project.push("v1.0.0")
    source = project.merged("Fix the crash", fix(), labels=["backport rel"])
    assert world.run("doctor").code in (0, 1)
    assert "rel" in world.text("why", source).out

    ran = world.run("sweep", "--apply", "--to", "rel")
    assert ran.code == 0, ran
    (backport,), (issue,) = project.backports(), project.issues()
    number = backport["number"]
    assert backport["title"] == f"[BACKPORT rel] Fix the crash (#{source})"
    assert {"backport", "pr-awaiting-testing"} <= set(project.labels(number))
    assert f"#{number}" in project.comments(issue["number"])[0]
    assert world.pick(source).row["created"] is False
    assert world.run("status", "rel").code == 1

    def testing_label():
        assert world.run("labels", number).code == 0
        (label,) = (label for label in project.labels(number) if label.startswith("pr-"))
        return label

    project.status(backport["head"]["sha"], "ci", "failure")
    assert testing_label() == "pr-work-in-progress"
    project.status(backport["head"]["sha"], "ci", "success")
    project.review(number, "APPROVED", by="reader")
    assert testing_label() == "pr-awaiting-review"
    project.review(number, "REQUEST_CHANGES")
    assert testing_label() == "pr-awaiting-response"
    project.review(number, "APPROVED")
    assert testing_label() == "pr-awaiting-merge"

    project.merge(number)
    assert world.run("track", issue["number"]).row["state"] == "merged"
    assert "backport-done rel" in project.labels(source)
    assert not project.tip(backport["head"]["ref"])

    world.configure(f'{CONFIG}[release]\nversion_files = ["pyproject.toml"]')
    ran = world.run("prepare", "rel")
    assert (ran.code, ran.row["tag"]) == (0, "v1.0.1"), ran
    tip = project.merge(project.backports(state="open")[0]["number"])
    project.status(tip, "ci", "success")
    assert world.run("status", "rel").code == 0
    assert [world.run("release", "rel").code for _ in range(2)] == [0, 0]
    (release,) = project.call("GET", "releases")
    assert (release["tag_name"], release["draft"], release["target_commitish"]) == ("v1.0.1", True, tip)
    assert "Fix the crash" in release["body"]
    assert [tag["name"] for tag in project.call("GET", "tags")] == ["v1.0.0"]


def test_a_conflict_is_a_draft_until_it_is_resolved(gitea, world):
    world.clash()
    project = gitea.project(world)
    source = project.merged("Fix a", fix())
    world.configure("[conflicts]\ndraft = true")
    assert world.pick(source).row["status"] == "conflict"
    (draft,) = project.backports()
    assert (draft["draft"], draft["title"]) == (True, f"WIP: [BACKPORT rel] Fix a (#{source})")

    ran = world.run("resolve", source, "--to", "rel")
    (world.clone / ran.json["work_tree"] / "a.txt").write_text(lines("a", l3="both"))
    ran = world.run("continue")
    assert ran.code == 0, ran
    (ready,) = project.backports()
    assert (ready["draft"], ready["title"]) == (False, f"[BACKPORT rel] Fix a (#{source})")


def test_auto_merge_waits_for_ci_or_stays_off(gitea, world):
    project = gitea.project(world)
    world.configure("[pull_request]\nauto_merge = true")
    first, second = (project.merged(f"Fix {name}", fix(name)) for name in "ab")
    assert "would not wait for CI" in str(world.pick(first))

    rule = {"rule_name": "rel", "enable_status_check": True, "status_check_contexts": ["ci"]}
    project.call("POST", "branch_protections", by="owner", **rule)
    ran = world.pick(second)
    assert "Auto-merge" not in str(ran)
    project.status(ran.row["commit"], "lint", "success")
    assert world.run("labels", ran.row["backport_pull"]).code == 0
    assert [pull["merged"] for pull in project.backports()] == [False, False]

    project.status(ran.row["commit"], "ci", "success")

    @eventually
    def only_the_second_is_merged():
        assert [pull["merged"] for pull in project.backports()] == [False, True]

    only_the_second_is_merged()


def test_a_branch_that_moved_after_its_merge_is_kept(gitea, world):
    project = gitea.project(world)
    row = world.pick(project.merged("Fix a", fix())).row
    project.merge(row["backport_pull"])
    later = project.commit(row["branch"], "More work", fix("b"))
    assert world.run("track", project.issues()[0]["number"]).row["state"] == "merged"
    assert project.tip(row["branch"]) == later


def holds(world):
    return [row["item"] for row in world.run("status", "rel").rows if not row["waived_by"]]


def test_a_writer_who_is_moved_to_a_team_that_reads_stops_counting_at_once(gitea, world):
    project = gitea.project(world, {"core": ("write", ["mover"]), "alumni": ("read", [])})
    project.merge(project.propose("Fix a", fix()), by="mover")
    project.watch("mover", "maintainer")
    issue = project.open_issue("Backports to rel", "- [ ] Audit")
    project.comment(issue, "- [x] Audit", by="mover")
    assert holds(world) == []
    gitea.call("PUT", f"{project.team('alumni')}/members/mover")
    gitea.call("DELETE", f"{project.team('core')}/members/mover")
    assert holds(world) == ["Audit"]
    project.call("DELETE", "subscription", "mover")
    assert [item.partition("@")[0] for item in holds(world)] == ["Audit", "comment"]


def test_the_edit_of_an_issues_author_who_cannot_write_holds_the_release(gitea, world):
    project = gitea.project(world)
    issue = project.open_issue("Backports to rel", "- [ ] Audit", by="reader")
    project.label(issue, "backport-tracking rel")
    project.call("PATCH", f"issues/{issue}", "reader", body="- [x] Audit")
    (held,) = holds(world)
    assert world.run("status", "rel", "--waive", held, "--reason", "Read it").json["ready"]
    project.call("PATCH", f"issues/{issue}", "reader", body="Done")
    assert len(holds(world)) == 1


def test_a_team_that_may_edit_issues_takes_no_hold_off(gitea, world):
    project = gitea.project(world, {"triage": ("triage", ["triager"])})
    project.watch("maintainer")
    issue = project.open_issue("Backports to rel", "Soon")
    box = project.comment(issue, "- [ ] Audit")
    assert not world.run("status", "rel", "--waive", holds(world)[1], "--reason", "Read it").json["ready"]
    project.comment(issue, "Thanks", by="triager")
    assert holds(world) == ["Audit"]

    project.call("PATCH", f"issues/comments/{box}", "triager", body="- [x] Audit")
    (held,) = holds(world)
    waive = ("status", "rel", "--waive", held, "--reason", "Read it again")
    assert world.run(*waive).json["ready"]
    waiver = project.call("GET", f"issues/{issue}/comments")[-1]
    time.sleep(1)  # Gitea counts whole seconds
    project.call("PATCH", f"issues/comments/{waiver['id']}", "triager", body=f"Also {waiver['body']}")
    assert holds(world) == [held]
    world.run(*waive)
    assert holds(world) == []
