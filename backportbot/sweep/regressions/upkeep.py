"""The commits that a release branch makes for itself, and that no other series needs."""

import re

from backportbot.config import Config
from backportbot.conventions import advisories, categories, commit_messages, prefixes
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.prefixes import Kind
from backportbot.engine.source.roles import FileRole, FileRoles, is_version_file
from backportbot.git.repository import Repository
from backportbot.model import Commit, FileChange

_UPKEEP = {Kind.DEPENDENCY, Kind.DOCS, Kind.TYPING, Kind.TEST, Kind.CI, Kind.RELEASE}
_NO_OWN_CODE = compiled_on_use(
    r"^(?:\.|vendor/|spec/|(?:Gemfile|tox\.ini|noxfile\.py)$)|release[-_]?notes(?:\.txt)?$", re.I
)
_PROOFREADING = compiled_on_use(
    r"\b(?:codespell|(?:^|(?:fix|correct)\w* (?:some )?)spelling"
    r"|spelling (?:error|mistake|fix)\w*|lint (?:error|warning)s?)\b",
    re.I,
)
_BUMP = compiled_on_use(r"\b(?:bump|release|version|(?:up|down)grade|update)|\d\.\d", re.I)
_STATES_A_VERSION = compiled_on_use(
    r"^(?=.*(?:[\d\"']|true|false)).*(?:version|release(?!\w*\()|major|minor|(?<![a-z])patch)"
    r"|\d\.\d+\.\d|(?:[=~>]=|[~^v])\d+\.\d",
    re.I,
)
_COPYRIGHT = compiled_on_use(r"(?:copyright|\(c\)|©)\W+(?:19|20)\d\d\b", re.I)
_VERSION = compiled_on_use(r"0x[\da-f]+|\d+|[-+._~]|final|alpha|beta|rc|dev|pre|snapshot|\s", re.I)


class Upkeep:
    def __init__(self, repository: Repository, config: Config) -> None:
        self._history, self._diffs = repository.history, repository.objects.diffs
        self._roles, self._settings = FileRoles(config.conflicts), config.sweep

    def code_of(self, commit: Commit) -> list[FileChange]:
        """The files whose edits reach users. Hidden ones are for tools, and vendored ones follow a dependency."""
        return [file for file in self._history.files(commit) if self._is_code(file.path)]

    def is_declared(self, commit: Commit) -> bool:
        title = commit_messages.title(commit)
        kind = prefixes.read(title).kind
        if kind not in (Kind.DEPENDENCY, Kind.RELEASE) and advisories.ids(commit.message):
            return False
        return kind in _UPKEEP or bool(_PROOFREADING.search(title))

    def only_sets_versions(self, commit: Commit) -> bool:
        """The project's own, or those of what it depends on."""
        is_called_a_fix = categories.has_word(commit.subject, self._settings.fix_words)
        files = [file for file in self.code_of(commit) if not self._holds_the_version(file, in_doubt=is_called_a_fix)]
        hunks = [hunk for diff in self._diffs.of(files) for hunk in diff.hunks]
        if not hunks:
            return not files
        if is_called_a_fix:  # a limit in a test of the version, say
            return False
        if not all(_STATES_A_VERSION.search(line) for hunk in hunks for line in (*hunk.removed, *hunk.added)):
            return False
        return bool(_BUMP.search(commit.subject)) or all(_bare(hunk.removed) == _bare(hunk.added) for hunk in hunks)

    def only_renews_copyrights(self, commit: Commit) -> bool:
        """Each series does so for itself, in hundreds of files at once."""
        lines = [line for diff in self._diffs.of(self.code_of(commit)) for line in diff.changed_lines or [""]]
        return bool(lines) and all(map(_COPYRIGHT.search, lines))

    def _holds_the_version(self, file: FileChange, *, in_doubt: bool) -> bool:
        """A file of that name may also have code that reads versions."""
        if not is_version_file(file.path):
            return False
        lines = (line for diff in self._diffs.of([file] if in_doubt else []) for line in diff.changed_lines)
        return all(map(_STATES_A_VERSION.search, lines))

    def _is_code(self, path: str) -> bool:
        is_code = self._roles.of(path) is FileRole.CODE and not self._roles.is_optional(path)
        return is_code and not _NO_OWN_CODE.search(path)


def _bare(lines: tuple[str, ...]) -> list[str]:
    return [_VERSION.sub("", line) for line in lines]
