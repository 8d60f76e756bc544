"""What a release stored opens whole. The samples in stored/ are never edited: a new format gets a new one."""

import json
import tomllib
from pathlib import Path
from string import Template

import msgspec
import pytest

from backportbot import config
from backportbot.render import markers
from tests.world import lines

STORED = Path(__file__).parent / "stored"
KINDS = {kind.__struct_config__.tag: kind for kind in markers.Marker.__subclasses__()}


def holds(loaded, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(holds(loaded[key], value) for key, value in stored.items())
    return loaded == stored


def as_json(value):
    return json.loads(msgspec.json.encode(value, enc_hook=str))


@pytest.mark.parametrize(
    "line", [line for file in sorted(STORED.glob("markers-*")) for line in file.read_text().splitlines()]
)
def test_a_v1_marker_keeps_every_field(line):
    stored = json.loads(line.removeprefix("<!-- backportbot:v1 ").removesuffix(" -->"))
    assert holds(as_json(markers.read(f"Text\r\n\r\n{line}\r\n", KINDS[stored["kind"]])), stored)


def test_a_v1_config_keeps_every_setting():
    text = (STORED / "config-v1.toml").read_text()
    assert holds(as_json(config.load(text.encode())), tomllib.loads(text))


def test_a_v1_paused_conflict_is_finished(world):
    base, pull = world.clash(), world.fix()
    world.repo.open_issue("Effort")
    world.git("fetch")
    state = world.clone / ".git/backportbot/resolve.json"
    state.parent.mkdir()
    sample = Template((STORED / "resolve-v1.json").read_text())
    state.write_text(sample.substitute(directory=world.clone.as_posix(), base=base, commit=pull.merge_commit))
    Path(world.run("continue").json["work_tree"], "a.txt").write_text("settled\n")
    row = world.run("continue").row
    assert (row["status"], row["conflicts"], row["warnings"]) == ("resolved", ["b.txt", "a.txt"], ["An earlier doubt."])
    assert [adaptation["path"] for adaptation in row["adaptations"]] == ["b.txt", "a.txt"]
    assert "Backport #1 as a part of effort #2" in world.backports()[0].body


def test_a_v2_paused_batch_is_finished(world):
    base, first, _, last = world.clash(), world.fix("b"), world.fix("c"), world.fix("a")
    world.repo.open_issue("Effort")
    world.cut("finished", base)
    message = f"Fix b\n\n(cherry picked from commit {first.merge_commit})"
    made = world.commit("finished", message, {"b.txt": world.read(first.merge_commit, "b.txt")})
    world.git("fetch")
    state = world.clone / ".git/backportbot/resolve.json"
    state.parent.mkdir()
    sample = Template((STORED / "resolve-v2.json").read_text())
    state.write_text(
        sample.substitute(directory=world.clone.as_posix(), base=base, made=made, commit=last.merge_commit)
    )
    Path(world.run("continue").json["work_tree"], "a.txt").write_text("settled\n")
    rows = world.run("continue").rows
    assert [row["reason_code"] for row in rows[:2]] == ["by_hand", "left_out"]
    assert (rows[0]["conflicts"], rows[0]["warnings"]) == (["b.txt"], ["An earlier doubt."])
    assert "Backport #1, #3 as a part of effort #4" in world.backports()[0].body


def test_a_v2_resolution_that_is_carried_to_a_moved_branch_is_finished(world):
    world.clash("a")
    world.cut("finished", world.clash("b"))
    fix = world.merged("Fix", {f"{name}.txt": lines(name, l3="fixed") for name in "ab"}).merge_commit
    settled = {f"{name}.txt": lines(name, l3="both") for name in "ab"}
    carried = world.commit("finished", f"Fix\n\n(cherry picked from commit {fix})", settled)
    base = world.commit("rel", "Go a third way", {"b.txt": lines("b", l3="third")})
    world.git("fetch")
    state = world.clone / ".git/backportbot/resolve.json"
    state.parent.mkdir()
    sample = Template((STORED / "resolve-v2-carried.json").read_text())
    state.write_text(sample.substitute(directory=world.clone.as_posix(), base=base, carried=carried, commit=fix))
    paused = world.run("continue").json
    assert [file["path"] for file in paused["paused"]["files"]] == ["b.txt"]
    Path(paused["work_tree"], "b.txt").write_text(settled["b.txt"])
    row = world.run("continue").row
    assert {path: world.read(row["commit"], path) for path in settled} == settled
    assert (row["reason_code"], world.picked(row["branch"])) == ("by_hand", [fix])
