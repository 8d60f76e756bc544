"""The categories of changes whose commits are at hand, so that their diffs can be read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from backportbot.changes.categorising import line_signs
from backportbot.changes.categorising.evidence import CategoryEvidence, Described
from backportbot.changes.categorising.line_signs import LineSigns
from backportbot.changes.categorising.vocabulary import DOCS, is_ci
from backportbot.config import Config
from backportbot.git.diffs import blobs_of
from backportbot.git.repository import Repository
from backportbot.model import Change, FileChange

_FILES_READ_FOR_TESTING = 200
_AT_ONCE = 2_000  # changes, which bounds the memory that their evidence takes


class Categoriser:
    def __init__(self, repository: Repository, config: Config) -> None:
        self._repository, self._config = repository, config

    def about(self, changes: Sequence[Change]) -> list[tuple[str, ...]]:
        """For each change. Diffs are read in one batch, and only where they can decide."""
        keys = {n: ([commit.id for commit in each.history], each.title, each.labels) for n, each in enumerate(changes)}
        known = self._repository.cache.remember_each("about", keys, lambda new: self._about([changes[n] for n in new]))
        return list(known.values())

    def tested_for(self, changes: Iterable[Change]) -> tuple[str, ...]:
        """The categories whose test labels and required jobs a backport of these changes gets."""
        names: list[str] = []
        for change in changes:
            evidence = self._evidence(change)
            code = [path for path in self._paths(change) if not (DOCS.has_path(path) or is_ci(path))]
            files = self._files(change, [*evidence.deciding_files(), *code[:_FILES_READ_FOR_TESTING]])
            names += evidence.tested_for(self._signs(files))
        return tuple(dict.fromkeys(names))

    def _about(self, changes: Sequence[Change]) -> Iterator[tuple[str, ...]]:
        for first in range(0, len(changes), _AT_ONCE):
            some = changes[first : first + _AT_ONCE]
            evidence = list(map(self._evidence, some))
            wanted = [self._files(change, each.deciding_files()) for change, each in zip(some, evidence, strict=True)]
            self._repository.objects.diffs.load(blobs_of(file) for files in wanted for file in files)
            yield from (tuple(each.about(self._signs(files))) for each, files in zip(evidence, wanted, strict=True))

    def _paths(self, change: Change) -> list[str]:
        return [file.path for commit in change.commits for file in self._repository.history.files(commit)]

    def _evidence(self, change: Change) -> CategoryEvidence:
        # The commits between the first and the merge are mostly answers to a review.
        telling = dict.fromkeys([*change.history[-1:], *change.commits[:1]])
        bodies = "\n".join(commit.message.lstrip().partition("\n")[2] for commit in telling)
        description = bodies.replace(change.title, "", 1)
        return CategoryEvidence(self._config, Described(change.title, description, change.labels, self._paths(change)))

    def _files(self, change: Change, paths: Iterable[str]) -> list[FileChange]:
        wanted = set(paths)
        return [
            file for commit in change.commits for file in self._repository.history.files(commit) if file.path in wanted
        ]

    def _signs(self, files: Sequence[FileChange]) -> Mapping[str, LineSigns]:
        changed: dict[str, list[str]] = {}
        for file, diff in zip(files, self._repository.objects.diffs.of(files), strict=True):
            changed.setdefault(file.path, []).extend(diff.changed_lines)
        return {path: line_signs.read(lines) for path, lines in changed.items()}
