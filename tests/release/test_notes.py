"""Which changes the notes hold, and under which heading."""

import pytest

from tests.world import lines


def titles(world, branch="rel"):
    return sorted(row["title"] for row in world.run("notes", branch).rows)


def fixed(name):
    return {f"{name}.txt": lines(name, l3="fixed")}


def test_a_robots_squash_that_names_no_source_is_credited_to_the_original(world):
    world.repo.git("tag", "v1.0.0", "main")
    fix = world.fix()
    world.commit("rel", "[rel] Fix a (#77)", fixed("a"), env={"GIT_AUTHOR_NAME": "porter[bot]"})
    row = world.run("notes", "rel").row
    assert (row["pull"], row["backported"]) == (fix.number, True) and "porter" not in row["author"]


def test_a_merge_without_a_title_goes_by_its_commit(world):
    world.repo.git("tag", "v1.0.0", "main")
    world.cut("topic")
    subject = "Merge pull request #70 from ada/patch-1"
    world.commit("topic", "Escape the name", fixed("a"))
    newer = world.commit("main", "Mend b", fixed("b"))
    merge = world.commit("main", subject, {}, merging=world.commit("topic", "Merge branch 'main'", {}, merging=newer))
    world.commit("rel", f"{subject}\n\n(cherry picked from commit {merge})", fixed("a"))
    assert titles(world) == [world.run("check", merge, "--to", "rel").row["title"]] == ["Escape the name"]


def test_a_contributor_is_named_once_whatever_the_capitals(world):
    world.repo.git("tag", "v1.0.0", "main")
    for name, author in [("a", "ada byron"), ("b", "Ada Byron")]:
        world.commit("rel", f"Fix {name}", fixed(name), env={"GIT_AUTHOR_NAME": author})
    assert world.run("notes", "rel").json["notes"].split()[-3:] == ["contributors", "Ada", "Byron"]


@pytest.mark.parametrize("method", ["squash", "rebase", "merge"])
def test_the_bots_batch_names_pull_requests_and_plain_commits(world, method):
    world.repo.git("tag", "v1.0.0", "main")
    commits = [world.commit("main", f"Escape {name}", fixed(name)) for name in "ab"]
    world.run("pick", *commits, world.fix("c").number, "--to", "rel", "--together")
    world.repo.merge(*world.backports(), method)
    world.make_clone("--depth=1")
    assert titles(world) == ["Escape a", "Escape b", "Fix c"]


@pytest.mark.parametrize("method", ["rebase", "merge"])
@pytest.mark.parametrize("trailer", ["", "Github-Pull: #{0.number}", "Rebased-From: {0.merge_commit}"])
def test_a_persons_batch_names_each_fix_that_stands(world, method, trailer):
    world.repo.git("tag", "v1.0.0", "main")
    world.cut("batch", "rel")
    for name in "abc":
        world.commit("batch", f"Fix {name}\n\n{trailer.format(world.fix(name))}", fixed(name))
    world.commit("batch", "Fix what only this branch has", {"old.txt": "x\n"})
    world.repo.merge(world.repo.open_pull("batch", "rel", "For the next patch", author="colleague"), method)
    world.revert("rel", world.repo.git("log", "-1", "--format=%H", "rel", "--", "c.txt"), {"c.txt": lines("c")})
    rows = world.run("notes", "rel").rows
    assert [(row["title"], row["pull"]) for row in rows] == [
        ("Fix a", 1),
        ("Fix b", 2),
        ("Fix what only this branch has", None),
    ]


@pytest.mark.parametrize("line", ["* Fix {1}", "* Mend (#{0.number})", "(cherry picked from commit {0.merge_commit})"])
def test_a_squashed_batch_names_each_fix(world, line):
    world.repo.git("tag", "v1.0.0", "main")
    listed = [line.format(world.fix(name), name) for name in "ab"]
    world.commit("rel", "\n\n".join(["Backports", *listed]), fixed("a") | fixed("b"))
    assert titles(world) == ["Fix a", "Fix b"]


def test_what_the_series_before_shipped_is_left_out_unless_it_was_reverted_there(empty):
    world = empty.start(branches=("1.19",))
    picks = {}
    for name in "ab":
        fix = world.fix(name)
        picks[name] = world.commit("1.19", f"Fix {name}\n\n(cherry picked from commit {fix.merge_commit})", fixed(name))
    world.repo.git("tag", "v1.19.0", world.revert("1.19", picks["b"], {"b.txt": lines("b")}))
    world.fix("c")
    world.cut("1.20")
    assert titles(world, "1.20") == ["Fix b", "Fix c"]


@pytest.mark.parametrize("branch", ["2.4.x", "stable"])
def test_notes_start_at_a_tag_beside_the_branch(empty, branch):
    world = empty.start(branches=(branch,))
    world.repo.git("tag", "v2.4.0", "main")
    world.fix("a", base=branch)
    world.cut("bump", branch)
    world.commit("bump", "Fix c", fixed("c"))
    world.repo.git("tag", "v2.4.1", world.commit("bump", "Version 2.4.1", {"version": "2.4.1\n"}))
    world.repo.git("update-ref", "-d", "refs/heads/bump")
    world.fix("b", base=branch)
    world.fix("c", base=branch)
    world.make_clone("--depth=1")
    notes = world.run("notes", branch)
    assert (notes.json["since"], [row["title"] for row in notes.rows]) == ("v2.4.1", ["Fix b"])


@pytest.mark.parametrize("branch", ["desktop-50", "suite-3-38"])
@pytest.mark.parametrize("later_on", ["main", "next"])
def test_a_later_series_is_no_start_for_a_branch_that_is_numbered_otherwise(empty, branch, later_on):
    world = empty.start(branches=(branch,))
    world.repo.git("tag", "1.8.1", world.commit(branch, "Fix a", fixed("a")))
    world.commit(branch, "Fix b", fixed("b"))
    world.cut("next", world.commit("main", "Fix c", fixed("c")))
    world.repo.git("tag", "1.9.0", world.commit(later_on, "Version 1.9.0", {"version": "1.9.0\n"}))
    world.make_clone("--depth=1")
    notes = world.run("notes", branch)
    assert (notes.json["since"], [row["title"] for row in notes.rows]) == ("1.8.1", ["Fix b"])


def test_the_overview_knows_branches_by_their_tags_where_names_say_little(empty):
    world = empty.start(branches=("desktop-48", "115"))
    world.cut("desktop-50", world.commit("main", "Add a page", {"page": "x\n"}))
    for branch, tag in (("desktop-48", "1.6.1"), ("desktop-50", "1.8.1")):
        world.repo.git("tag", tag, world.commit(branch, f"Version {tag}", {"version": tag}))
    world.make_clone()
    shown = [(row["branch"], row["last_release"]) for row in world.run("status").rows]
    assert shown == [("desktop-50", "1.8.1"), ("desktop-48", "1.6.1")]


def test_a_heading_is_the_category_that_check_reads_from_the_diff(world):
    world.commit("main", "Add it", {"sum.c": "int sum;\n"})
    world.cut("rel")
    world.repo.git("tag", "v1.0.0", "main")
    fix = world.merged("Fix the sum", {"sum.c": "#ifdef __aarch64__\nint sum;\n#endif\n"})
    assert world.run("check", fix.number, "--to", "rel").row["categories"] == ["arch-dispatch"]
    world.pick(fix)
    world.repo.merge(*world.backports())
    assert world.run("notes", "rel").row["category"] == "arch-dispatch"


def test_with_no_token_the_commits_of_one_merged_pull_request_are_one_entry(world):
    world.repo.git("tag", "v1.0.0", "main")
    world.cut("topic", "main")
    commits = {name: world.commit("topic", f"Step {name}", fixed(name)) for name in "ab"}
    world.repo.merge(world.repo.open_pull("topic", "main", "Fix both"), "merge")
    for name, commit in commits.items():
        world.commit("rel", f"Step {name}\n\n(cherry picked from commit {commit})", fixed(name))
    assert [row["pull"] for row in world.run("notes", "rel", env={"GITHUB_TOKEN": ""}).rows] == [1]


def test_a_private_forks_merge_stands_under_security_and_a_note_about_it_does_not(world):
    world.repo.git("tag", "v1.0.0", "main")
    fix = world.commit("main", "Merge commit from fork\n\n* Escape the path", fixed("a"))
    world.pick(fix)
    world.repo.merge(*world.backports())
    world.commit("rel", "Release note for CVE-2030-1234", {"CHANGELOG.md": "- Escape the path (CVE-2030-1234)\n"})
    assert [(row["title"], row["category"]) for row in world.run("notes", "rel").rows] == [
        ("Escape the path", "security"),
        ("Release note for CVE-2030-1234", "upkeep"),
    ]


def test_a_subject_alone_credits_no_one(world):
    world.repo.git("tag", "v1.0.0", "main")
    world.commit("main", "Apply suggestions", {"a.txt": lines("a", l1="other")})
    world.cut("topic", "rel")
    world.commit("topic", "Apply suggestions", fixed("a"))
    world.repo.merge(world.repo.open_pull("topic", "rel", "Fix a here"), "merge")
    assert titles(world) == ["Fix a here"]


@pytest.mark.parametrize("method", ["squash", "rebase", "merge"])
@pytest.mark.parametrize("files", [{}, {"a.txt": lines("a", l9="other")}])
def test_a_pull_request_that_only_calls_itself_a_backport_credits_no_fix(world, method, files):
    world.repo.git("tag", "v1.0.0", "main")
    fix = world.fix(method=method)
    world.merged("Tidy the branch", files, base="rel", body=f"Backport of #{fix.number}", author="colleague")
    notes = world.run("notes", "rel").json["notes"]
    assert "Tidy the branch" in notes and fix.title not in notes


@pytest.mark.parametrize(
    "paths",
    [
        [".github/workflows/backportbot-relay.yml"],
        [".github/backportbot.toml", ".github/actions/backportbot/action.yml"],
        [".gitlab/backportbot.yml", ".gitlab-ci.yml"],
    ],
)
def test_setting_up_the_bot_is_no_news(world, paths):
    start = world.repo.tip("rel")
    world.merged("Add the relay", dict.fromkeys(paths, "on: push\n"), base="rel")
    world.merged("Fix a, and the relay", {paths[0]: "on: pull\n", "a.txt": "fixed\n"}, base="rel")
    assert [row["title"] for row in world.run("notes", "rel", "--since", start).rows] == ["Fix a, and the relay"]
