"""What the benchmarks share: clones, scratch repositories, timing and verdicts."""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.world import ROOT, World

# No token and no server, so that a run reads history alone. Only a benchmark says which cache is used.
_WITHHELD = re.compile(r"(?:GITHUB_|GH_|BACKPORTBOT_MODEL).*|CI|XDG_CACHE_HOME")
ENV = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Benchmark"), ("EMAIL", "benchmark@example.com"))
}
BOT = [sys.executable, "-m", "backportbot"]
_missed = []
# A process of its own, because a child's peak memory starts at its parent's.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""


def git(directory, *args, stdin=None):
    done = subprocess.run(["git", "-C", directory, *args], input=stdin, env=ENV, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"git {' '.join(map(str, args))}: {done.stderr.decode()}")
    return done.stdout.decode(errors="replace").strip()


@cache
def clone_of(name):
    """The git directory of a full clone under --clones."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder of full clones, each named owner+name")
    folder = parser.parse_known_args()[0].clones / name.replace("/", "+")
    found = next((path for path in (folder, *folder.glob("*")) if (path / "objects").is_dir()), None)
    return found.resolve() if found else sys.exit(f"There is no clone of {name} at {folder}.")


def commit_of(name, revision):
    """A branch comes before a tag of the same name."""
    branches = (f"refs/heads/{revision}", f"refs/remotes/origin/{revision}")
    found = git(clone_of(name), "for-each-ref", "--count=1", "--format=%(objectname)", *branches)
    return found or git(clone_of(name), "rev-parse", f"{revision}^{{commit}}")


def borrow(git_directory, name, branches):
    """Gives a repository a clone's objects, and branches at the given revisions."""
    (git_directory / "objects/info/alternates").write_text(f"{clone_of(name) / 'objects'}\n")
    for branch, revision in branches.items():
        git(git_directory, "update-ref", f"refs/heads/{branch}", commit_of(name, revision))


@contextmanager
def scratch(name=None, branches=None):
    """A bare repository with no remote, whose trunk is `main`."""
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "--quiet", "--bare", "--initial-branch=main")
        if name:
            borrow(Path(folder), name, branches)
        yield Path(folder)


@contextmanager
def standin():
    with tempfile.TemporaryDirectory() as folder, World(Path(folder), forks=False) as world:
        yield world


@contextmanager
def first_run():
    """The environment for one command: its cache is empty, unless the benchmark has named one in `ENV`."""
    with tempfile.TemporaryDirectory() as empty:
        yield {"XDG_CACHE_HOME": empty} | ENV


def bot(directory, *args):
    command = [*BOT, "-C", directory, *args, "--json"]
    with first_run() as env:
        answer = json.loads(subprocess.run(command, cwd=ROOT, env=env, capture_output=True, check=False).stdout)
    return sys.exit(answer["error"]["message"]) if "error" in answer else answer["results"]


def seconds(work, *args, **options):
    start = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - start


def compile_bot():
    """As an installer does."""
    compileall.compile_dir(ROOT / "backportbot", quiet=1)


class Cost(NamedTuple):
    seconds: float  # of CPU, git's included
    megabytes: float  # of the largest process
    rows: list


def cost(command, directory, *args):
    """What one run of a bot takes. CPU time varies less than the clock does on a busy machine."""
    arguments = [*command, "-C", directory, "--quiet", *args, "--json"]
    with tempfile.TemporaryFile() as output, first_run() as env:
        meter = [sys.executable, "-c", _METER, *arguments]
        done = subprocess.run(meter, cwd=ROOT, env=env, stdout=output, stderr=subprocess.PIPE, check=True)
        took, kilobytes = map(float, done.stderr.split()[-2:])
        output.seek(0)
        return Cost(took, kilobytes / 1024, json.load(output)["results"])


def report(what, measured, is_met=True):
    print(f"{'ok    ' if is_met else 'MISSED'}  {what}: {measured}", flush=True)
    _missed.extend([] if is_met else [what])


def finish():
    sys.exit(1 if _missed else 0)
