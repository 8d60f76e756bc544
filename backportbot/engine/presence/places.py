"""Finds, in the branch's version of a file, each place that a change edits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from backportbot.engine.diff.text import tokens
from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.landmarks import Landmarks, anchors_around, free_run, grown_from, kept_lines

_tokens_in = lru_cache(maxsize=10_000)(tokens)  # versions of a file share most lines


@dataclass(slots=True)
class Excerpt:
    """Some lines of a file. They compare as a bag does: each repeat of a line counts."""

    file: ComparedFile
    indexes: list[int]
    above: int = -1  # the line above it, which tells where an empty one is

    def __len__(self) -> int:
        return len(self.indexes)

    @property
    def keys(self) -> list[str]:
        return [self.file.keys[index] for index in self.indexes]

    @property
    def rows(self) -> list[str]:
        return [self.file.code[index] for index in self.indexes]

    @property
    def tokens(self) -> Counter[str]:
        return Counter(chain.from_iterable(map(_tokens_in, self.rows)))

    def beyond(self, *others: "Excerpt") -> "Excerpt":
        """The lines that are left when each line of the others has cancelled one."""
        if not (self.indexes and any(others)):
            return self
        spare = Counter(others[0].keys)
        for other in others[1:]:
            spare |= Counter(other.keys)
        left = []
        for index, key in zip(self.indexes, self.keys, strict=True):
            spare[key] -= 1
            if spare[key] < 0:
                left.append(index)
        return Excerpt(self.file, left, self.above)

    def among(self, other: "Excerpt") -> "Excerpt":
        """The lines that the other has too."""
        return self.beyond(self.beyond(other))

    def telling(self) -> "Excerpt":
        return Excerpt(self.file, list(filter(self.file.is_telling, self.indexes)), self.above)


@dataclass
class EditedPlace:
    """What stands between the same two lines before the change, after it, and on the branch."""

    old: Excerpt
    new: Excerpt
    found: Excerpt

    def __iter__(self) -> Iterator[Excerpt]:
        return iter((self.old, self.new, self.found))

    @cached_property
    def removed(self) -> Excerpt:
        return self.old.beyond(self.new)

    @cached_property
    def added(self) -> Excerpt:
        return self.new.beyond(self.old)

    @cached_property
    def kept(self) -> Excerpt:
        """Lines that the change leaves alone, and that the branch lacks or has otherwise."""
        return self.old.beyond(self.removed)

    @property
    def own(self) -> Excerpt:
        """The branch's lines that the trunk has neither before the change nor after it."""
        return self.found.beyond(self.old, self.new)

    @property
    def added_and_found(self) -> Excerpt:
        """The added lines that the branch has more often than the trunk had them before."""
        return self.added.among(self.found.beyond(self.old))

    @property
    def removed_but_found(self) -> Excerpt:
        """The removed lines that the branch has more often than the change leaves them."""
        return self.removed.among(self.found.beyond(self.new))

    def telling(self) -> "EditedPlace":
        return EditedPlace(self.old.telling(), self.new.telling(), self.found.telling())

    def gist(self) -> "EditedPlace":
        """The lines of code or, where the edit is to none of those, all lines."""
        code = self.telling()
        return code if code.old.keys != code.new.keys else self


class PlaceFinder:
    """For what one change does to one file."""

    def __init__(self, old: ComparedFile, new: ComparedFile) -> None:
        self._old, self._new = old, new
        self._kept = kept_lines(old, new)

    def edited(self, branch: ComparedFile) -> Iterator[EditedPlace]:
        (landmarks, ends), kept = self._landmarks(branch), self._kept
        taken = set(landmarks.values())
        for above, below in pairwise(sorted(landmarks)):
            if above in ends:
                continue
            if below == above + 1 and kept[below] == kept[above] + 1:
                continue
            old = Excerpt(self._old, list(range(above + 1, below)), above)
            new = Excerpt(self._new, list(range(kept[above] + 1, kept[below])), kept[above])
            if old.keys != new.keys:
                # The two runs are one, unless the branch has moved what lies on one side.
                found = {*free_run(landmarks[above], 1, taken), *free_run(landmarks[below], -1, taken)}
                yield EditedPlace(old, new, Excerpt(branch, sorted(found), landmarks[above]))

    def respaced(self, branch: ComparedFile) -> Iterator[EditedPlace]:
        """Each line of which the change alters only the spacing, or the comment at its end."""
        landmarks = self._landmarks(branch)[0] if self._respaced else {}
        for old, new in self._respaced:
            if old in landmarks:
                found = Excerpt(branch, [landmarks[old]])
                yield EditedPlace(Excerpt(self._old, [old]), Excerpt(self._new, [new]), found)

    @cached_property
    def _respaced(self) -> list[tuple[int, int]]:
        before, after = self._old.rows, self._new.rows
        pairs = (
            pair for pair in self._kept.items() if 0 <= pair[0] < len(before) and before[pair[0]] != after[pair[1]]
        )
        return [(old, new) for old, new in pairs if before[old].rstrip() != after[new].rstrip()]

    @cached_property
    def _edited_lines(self) -> list[int]:
        """The kept line below each edit, and each respaced line."""
        kept = self._kept
        edited = [old for old, new in kept.items() if old >= 0 and kept.get(old - 1) != new - 1]
        return [*edited, *(old for old, _ in self._respaced)]

    @cached_property
    def _anchors(self) -> list[tuple[str, int]]:
        """The kept lines that occur once, both before the change and after it."""
        kept, new = self._kept, self._new.unique
        return [(key, index) for key, index in self._old.unique.items() if kept.get(index, -1) == new.get(key)]

    def _landmarks(self, branch: ComparedFile) -> tuple[Landmarks, set[int]]:
        """The kept lines that lead to the same line of the branch from before the change and from after it.

        Only the stretches that bear on an edit are matched. With the landmarks come the lines at which those end.
        """
        kept = self._kept
        if branch is self._new:
            return kept, set()
        if branch is self._old:
            return {index: index for index in kept}, set()
        unique = branch.unique
        shared = [(index, unique[key]) for key, index in self._anchors if key in unique]
        anchors = [(-1, -1), *shared, (len(self._old.keys), len(branch.keys))]
        tops, bottoms = anchors_around(self._edited_lines, anchors)
        before = grown_from(tops, bottoms, self._old, branch)
        new_tops, new_bottoms = ([(kept[old], there) for old, there in side] for side in (tops, bottoms))
        after = grown_from(new_tops, new_bottoms, self._new, branch)
        landmarks = {old: there for old, there in before.items() if old in kept and there == after.get(kept[old])}
        return landmarks, {old for old, _ in set(bottoms).difference(tops)}
