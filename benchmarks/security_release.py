"""Takes wagtail's two fixes from embargo to four drafts on the stand-in, and compares each with the maintainers' tag.

The script plays the release manager, and edits no file. Under embargo the fixes and their notes are on a local branch,
under other ids than those that they land with.
"""

import shlex

from benchmarks.common import borrow, clone_of, commit_of, finish, git, report, standin

WAGTAIL, BEFORE, LANDED = "wagtail/wagtail", "7dba3a5d31", "d5807f771f"
BRANCHES = {
    "stable/7.3.x": ("030eb75dad", "v7.3.1"),
    "stable/7.2.x": ("605a556968^", "v7.2.3"),
    "stable/7.0.x": ("4620423cb2^", "v7.0.6"),
    "stable/6.3.x": ("0375094bb5^", "v6.3.8"),
}
TARGETS = ("--to", ",".join(BRANCHES))
# The gate asks for these older changes. The maintainers shipped without them.
WAIVED = {"stable/7.0.x": ["8c18b13378"], "stable/6.3.x": ["8c18b13378", "db3a695695", "5d0001e027"]}
MOST_COMMANDS = 6


def set_up(world):
    repo, starts = world.repo, {branch: start for branch, (start, _) in BRANCHES.items()}
    borrow(repo.path, WAGTAIL, {"main": BEFORE} | starts)
    shipped = [f"--merged={commit_of(WAGTAIL, start)}" for start in starts.values()]
    tags = git(clone_of(WAGTAIL), "for-each-ref", "--format=create %(refname) %(objectname)", *shipped, "refs/tags/")
    repo.git("update-ref", "--stdin", stdin=f"{tags}\n")
    repo.next_number = 20_000
    world.make_clone("--reference", repo.path)
    world.git("checkout", "--quiet", "-b", "private")
    world.git("cherry-pick", f"{BEFORE}..{LANDED}")


def merge_open_pulls(world):
    """On GitHub: a maintainer merges, and CI passes."""
    for branch in BRANCHES:
        for pull in world.backports(branch):
            if not pull.merge_commit:
                pull.draft = False
                world.repo.run_workflow(world.repo.merge(pull, "rebase"), "CI", {"test": "success"})


def trees(rows, git_of):
    return {row["target"]: git_of("rev-parse", f"{row['commit']}^{{tree}}") for row in rows if row["commit"]}


def report_differences(repo, branch, tag):
    theirs, ours = commit_of(WAGTAIL, tag), repo.tip(branch)
    files = [line.split("\t") for line in repo.git("diff", "--name-status", "--no-renames", theirs, ours).splitlines()]
    report(f"files that differ from {tag}", len(files))
    for status, path in files:
        diff = repo.git("diff", "-U0", theirs, ours, "--", path).partition("\n@@")[2]
        print(f"  {path}: only the maintainers have it" if status == "D" else f"  {path}\n@@{diff}")


def release(world):
    repo, commands = world.repo, []

    def run(*args):
        commands.append(args)
        print("$ backportbot", shlex.join(args), flush=True)
        ran = world.run(*args)
        assert "error" not in ran.json, ran.out
        return ran

    prepared = run("pick", "main..private", *TARGETS, "--together", "--local").rows
    secrets = [*world.git("rev-list", "main..private").split(), *(row["commit"] for row in prepared if row["commit"])]
    heard = f"{world.server.log} {world.server.git_log}"
    told = [secret for secret in {*secrets, "CVE-202"} if secret[:7] in heard]
    report("private commits that the server heard of", len(told), not told)

    world.cut("main", commit_of(WAGTAIL, LANDED))
    published = run("pick", f"{BEFORE}..main", *TARGETS, "--together").rows
    for row in published:
        print(f"  {row['target']} {row['status']:9} {row['title']}", *row["warnings"])
    then, now = trees(prepared, world.git), trees(published, repo.git)
    same = [branch for branch in now if now[branch] == then.get(branch)]
    report("published trees that are the prepared ones", len(same), len(same) == len(BRANCHES))
    merge_open_pulls(world)

    for row in run("prepare", *BRANCHES).rows:
        print(f"  {row['branch']} {row['tag']}", *row["files"])
    merge_open_pulls(world)

    for branch, items in WAIVED.items():
        run("status", branch, *(f"--waive={item}" for item in items), "--reason", "Not for this release")
    for blocker in run("release", *BRANCHES).json["blockers"]:
        state = "waived" if blocker["waived_by"] else "holds"
        print(f"  {state}: {blocker['kind']} {blocker['item']}: {blocker['reason']}")
    drafts = {(draft["tag_name"], draft["target_commitish"]) for draft in repo.releases if draft["draft"]}
    is_done = drafts == {(tag, repo.tip(branch)) for branch, (_, tag) in BRANCHES.items()}
    report("drafts", sorted(tag for tag, _ in drafts), is_done)
    report("commands", len(commands), len(commands) <= MOST_COMMANDS)
    for branch, (_, tag) in BRANCHES.items():
        report_differences(repo, branch, tag)


if __name__ == "__main__":
    with standin() as world:
        set_up(world)
        release(world)
    finish()
