"""The backports that local runs have made. Their branches hold the work, and a record says who has seen it."""

from functools import cache, cached_property
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec import Struct

from backportbot import notices
from backportbot.backport.stages import Backport
from backportbot.changes.branches import Branches
from backportbot.conventions import commit_messages
from backportbot.engine.pick.apply import Picker
from backportbot.errors import BackportbotError
from backportbot.git.repository import Repository
from backportbot.model import Commit

_FOLDER = "backportbot/prepared"


class Record(Struct, frozen=True, kw_only=True):
    """Stored as JSON. docs/architecture.md describes the format."""

    branch: str
    target: str
    tip: str
    by_hand: bool = False
    is_draft: bool = False


class Piece(NamedTuple):
    """One commit of a fix, and what was made of it for the branch."""

    original: Commit | None  # none when git has pruned it
    made: list[Commit]  # its pick, then any commits that a person put on top


class Preparation(NamedTuple):
    branch: str
    pieces: list[Piece]
    by_hand: bool
    is_draft: bool  # the bot doubted it, and no one has worked on it since
    is_tangled: bool = False  # a person joined picks, or put commits beneath them, so it may hold another fix


def record(repository: Repository, backport: Backport) -> None:
    made = Record(
        branch=backport.branch,
        target=backport.target,
        tip=backport.tip,
        by_hand=backport.by_hand,
        is_draft=backport.is_draft and not backport.by_hand,
    )
    file = repository.git_dir / _FOLDER / f"{sha256(ascii(backport.branch).encode()).hexdigest()[:20]}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".new")
    draft.write_bytes(msgspec.json.encode(made))
    draft.replace(file)


class Preparations:
    def __init__(self, picker: Picker, branches: Branches) -> None:
        self._repository, self._history = picker.repository, picker.repository.history
        self._picker, self._branches = picker, branches
        self.of = cache(self._read)

    def tip(self, target: str) -> Commit:
        """The release branch as it will be once its local backports are merged."""
        tip = self._branches.tip(target)
        for preparation in self.of(target):
            last = preparation.pieces[-1].made[-1]
            if preparation.pieces[0].made[0].parents == (tip.id,):
                tip = last
                continue
            commits = [commit for piece in preparation.pieces for commit in piece.made]
            tip = self._on_top(commits, tip, preparation.branch)
        return tip

    def _on_top(self, commits: list[Commit], tip: Commit, branch: str) -> Commit:
        start = self._repository.snapshot(tip)
        whole = self._picker.apply(as_one(self._repository, commits), start)
        if not whole.edits and not whole.conflicts:
            return tip  # it has been merged
        (steps,) = self._picker.replay_all([(commits, start)])
        if conflicts := steps[-1].conflicts:
            problem = f"{branch} conflicts in {conflicts[0].path} with its release branch or another local backport."
            cure = "Delete it if it is done with, or make one backport of them all with --together."
            raise BackportbotError("conflict", f"{problem} {cure}")
        for step in (step for step in steps if step.edits):
            made = self._repository.commit(step.after.write(), tip.id, step.commit, step.commit.message)
            tip = self._history.commit(made)
        return tip

    @cached_property
    def _records(self) -> list[Record]:
        """Oldest first."""
        found = []
        for file in sorted((self._repository.git_dir / _FOLDER).glob("*.json"), key=lambda file: file.stat().st_mtime):
            try:
                found.append(msgspec.json.decode(file.read_bytes(), type=Record))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                notices.warn(f"{file} cannot be read, so a local backport was not seen: {error}.")
        return found

    def _read(self, target: str) -> list[Preparation]:
        """Deleting a branch is how a person discards one."""
        records = [each for each in self._records if each.target == target]
        tips = self._repository.refs("refs/heads/") if records else {}
        records = [each for each in records if each.branch in tips]
        added = self._added(target, *(tips[each.branch] for each in records))
        found = (self._preparation(each, tips[each.branch], added[tips[each.branch]]) for each in records)
        return [preparation for preparation in found if preparation.pieces]

    def _preparation(self, recorded: Record, tip: str, added: list[Commit]) -> Preparation:
        is_edited = tip != recorded.tip
        can_compare = is_edited and self._history.known([recorded.tip])
        had = self._added(recorded.target, recorded.tip)[recorded.tip] if can_compare else []
        picks = [commit for commit in had if commit_messages.picked_from(commit.message)]
        named = {name for commit in added for name in commit_messages.picked_from(commit.message)}
        unnamed = (commit for commit in picks if commit_messages.picked_from(commit.message)[-1] not in named)
        # Rewording may drop the trailer, and keeps the author and date.
        messages = {(commit.author, commit.authored): commit.message for commit in unnamed}
        pieces: list[Piece] = []
        beneath: list[Commit] = []
        for commit in added:
            earlier = messages.pop((commit.author, commit.authored), "")
            if picked := (commit_messages.picked_from(commit.message) or commit_messages.picked_from(earlier))[-1:]:
                known = self._history.commits(*self._history.known(picked))
                made = commit if pieces else as_one(self._repository, [*beneath, commit])
                pieces.append(Piece(known[0] if known else None, [made]))
            elif not commit.is_merge:
                (pieces[-1].made if pieces else beneath).append(commit)
        is_tangled = bool(beneath) or len(pieces) < len(picks)
        by_hand, is_draft = recorded.by_hand or is_edited, recorded.is_draft and not is_edited
        return Preparation(recorded.branch, pieces, by_hand, is_draft, is_tangled)

    def _added(self, target: str, *tips: str) -> dict[str, list[Commit]]:
        """What each tip adds to the target, oldest first. One walk serves all, since local branches pile up."""
        if not tips:
            return {}
        walk = self._history.range(*tips, without=[self._branches.tip(target).id]).as_fetched().first_parents()
        commits = {commit.id: commit for commit in walk.commits()}
        added: dict[str, list[Commit]] = {}
        for tip in tips:
            line, commit = [], commits.get(tip)
            while commit:
                line.append(commit)
                commit = commits.get(commit.parents[0]) if commit.parents else None
            added[tip] = line[::-1]
        return added


def as_one(repository: Repository, commits: list[Commit]) -> Commit:
    """What commits that follow one another do together."""
    first, last = commits[0], commits[-1]
    if first is last or not first.parents:
        return last
    return repository.history.commit(repository.commit(last.tree, first.parents[0], last, last.message))
