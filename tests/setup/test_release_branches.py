"""Which branches `init` takes for release branches."""

import tomllib

import pytest

from tests.world import FILES


def guessed(world):
    world.text("init")
    return list(tomllib.loads((world.clone / ".github/backportbot.toml").read_text())["branches"])


def release(world, branch, tag):
    world.repo.git("tag", tag, world.commit(branch, f"Release {tag}", {"version": tag}))


def test_tags_that_only_a_branch_holds_outweigh_names(empty):
    world = empty.start(branches=("humble", "jazzy", "4711", "v9", "preview"))
    release(world, "main", "v1.0.0")
    release(world, "humble", "2.0.0")
    world.cut("old", "humble")
    release(world, "humble", "2.0.1")
    release(world, "jazzy", "3.0.0")
    release(world, "preview", "nightly-4.0")
    world.cut("faster-start", "jazzy")
    world.commit("faster-start", "Try", {"x": "x\n"})
    assert guessed(world) == ["jazzy", "humble"]


def test_a_branch_with_no_release_yet_is_known_by_its_siblings(empty):
    world = empty.start(branches=("engine-1.1", "engine-1.2", "python-3.13"))
    release(world, "engine-1.1", "v1.1.0")
    assert guessed(world) == ["engine-1.2", "engine-1.1"]


def test_without_tags_the_plainest_names_win(empty):
    world = empty.start(branches=("7-1-stable", "7-2-stable", "python-3.13", "4711", "renovate/8.0"))
    assert guessed(world) == ["7-2-stable", "7-1-stable"]


@pytest.mark.parametrize("name", ["product-{}-release", "bugzilla-{}-stable", "my-tool-v{}-lts", "release/core-{}"])
def test_a_product_s_name_may_stand_beside_the_version(empty, name):
    world = empty.start(branches=(name.format("2.3"), name.format("2.10"), "python-3.13", "prepare-2.4-release"))
    assert guessed(world) == [name.format("2.10"), name.format("2.3")]


def test_long_term_branches_live_while_newer_ones_have_ended(empty):
    months = {
        "1.0": (1, 6, 8, 10, 12),
        "1.1": (2, 6),
        "2.0": (3, 8, 10, 12),
        "2.1": (4, 10),
        "2.2": (8, 12),
        "2.3": (12,),
    }
    empty.commit("main", "Start", FILES, env={"GIT_COMMITTER_DATE": "2025-01-01T00:00:00Z"})
    for branch, released in months.items():
        empty.cut(branch)
        for patch, month in enumerate(released):
            date = {"GIT_COMMITTER_DATE": f"2025-{month:02}-01T00:00:00Z"}
            empty.repo.git(
                "tag", f"v{branch}.{patch}", empty.commit(branch, "Release", {"v": f"{branch}.{patch}"}, env=date)
            )
    empty.make_clone()
    assert guessed(empty) == ["2.3", "2.2", "2.0", "1.0"]
