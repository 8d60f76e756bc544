"""What the jobs do about a forge's differences, seen on the stand-in for GitLab."""

from tests.world import lines


def test_release_publishes_only_when_asked_where_there_are_no_drafts(lab):
    lab.merged("Fix a", {"a.txt": lines("a", l3="fixed")}, base="rel")
    release = ("release", "rel", "--tag", "v1.0.0")
    for ran in (lab.text(*release), lab.text(*release, "--publish", "--dry-run")):
        assert (ran.code, lab.repo.git("tag"), len(lab.repo.releases)) == (0, "", 0)
        assert "Fix a (!1" in ran.out
        assert "v1.0.0 was not published" in ran.out
    assert lab.text(*release).err.count("has no draft releases") == 1
    row = lab.run(*release, "--publish").row
    assert (row["draft"], bool(row["url"])) == (False, True)
    assert lab.repo.git("rev-parse", "v1.0.0^{commit}") == lab.repo.tip("rel")
    assert "published already" in lab.text(*release, "--publish").err


def test_release_never_publishes_what_is_not_ready(lab):
    lab.fix(labels=["backport rel"])
    assert lab.run("release", "rel", "--tag", "v1.0.0", "--publish").code == 1
    assert not lab.repo.releases


def test_release_does_not_publish_ahead_of_its_preparation(lab):
    lab.commit("rel", "Add a changelog", {"CHANGELOG.md": "# Changelog\n\n## 1.0.0\n\n- First.\n"})
    lab.repo.git("tag", "v1.0.0", "rel")
    lab.fix(base="rel")
    lab.run("prepare", "rel")
    assert lab.run("status", "rel").row["kind"] == "open"
    assert lab.run("release", "rel", "--publish").code == 1
    assert not lab.repo.releases
    lab.repo.merge(lab.backports()[-1])
    lab.propose("Prepare release v1.0.1", {"x.txt": "x\n"}, base="rel", author="stranger")
    assert lab.run("release", "rel", "--publish").code == 0
    assert "1.0.1" in lab.read("v1.0.1", "CHANGELOG.md")


def test_messages_speak_of_merge_requests(lab):
    assert "has no merge request !9" in lab.text("check", "!9", "--to", "rel").err
    assert "is no merge request, commit or range" in lab.text("check", "nothing", "--to", "rel").err


def test_a_forge_with_drafts_leaves_publishing_to_a_person(world):
    assert world.run("release", "rel", "--tag", "v1.0.0", "--publish").code == 2
    assert not world.repo.releases


def test_an_issue_and_a_merge_request_of_one_number_are_two_items(lab):
    lab.repo.open_issue("A bug")
    lab.fix()
    issue = lab.repo.open_issue("Backports to rel", "- [ ] #1\n- [ ] !1")
    lab.configure(f"[branches.rel]\nissue = {issue.number}\n")
    assert "may be" in lab.text("status", "rel", "--waive", "1", "--reason", "Later").err
    blockers = lab.run("status", "rel", "--waive", "#1", "--reason", "Later").rows
    assert {row["item"]: bool(row["waived_by"]) for row in blockers} == {"#1": True, "!1": False}
    assert "Did you mean #2?" in lab.text("track", "!2").err
    assert "Did you mean !1?" in lab.text("labels", "#1").err


def test_a_backport_that_names_an_issue_does_not_stand_for_that_merge_request(lab):
    fix = lab.fix()
    lab.propose("Backport the cure for #1", {"b.txt": lines("b", l3="fixed")}, base="rel", author="maintainer")
    assert lab.pick(fix).row["backport_pull"] == 3


def test_what_is_lacking_is_said_once(lab):
    lab.configure('[pull_request]\nteam_reviewers = ["core"]\n')
    ran = lab.text("pick", lab.fix("a").number, lab.fix("b").number, "--to", "rel")
    assert (ran.code, ran.err.count("cannot ask a team")) == (0, 1)
    lab.configure('[pick]\ncommit_via = "api"\n')
    assert "GitLab could not sign" in lab.run("pick", lab.fix("c").number, "--to", "rel").out


def test_no_message_names_github(lab):
    lab.fix(labels=["backport rel"])
    lab.make_clone()
    said = ""
    for env in ({}, {"GITLAB_TOKEN": ""}, {"GITLAB_TOKEN": "wrong-token"}):
        for command in ("check 99 --to rel", "pick 1 --to rel", "why 1", "sweep --to rel", "status rel", "release rel"):
            ran = lab.text(*command.split(), env=env)
            said += ran.out + ran.err
    said += "".join(each.body for each in (*lab.repo.comments, *lab.repo.pulls("rel"), *lab.repo.issues()))
    assert "GITLAB_TOKEN" in said
    assert "github" not in said.casefold().replace(".github/backportbot", "")


def test_the_forge_may_be_spelt_as_it_spells_itself(lab):
    lab.configure('[repository]\nforge = "GitLab"\n')
    assert lab.run("check", lab.fix().number, "--to", "rel").row["source"].startswith("!")
