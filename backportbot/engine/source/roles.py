"""What a file is to its project: code, a test, a document, a changelog, or something generated."""

import posixpath
import re
from enum import StrEnum, auto

from backportbot.config import ConflictSettings
from backportbot.conventions.categories import path_matches
from backportbot.engine.source import changelog

_TEST_PATHS = ("test/", "tests/", "testdata/", "test_*", "*_test.*", "*.test.*")
# A news fragment is named for its issue, or ends in its kind: `123`, `gh-123`, `123.bugfix`, `+typo.doc`.
_FRAGMENT_KINDS = (".feature", ".bugfix", ".fix", ".doc", ".removal", ".misc", ".breaking", ".security", ".deprecation")
_NUMBERED_FRAGMENT = re.compile(r"[\w+-]*\d[\w-]*")


class FileRole(StrEnum):
    CODE = auto()
    TEST = auto()
    DOCUMENT = auto()
    CHANGELOG = auto()
    GENERATED = auto()


def is_version_file(path: str) -> bool:
    """As VERSION, version.h and __version__.py are."""
    return posixpath.basename(path).partition(".")[0].strip("_").casefold() == "version"


def is_test_path(path: str) -> bool:
    return path_matches(path, _TEST_PATHS)


class FileRoles:
    """Answers from the path. Where a caller has the file's `texts`, they can show that a changelog's name misleads."""

    def __init__(self, settings: ConflictSettings) -> None:
        self._settings = settings

    def of(self, path: str, *texts: str) -> FileRole:
        """The first role that fits. A document is whatever `optional` names besides tests."""
        if self.is_generated(path):
            return FileRole.GENERATED
        if self.is_changelog(path, *texts):
            return FileRole.CHANGELOG
        if self.is_test(path):
            return FileRole.TEST
        if path_matches(path, self._settings.optional):
            return FileRole.DOCUMENT
        return FileRole.CODE

    def is_optional(self, path: str, *texts: str) -> bool:
        """Whether a backport is still the fix without its edits to this file: by default tests, docs and changelogs."""
        if path_matches(path, self._settings.optional) or self.is_changelog(path, *texts):
            return True
        # Entries kept as data cannot be merged like a changelog's, but a backport does without them just the same.
        is_data = path.endswith((".yml", ".yaml")) and not path.startswith(".")
        return is_data and path_matches(path, self._settings.changelogs)

    def is_manual(self, path: str) -> bool:
        """Whether conflicts in the file are never resolved automatically. A file of any role may be."""
        return path_matches(path, self._settings.manual)

    def is_generated(self, path: str) -> bool:
        return path_matches(path, self._settings.generated)

    def is_translation(self, path: str) -> bool:
        """Tools write these anew for each release."""
        return path.endswith((".po", ".pot", ".mo"))

    def is_test(self, path: str) -> bool:
        return is_test_path(path)

    def is_changelog(self, path: str, *texts: str) -> bool:
        """Whether the file is a list of changes or of people. A pattern is not enough: `history.py` is code."""
        patterns = self._settings.changelogs
        if not path_matches(path, patterns):
            return False
        name = posixpath.basename(path).casefold()
        is_named_so = _is_spelt_out(path, patterns) or _is_document(path, patterns) or _is_fragment(name)
        return is_named_so and not any(map(changelog.reads_as_code, texts))


def _is_spelt_out(path: str, patterns: tuple[str, ...]) -> bool:
    """A pattern that gives the extension, as `notes/*.yaml` does, vouches for it."""
    extension = posixpath.splitext(path)[1].casefold()
    with_extension = tuple(pattern for pattern in patterns if pattern.casefold().endswith(extension))
    return bool(extension) and path_matches(path, with_extension)


def _is_document(path: str, patterns: tuple[str, ...]) -> bool:
    folder, name = posixpath.split(path)
    if not changelog.is_prose_name(name):
        return False
    if posixpath.splitext(name)[1]:
        return True
    # In a folder of news, a bare name is more often a Makefile than an entry.
    is_in_news_folder = path_matches(f"{folder}/_", patterns)
    return not is_in_news_folder or changelog.starts_with_usual_name(name)


def _is_fragment(name: str) -> bool:
    return posixpath.splitext(name)[1] in _FRAGMENT_KINDS or bool(_NUMBERED_FRAGMENT.fullmatch(name))
