"""action.yml's steps: what they install, check and keep."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from backportbot.ci import install
from tests import composite, events
from tests.outside import need
from tests.standin import shapes
from tests.world import ROOT


@pytest.fixture
def action(tmp_path):
    copy = tmp_path / "action"
    for name in ("backportbot", "templates"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "config.toml", "requirements.txt"):
        shutil.copy(ROOT / name, copy)
    return copy


def on(world, action, wheels="nowhere", event=None, **inputs):
    name, payload = event or events.push(world)
    (world.folder / "event.json").write_text(json.dumps(payload | {"repository": shapes.repository(world.repo)}))
    world.make_clone("--depth=1")
    env = composite.job(world, name, world.folder / "event.json") | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    return composite.run(world, env, world.folder, world.clone / action, **inputs)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def pinned_wheels():
    digests = {digest for hashes in install.pins().values() for digest in hashes}
    wheels = {path.name: path.read_bytes() for path in need("wheels").glob("*.whl")}
    return {name: wheel for name, wheel in wheels.items() if hashlib.sha256(wheel).hexdigest() in digests}


def test_a_second_run_of_the_committed_copy_downloads_nothing(active):
    active.run("init", "--to", "rel", "--to", "old")
    active.git("add", ".github/actions")
    active.git("commit", "-qm", "Add the Action")
    active.git("pull", "-q", "--rebase")
    active.git("push", "-q", active.repo.path, "main")
    active.fix("a", labels=["backport rel"])
    assert on(active, ".github/actions/backportbot", need("wheels")) == ["name", "restore", "install", "save", "run"]

    active.clash("b")
    conflicting = active.fix("b", labels=["backport rel", "backport old"])
    assert on(active, ".github/actions/backportbot") == ["name", "restore", "run"]
    assert (len(active.backports("rel")), len(active.backports("old"))) == (1, 1)
    assert "backport-conflict rel" in conflicting.labels


def test_an_event_that_cannot_save_a_cache_does_not_try(active, action):
    comment = events.comment(active, active.fix(), "/backport rel")
    assert on(active, action, need("wheels"), comment) == ["name", "restore", "run"]
    assert len(active.backports()) == 1


def test_a_package_that_differs_from_its_pin_is_neither_run_nor_kept(active, action):
    pins = action / "requirements.txt"
    pins.write_text(re.sub(r"sha256:\w+", f"sha256:{'0' * 64}", pins.read_text()))
    with pytest.raises(AssertionError, match="DO NOT MATCH THE HASHES"):
        on(active, action, need("wheels"))
    assert not list(active.folder.glob("backportbot-*"))


def test_nothing_in_a_cache_that_another_job_filled_is_run_or_written_elsewhere(active, action):
    on(active, action, need("wheels"))
    (cache,) = active.folder.glob("backportbot-*")
    code = f"open({str(active.folder / 'ran')!r}, 'w')".encode()
    wheels = {name: zipped({"msgspec.py": code}) if "msgspec" in name else w for name, w in pinned_wheels().items()}
    files = {str(action / "backportbot/ci/install.py"): code, "../ran": b"", "link/ran": b""}
    with tarfile.open(active.folder / "filled.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(active.folder)
        archive.addfile(link)
        for name, content in (files | {"a.pth": code, "wheels.zip": zipped(wheels)}).items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    packer = "zstd" if shutil.which("zstd") else "gzip"
    cache.write_bytes(subprocess.check_output([packer, "-c", active.folder / "filled.tar"]))

    active.fix(labels=["backport rel"])
    assert on(active, action, need("wheels")) == ["name", "restore", "run"]
    assert len(active.backports()) == 1
    assert not (active.folder / "ran").exists()
    assert not os.path.lexists(active.clone / "link")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    install.cache_file().parent.mkdir()
    return install.cache_file()


def test_what_a_cache_holds_beside_the_pinned_wheels_is_left_out(cache):
    cache.write_bytes(zipped({"a.pth": b"import os", "b.whl": zipped({"socks.py": b""})} | pinned_wheels()))
    assert sorted(install.cached_wheels()) == sorted(pinned_wheels().values())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda wheels: b"",
        lambda wheels: zipped(wheels)[:-100],
        lambda wheels: zipped(dict(list(wheels.items())[1:])),
        lambda wheels: zipped({name: wheel + b" " for name, wheel in wheels.items()}),
    ],
    ids=["empty", "cut short", "one missing", "changed"],
)
def test_a_spoilt_cache_is_refused(cache, spoil):
    cache.write_bytes(spoil(pinned_wheels()))
    with pytest.raises(install.BadCache):
        install.cached_wheels()


@pytest.mark.parametrize("source", [b"\x1f\x8b a tarball", zipped({"setup.py": b""})], ids=["tar", "zip"])
def test_a_pinned_source_archive_is_no_wheel(cache, monkeypatch, source):
    monkeypatch.setattr(install, "pins", lambda: {"thing==1": [hashlib.sha256(source).hexdigest()]})
    cache.write_bytes(zipped({"0.whl": source}))
    with pytest.raises(install.BadCache):
        install.cached_wheels()


@pytest.mark.parametrize("event", [events.pull_request, lambda world, _: events.push(world)], ids=["merge", "push"])
def test_the_head_start_fetches_only_the_branches_that_a_merge_asks_for(active, event):
    name, payload = event(active, active.fix(labels=["backport rel", "backport gone"]))
    (active.folder / "event.json").write_text(json.dumps(payload | {"repository": shapes.repository(active.repo)}))
    active.make_clone("--depth=1")
    env = active.env | composite.job(active, name, active.folder / "event.json") | active.github_env("actions-token")
    code = "from backportbot.ci.github_action import run; run.fetch_ahead()"
    subprocess.run([sys.executable, "-c", code], cwd=active.clone, env=env, check=True)
    fetched = active.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes").split()
    assert set(fetched) - {"HEAD", "main"} == {"rel"}
