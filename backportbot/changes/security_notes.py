"""What a change writes about advisories in the project's changelogs and release notes."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backportbot.conventions import advisories, commit_messages, prefixes
from backportbot.conventions.patterns import compiled_on_use
from backportbot.engine.source import changelog
from backportbot.engine.source.languages import has_names
from backportbot.engine.source.roles import FileRole, FileRoles, is_version_file
from backportbot.engine.source.shipping import is_unshipped
from backportbot.git.repository import Repository
from backportbot.model import Change, FileChange

_PROSE = {FileRole.CHANGELOG, FileRole.DOCUMENT}
_ABOUT_SECURITY = compiled_on_use(r"secur|advisor|vulnerab|cve|ghsa", re.I)
_VERSION = compiled_on_use(r"version", re.I)
_OF_A_LIMIT = compiled_on_use(r"(?<![a-z])(?:min(?!or)|max|if\b)|tls|ssl|proto|[<>!]=|\s[<>]\s", re.I)
_RELEASING = compiled_on_use(r"(?:releas|publish|prepar)", re.I)
_FILES_OF_A_RELEASE = 8


class Written(NamedTuple):
    entries: tuple[str, ...] = ()  # those that name an advisory which the change did not just move or reword
    has_code: bool = True
    is_note: bool = False  # it only writes notes, or it is a release that lists advisories


class SecurityNotes:
    def __init__(self, repository: Repository, roles: FileRoles) -> None:
        self._repository, self._roles = repository, roles
        self._role_of: dict[str, FileRole] = {}

    def written_by(self, changes: Sequence[Change]) -> list[Written]:
        self._repository.history.load_files(commit for change in changes for commit in change.commits)
        notes = [self._note_files(change) for change in changes]
        keys = {n: tuple(commit.id for commit in changes[n].commits) for n, files in enumerate(notes) if files}
        entries = self._repository.cache.remember_each(
            "advisory entries", keys, lambda new: self._entries([notes[n] for n in new])
        )
        return [self._written(change, entries.get(n, ())) for n, change in enumerate(changes)]

    def has_advisory_note(self, changes: Sequence[Change]) -> bool:
        """Whether any is a note that names an advisory. Messages and paths rule out nearly all, and those go unread."""
        paths_of = self._repository.history.paths(commit for change in changes for commit in change.commits)
        touched = [{path for commit in change.commits for path in paths_of[commit.id]} for change in changes]
        telling = {
            path for path in set().union(*touched) if _ABOUT_SECURITY.search(path) or self._roles.is_changelog(path)
        }
        suspects = [
            change
            for change, paths in zip(changes, touched, strict=True)
            if paths & telling or _names_an_advisory(change) or advisories.ids(change.title)
        ]
        return any(
            written.is_note and (written.entries or advisories.ids(change.title))
            for change, written in zip(suspects, self.written_by(suspects), strict=True)
        )

    def _written(self, change: Change, entries: tuple[str, ...]) -> Written:
        files = self._files(change)
        files = [file for file in files if posixpath.basename(file.path) != ".gitignore"] or files
        roles = {self._role(file.path) for file in files}
        code = [file for file in files if self._role(file.path) in (FileRole.CODE, FileRole.GENERATED)]
        if code:
            # Where only the message names an advisory, the version in another file may be a dependency's.
            is_our_version = all(is_version_file(file.path) for file in code)
            announces = bool(entries) or (is_our_version and _names_an_advisory(change))
            is_note = announces and self._only_sets_a_version(code) and self._is_a_release(change)
            return Written(entries, is_note=is_note)
        if any(map(self._is_misfiled_code, files)):
            return Written(entries)
        tells_of_one = roles <= _PROSE and bool(entries or _names_an_advisory(change))
        return Written(entries, has_code=False, is_note=tells_of_one or roles == {FileRole.CHANGELOG})

    def _note_files(self, change: Change) -> list[FileChange]:
        """Its changelogs. Other documents count where it writes nothing else, and may be about an advisory."""
        files = self._files(change)
        changelogs = [file for file in files if self._role(file.path) is FileRole.CHANGELOG]
        if any(self._role(file.path) not in _PROSE for file in files):
            return changelogs
        return (
            files if changelogs or _names_an_advisory(change) else [f for f in files if _ABOUT_SECURITY.search(f.path)]
        )

    def _entries(self, notes: Sequence[list[FileChange]]) -> Iterator[tuple[str, ...]]:
        diffs = self._repository.objects.diffs
        diffs.of(file for files in notes for file in files)
        for files in notes:
            hunks = [hunk for diff in diffs.of(files) if advisories.ids(diff.text) for hunk in diff.hunks]
            old = set(advisories.ids("\n".join(line for hunk in hunks for line in hunk.removed)))
            added = ([f"{line.rstrip()}\n" for line in hunk.added] for hunk in hunks)
            entries = ("".join(entry) for lines in added for entry in changelog.entries(lines))
            yield tuple(dict.fromkeys(entry for entry in entries if not old.issuperset(advisories.ids(entry))))

    def _is_misfiled_code(self, file: FileChange) -> bool:
        """A part of the product, in a folder that is named like one of tests or documents."""
        is_a_program = has_names(file.path) and not self._roles.is_test(posixpath.basename(file.path))
        return is_a_program and not is_unshipped(self._repository, self._roles, file)

    def _is_a_release(self, change: Change) -> bool:
        """By its title, or by a changelog's new heading. Any other change of a version upgrades a dependency."""
        title = prefixes.read(change.title)
        if title.kind is prefixes.Kind.RELEASE or _RELEASING.match(title.rest):
            return True
        return commit_messages.names_only_a_version(title.rest) or any(map(self._dates_notes, self._note_files(change)))

    def _dates_notes(self, file: FileChange) -> bool:
        text_of = self._repository.objects.blobs.text_or_empty
        old, new = (
            {each.name for each in changelog.releases(text_of(side)) if not each.is_open}
            for side in (file.old, file.new)
        )
        return bool(new - old)

    def _only_sets_a_version(self, code: Sequence[FileChange]) -> bool:
        if len(code) > _FILES_OF_A_RELEASE:
            return False
        return all(
            any(map(str.isdigit, line)) and _VERSION.search(f"{file.path} {line}") and not _OF_A_LIMIT.search(line)
            for file, diff in zip(code, self._repository.objects.diffs.of(code), strict=True)
            for line in diff.changed_lines or [""]
        )

    def _files(self, change: Change) -> list[FileChange]:
        return [file for commit in change.commits for file in self._repository.history.files(commit)]

    def _role(self, path: str) -> FileRole:
        if path not in self._role_of:
            self._role_of[path] = self._roles.of(path)
        return self._role_of[path]


def _names_an_advisory(change: Change) -> bool:
    return any(advisories.ids(commit.message) for commit in change.history)
