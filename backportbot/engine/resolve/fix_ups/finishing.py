"""Once a pick's conflicts are settled, makes its new lines suit the branch: spellings and imports."""

from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.resolve.fix_ups import import_edits
from backportbot.engine.resolve.fix_ups.rewording import reword
from backportbot.engine.source import changelog
from backportbot.engine.source.file import source_file
from backportbot.engine.source.languages import language_of
from backportbot.git.snapshot import Snapshot
from backportbot.model import Entry


class FixUp(NamedTuple):
    text: str
    rule: Rule
    detail: str


def touches(
    step: Step,
    trunk: Snapshot,
    file: PickedFile,
    missing: Collection[str],
    *,
    is_adapted: bool,
    rules: Container[Rule] = frozenset(Rule),
) -> Iterator[FixUp]:
    """Each builds on the one before, and none may break the file's syntax."""
    for make in (_reworded, _with_imports, _restyled):
        touch = make(_FileInPick(step, trunk, file, missing, is_adapted))
        if not touch or touch.rule not in rules or touch.text == file.result:
            continue
        if source_file(file.path, touch.text).error_count <= source_file(file.path, file.result).error_count:
            file = file._replace(result=touch.text)
            yield touch


class _FileInPick(NamedTuple):
    step: Step
    trunk: Snapshot
    file: PickedFile
    missing: Collection[str]
    is_adapted: bool

    @property
    def branch(self) -> Snapshot:
        entry = Entry("100644", self.trunk.objects.write_text(self.file.result))
        return self.step.after.edited({self.file.path: entry})


def _reworded(picked: _FileInPick) -> FixUp | None:
    if not picked.is_adapted and not picked.missing:
        return None
    if changelog.lists_releases(picked.file.path, picked.file.ours):  # each side's entries are about other changes
        return None
    text, made = reword(picked.file, picked.missing)
    changes = ", ".join(f"{old.strip()!r} is {new.strip()!r}" for old, new in made.items())
    return FixUp(text, Rule.REWORDED, f" Here {changes}.")


def _with_imports(picked: _FileInPick) -> FixUp | None:
    file = picked.file
    if not _may_edit_imports(file):
        return None
    here, there = NameSources(picked.branch, file.path), NameSources(picked.trunk, picked.step.source_path(file.path))
    text, done = import_edits.tidy(file, here, there)
    return FixUp(text, Rule.IMPORTS, f" Here {', '.join(done)}.")


def _restyled(picked: _FileInPick) -> FixUp | None:
    return FixUp(import_edits.restyled(picked.file), Rule.IMPORT_STYLE, "") if _may_edit_imports(picked.file) else None


def _may_edit_imports(file: PickedFile) -> bool:
    """Where the branch's file is the fix's base, the fix's imports are right as they are."""
    return bool(language_of(file.path).import_style and file.ours and file.ours != file.base)
