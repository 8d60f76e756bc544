"""Weighs a change's title, message, files and diff for each category."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from backportbot.changes.categorising.line_signs import LineSigns
from backportbot.changes.categorising.vocabulary import (
    ARCH,
    BUILD,
    BUILT_IN,
    CRT,
    DOCS,
    Vocabulary,
    has_only_line_comments,
    is_ci,
)
from backportbot.config import Category, Config
from backportbot.conventions import prefixes
from backportbot.conventions.categories import has_label, has_word, path_matches
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.prefixes import Kind
from backportbot.engine.source.roles import FileRoles

_COMPILED_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cuh", ".s", ".S", ".asm", ".rs", ".go")
# The bulleted subjects of a squash describe its review, not its purpose.
_NOT_PROSE = compiled_on_use(r"(?mi)^(?:[*-] |[\w-]+-by: ).*|https?://\S+")
_VERSION_BUMP = compiled_on_use(r"(?i)^(?:bump|prepare|release)\b.*(?:\d\.\d|version|release)|^v?\d+\.\d+\S*(?: \(|$)")
_TEXT_READ = 1_000  # characters; the purpose comes first, and logs and side notes after
_FILES_SAMPLED = 40  # of a wide change, evenly; enough to tell a share
_FILES_OF_A_NARROW_CHANGE = 4
_FILES_READ_FOR_COMMENTS = 30
_SHARE_THAT_DECIDES = 0.5  # of the main files; more than this
_SHARE_THAT_BACKS_A_HINT = 0.25
_SHARE_OF_LINES_THAT_BACKS_A_HINT = 0.1


class Described(NamedTuple):
    title: str
    description: str
    labels: Sequence[str]
    paths: Sequence[str]


class _Mentions(NamedTuple):
    in_title: bool = False
    hints: int = 0  # different ones, in the title
    in_message: int = 0


_ReadSigns = Callable[[Sequence[str]], list[LineSigns]]


class CategoryEvidence:
    """`signs` are those of the diff, by path. Where there is none to read, the words and the paths decide."""

    def __init__(self, config: Config, change: Described) -> None:
        self._categories = {name: category for name, category in config.categories.items() if category.enabled}
        self._change, self._title = change, change.title[:_TEXT_READ].casefold()
        self._prefixes = prefixes.read(self._title)
        self._prose = _NOT_PROSE.sub("", change.description[:_TEXT_READ]).strip().casefold()
        self._mentioned: dict[str, _Mentions] = {}
        self._roles = FileRoles(config.conflicts)
        paths = list(dict.fromkeys(change.paths))
        sample = paths[:: len(paths) // _FILES_SAMPLED + 1]
        # Documents, CI and tests come along with a change, and count only where there is nothing else.
        self._main_files = [path for path in sample if not self._roles.is_changelog(path)]
        for is_incidental in (DOCS.has_path, is_ci, self._roles.is_test):
            self._main_files = [path for path in self._main_files if not is_incidental(path)] or self._main_files

    def about(self, signs: Mapping[str, LineSigns] | None = None) -> list[str]:
        if not signs:
            return self._without_diff[0]
        return self._about(lambda paths: [signs[path] for path in paths if path in signs])

    def deciding_files(self) -> list[str]:
        """Those whose diff could change what `about` says."""
        return self._without_diff[1]

    @cached_property
    def _without_diff(self) -> tuple[list[str], list[str]]:
        """The categories, and the files whose diff was missed."""
        asked: list[str] = []

        def note(paths: Sequence[str]) -> list[LineSigns]:
            asked.extend(paths)
            return []

        return self._about(note), asked

    def tested_for(self, signs: Mapping[str, LineSigns] | None = None) -> list[str]:
        """Wider than `about`: a feature that edits a build file can break the build."""
        about, of_files = self.about(signs), list((signs or {}).values())
        return [
            name
            for name, category in self._categories.items()
            if name in about or (name in BUILT_IN and self._touches(BUILT_IN[name], category, of_files))
        ]

    def _about(self, read: _ReadSigns) -> list[str]:
        return [
            name
            for name, category in self._categories.items()
            if self._matches(category) or (name in BUILT_IN and self._is_about(BUILT_IN[name], category, read))
        ]

    def _matches(self, category: Category) -> bool:
        title, _, labels, paths = self._change
        return (
            has_label(labels, category.labels)
            or has_word(title, category.title_words or ())
            or bool(category.paths and any(path_matches(path, category.paths) for path in paths))
        )

    def _touches(self, vocabulary: Vocabulary, category: Category, signs: Sequence[LineSigns]) -> bool:
        if category.title_words is None and self._mentions(vocabulary).in_title:
            return True
        if category.paths is not None:
            return False
        paths = [path for path in self._change.paths if not self._roles.is_changelog(path)]
        if any(map(vocabulary.has_path, paths)):
            return True
        if vocabulary is ARCH:
            compiled = (path.casefold() for path in paths if path.endswith(_COMPILED_SUFFIXES))
            return any("dispatch" in path for path in compiled) or any(each.processor for each in signs)
        return vocabulary is CRT and any(each.c_library for each in signs)

    def _is_about(self, vocabulary: Vocabulary, category: Category, read: _ReadSigns) -> bool:
        # A key that the user set takes the place of our own words, or of our own reading of the files.
        said = self._mentions(vocabulary) if category.title_words is None else _Mentions()
        files = self._main_files if category.paths is None else []
        if vocabulary is DOCS:
            return self._is_docs(said, files, read)
        if self._is_all(DOCS.has_path) or self._is_all(is_ci) or self._prefixes.kinds == {Kind.CI}:
            return False
        share = sum(map(vocabulary.has_path, files)) / (len(files) or 1)
        if vocabulary is BUILD:
            return self._is_build(said, share)
        if said.in_title or share > _SHARE_THAT_DECIDES:
            return True
        if (share and said.in_message) or (said.hints and share >= _SHARE_THAT_BACKS_A_HINT):
            return True
        return self._lines_tell(said, files, read, attrgetter("processor" if vocabulary is ARCH else "c_library"))

    def _lines_tell(
        self, said: _Mentions, files: Sequence[str], read: _ReadSigns, count: Callable[[LineSigns], int]
    ) -> bool:
        """For a processor or a C library that the title does not name."""
        if not 0 < len(files) <= _FILES_OF_A_NARROW_CHANGE:
            return False
        if said.in_message > 1:
            return True
        is_native = all(path.endswith(_COMPILED_SUFFIXES) or BUILD.has_path(path) for path in files)
        if not (said.in_message or said.hints or (is_native and (len(files) == 1 or self._mentions(BUILD).hints))):
            return False
        signs = read(files)
        telling, changed = sum(map(count, signs)), sum(each.lines for each in signs)
        return telling > 0 and (said.in_message > 0 or telling >= _SHARE_OF_LINES_THAT_BACKS_A_HINT * changed)

    def _is_build(self, said: _Mentions, share: float) -> bool:
        kinds = self._prefixes.kinds
        if kinds & {Kind.RELEASE, Kind.DEPENDENCY} or (not said.in_title and _VERSION_BUMP.search(self._prefixes.rest)):
            return False
        if said.in_title or share > _SHARE_THAT_DECIDES:
            return True
        weak_signs = min(said.hints, 2) + bool(said.in_message) + (share >= _SHARE_THAT_BACKS_A_HINT)
        return weak_signs >= 2 and kinds.isdisjoint({Kind.CI, Kind.TEST})

    def _is_docs(self, said: _Mentions, files: Sequence[str], read: _ReadSigns) -> bool:
        if files and self._is_all(DOCS.has_path):
            return not _VERSION_BUMP.search(self._prefixes.rest)
        if said.in_title and self._prefixes.kinds - {Kind.UPKEEP} == {Kind.DOCS}:
            return True
        if not (said.in_title or said.hints) or len(files) > _FILES_READ_FOR_COMMENTS:
            return False
        signs = read(files)
        if any(each.lines for each in signs):
            scripts = read(list(filter(has_only_line_comments, files)))
            return not (any(each.code for each in signs) or any(each.uncommented for each in scripts))
        return said.in_title and " and " not in self._title and len(files) <= _FILES_OF_A_NARROW_CHANGE

    def _is_all(self, is_of_kind: Callable[[str], bool]) -> bool:
        return bool(self._main_files) and all(map(is_of_kind, self._main_files))

    def _mentions(self, vocabulary: Vocabulary) -> _Mentions:
        if vocabulary.name not in self._mentioned:
            self._mentioned[vocabulary.name] = _Mentions(
                in_title=vocabulary.prefix in self._prefixes.kinds or bool(vocabulary.plain_words.search(self._title)),
                hints=len(set(vocabulary.hints.findall(self._title))),
                in_message=0 if vocabulary is DOCS else len(vocabulary.plain_words.findall(self._prose)),
            )
        return self._mentioned[vocabulary.name]
