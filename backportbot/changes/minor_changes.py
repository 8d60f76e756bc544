"""Changes that mend only tests, CI, documents, comments or help texts. The diff decides, and no title."""

from collections.abc import Sequence
from itertools import compress

from backportbot.changes.categorising.vocabulary import is_ci
from backportbot.config import Config
from backportbot.engine.source.prose import differ_only_in_prose
from backportbot.engine.source.roles import FileRoles
from backportbot.engine.source.shipping import is_unshipped
from backportbot.git.repository import Repository
from backportbot.git.workers import spread
from backportbot.model import Change, FileChange


def minor_changes(repository: Repository, config: Config, changes: Sequence[Change]) -> list[Change]:
    def judge(unknown: list[int]) -> list[bool]:
        return spread(repository, lambda n: leaves_behaviour_alone(repository, config, changes[n]), unknown)

    keys = {n: [commit.id for commit in change.history] for n, change in enumerate(changes)}
    return list(compress(changes, repository.cache.remember_each("minor", keys, judge).values()))


def leaves_behaviour_alone(repository: Repository, config: Config, change: Change) -> bool:
    """False wherever that cannot be seen."""
    roles, blobs = FileRoles(config.conflicts), repository.objects.blobs

    def is_minor(file: FileChange) -> bool:
        if is_unshipped(repository, roles, file) or _sets_up_ci(file.path):
            return True
        if not (file.old and file.new and file.old.mode == file.new.mode):
            return False
        old, new = blobs.text(file.old), blobs.text(file.new)
        return isinstance(old, str) and isinstance(new, str) and differ_only_in_prose(file.path, old, new)

    files = [file for commit in change.history for file in repository.history.files(commit)]
    return bool(files) and all(map(is_minor, files))


def _sets_up_ci(path: str) -> bool:
    """Deeper down, a folder called `ci` may be a part of the product."""
    return is_ci(path) and (path.startswith((".", "ci/")) or "/" not in path)
