"""Each command of the guides and of the README's usage runs as it is printed, in the order of its page."""

import re
import shlex
import subprocess
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from tests import events
from tests.world import ROOT, lines

NEW, OLD = "1.4.x", "1.3.x"
CACHE, QUEUE, TABLE = "src/cache.c", "src/queue.txt", "src/table.txt"
CREDENTIALS = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "!printf 'username=maintainer\\npassword=maintainer-token\\n' #",
}
SETTLED = "size + 2"


def cache(size="size"):
    return f"int room(int size) {{\n    return {size};\n}}\n"


def commands_in(text):
    """Each line of a shell block, and each code span that calls the bot, with the output that is shown for it."""
    for token in MarkdownIt().enable("table").parse(text):
        if token.type == "fence" and token.info == "sh":
            yield from ((line, []) for line in token.content.splitlines())
        elif token.type == "fence" and token.info == "console":
            for sample in re.split(r"^\$ ", token.content, flags=re.MULTILINE)[1:]:
                command, *shown = sample.splitlines()
                yield command, shown
        for span in token.children or ():
            if span.type == "code_inline" and span.content.startswith("backportbot "):
                yield span.content, []


class Reader:
    """Follows a page in a clone."""

    def __init__(self, world, page):
        self.world, self.left = world, list(commands_in((ROOT / page).read_text("utf-8")))

    def run(self, expected, code=0):
        """Runs the next command, which must hold the `expected` words, and gives its output."""
        line, shown = self.left.pop(0)
        assert expected in line
        program, *arguments = shlex.split(line, comments=True)
        if program != "backportbot":
            return self._shell(line)
        ran = self.world.text(*arguments)
        assert ran.code == code, f"{line}\n{ran.out}{ran.err}"
        assert set(shown) <= set(ran.out.splitlines()), ran.out
        return ran.out

    def run_git(self):
        while self.left and self.left[0][0].startswith("git "):
            self.run("git")

    def _shell(self, line):
        editor = self.world.folder / "editor"
        editor.write_text(f'test -f "$1" && printf %s {shlex.quote(cache(SETTLED))} > "$1"\n')
        env = self.world.env | CREDENTIALS | {"EDITOR": f"sh {editor}"}
        done = subprocess.run(["sh", "-c", line], cwd=self.world.clone, env=env, capture_output=True, check=False)
        assert done.returncode == 0, f"{line}\n{done.stderr.decode()}"
        return done.stdout.decode()


@pytest.fixture
def project(empty):
    """Two release branches, with three releases each. The next pull request is #123."""
    world = empty.start({CACHE: cache(), QUEUE: lines("queue"), TABLE: lines("table"), "VERSION": "1.5.0\n"}, ())
    for series in ("1.3", "1.4"):
        world.cut(f"{series}.x")
        for version in (f"{series}.{patch}" for patch in range(3)):
            release = world.commit(f"{series}.x", f"Release {version}", {"VERSION": f"{version}\n"})
            world.repo.git("tag", f"v{version}", release)
    world.git("fetch", "-q")
    world.repo.next_number = 123
    return world


@pytest.fixture
def follow(project):
    """Opens a page, and fails a test that leaves one of its commands out."""
    readers = []

    def open_page(page):
        readers.append(Reader(project, page))
        return readers[-1]

    yield open_page
    assert [reader.left for reader in readers] == [[]] * len(readers)


def fix_cache(world, **fields):
    return world.merged("Fix an overflow in the cache", {CACHE: cache("size + 1")}, **fields)


def diverge(world, branch):
    world.commit(branch, "Leave spare room", {CACHE: cache("spare(size) * 4")})


def merge_open_pulls(world):
    """A maintainer merges, and CI passes."""
    for pull in world.repo.pulls():
        if not pull.merge_commit:
            world.repo.run_workflow(world.repo.merge(pull, "rebase"), "CI", {"test": "success"})


def drafts(world, path):
    return {draft["tag_name"]: world.read(draft["target_commitish"], path) for draft in world.repo.releases}


def set_up(reader):
    reader.run("init")
    reader.run_git()


def test_the_readme(project, follow):
    reader = follow("README.md")
    reader.left = [command for command in reader.left if not command[0].startswith(("python3 dev.py", "pip install"))]
    fix_cache(project)
    assert "#123" in reader.run("sweep")
    reader.run("pick")
    assert project.read(project.backports(NEW)[0].head, CACHE) == cache("size + 1")
    reader.run("--html", code=1)
    assert "Fix an overflow in the cache" in (project.clone / "release.html").read_text("utf-8")
    reader.run("init")
    assert (project.clone / ".github/workflows/backportbot.yml").exists()


def test_set_up(project, follow):
    reader, clone = follow("docs/set-up.md"), project.clone
    set_up(reader)
    tip = project.repo.tip(NEW)
    reader.run("cut")
    assert project.repo.tip(NEW) == tip
    assert f"backport {NEW}" in project.repo.labels
    warnings = [line for line in reader.run("doctor").splitlines() if " warning " in line]
    assert all("Allow GitHub Actions to create" in line for line in warnings), warnings

    project.hub._time = datetime.now(UTC).replace(microsecond=0)  # its clock starts a day before `since`
    fix_cache(project, labels=[f"backport {NEW}"])
    project.event(*events.push(project))
    assert len(project.backports(NEW)) == 1

    project.clone = clone
    reader.run("cut")
    assert project.repo.tip("1.5.x") == project.repo.tip("main")
    reader.run("init")
    reader.run("init --force")
    assert project.git("status", "--porcelain") == ""


def test_backport_a_fix(project, follow):
    reader = follow("docs/backport-a-fix.md")
    fix_cache(project)
    project.merged("Reword the queue", {QUEUE: lines("queue", l3="something else entirely")})
    project.merged("Fix the queue", {QUEUE: lines("queue", l3="now it is mended")})
    project.merged("Fix the queue again", {QUEUE: lines("queue", l3="now it is mended well")}, body="Follow-up to #125")
    project.merged("Fix a crash in the table", {TABLE: lines("table", l3="fixed")})
    assert "clean" in reader.run("check")
    assert not project.backports(NEW)
    reader.run("pick")
    reader.run("--with-prerequisites")
    assert [len(project.picked(pull.head, NEW)) for pull in project.backports(NEW)] == [1, 3]
    assert "#127" in reader.run("sweep")
    assert "#123" in reader.run("find")


def test_settle_a_conflict(project, follow):
    reader = follow("docs/settle-a-conflict.md")
    fix_cache(project)
    for branch in (NEW, OLD):
        diverge(project, branch)
    project.commit(NEW, "Go another way", {QUEUE: lines("queue", l3="different"), TABLE: lines("table", l3="other")})
    project.merged("Fix the notice", {"NOTICE": "Ours\n"})
    project.merged("Fix the queue", {QUEUE: lines("queue", l3="fixed")})
    project.merged("Fix the table", {TABLE: lines("table", l3="fixed")})

    assert CACHE in reader.run("check", code=1)
    assert CACHE in reader.run("resolve", code=1)
    reader.run("$EDITOR")
    reader.run("continue")
    assert QUEUE in reader.run("--together", code=1)
    assert TABLE in reader.run("skip", code=1)
    reader.run("abort")
    reader.run("pick")
    for branch in (NEW, OLD):
        (pull,) = project.backports(branch)
        assert project.read(pull.head, CACHE) == cache(SETTLED)


def test_a_patch_release(project, follow):
    reader = follow("docs/patch-release.md")
    fix_cache(project)
    project.merged("Add a manual", {"manual.txt": "Read me\n"})
    project.merged("Fix the queue", {QUEUE: lines("queue", l3="fixed")})
    project.merged("Fix a crash in the queue", {QUEUE: lines("queue", l3="fixed well")}, body="Regression from #125")
    assert "#123" in reader.run("sweep")
    reader.run("resolve")
    merge_open_pulls(project)
    assert "#126" in reader.run("status", code=1)
    reader.run("--waive")
    reader.run("prepare")
    merge_open_pulls(project)
    reader.run("release")
    assert drafts(project, "VERSION") == {"v1.4.3": "1.4.3\n"}
    assert "Fix an overflow in the cache" in project.repo.releases[0]["body"]
    reader.run("--html")
    assert NEW in (project.clone / "release.html").read_text("utf-8")


def test_a_security_release(project, follow):
    reader, title = follow("docs/security-release.md"), "Check the size (CVE-2026-12345)"
    diverge(project, OLD)
    project.git("switch", "-qc", "private")
    (project.clone / CACHE).write_text(cache("size + 1"))
    project.git("commit", "-qam", title)

    reader.run("check", code=1)
    reader.run("pick", code=1)
    reader.run("resolve", code=1)
    reader.run("$EDITOR")
    reader.run("continue")
    assert "Check the size" in reader.run("notes")
    reader.run("prepare")
    reader.run("status")
    heard = f"{project.server.log} {project.server.git_log}"
    secrets = project.git("rev-list", "--branches", "--not", "--remotes").split()
    assert not [secret for secret in (*secrets, "CVE-2026", title) if secret[:8] in heard]
    assert not project.server.writes

    project.merged(title, {CACHE: cache("size + 1")})
    reader.run("pick")
    merge_open_pulls(project)
    reader.run("prepare")
    merge_open_pulls(project)
    reader.run("release")
    assert drafts(project, "VERSION") == {"v1.4.3": "1.4.3\n", "v1.3.3": "1.3.3\n"}
    assert drafts(project, CACHE) == {"v1.4.3": cache("size + 1"), "v1.3.3": cache(SETTLED)}
    assert reader.run("find").count("merged") == 2


def test_why_nothing_happened(project, follow):
    set_up(Reader(project, "docs/set-up.md"))
    reader = follow("docs/why.md")
    project.repo.permissions["sam"] = "read"
    project.repo.label(fix_cache(project), f"backport {NEW}", by="sam")
    reader.run("why")
    reader.run("pick")
    assert len(project.backports(NEW)) == 1
    reader.run("doctor")


def test_remove_the_bot(project, follow):
    before = project.repo.git("rev-parse", "main^{tree}")
    set_up(Reader(project, "docs/set-up.md"))
    reader = follow("docs/remove.md")
    reader.run_git()
    assert project.repo.git("rev-parse", "main^{tree}") == before

    fix_cache(project)
    diverge(project, NEW)
    assert project.run("resolve", 123, "--to", NEW).json["paused"]
    project.git("update-ref", "refs/backportbot/unused/1a2b3c4d5e", "HEAD")
    reader.run("abort")
    reader.run_git()
    reader.run("rm")
    assert "backportbot" not in project.git("for-each-ref") + project.git("worktree", "list", "--porcelain")
    left = [path for folder in (project.clone, project.folder / "home") for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in left if "backportbot" in str(path.relative_to(project.folder))]
