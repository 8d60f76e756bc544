"""Steps that are kept between runs, with the files that they wrote to the scratch store."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from backportbot import limits
from backportbot.engine.diff import align
from backportbot.engine.pick.apply import Step
from backportbot.engine.source.changelog import may_list_releases
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Entry

T = TypeVar("T")
Made = tuple[Step, Mapping[str, Entry], T]  # a step, further files that were written for it, and findings on it


class _Rewrite(NamedTuple):
    """A new blob, as what it has between the first and the last lines of an old one."""

    old: str | None
    head: int
    middle: bytes
    tail: int


def key_of(snapshot: Snapshot) -> object:
    edits = sorted((path, entry and (entry.mode, entry.id)) for path, entry in snapshot.edits.items())
    return snapshot.tree, snapshot.origin, edits


@lru_cache(maxsize=1)
def tags_of(repository: Repository) -> str:
    """They say which of a changelog's releases have shipped, so a merge depends on them too."""
    return " ".join(repository.refs("refs/tags/"))


class RememberedSteps:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._objects = repository, repository.objects

    def made(self, topic: str, how: object, commit: Commit, before: Snapshot, make: Callable[[], Made[T]]) -> Made[T]:
        """`how` is all that `make` depends on, besides the commit and the snapshot."""
        files = self._repository.history.files(commit)
        if len(files) > limits.REMEMBERED_FILES:
            return make()
        fresh: list[Made[T]] = []

        def packed() -> tuple[list[Any], Mapping[str, Entry], T, list[_Rewrite]]:
            fresh.append(make())
            step, further, findings = fresh[0]
            return list(step[2:]), further, findings, self._rewrites(step, [*step.edits.items(), *further.items()])

        tags = tags_of(self._repository) if any(may_list_releases(file.path) for file in files) else None
        key = commit.id, key_of(before), tags, how
        fields, further, findings, rewrites = self._repository.cache.remember(topic, key, packed)
        if fresh:
            return fresh[0]
        self._objects.prefetch(each.old for each in rewrites if each.old)
        for old, head, middle, tail in rewrites:
            lines = self._lines(old)
            self._objects.write("blob", b"".join([*lines[:head], middle, *lines[len(lines) - tail :]]))
        return Step(commit, before, *fields), further, findings

    def _rewrites(self, step: Step, written: Iterable[tuple[str, Entry | None]]) -> list[_Rewrite]:
        known = {side.id for file in step.files for side in (file.ours, file.theirs) if side}
        rewrites = []
        for path, entry in written:
            if entry and entry.is_file and entry.id not in known:
                replaced = step.before.get(path)
                old = replaced.id if replaced and replaced.is_file else None
                lines = self._lines(entry.id)
                head, tail = align.common_ends(self._lines(old), lines)
                rewrites.append(_Rewrite(old, head, b"".join(lines[head : len(lines) - tail]), tail))
        return rewrites

    def _lines(self, blob: str | None) -> list[bytes]:
        return self._objects.read(blob).splitlines(keepends=True) if blob else []
