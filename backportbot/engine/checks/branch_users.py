"""The lines that only the branch has, and that name something which a fix changes."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from backportbot.engine.checks.calls import ARGUMENTS
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import has_long_line
from backportbot.engine.source.file import SourceFile, mentions, source_file
from backportbot.engine.source.languages import language_of
from backportbot.git.blobs import as_text, or_empty
from backportbot.git.process import encode
from backportbot.git.repository import Repository

_MOST_USERS = 20  # files that are parsed for one name
_MOST_FETCHED = 200  # files, the nearest, that a partial clone gets for the search


class Subject(NamedTuple):
    home: str
    name: str


class User(NamedTuple):
    path: str
    source: SourceFile
    rows: list[int]  # those that have the name, and that the trunk's file lacks

    def line(self, row: int) -> str:
        return self.source.text.split("\n")[row]


class BranchUsers:
    """A file that is the same on the trunk suits the fix, as it does there. The others are read once for all names."""

    def __init__(self, repository: Repository, step: Step, subjects: Sequence[Subject]) -> None:
        self._objects, self._step = repository.objects, step
        self._trunk = repository.snapshot(step.commit)
        self._texts = self._files_that_may_use(subjects)

    def of(self, subject: Subject) -> Iterator[User]:
        kin = extensions_seeing(subject.home)
        paths = (path for path, text in self._texts.items() if path.endswith(kin) and mentions(subject.name, text))
        return islice(filter(None, (self._user(path, subject.name) for path in paths)), _MOST_USERS)

    def _files_that_may_use(self, subjects: Sequence[Subject]) -> dict[str, str]:
        kin = tuple({extension for each in subjects for extension in extensions_seeing(each.home)})
        unlike = self._step.after.files_unlike(self._trunk)
        blobs = {path: entry.id for path, entry in unlike if entry.is_file and path.endswith(kin)}
        paths = sorted(blobs, key=lambda path: -len(posixpath.commonprefix([path, subjects[0].home])))
        paths = paths[:_MOST_FETCHED] if self._objects.fetch_missing else paths
        names = {encode(each.name) for each in subjects}
        texts = {
            blob: or_empty(as_text(content))
            for blob, content in self._objects.blobs.contents([blobs[path] for path in paths])
            if any(name in content for name in names)
        }
        return {path: texts[blobs[path]] for path in paths if blobs[path] in texts}

    def _user(self, path: str, name: str) -> User | None:
        text = self._texts[path]
        on_trunk = self._objects.blobs.text_or_empty(self._trunk.get(self._step.source_path(path)))
        lines, trunk_lines = text.split("\n"), set(map(str.strip, on_trunk.split("\n")))
        own = ((row, line) for row, line in enumerate(lines) if name in line and line.strip() not in trunk_lines)
        rows = {row for row, line in own if mentions(name, line)}
        # A call may differ only below its first line.
        calls = re.finditer(re.escape(name) + ARGUMENTS.pattern, text)
        rows |= {text.count("\n", 0, call.start()) for call in calls if "\n" in call[0] and call[0] not in on_trunk}
        return User(path, source_file(path, text), sorted(rows)) if rows and not has_long_line(lines) else None


def extensions_seeing(home: str) -> tuple[str, ...]:
    """Of the files that can use what a file defines."""
    language = language_of(home)
    sources = (".c", ".cc", ".cpp", ".cxx", ".cu") if language.includes else ()
    return (*language.extensions, *language.declared_in, *sources)
