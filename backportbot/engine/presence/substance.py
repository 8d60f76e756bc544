"""The part of a change that matters: backports often drop or rewrite its tests, docs, changelog and comments."""

from collections.abc import Iterable, Sequence

from backportbot.engine.pick.apply import Step
from backportbot.engine.presence.inspector import JudgedEdit
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import FileChange


def essential_files(files: Sequence[FileChange], roles: FileRoles) -> list[FileChange]:
    """The code. A change without any is its tests and docs, rather than the note that tells of them."""
    code = [file for file in files if not roles.is_optional(file.path)]
    code = [file for file in code if not roles.is_translation(file.path)] or code
    return code or [file for file in files if not roles.is_changelog(file.path)] or list(files)


def adds_nothing(start: Snapshot, last: Step, files: Sequence[FileChange], roles: FileRoles) -> bool:
    """Whether picks of these files, which end in `last`, leave the branch as it was.

    They may bring back a news fragment, which a release has filed and deleted.
    """
    if last.conflicts:
        return False
    altered = {path for path, entry in last.after.edits.items() if start.get(path) != entry}
    if not all(roles.is_changelog(path) and not start.get(path) for path in altered):
        return False
    return not altered or not all(roles.is_changelog(file.path) for file in files)


def essential_edits(edits: Iterable[JudgedEdit]) -> list[JudgedEdit]:
    every = list(edits)
    return [edit for edit in every if not edit.is_incidental] or every
