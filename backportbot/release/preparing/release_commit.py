"""Makes the commit that prepares a release, and tells it from one that a person has changed."""

import time
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.config import Config
from backportbot.conventions import advisories, commit_messages, next_tag
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import Unfinished, UsageError
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit
from backportbot.model.reports import NotesEntry
from backportbot.release.notes.writer import NotesWriter, unnamed_advisories
from backportbot.release.preparing.changelogs import file_notes, may_be_news
from backportbot.release.preparing.other_numbers import left_to_add, left_to_set
from backportbot.release.preparing.past_releases import PastReleases
from backportbot.release.preparing.version_files import set_version

_TREE_TRAILER = "Prepared-tree"


class ReleaseCommit(NamedTuple):
    commit: Commit  # the parent itself, if there was nothing to change
    files: tuple[str, ...]
    doubts: tuple[str, ...]
    knows_version_files: bool


class ReleaseCommits(Struct, frozen=True):
    repository: Repository
    notes: NotesWriter
    commands: ProjectCommands
    config: Config

    def make(self, branch: str, parent: Commit, past: PastReleases, *, is_tag_given: bool) -> ReleaseCommit:
        """The version is set first, since a project's command may read it. Notes that the command files stand."""
        tag, before, settings = str(past.coming), self.repository.snapshot(parent), self.config.release
        version = set_version(self.repository, before, past, settings.version_files)
        for path, later in version.ahead.items():
            if not is_tag_given and next_tag.is_of_series(str(later), branch):
                cause = f"the tags of {branch} lead to {tag}, but {path} has {later.bare}"
                raise UsageError("no_version", f"The next version is unknown: {cause}. Name it with --tag.")
        files = _with_texts(before, version.texts)
        facts = {"tag": tag, "version": past.coming.bare, "branch": branch}
        if ran := self.commands.prepare_release(settings.command, parent.id, files, facts):
            if ran.failure:
                raise Unfinished("command_failed", f"release.command failed. {ran.failure.output}")
            files = ran.files
        entries = cache(lambda: self.notes.write(branch, releasing=tag, until=parent.id).entries)
        notes = file_notes(self.repository, files, past, date.today(), lambda: _as_lines(entries()))
        files = _with_texts(files, notes.texts)

        paths = tuple(sorted(before.differences(files)))
        commit = self._commit(files.write(), parent, tag) if paths else parent
        is_left_to_command = bool(ran) and not version.texts and not settings.version_files
        by_hand = left_to_set(self.repository, FileRoles(self.config.conflicts), files, version.lessons)
        by_hand += left_to_add(files, version.lessons, past.coming)
        if paths and notes.texts:
            by_hand += _left_to_announce(entries(), notes.texts)
        doubts = (*([] if is_left_to_command else version.doubts), *notes.doubts, *by_hand)
        return ReleaseCommit(commit, paths, doubts, knows_version_files=bool(version.texts))

    def as_edited(self, made: ReleaseCommit, parent: Commit, own: Commit) -> ReleaseCommit | None:
        """A person's version of the commit, if it is for the same release of the same code, and edits only notes.

        Any other may hold what is still private. The message keeps the bot's tree, so later runs see a person's work.
        """
        repository, history = self.repository, self.repository.history
        line = history.range(own.id, without=[parent.id]).first_parents().commits()
        first = next((each for each in line if each.subject == made.commit.subject and each.parents), None)
        if not first or history.commit(first.parents[0]).tree != parent.tree:
            return None
        paths = tuple(sorted(repository.snapshot(parent).differences(repository.snapshot(own))))
        if not paths or not all(path in made.files or may_be_news(path) for path in paths):
            return None
        commit = repository.commit(own.tree, parent.id, made.commit, made.commit.message)
        return made._replace(commit=history.commit(commit), files=paths)

    def _commit(self, tree: str, parent: Commit, tag: str) -> Commit:
        author = self.repository.committer
        message = f"{commit_messages.release_title(tag)}\n\n{_TREE_TRAILER}: {tree}\n"
        if self.config.pick.sign_off:
            message += f"Signed-off-by: {author.name} <{author.email}>\n"
        model = replace(parent, author=author, authored=f"{int(time.time())} +0000")
        return self.repository.history.commit(self.repository.commit(tree, parent.id, model, message))


def is_untouched(commit: Commit) -> bool:
    """Whether the bot made just this commit. Its message names its tree, so an amended one gives itself away."""
    lines = [line for line in commit.message.splitlines() if not line.startswith(("Signed-off-by:", "Co-authored-by:"))]
    said = [line for line in lines[1:] if line.strip()]
    return commit_messages.prepares_release(commit.subject) and said == [f"{_TREE_TRAILER}: {commit.tree}"]


def _left_to_announce(entries: Sequence[NotesEntry], changelogs: Mapping[str, str]) -> list[str]:
    """A section that people wrote stays theirs, and may be older than a security fix that was backported last."""
    named = set(advisories.ids("\n".join(changelogs.values())))
    fixes = (entry for entry in entries if entry.advisories and named.isdisjoint(entry.advisories))
    missing = dict.fromkeys(fix.advisories[0] for fix in fixes)
    return [f"This release mends {name}, which {next(iter(changelogs))} does not name." for name in missing]


def _as_lines(entries: Sequence[NotesEntry]) -> list[str]:
    return [_as_line(entry) for entry in entries if _is_news(entry)]


def _is_news(entry: NotesEntry) -> bool:
    is_paperwork = entry.notes_only or commit_messages.names_only_a_version(entry.title)
    return entry.category == "security" or bool(entry.note) or (entry.note is None and not is_paperwork)


def _as_line(entry: NotesEntry) -> str:
    """A commit's id would not outlast the merge, and may be one that is not public yet."""
    names = ", ".join([*unnamed_advisories(entry), *([entry.source] if entry.pull else [])])
    return " ".join((entry.note or entry.title).split()) + (f" ({names})" if names else "")


def _with_texts(files: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    edits = {}
    for path, text in texts.items():
        if (entry := files.get(path)) and (blob := files.objects.write_text(text)) != entry.id:
            edits[path] = entry._replace(id=blob)
    return files.edited(edits)
