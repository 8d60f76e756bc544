"""The lines about which a branch and the trunk disagree where a commit conflicts."""

from collections.abc import Iterable
from typing import NamedTuple

from backportbot.engine.diff.conflict_hunks import MergeParts, hunks_in, merge_parts_of_each
from backportbot.engine.diff.patches import Patch, line_key
from backportbot.engine.diff.text import has_words
from backportbot.engine.diff.three_way import ThreeWay, sides_of
from backportbot.git.repository import Repository
from backportbot.model import Conflict, ConflictKind, Entry

_TEXTUAL = (ConflictKind.CONTENT, ConflictKind.ADDED)


class Dispute(NamedTuple):
    """The edits that lead from the branch's side of the conflicting hunks to what the commit starts from."""

    telling: Patch = frozenset()  # of lines with words
    punctuation: Patch = frozenset()
    size: int = 0  # how many lines differ; a hunk that differs only in order or in blank lines counts as one


class Disputes:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._read: dict[ThreeWay[Entry | None], Dispute] = {}

    def load(self, conflicts: Iterable[Conflict]) -> None:
        """Merges many files in one process."""
        new = list({sides_of(conflict) for conflict in conflicts if conflict.kind in _TEXTUAL} - self._read.keys())
        if new:
            self._read |= zip(new, map(dispute_in, merge_parts_of_each(self._repository, new)), strict=True)

    def of(self, conflict: Conflict) -> Dispute:
        """An empty one for a conflict that is not about lines."""
        self.load([conflict])
        return self._read[sides_of(conflict)] if conflict.kind in _TEXTUAL else Dispute()


def dispute_in(parts: MergeParts) -> Dispute:
    lines: dict[int, str] = {}
    size = 0
    for hunk in hunks_in(parts):
        base, ours = ({line_key(line): line for line in side if line.strip()} for side in (hunk.base, hunk.ours))
        to_add = {key: base[key] for key in base.keys() - ours.keys()}
        to_remove = {~key: ours[key] for key in ours.keys() - base.keys()}
        lines |= to_add | to_remove
        size += len(to_add) + len(to_remove) or 1
    telling = frozenset(key for key, line in lines.items() if has_words(line))
    return Dispute(telling, frozenset(lines) - telling, size)
