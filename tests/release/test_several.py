"""Several branches in one release, and which of them may be called the latest."""

import pytest

from tests.world import lines


@pytest.fixture
def series(empty):
    world = empty.start(branches=("1.4.x", "1.5.x", "2.0.x"))
    for branch in ("1.4.x", "1.5.x", "2.0.x"):
        tag = f"v{branch.replace('x', '0')}"
        world.repo.git("tag", tag, world.commit(branch, "Release", {"VERSION": f"{tag[1:]}\n"}))
        world.commit(branch, "Fix a", {"a.txt": lines("a", l3="fixed")})
    return world


def latest_by_tag(world):
    return {release["tag_name"]: release["make_latest"] for release in world.repo.releases}


def test_a_branch_that_fails_or_is_not_ready_stops_no_other(series):
    series.repo.run_workflow(series.repo.tip("1.5.x"), "CI", {"linux": "failure"})
    ran = series.run("release", "1.4.x", "9.9.x", "1.5.x", "2.0.x", "1.4.x")
    assert [(row["branch"], row["tag"], row["ready"], row["latest"]) for row in ran.rows] == [
        ("1.4.x", "v1.4.1", True, False),
        ("9.9.x", None, False, False),
        ("1.5.x", "v1.5.1", False, False),
        ("2.0.x", "v2.0.1", True, True),
    ]
    assert (ran.code, ran.rows[1]["error"]["code"], ran.rows[2]["blockers"][0]["kind"]) == (3, "unknown_branch", "ci")
    assert latest_by_tag(series) == {"v2.0.1": "legacy", "v1.4.1": "false"}
    ran = series.text("release", "1.4.x", "1.5.x")
    assert (ran.code, len(series.repo.releases)) == (1, 2)
    assert "v1.5.1  not ready" in ran.out
    assert "v1.4.1 is not the newest release" in ran.out


def test_two_branches_never_share_a_tag(series):
    assert series.run("release", "1.4.x", "1.5.x", "--tag", "v3").code == 2
    series.cut("release/2.0", "2.0.x")
    ran = series.run("release", "2.0.x", "release/2.0")
    assert (ran.code, sorted(row["ready"] for row in ran.rows), len(series.repo.releases)) == (1, [False, True], 1)


def test_a_draft_gives_way_to_a_series_that_came_out_since(series):
    series.run("release", "2.0.x")
    series.repo.releases[0]["body"] = "In my own words"
    series.repo.git("tag", "chart-9.0.0", "main")
    series.repo.git("tag", "v2.1.0-rc1", "main")
    assert series.run("release", "2.0.x").row["latest"]
    series.repo.git("tag", "v2.1.0", series.commit("main", "Release", {"new": "x\n"}))
    series.run("release", "2.0.x")
    assert (latest_by_tag(series), series.repo.releases[0]["body"]) == ({"v2.0.1": "false"}, "In my own words")
