"""A short run of the simulated project. `python -m benchmarks.simulation` makes a long one."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis.stateful import run_state_machine_as_test

from tests.simulation import answers
from tests.simulation.life import Life, lasting, lives
from tests.simulation.on_gitlab import LifeOnGitLab


@pytest.mark.parametrize(("kind", "number"), [(Life, 1), (LifeOnGitLab, 2)])
def test_no_answer_goes_against_the_truth(kind, number):
    run_state_machine_as_test(lives(kind, number), settings=lasting(count=2, steps=8))


def test_a_private_fix_goes_to_a_release_that_holds_the_next_series():
    life = Life()
    try:
        life.start(seed=1)
        life.fixes[0].wanted_on.clear()
        life.fixes[0].pull.labels.clear()
        life.cut_a_branch()
        life.branch = "1.0.x"
        steps = [life.tag, life.prepare_in_private, life.lift_the_embargo, life.merge_a_backport]
        for step in (*steps, life.prepare_a_release, life.merge_a_backport, life.release):
            life.story.append(step())
        assert all(life.story), life.story
        assert answers.lost_by_upgrading(life.repo, life.code("1.1.x"), ["1.0.x"], life.fixes)
        assert not list(answers.complaints(life.world, "1.1.x", life.fixes, ["1.0.x"]))
    finally:
        life.teardown()


def test_the_cache_is_on_so_that_a_stale_answer_would_show():
    life = Life()
    try:
        life.start(seed=1)
        life.step(seed=1)
        with closing(sqlite3.connect(life.world.folder / "home/.cache/backportbot/cache.sqlite3")) as database:
            assert database.execute("SELECT count(*) FROM known").fetchone()[0]
    finally:
        life.teardown()
