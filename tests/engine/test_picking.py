"""What a pick makes of files, commits and the user's clone."""

import shutil
import subprocess

import pytest

from tests.world import lines

LICENCE = "".join(f"# Licence text, line {n}, which every file in the project repeats.\n" for n in range(15))


def test_author_message_and_trailers_are_kept(world):
    pull = world.propose("Fix", {"a.txt": lines("a", l3="fixed")})
    message = "Fix a\n\n# not a comment\n\nCo-authored-by: Co <co@example.com>"
    source = world.repo.merge(pull, message=message)
    world.configure("[pick]\nsign_off = true")
    tip = world.pick(pull).row["commit"]
    show = world.repo.git
    assert show("log", "-1", "--format=%an %ae %ad", tip) == show("log", "-1", "--format=%an %ae %ad", source)
    signed = "Signed-off-by: Main Tainer <maintainer@example.com>"
    assert show("log", "-1", "--format=%B", tip) == f"{message}\n(cherry picked from commit {source})\n{signed}"
    assert show("log", "-1", "--format=%cn <%ce>", tip) == signed.partition(": ")[2]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_commits_are_signed_when_git_is_set_up_to(world):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", world.folder / "key"], check=True)
    for key, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": world.folder / "key"}.items():
        world.git("config", key, value)
    assert "BEGIN SSH SIGNATURE" in world.repo.git("cat-file", "commit", world.pick(world.fix()).row["commit"])


def test_contents_modes_and_odd_names_arrive_as_they_were(world):
    files = {
        "run.sh": ("100755", "#!/bin/sh\r\n\udcff"),
        "link": ("120000", "a.txt"),
        "module": ("160000", "1" * 40),
        '-dash "quoted"\nnewline/é\udcfe.bin': "\0\1",
        "a.txt": ("100755", lines("a")),
        "b.txt": None,
    }
    pull = world.merged("Odd ünïcode", files)
    tip = world.pick(pull, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}).row["commit"]
    shown = [world.repo.git("log", "-1", "--format=%T %an %s", commit) for commit in (tip, pull.merge_commit)]
    assert shown[0] == shown[1]


def test_the_users_work_is_untouched_and_a_conflict_leaves_nothing(world):
    pull = world.fix()
    world.clash()
    world.git("fetch", "-q")
    (world.clone / "b.txt").write_text("unsaved")
    world.git("add", "b.txt")

    def everything():
        return {path: path.read_bytes() for path in world.clone.rglob("*") if path.is_file()}

    before = everything()
    ran = world.pick(pull, "--local")
    assert (ran.code, ran.row["conflict_kinds"], ran.row["commit"]) == (1, {"a.txt": "content"}, None)
    assert everything() == before
    assert not world.server.writes


@pytest.mark.parametrize(
    ("on_branch", "fix", "kinds"),
    [
        ({"a.txt": None}, {"a.txt": lines("a", l3="fixed")}, {"a.txt": "missing"}),
        ({"a.txt": lines("a", l3="own")}, {"a.txt": None}, {"a.txt": "deleted"}),
        ({"new": "one\n"}, {"new": "two\n"}, {"new": "added"}),
        ({"new": "one\n"}, {"new/inner": "two\n"}, {"new/inner": "collision"}),
        (
            {"a.txt": lines("a", l9="own"), ".gitattributes": "a.txt binary\n"},
            {"a.txt": lines("a", l3="x")},
            {"a.txt": "binary"},
        ),
    ],
)
def test_a_conflict_names_its_files_and_their_kind(world, on_branch, fix, kinds):
    world.configure("[conflicts]\nresolve = false")
    world.commit("rel", "Own work", on_branch)
    row = world.pick(world.merged("Fix", fix), "--local").row
    assert (row["status"], row["conflict_kinds"]) == ("conflict", kinds)


def test_the_targets_union_attribute_is_honoured(world):
    world.commit("rel", "Own work", {"a.txt": lines("a") + "own\n", ".gitattributes": "*.txt merge=union\n"})
    row = world.pick(world.merged("Fix", {"a.txt": lines("a") + "fixed\n"})).row
    assert (row["status"], world.read(row["commit"], "a.txt")) == ("clean", lines("a") + "own\nfixed\n")


def test_moved_files_and_directories_are_followed(empty):
    world = empty.start({"old/one.c": lines("one"), "old/two.c": lines("two"), "top.c": lines("top")})
    moves = {"old/one.c": None, "old/two.c": None, "top.c": None}
    world.commit(
        "main", "Move", moves | {"new/one.c": lines("one"), "new/two.c": lines("two"), "x.c": lines("top", l9="drift")}
    )
    fix = {"new/one.c": lines("one", l3="fixed"), "new/three.c": "three\n", "x.c": lines("top", l2="fixed", l9="drift")}
    tip = world.pick(world.merged("Fix", fix)).row["commit"]
    assert world.repo.git("diff", "--name-only", "rel", tip).split() == ["old/one.c", "old/three.c", "top.c"]
    assert world.read(tip, "top.c") == lines("top", l2="fixed")


def test_the_branchs_edits_follow_a_rename_by_the_fix(world):
    world.commit("rel", "Own work", {"a.txt": lines("a", l9="own")})
    tip = world.pick(world.merged("Rename", {"a.txt": None, "z.txt": lines("a", l2="fixed")})).row["commit"]
    assert world.read(tip, "z.txt") == lines("a", l2="fixed", l9="own")


@pytest.mark.parametrize("unrelated", ["demo/build.sh", "plugin/gone/CMakeLists.txt"])
def test_a_licence_or_boilerplate_does_not_make_a_rename(empty, unrelated):
    boilerplate = (
        LICENCE + "file(GLOB SRCS *.cpp)\nset(SOURCES ${SOURCES} ${SRCS})\nset(SOURCES ${SOURCES} PARENT_SCOPE)\n"
    )
    content = boilerplate if unrelated.endswith("txt") else LICENCE + "docker build .\n"
    world = empty.start({unrelated: content, "plugin/kept/CMakeLists.txt": boilerplate})
    world.commit("main", "Swap", {unrelated: None, "plugin/norm/CMakeLists.txt": boilerplate})
    row = world.pick(world.merged("Fix", {"plugin/norm/CMakeLists.txt": boilerplate + "more()\n"}), "--local").row
    assert (row["status"], row["conflict_kinds"]) == ("conflict", {"plugin/norm/CMakeLists.txt": "missing"})


def test_a_private_commit_is_refused_and_local_tells_no_server(world):
    (world.clone / "a.txt").write_text(lines("a", l3="embargoed"))
    world.git("commit", "-qam", "Secret")
    secret = world.git("rev-parse", "HEAD")
    ran = world.pick(secret)
    assert (ran.code, ran.json["error"]["code"]) == (2, "not_public")
    row = world.pick(secret, "--local").row
    assert world.git("rev-parse", row["branch"]) == row["commit"]
    assert not world.server.log and not world.server.writes


def test_history_alone_finds_numbers_and_refuses_an_ambiguous_one(world):
    pull = world.fix()
    ran = world.run("check", f"#{pull.number}", "--to", "rel", env={"GITHUB_TOKEN": ""})
    assert ran.row["commits"] == [pull.merge_commit]
    assert "history alone" in ran.json["warnings"][0]
    world.commit("main", f"Another (#{pull.number})", {"z": "z\n"})
    assert (
        world.run("check", pull.number, "--to", "rel", env={"GITHUB_TOKEN": ""}).json["error"]["code"]
        == "ambiguous_source"
    )


def test_local_again_keeps_the_branch_and_spares_a_persons_commit(world):
    pull = world.fix()
    first = world.pick(pull, "--local").row
    assert world.pick(pull, "--local").row["commit"] == first["commit"]
    world.git("switch", "-q", first["branch"])
    world.git("commit", "-q", "--allow-empty", "-m", "Mine")
    assert world.pick(pull, "--local").row["reason_code"] == "branch_in_use"
    assert world.git("log", "-1", "--format=%s") == "Mine"


def test_many_changes_get_the_verdicts_that_they_get_alone(world):
    world.commit("rel", "Own work", {f"many/{n}": "own\n" for n in range(20)})
    world.commit("main", "Add", {f"many/{n}": "one\n" for n in range(20)})
    huge = world.commit("main", "Huge", {f"many/{n}": "two\n" for n in range(20)})
    header = "commit refs/heads/main\ncommitter A <a@example.com> 1900000000 +0000\ndata 1\nx\n"
    stream = "".join(f"{header}M 644 inline n{n}\ndata 1\ny\n" for n in range(110))
    world.repo.git("fast-import", "--quiet", stdin=stream.replace("x\n", "x\nfrom refs/heads/main^0\n", 1))
    rows = world.run("check", "rel..main", "--to", "rel").rows
    assert [row["status"] for row in rows] == ["conflict"] * 2 + ["clean"] * 110
    assert (rows[1]["commits"], rows[1]["conflicts_complete"]) == ([huge], False)
    assert len(world.run("check", huge, "--to", "rel").row["conflicts"]) == 20
