"""Definitions that a fix removes, and that lines which only the branch has still use."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.diff.text import names_in
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile, has_long_line
from backportbot.engine.source.file import SourceFile, mentions, source_file
from backportbot.engine.source.languages import has_names, language_of, plain
from backportbot.engine.source.names import OWN_OBJECT, Name
from backportbot.git.blobs import as_text, or_empty
from backportbot.git.process import encode
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot

_MOST_NAMES = 200  # of one pick
_MOST_USERS = 20  # files that are parsed for one name
_MOST_FETCHED = 200  # files, the nearest, that a partial clone gets for the search
_CONSTANT = re.compile(r"(?:#\s*define\s+|\b(?=\w+\s*(?::[^=]*)?=[^=]))([A-Z]\w+)")


class Removal(NamedTuple):
    home: str
    name: str


class StrandedUse(NamedTuple):
    removal: Removal
    user: str
    line: str


def stranded_uses(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[StrandedUse]:
    """The first for each name."""
    removals = [each for file in (*files, *_deleted(step)) for each in _removals(file)][:_MOST_NAMES]
    if not removals:
        return
    search = _UseSearch(repository, step)
    texts = search.files_that_may_use(removals)
    for removal in removals:
        kin = _extensions(removal.home)
        users = [path for path, text in texts.items() if path.endswith(kin) and mentions(removal.name, text)]
        uses = (use for user in users[:_MOST_USERS] for use in search.uses(removal, user, texts[user]))
        if use := next(uses, None):
            yield use


def _deleted(step: Step) -> list[PickedFile]:
    gone = [path for path, entry in step.edits.items() if entry is None and has_names(path)]
    entries = {path: entry for path in gone if (entry := step.before.get(path)) and entry.is_file}
    objects = step.before.objects
    objects.prefetch(entry.id for entry in entries.values())
    texts = {path: objects.blobs.text_or_empty(entry) for path, entry in entries.items()}
    return [PickedFile(path, text, text, "", "") for path, text in texts.items()]


def _removals(file: PickedFile) -> Iterator[Removal]:
    if not has_names(file.path) or file.is_minified:
        return
    kept = set(map(str.strip, file.result.split("\n")))
    removed = {row: line for row, line in enumerate(file.ours.split("\n")) if line.strip() not in kept}
    if not removed:
        return
    # Most picks remove no definition, and need no parsing.
    likely = names_in("\n".join(removed.values())) - names_in(file.theirs)
    for line in removed.values():
        likely.update(_CONSTANT.findall(line), filter(None, [plain.defined_name(line)]))
    rows = [row for row, line in removed.items() if not likely.isdisjoint(names_in(line))]
    before, after = source_file(file.path, file.ours), source_file(file.path, file.result)
    shared = (each.text for each in before.names_on(rows) if each.text in likely and _is_shared_definition(each))
    for name in dict.fromkeys(shared):
        if name not in before.language.builtins and not after.declares(name):
            yield Removal(file.path, name)


class _UseSearch:
    def __init__(self, repository: Repository, step: Step) -> None:
        self._repository, self._step = repository, step
        self._branch, self._trunk = step.after, repository.snapshot(step.commit)

    def files_that_may_use(self, removals: Sequence[Removal]) -> dict[str, str]:
        """With their texts. A file that is the same on the trunk does without the names, as it does there."""
        objects = self._repository.objects
        kin = tuple({extension for each in removals for extension in _extensions(each.home)})
        unlike = self._branch.files_unlike(self._trunk)
        blobs = {path: entry.id for path, entry in unlike if entry.is_file and path.endswith(kin)}
        paths = sorted(blobs, key=lambda path: -len(posixpath.commonprefix([path, removals[0].home])))
        paths = paths[:_MOST_FETCHED] if objects.fetch_missing else paths
        names = {encode(each.name) for each in removals}
        texts = {
            blob: or_empty(as_text(content))
            for blob, content in objects.blobs.contents([blobs[path] for path in paths])
            if any(name in content for name in names)
        }
        return {path: texts[blobs[path]] for path in paths if blobs[path] in texts}

    def uses(self, removal: Removal, user: str, text: str) -> Iterator[StrandedUse]:
        name, lines = removal.name, text.split("\n")
        on_trunk = set(map(str.strip, self._text(self._trunk, self._step.source_path(user)).split("\n")))
        rows = [row for row, line in enumerate(lines) if mentions(name, line) and line.strip() not in on_trunk]
        if not rows or has_long_line(lines):
            return
        source = source_file(user, text)
        tried: set[str | None] = set()
        for use in source.names_on(rows):
            if use.text != name or use.is_label or (use.is_definition and not _is_imported(use)):
                continue
            if use.qualifier in tried or (use.is_bare and source.is_local(use)):
                continue
            tried.add(use.qualifier)
            if self._is_stranded(removal, user, source, use):
                yield StrandedUse(removal, user, lines[use.row])

    def _is_stranded(self, removal: Removal, user: str, source: SourceFile, use: Name) -> bool:
        name, qualifier = use.text, use.qualifier
        before, after = NameSources(self._step.before, user), NameSources(self._branch, user)
        is_followed = qualifier is None or qualifier in OWN_OBJECT or bool(before.of_module(qualifier))
        if is_followed and removal.home in before.of(name, qualifier):
            visible = [after.source(path) for path in after.of(name, qualifier)]
            if any(_defines(each, name) for each in visible):
                return False
            if source.language.must_import_names or source.language.modules_are_folders:
                return not after.source(removal.home).is_open_ended
        elif (qualifier is None and source.language.must_import_names) or before.is_foreign(qualifier):
            return False
        return self._has_vanished(removal)

    def _has_vanished(self, removal: Removal) -> bool:
        """Where a use cannot be followed: the trunk's code no longer has the name, and the branch defines no other."""
        name = removal.name
        for snapshot, holds in ((self._trunk, _has_name), (self._branch, _defines)):
            holders = {*self._repository.files_holding(name, snapshot.tree, ""), *snapshot.edits}
            for path in sorted(path for path in holders if path.endswith(_extensions(removal.home))):
                if holds(source_file(path, self._text(snapshot, path)), name):
                    return False
        return True

    def _text(self, snapshot: Snapshot, path: str) -> str:
        return self._repository.objects.blobs.text_or_empty(snapshot.get(path))


def _extensions(home: str) -> tuple[str, ...]:
    """Of the files that can use what a file defines."""
    language = language_of(home)
    sources = (".c", ".cc", ".cpp", ".cxx", ".cu") if language.includes else ()
    return (*language.extensions, *language.declared_in, *sources)


def _is_imported(name: Name) -> bool:
    return any(kind == "import" for kind, _ in name.around)


def _is_shared_definition(name: Name) -> bool:
    return name.is_definition and not _is_imported(name) and (name.is_member or not name.scopes)


def _defines(source: SourceFile, name: str) -> bool:
    return any(map(_is_shared_definition, source.occurrences(name)))


def _has_name(source: SourceFile, name: str) -> bool:
    return any(not (each.is_bare and source.is_local(each)) for each in source.occurrences(name))
