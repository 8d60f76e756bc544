import pytest
from hypothesis import settings

from tests.gitea import running
from tests.gitlab_standin.world import GitLabWorld
from tests.outside import need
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


@pytest.fixture
def lab(tmp_path):
    """As `world`, on the stand-in for GitLab."""
    with GitLabWorld(tmp_path) as world:
        yield world.start()


@pytest.fixture(scope="session")
def gitea():
    """A real Gitea. `gitea.project(world)` moves a world there."""
    with running(need("conda/bin/gitea")) as server:
        yield server
