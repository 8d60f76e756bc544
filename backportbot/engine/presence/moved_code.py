"""Follows code that the branch moved to other files, and judges a change's edits there."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from backportbot import limits
from backportbot.engine.presence.branch_log import BranchLog
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Entry, FileChange
from backportbot.model.objects import FileEdit

_MAY_HAVE_MOVED = (EditState.NOWHERE, EditState.REWRITTEN)
_NEARBY = 10  # lines


class CodeTrail:
    def __init__(self, inspector: Inspector, log: BranchLog) -> None:
        self._inspector, self._history = inspector, inspector.repository.history
        self._log = log
        self._receivers = cache(lambda path: inspector.moves.receivers(self.edits_to(path)))

    @cached_property
    def start(self) -> Snapshot:
        """The files before the oldest of the branch's commits."""
        repository = self._inspector.repository
        return repository.before(self._branch[-1]) if self._branch else repository.snapshot(None)

    def judge(self, files: Sequence[FileChange], branch: Snapshot) -> Iterator[JudgedEdit]:
        for edit in self._inspector.judge(files, branch):
            elsewhere = self._judge_elsewhere(edit, branch) if edit.state in _MAY_HAVE_MOVED else []
            yield from elsewhere or [edit]

    def homes(self, path: str) -> dict[str, bool]:
        """Where a file's code has been, and whether that file was made for it."""
        found, pending = {path: True}, [path]
        for origin in pending:
            for receiver in self._receivers(origin):
                if receiver.path not in found:
                    found[receiver.path] = found[origin] and not receiver.old
                    pending.append(receiver.path)
                if len(found) > limits.HOMES_OF_A_FILE:
                    return found
        return found

    def edits_to(self, path: str) -> list[FileEdit]:
        return self._edits.get(path, [])

    def files_around(self, commit: Commit) -> list[FileChange]:
        """What a commit and its two neighbours write, since a move may take two commits."""
        age = self._branch.index(commit)
        nearby = self._branch[max(0, age - 1) : age + 2]
        return [file for near in nearby for file in self._history.files(near) if file.new]

    @cached_property
    def _branch(self) -> list[Commit]:
        return [commit for commit in self._log.with_parents if not commit.is_merge]

    @cached_property
    def _edits(self) -> dict[str, list[FileEdit]]:
        return self._history.edits_by_path(self._branch)

    def _judge_elsewhere(self, unsettled: JudgedEdit, branch: Snapshot) -> list[JudgedEdit]:
        """A file that was there before may hold a twin, so it can show that an edit is lacking, and no more."""
        found: list[JudgedEdit] = []
        for path, was_made_for_it in self.homes(unsettled.file.path).items():
            if path != unsettled.file.path and self._may_hold(branch.get(path), unsettled):
                there = filter(unsettled.overlaps, self._inspector.judge([unsettled.file._replace(path=path)], branch))
                found += [edit for edit in there if was_made_for_it or edit.state is EditState.LACKING]
        placed = [edit for edit in found if edit.state is not EditState.NOWHERE]
        if not placed:
            return []
        in_no_file = [edit for edit in found if not any(map(edit.overlaps, placed))]
        return placed + in_no_file

    def _may_hold(self, home: Entry | None, edit: JudgedEdit) -> bool:
        """Code that moved took a line from around the edit along. Most homes took other parts of the file."""
        compared = self._inspector.compared_file(home) if home else None
        if not (compared and edit.place):
            return bool(home)
        for side in (edit.place.old, edit.place.new):
            nearby = range(max(side.above - _NEARBY, 0), min(side.above + len(side) + _NEARBY, len(side.file.keys)))
            shared = (index for index in nearby if side.file.keys[index] in compared.counts)
            if any(map(side.file.is_telling, shared)):
                return True
        return False
