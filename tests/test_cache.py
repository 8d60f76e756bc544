"""The cache itself. That no command's answer depends on it is tested through the command line."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from backportbot import limits, notices
from backportbot.cache import Cache


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backportbot"


def run(folder, numbers, settings=(), answer=lambda number: f"answer {number}"):
    """The numbers that had to be worked out."""
    cache, worked = Cache(folder, settings), []

    def work(unknown):
        worked.extend(unknown)
        return map(answer, unknown)

    found = cache.remember_each("topic", {number: (number, "id") for number in numbers}, work)
    cache.save()
    assert found == {number: answer(number) for number in numbers}
    return worked


def test_only_what_is_new_is_worked_out(folder):
    assert (run(folder, [1, 2]), run(folder, [2, 3, 1])) == ([1, 2], [3])
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_other_settings_share_nothing(folder):
    assert (run(folder, [1], "these"), run(folder, [1], "those"), run(folder, [1], "these")) == ([1], [1], [])


def test_a_file_of_rubbish_is_replaced(folder):
    run(folder, [1])
    (folder / "cache.sqlite3").write_bytes(b"rubbish" * 1000)
    assert [run(folder, [1]) for _ in range(3)] == [[1], [1], []]


def test_a_damaged_value_is_not_believed(folder):
    run(folder, [1])
    with closing(sqlite3.connect(folder / "cache.sqlite3")) as database, database:
        (value,) = database.execute("SELECT value FROM known").fetchone()
        database.execute("UPDATE known SET value = ?", [value.replace(b"answer 1", b"answer 7")])
    assert run(folder, [1]) == [1]


def test_a_folder_that_others_can_write_is_not_believed(folder):
    run(folder, [1])
    folder.chmod(0o777)
    assert run(folder, [1]) == [1]


def test_a_folder_that_cannot_be_made(folder):
    folder.write_text("a file is in the way")
    assert run(folder / "below", [1]) == run(folder / "below", [1]) == [1]


def test_an_answer_that_came_with_a_warning_is_not_kept(folder):
    with notices.collecting(None):
        notices.warn("The fetch failed.")
        assert [run(folder, [1], answer=lambda _: notices.warn("The fetch failed.")) for _ in range(2)] == [[1], [1]]


def test_it_stays_within_its_size_and_keeps_the_newest(folder, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 200_000)
    for number in range(40):
        run(folder, [number], answer=lambda number: str(number) * 10_000)
    assert (folder / "cache.sqlite3").stat().st_size <= 250_000  # one run may add to it before it is trimmed
    assert run(folder, [0, 39], answer=lambda number: str(number) * 10_000) == [0]


def test_runs_at_once(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: run(folder, range(start, start + 300)), range(0, 800, 100)))
    assert len(run(folder, range(1000))) < 1000
