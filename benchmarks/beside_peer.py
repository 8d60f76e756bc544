"""One clean backport from a depth-1 clone of TVM: action.yml's own steps against korthout/backport-action 4.6."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.common import borrow, bot, clone_of, commit_of, finish, git, report, scratch, seconds, standin
from tests import composite, events
from tests.standin import rest, shapes
from tests.standin.state import Refusal
from tests.world import ROOT

TVM, RELEASE, TRUNK, BRANCH = "apache/tvm", "v0.20.0", "5d4dc87213", "0.20"
PEER, PEER_RELEASE = "korthout/backport-action", "v4.6.0"
ROUNDS = 9


# Two calls that only the peer makes.
@rest.route("GET", "/pulls/{pull_number}/merge", 204)
def is_merged(call, number):
    if not call.repo.threads[int(number)].merge_commit:
        raise Refusal(404, "Not Found")


@rest.route("GET", "/commits/{ref}")
def get_commit(call, ref):
    commit, *parents = call.repo.git("rev-list", "--parents", "-1", ref).split()
    return {"sha": commit, "parents": [{"sha": parent} for parent in parents]}


class Timed(NamedTuple):
    seconds: float
    tree: str


def clean_changes():
    """Changes that git alone picks, from about a release cycle after the fork."""
    line = git(clone_of(TVM), "rev-list", "--reverse", f"{commit_of(TVM, RELEASE)}..{TRUNK}").split()
    with scratch(TVM, {"main": line[150], BRANCH: RELEASE}) as directory:
        rows = bot(directory, "check", f"{line[90]}..main", "--to", BRANCH)
    return random.Random(0).sample([row["commits"][0] for row in rows if row["status"] == "clean"], ROUNDS)


def on_merge(world, pull):
    return events.pull_request(world, pull)


def on_push(world, _):
    return events.push(world)


def merge(world, source, event):
    """Makes the change a labelled pull request that has just been merged. Returns the job's environment."""
    repo = world.repo
    borrow(repo.path, TVM, {"main": source, BRANCH: RELEASE})
    repo.open_issue(f"Backports to {BRANCH}", labels=[f"backport-tracking {BRANCH}"])
    pull = repo.open_issue("A fix", base="main", head="gone", head_commit=source, commits=[source])
    repo.git("update-ref", f"refs/pull/{pull.number}/head", source)
    repo.label(pull, f"backport {BRANCH}")
    repo.record_merge(pull, source, [source])
    name, payload = event(world, pull)
    (world.folder / "event.json").write_text(json.dumps(payload | {"repository": shapes.repository(repo)}))
    # As actions/checkout leaves it: one commit, a refspec for every branch, and a token.
    world.make_clone("--depth=1")
    world.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    world.git("config", f"http.{world.server.url}/.extraheader", "Authorization: token actions-token")
    return composite.job(world, name, world.folder / "event.json")


def by_peer(world, env, folder):
    defaults = yaml.safe_load((folder / "action.yml").read_bytes())["inputs"]
    inputs = {name: given.get("default", "") for name, given in defaults.items()}
    inputs |= {"github_token": "actions-token", "github_workspace": world.clone}
    env |= {f"INPUT_{name.upper()}": str(text).lower() if text is False else str(text) for name, text in inputs.items()}
    subprocess.run(["node", folder / "index.mjs"], cwd=world.clone, env=env, capture_output=True, check=True)


def by_us(world, env, folder):
    composite.run(world, env | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder / "wheels")}, folder)


def timed(source, work, event=on_merge):
    with standin() as world:
        taken = seconds(work, world, merge(world, source, event))
        (made,) = world.backports(BRANCH)
        return Timed(taken, world.repo.git("rev-parse", f"{made.head_commit}^{{tree}}"))


def prepare(folder):
    if not shutil.which("node"):
        sys.exit("node is not on PATH.")
    for name, path in (("index.mjs", "dist/index.js"), ("action.yml", "action.yml")):
        (folder / name).write_text(git(clone_of(PEER), "show", f"{PEER_RELEASE}:{path}"), "utf-8")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    subprocess.run(
        [*download, "--only-binary=:all:", "-r", ROOT / "requirements.txt", "-d", folder / "wheels"], check=True
    )


def compare(folder):
    ours, theirs, sources = partial(by_us, folder=folder), partial(by_peer, folder=folder), clean_changes()
    report("our first run, which fills the cache", f"{timed(sources[0], ours, on_push).seconds:.1f} s")
    report("the cache", f"{next(folder.glob('backportbot-*')).stat().st_size / 1e6:.0f} MB")
    rounds = [(timed(source, theirs), timed(source, ours), timed(source, ours, on_push)) for source in sources]
    assert all(len({run.tree for run in runs}) == 1 for runs in rounds)
    peer, *by_event = ([run.seconds for run in runs] for runs in zip(*rounds, strict=True))
    for event, times in zip(("the peer's event", "a push"), by_event, strict=True):
        ratios = sorted(our / their for our, their in zip(times, peer, strict=True))
        ratio, our, their = map(statistics.median, (ratios, times, peer))
        spread = f"{our:.2f} s against {their:.2f} s; from {ratios[0]:.2f} to {ratios[-1]:.2f}"
        report(f"our time with set-up on {event}, against the peer's", f"{ratio:.2f} times ({spread})", ratio < 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        prepare(Path(temporary))
        compare(Path(temporary))
    finish()
