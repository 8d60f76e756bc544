"""One backport on TVM: its time against cherry_picker's (PyPI cherry-picker), and what a depth-1 clone fetches."""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import (
    BOT,
    ENV,
    borrow,
    bot,
    clone_of,
    commit_of,
    compile_bot,
    finish,
    git,
    report,
    seconds,
    standin,
)
from tests.world import ROOT

TVM, RELEASE, TRUNK = "apache/tvm", "v0.20.0", "5d4dc87213"
BRANCH = "0.20"  # cherry_picker needs a name that is a version
ROUNDS = 21


def clean_changes(directory):
    """Changes that git alone picks, drawn from all that the trunk has over the branch."""
    rows = bot(directory, "check", f"{BRANCH}..main", "--to", BRANCH)
    return random.Random(0).sample([row["commits"][0] for row in rows if row["status"] == "clean"], ROUNDS)


def against_cherry_picker(folder):
    other = shutil.which("cherry_picker") or sys.exit("cherry_picker is not on PATH. Install cherry-picker.")
    origin, work = folder / "origin.git", folder / "work"
    git(folder, "init", "--quiet", "--bare", "--initial-branch=main", origin)
    borrow(origin, TVM, {"main": TRUNK, BRANCH: RELEASE})
    git(folder, "clone", "--quiet", "--shared", origin, work)
    config = work / ".cherry_picker.toml"  # it reads this from HEAD
    config.write_text(f'team = "apache"\nrepo = "tvm"\ncheck_sha = "{commit_of(TVM, RELEASE)}"\nfix_commit_msg = false')
    git(work, "add", "--force", config)
    git(work, "commit", "--quiet", "--message=Configure cherry_picker")
    compile_bot()
    ENV["XDG_CACHE_HOME"] = str(folder / "cache")
    ours, theirs = [], []
    options = {"env": ENV, "capture_output": True, "check": True}
    for source in clean_changes(work):
        command = [*BOT, "-C", work, "pick", source, "--to", BRANCH, "--local"]
        ENV["XDG_CACHE_HOME"] = str(folder / f"cache-{source}")  # each pick is a first run
        ours.append(seconds(subprocess.run, command, cwd=ROOT, **options))
        command = [other, "--no-push", "--no-auto-pr", source, BRANCH]
        theirs.append(seconds(subprocess.run, command, cwd=work, **options))
        assert source in git(work, "log", "-1", "--format=%B")
        git(work, "switch", "--quiet", "main")
        git(work, "config", "--remove-section", "cherry-picker")
    ratios = sorted(their / our for our, their in zip(ours, theirs, strict=True))
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    spread = f"from {ratios[0]:.1f} to {ratios[-1]:.1f}"
    measured = f"{theirs / ours:.1f} times faster ({ours:.2f} s against {theirs:.2f} s; {spread})"
    report("pick --local against cherry_picker --no-push", measured, theirs >= 4 * ours)


def fetched_bytes():
    def stored(directory):
        return sum(path.stat().st_size for path in directory.glob("objects/**/*") if path.is_file())

    with standin() as world:
        repo = world.repo
        # The trunk is about a release cycle past the fork, and the change is one of its latest.
        tip = git(clone_of(TVM), "rev-list", "--reverse", f"{commit_of(TVM, RELEASE)}..{TRUNK}").split()[150]
        borrow(repo.path, TVM, {"main": tip, BRANCH: RELEASE})
        whole = stored(world.make_clone("--bare"))
        rows = world.run("check", f"{tip}~30..main", "--to", BRANCH).rows
        (source,) = [row["commits"] for row in rows if row["status"] == "clean"][-1]
        pull = repo.open_issue("A fix", base="main", head="gone", head_commit=source, commits=[source])
        repo.record_merge(pull, source, [source])
        shallow = world.make_clone("--bare", "--depth=1")
        before = stored(shallow)
        assert world.pick(pull, to=BRANCH).row["created"]
        fetched = stored(shallow) - before
        measured = f"{fetched / whole:.1%} ({fetched / 1e6:.1f} MB of {whole / 1e6:.0f} MB)"
        report("fetched into a depth-1 clone, against the full history", measured, fetched < whole / 10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        against_cherry_picker(Path(folder))
    fetched_bytes()
    finish()
