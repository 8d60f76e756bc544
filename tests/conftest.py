import pytest
from hypothesis import settings

from tests.world import FILES, World

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")

ACTIVE = '[branches.rel]\nsince = "2020-01-01"\n[branches.old]\nsince = "2020-01-01"\n'


@pytest.fixture
def empty(tmp_path):
    """A stand-in whose repository has no commits yet."""
    with World(tmp_path) as world:
        yield world


@pytest.fixture
def world(empty):
    """`main`, and `rel` cut from it."""
    return empty.start()


@pytest.fixture
def active(empty):
    """`main` with a committed config, and the active branches `rel` and `old`."""
    return empty.start(FILES | {".github/backportbot.toml": ACTIVE}, ("rel", "old"))
