"""Holds a change's edits against the files of a commit on the branch."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from backportbot import limits
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.judging import EditState, is_as_it_was, judge, judge_spacing
from backportbot.engine.presence.places import EditedPlace, PlaceFinder
from backportbot.engine.presence.renamed_names import in_trunk_names
from backportbot.engine.presence.vendored import is_index, without_copies
from backportbot.engine.source.languages.plain import indentation
from backportbot.git.blobs import NoText
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Entry, FileChange

_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_INDENTATION_MATTERS = (".py", ".pyi", ".pyx", ".yml", ".yaml", "Makefile", ".mk", ".hs", ".nim", ".coffee")


class JudgedEdit(NamedTuple):
    state: EditState
    file: FileChange  # under the branch's name for it
    place: EditedPlace | None = None  # None for a file that is judged as a whole
    is_incidental: bool = False  # comments, imports, or layout that means nothing

    @property
    def size(self) -> int:
        """How many lines the edit adds and removes."""
        if not self.place:
            return 1
        return len(self.place.removed.telling()) + len(self.place.added.telling()) or 1

    @property
    def is_absent(self) -> bool:
        """Whether it is made in no wording."""
        return self.state in (EditState.LACKING, EditState.NOWHERE)

    @property
    def still_stands(self) -> bool:
        """Whether the branch is as the edit found it, and not merely without its new lines."""
        if self.state is not EditState.LACKING:
            return False
        return not self.place or is_as_it_was(self.place.telling()) or self.keeps_faulty_lines

    @property
    def keeps_faulty_lines(self) -> bool:
        if self.state is not EditState.LACKING or not self.place:
            return False
        code = self.place.telling()
        return 0 < len(code.removed) == len(code.removed_but_found) and not code.added_and_found

    def overlaps(self, other: "JudgedEdit") -> bool:
        """Whether two judgements on one file of a change are about the same edit."""
        if not (self.place and other.place):
            return True
        pairs = (self.place.old, other.place.old), (self.place.new, other.place.new)
        return any(not set(mine.indexes).isdisjoint(theirs.indexes) for mine, theirs in pairs)


class Inspector:
    def __init__(self, picker: Picker, patches: Patches) -> None:
        self._picker, self.patches = picker, patches
        self.repository, self.moves = picker.repository, picker.moves
        self.compared_file = lru_cache(maxsize=128)(self._read)
        self._place_finder = lru_cache(maxsize=64)(PlaceFinder)
        self._judged = lru_cache(maxsize=256)(self._judge_file)

    def files(self, commits: Sequence[Commit]) -> list[FileChange]:
        """What a run of commits does in all, but for the vendored copies that an index speaks for."""
        if len(commits) == 1:
            return without_copies(self.repository.history.files(commits[0]))
        net: dict[str, FileChange] = {}
        for commit in commits:
            for file in self.repository.history.files(commit):
                net[file.path] = file._replace(old=net.get(file.path, file).old)
        return without_copies([file for file in net.values() if file.old != file.new])

    def located(self, files: Sequence[FileChange], commits: Sequence[Commit], branch: Snapshot) -> list[FileChange]:
        """The files under the branch's names for them. One that the change renames keeps its earlier content."""
        strays = {file.path for file in files if file.new and not branch.get(file.path)}
        names: dict[str, str] = {}
        for commit in commits:
            if own := [file for file in self.repository.history.files(commit) if file.path in strays]:
                names |= {side.source_path: side.path for side in self._picker.sides(commit, own, branch)}
        files = self.moves.among(files).with_earlier_content()
        return [file._replace(path=names.get(file.path, file.path)) for file in files]

    def judge(self, files: Sequence[FileChange], branch: Snapshot) -> Iterator[JudgedEdit]:
        entries = [entry for file in files for entry in (file.old, file.new, branch.get(file.path))]
        self.repository.objects.prefetch(entry.id for entry in entries if entry and entry.is_file)
        for file in files:
            yield from self._judged(file, branch.get(file.path))

    def _judge_file(self, file: FileChange, found: Entry | None) -> list[JudgedEdit]:
        if not file.new:
            return [JudgedEdit(EditState.LACKING if found else EditState.MADE, file)]
        if not found:
            return [JudgedEdit(EditState.NOWHERE if file.old else EditState.LACKING, file)]
        edits = []
        if file.old and file.old.mode != file.new.mode:
            edits.append(JudgedEdit(EditState.MADE if found.mode == file.new.mode else EditState.LACKING, file))
        if not file.old or file.old.id != file.new.id:
            edits += self._judge_lines(file, found) or [_judge_whole(file, found)]
        return edits

    def _judge_lines(self, file: FileChange, found: Entry) -> list[JudgedEdit]:
        old, new, branch = map(self.compared_file, (file.old, file.new, found))
        if not (old and new and branch):
            return []
        finder = self._place_finder(old, new)
        edits = _judge_places(file, finder, branch)
        if branch not in (old, new) and any(map(_may_turn_on_names, edits)):
            renamed = in_trunk_names(old, new, branch)
            if renamed is not branch:
                edits = _judge_places(file, finder, renamed)
        for place in finder.respaced(branch):
            edits.append(JudgedEdit(judge_spacing(place), file, place, not _spacing_matters(file.path, place)))
        return edits

    def _read(self, entry: Entry | None) -> ComparedFile | None:
        """None for what has no lines to compare."""
        text = self.repository.objects.blobs.text(entry, limits.COMPARED_FILE_BYTES)
        if isinstance(text, str):
            return ComparedFile(text)
        return ComparedFile("") if text is NoText.ABSENT else None


def _judge_places(file: FileChange, finder: PlaceFinder, branch: ComparedFile) -> list[JudgedEdit]:
    has_comments = not is_index(file.path)  # which gives each version after a `#`
    places = finder.edited(branch)
    return [JudgedEdit(judge(place), file, place, has_comments and _is_incidental(place)) for place in places]


def _judge_whole(file: FileChange, found: Entry) -> JudgedEdit:
    """A binary file, a link, a submodule, or a text whose edits are all to blank lines and line ends."""
    if file.new and found.id == file.new.id:
        return JudgedEdit(EditState.MADE, file)
    return JudgedEdit(EditState.LACKING if file.old and found.id == file.old.id else EditState.REWRITTEN, file)


def _may_turn_on_names(edit: JudgedEdit) -> bool:
    """Under other names, an edit that seems unmade may be made, and a line that seems removed may stand."""
    return edit.state is not EditState.MADE or not (edit.place and edit.place.added)


def _is_incidental(place: EditedPlace) -> bool:
    """Comments do nothing, and which imports a file needs depends on the rest of it."""
    if _only_ends_a_list(place):
        return True
    removed, added = place.removed, place.added
    lines = [(excerpt.file, index) for excerpt in (removed, added) for index in excerpt.indexes]
    if not lines or not all(file.is_comment(index) or file.is_import(index) for file, index in lines):
        return False
    old, new = removed.telling().tokens, added.telling().tokens
    swaps_one_import_for_another = old - new and new - old
    return not swaps_one_import_for_another


def _only_ends_a_list(place: EditedPlace) -> bool:
    """Whether the edit is a formatter's comma after the last of several items. After a lone one, it makes a tuple."""
    if len(place.removed) != 1 or place.added.keys != [f"{place.removed.keys[0]},"]:
        return False
    keys, (index,) = place.added.file.keys, place.added.indexes
    return 0 < index < len(keys) - 1 and keys[index - 1].endswith(",") and keys[index + 1].startswith((")", "]", "}"))


def _spacing_matters(path: str, place: EditedPlace) -> bool:
    if not place.new.telling():
        return False
    (old,), (new,) = place.old.rows, place.new.rows
    is_in_a_string = _STRING.findall(old) != _STRING.findall(new)
    return is_in_a_string or (path.endswith(_INDENTATION_MATTERS) and indentation(old) != indentation(new))
