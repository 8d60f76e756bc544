"""The proof that a branch lacks a fault. It reads files and their history, and never a message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import starmap
from posixpath import dirname, splitext
from typing import NamedTuple

from backportbot.engine.causes.blame import DISTINCTIVE, Origin, TracedLine
from backportbot.engine.causes.edited_lines import Spot, is_code, telling_lines_by_file
from backportbot.engine.diff.renaming import TELLING_TOKENS, TokenRun
from backportbot.engine.diff.similarity import dice
from backportbot.engine.diff.text import essence, tokens
from backportbot.engine.source.languages import has_names
from backportbot.git.diffs import FileDiff
from backportbot.git.process import decode
from backportbot.git.repository import Repository
from backportbot.model import Commit

_SOUGHT_EVERYWHERE = 2  # lines of one change, which are looked for in all of the branch's files of their kind
_MOST_HOLDERS = 20  # files; a line that more of them have is an idiom
_MOST_DELETED = 20  # files of one commit, in which a line's earlier home is looked for
_LIKENESS = 0.5  # of two lines' tokens, from which one is a wording of the other
_VERSION = re.compile(r"\d\.\d|\bv\d|[@^~] ?\d|~[>=] ?\d|\b[0-9a-f]{40}")
_NUMBER = re.compile(r"\b(?:[0-9a-f]{40,}|v?\d[\w.+-]*)")


class Absence(NamedTuple):
    """The lines that a change mends, none of which the branch has. Only `AbsenceProver` makes one."""

    lines: tuple[TracedLine, ...]


class AbsenceProver:
    def __init__(self, repository: Repository, tip: Commit) -> None:
        self._history, self._branch = repository.history, repository.snapshot(tip)
        self._repository, self._blobs, self._diffs = repository, repository.objects.blobs, repository.objects.diffs
        self.essence_of = lru_cache(maxsize=1024)(lambda blob: essence(self._text(blob)))
        self._run_of = lru_cache(maxsize=64)(lambda blob: TokenRun("\n".join(filter(is_code, self._rows_of(blob)))))
        self._names_in = lru_cache(maxsize=64)(lambda blob: frozenset(tokens(self._text(blob))))
        self._rows_of = lru_cache(maxsize=64)(lambda blob: self._text(blob).split("\n"))
        self._unnumbered_in = lru_cache(maxsize=64)(lambda blob: set(map(_unnumbered, self._rows_of(blob))))
        self._has_every_file = cache(self._fetch_every_file)

    def prove(
        self,
        spots: Sequence[Spot],
        on_branch: Mapping[str, str],
        origins: Mapping[TracedLine, Origin],
        received: Mapping[str, bool | None],
    ) -> Absence | None:
        """`on_branch` has the branch's blob for each edited path, and `received` says which commits it has.

        In each file, every line must come from commits that the branch lacks, and must not be there in any guise.
        """
        lines = [line for line in telling_lines_by_file(spots) if line in origins]
        if not lines or on_branch.keys() - {spot.lines[0].path for spot in spots}:
            return None
        if any(has_origin(origins[line], received) is not False for line in lines):
            return None
        if any(map(self._moves_a_submodule, {line.commit for line in lines})):
            return None
        if any(self._may_be_pinned_elsewhere(line) for line in lines if line.path not in on_branch):
            return None
        homes = [(on_branch[line.path], line) for line in lines if line.path in on_branch]
        homes += [(blob, line) for line in lines for blob in self._former_homes(line, origins[line])]
        longest = sorted(lines, key=lambda line: -len(essence(line.text)))[:_SOUGHT_EVERYWHERE]

        def is_any_there() -> bool:
            if any(starmap(self._stands_in, homes)):
                return True
            is_reworded = any(self._has_earlier_wording(blob, line, origins[line]) for blob, line in homes)
            return is_reworded or any(map(self._stands_elsewhere, longest))

        sought = [(line.commit, line.path, line.number, [c.id for c in origins[line].suspects]) for line in lines]
        key = (self._branch.tree, sought, [blob for blob, _ in homes])
        return None if self._repository.cache.remember("lines stand", key, is_any_there) else Absence(tuple(lines))

    def has_verbatim(self, blob: str, line: TracedLine) -> bool:
        return len(wanted := essence(line.text)) >= DISTINCTIVE and wanted in self.essence_of(blob)

    def _moves_a_submodule(self, commit: str) -> bool:
        """One that the branch has too. It has no lines to tell by."""
        files = self._history.files(self._history.commit(commit))
        return any(file.old and not file.old.is_file and self._branch.get(file.path) for file in files)

    def _may_be_pinned_elsewhere(self, line: TracedLine) -> bool:
        """For a line in a file that the branch lacks. With another build system, another file names that version."""
        if has_names(line.path) or not _VERSION.search(line.text):
            return False
        folder = dirname(line.path)
        return not folder or self._branch.has_directory(folder)

    def _has_earlier_wording(self, blob: str, line: TracedLine, origin: Origin) -> bool:
        """Whether the file has what the line replaced. That is known to be sound only if the fix goes back to it.

        It is a like line in the same place. Where code was laid out anew, it is any line with all the same names.
        """
        edits = [file for file in self._history.files(origin.commit) if file.path == line.path] if origin.commit else []
        now, gained = frozenset(tokens(line.text)), frozenset(line.gained)
        names = set(filter(str.isidentifier, now))
        for hunk in (hunk for diff in self._diffs.of(edits) for hunk in diff.hunks):
            is_same_place = line.text in hunk.added
            for earlier in hunk.removed:
                was = frozenset(tokens(earlier))
                is_alike = (is_same_place and dice(now, was) >= _LIKENESS) or (len(names) > 1 and names <= was)
                goes_back = bool(gained & (was - now)) or (was <= now and not gained)
                if is_alike and not goes_back and self.has_verbatim(blob, line._replace(text=earlier)):
                    return True
        return False

    def _former_homes(self, line: TracedLine, origin: Origin) -> list[str]:
        """The branch's files that shrank or went as the line was written. Code may get a new file and names at once."""
        files = self._history.files(origin.commit) if origin.commit else ()
        kin = [f for f in files if f.old and f.path != line.path and splitext(f.path)[1] == splitext(line.path)[1]]
        edited = [file for file in kin if file.new][:_MOST_DELETED]
        shrunk = [file for file, diff in zip(edited, self._diffs.of(edited), strict=True) if _shrinks(diff)]
        homes = [*[file for file in kin if not file.new][:_MOST_DELETED], *shrunk]
        return [entry.id for file in homes if (entry := self._branch.get(file.path)) and entry.is_file]

    def _stands_elsewhere(self, line: TracedLine) -> bool:
        """Whether another file has the line and the code beside it. The trunk may have copied it from there."""
        if len(essence(line.text)) < DISTINCTIVE:
            return False
        extension = splitext(line.path)[1]
        if self._repository.is_partial and not self._has_every_file(extension):  # an unread file proves nothing
            return True
        holders = self._repository.files_holding(line.text.strip(), self._branch.tree, extension)
        entries = filter(None, map(self._branch.get, holders if len(holders) <= _MOST_HOLDERS else ()))
        passages = [essence(code) for code in self._passages(line)]
        return any(passage in self.essence_of(entry.id) for entry in entries for passage in passages[1:] or passages)

    def _fetch_every_file(self, extension: str) -> bool:
        """Whether the branch's files of one kind could all be had. A search sees only those that the clone holds."""
        blobs = {entry.id for path, entry in self._branch.files() if entry.is_file and path.endswith(extension)}
        return blobs <= self._repository.objects.sizes(blobs).keys()

    def _stands_in(self, blob: str, line: TracedLine) -> bool:
        if self._blobs.content(blob) is None or self.has_verbatim(blob, line):  # an unread file proves nothing
            return True
        # What a bump mends is mostly in older versions too, whoever wrote the one that it replaces.
        if _VERSION.search(line.text) and _unnumbered(line.text) in self._unnumbered_in(blob):
            return True
        return any(self._run_of(blob).holds(code, self._names_in(line.blob)) for code in self._passages(line))

    def _passages(self, line: TracedLine) -> Iterator[str]:
        """A line alone, and with the code above it and below it, since a short one says little."""
        rows = self._rows_of(line.blob)
        yield line.text
        for side in (reversed(range(line.number)), range(line.number + 1, len(rows))):
            passage = [line.number]
            for number in (number for number in side if is_code(rows[number])):
                passage.append(number)
                code = "\n".join(rows[each] for each in sorted(passage))
                if len(tokens(code)) >= TELLING_TOKENS:
                    yield code
                    break

    def _text(self, blob: str) -> str:
        return decode(self._blobs.content(blob) or b"")


def has_origin(origin: Origin, received: Mapping[str, bool | None]) -> bool | None:
    """Whether the branch has what wrote a line. None unless all who may have written it give one answer."""
    answers = {received[commit.id] for commit in origin.suspects}
    if not origin.commit:  # the line is older than the cut
        answers.add(True)
    return answers.pop() if origin.is_sure and len(answers) == 1 else None


def _unnumbered(line: str) -> tuple[str, ...]:
    """What a line pins, without the version and however it is spelt."""
    return tuple(re.findall(r"[^\W_]+", _NUMBER.sub(" ", line.casefold())))


def _shrinks(diff: FileDiff) -> bool:
    return sum(len(hunk.old) - len(hunk.new) for hunk in diff.hunks) > 0
