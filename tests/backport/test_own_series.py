"""A trunk's changelog holds every series' releases, and a branch gets only its own."""

import pytest

from tests.world import lines


def news(*releases):
    return "# Changes\n\n" + "".join(
        f"## {name}\n\n" + "".join(f"- {e}\n" for e in entries) + "\n" for name, *entries in releases
    )


NEXT, TWO, ONE = ("Unreleased", "A feature"), ("2.0.0 - 2031-02-01", "Second"), ("1.0.0 - 2031-01-01", "First")
FOR_ONE, FOR_TWO = "1.0.1 - 2031-03-01", "2.0.1 - 2031-03-01"


@pytest.fixture
def series(empty):
    world = empty.start({"a.py": lines("# a"), "CHANGES.md": news(ONE)}, branches=("1.0.x",))
    world.cut("2.0.x", world.commit("main", "Release 2.0.0", {"CHANGES.md": news(TWO, ONE)}))
    world.commit("main", "Add a feature", {"CHANGES.md": news(NEXT, TWO, ONE)})
    return world


def test_notes_that_are_written_one_series_at_a_time(series):
    start = series.repo.tip("main")
    for one, two in (("A", ""), ("A", "A"), ("AB", "A"), ("AB", "AB")):
        releases = [NEXT, *([(FOR_TWO, *two)] if two else []), TWO, (FOR_ONE, *one), ONE]
        series.commit("main", f"Note {one} and {two}", {"CHANGES.md": news(*releases)})
    for branch, wanted in {"1.0.x": [(FOR_ONE, *"AB"), ONE], "2.0.x": [(FOR_TWO, *"AB"), TWO, ONE]}.items():
        ran = series.pick(f"{start}..main", "--together", to=branch)
        assert ran.statuses.count("skipped") == 2
        (pull,) = series.backports(branch)
        assert series.read(pull.head, "CHANGES.md").strip() == news(*wanted).strip()


def test_a_fix_that_writes_for_every_series(series):
    text = news(NEXT, (FOR_TWO, "Fixed in two"), TWO, (FOR_ONE, "Fixed in one"), ONE)
    fix = series.commit("main", "Fix it", {"a.py": lines("# a", l3="# fixed"), "CHANGES.md": text})
    row = series.pick(fix, to="1.0.x").row
    assert row["status"] == "resolved"
    assert series.read(row["commit"], "CHANGES.md").strip() == news((FOR_ONE, "Fixed in one"), ONE).strip()
