"""Release notes: what a branch has gained since its last release."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.places import Places
from backportbot.changes.revisions import Revisions
from backportbot.changes.trunk_changes import trunk_commits
from backportbot.conventions import advisories, commit_messages, own_files, quoting
from backportbot.engine.presence.reverts import Reverts
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit
from backportbot.model.reports import NotesEntry
from backportbot.release.notes import headings, written_note
from backportbot.release.notes.credits import Credits
from backportbot.release.notes.start import Start, Starts
from backportbot.render import markdown
from backportbot.render.templates import Renderer


class Notes(NamedTuple):
    since: str | None
    entries: tuple[NotesEntry, ...]
    text: str


class NotesWriter(Struct, frozen=True):
    repository: Repository
    places: Places
    revisions: Revisions
    branches: Branches
    landed: Landed
    forge: Forge
    reverts: Callable[[Sequence[Commit]], Reverts]
    starts: Starts
    credits: Credits
    renderer: Renderer

    def write(
        self, branch: str, since: str | None = None, releasing: str | None = None, until: str | None = None
    ) -> Notes:
        tip = until or self.branches.tip(branch).id
        self.repository.history.range(self.branches.tip(branch).id).prefetch()
        start = Start(since, self.revisions.revision(since)) if since else self.starts.find(branch, tip, releasing)
        changes, left_out = self._landed(branch, start, tip)
        if start:
            left_out |= self.starts.shipped(start, changes)
        left_out |= self._setting_up_the_bot(changes)
        tag, entries = start.tag if start else None, self._entries(branch, changes, left_out)
        worth_telling = [entry for entry in entries if entry.note != "" or entry.category == "security"]
        groups = [
            {"name": name, "entries": rows}
            for name in headings.in_order(self.credits.config)
            if (rows := [self._row(entry) for entry in worth_telling if entry.category == name])
        ]
        people = {_shown(entry.author) for entry in entries if not entry.author.endswith("[bot]")}
        one_spelling = {name.casefold(): name for name in sorted(people, reverse=True)}
        contributors = sorted(one_spelling.values(), key=lambda name: (name.lstrip("@").casefold(), name))
        text = self.renderer.render("notes", branch=branch, since=tag, groups=groups, contributors=contributors)
        return Notes(tag, entries, text)

    def held_by(self, branch: str, tag: str, commit: str) -> tuple[NotesEntry, ...]:
        """What a release brought to its branch, even if another series had shipped it."""
        self.repository.history.range(self.branches.tip(branch).id).prefetch()
        return self._entries(branch, *self._landed(branch, self.starts.find(branch, commit, tag), commit))

    def last_release(self, branch: str) -> str | None:
        last = self.starts.last_held(self.branches.tags(), branch, self.branches.tip(branch).id, None)
        return last.tag if last else None

    def _landed(self, branch: str, start: Start | None, tip: str) -> tuple[list[Change], set[str]]:
        """The changes, and the commits among them that cancel out."""
        history = self.repository.history
        unreleased = history.range(tip, without=[start.commit] if start else [])
        changes = self.landed.of_history(trunk_commits(unreleased), branch, self.forge)
        history.load_files(commit for change in changes for commit in change.commits)
        return changes, _cancelled(changes, self.reverts(unreleased.by_ancestry().commits()))

    def _setting_up_the_bot(self, changes: Sequence[Change]) -> set[str]:
        commits, files = (commit for change in changes for commit in change.commits), self.repository.history.files
        return {commit.id for commit in commits if own_files.only_set_up_the_bot([file.path for file in files(commit)])}

    def _entries(self, branch: str, changes: Sequence[Change], left_out: set[str]) -> tuple[NotesEntry, ...]:
        standing = [change for change in changes if not all(commit.id in left_out for commit in change.commits)]
        standing = [change for change in standing if not commit_messages.prepares_release(change.title)]
        return tuple({entry.source: entry for entry in self.credits.entries(standing, branch, left_out)}.values())

    def _row(self, entry: NotesEntry) -> dict[str, str]:
        return {
            "ref": entry.source,
            "title": markdown.title(quoting.qualify(entry.title, self.places.upstream)),
            "note": written_note.as_markdown(quoting.qualify(entry.note or "", self.places.upstream)),
            "author": _shown(entry.author),
            "advisories": ", ".join(unnamed_advisories(entry)),
        }


def unnamed_advisories(entry: NotesEntry) -> list[str]:
    """Those that it mends, and that its own words leave out."""
    named = advisories.ids(entry.note or entry.title)
    return [name for name in entry.advisories if name not in named]


def _shown(author: str) -> str:
    is_login = re.fullmatch(r"@[\w-]+", author)
    return author if is_login else markdown.escape(author)


def _cancelled(changes: Sequence[Change], reverts: Reverts) -> set[str]:
    """A change and its revert cancel out. So do a revert and its own revert, and then the change stays."""
    cancelled: set[str] = set()
    for change in reversed(changes):
        for commit in change.history:
            claims = (claim for claim in reverts.undoing(commit, change.number) if claim.id not in cancelled)
            if commit.id not in cancelled and (revert := next(claims, None)):
                undone = change.history if commit is change.landed and commit.is_merge else [commit]
                cancelled |= {revert.id, *(each.id for each in undone)}
    return cancelled
