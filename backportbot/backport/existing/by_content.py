"""Recognises the open backports of people and other tools by what their commits do."""

from collections.abc import Sequence
from functools import cache
from posixpath import basename
from typing import NamedTuple

from backportbot import dialects, notices
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment
from backportbot.changes.places import Places
from backportbot.changes.unmerged import Head, read_heads
from backportbot.config import ConflictSettings
from backportbot.conventions import backport_hints, commit_messages
from backportbot.engine.diff.patches import Patches
from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.substance import essential_files
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import GitError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, FileChange, Pull
from backportbot.render import markers

_ALIKE = 0.5  # the share of a change's lines that bears out a stranger's word, or a title
_FEW_FILES = 100  # of a larger pull request, only the namesakes of the change's files are read


class _OpenDiff(NamedTuple):
    pull: Pull
    head: Head
    files: list[FileChange]  # what all its commits do together


class OpenDiffs:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        forge: Forge,
        assessor: Assessor,
        patches: Patches,
        settings: ConflictSettings,
    ) -> None:
        self._repository, self._places = repository, places
        self._history, self._forge = repository.history, forge
        self._assessor, self._patches, self._roles = assessor, patches, FileRoles(settings)
        self._diffs = cache(self._read)

    def bringing(self, assessment: Assessment, pulls: tuple[Pull, ...], naming_it: Sequence[Pull]) -> Pull | None:
        """The first of these pull requests that would bring a change to its branch."""
        diffs = self._diffs(assessment.target, pulls)
        return next((diff.pull for diff in diffs if self._brings(diff, assessment, diff.pull in naming_it)), None)

    def is_this_runs(self, pull: Pull) -> bool:
        """Someone without write access finds their own backport again when it is delivered."""
        is_from_fork = pull.head_repository.casefold() != self._places.home.casefold()
        return is_from_fork and markers.is_marked(pull.body) and pull.head_repository == self._places.push_home

    def _read(self, branch: str, pulls: tuple[Pull, ...]) -> list[_OpenDiff]:
        try:
            heads = read_heads(self._repository, self._places.need_remote(), pulls, branch)
        except GitError as error:
            notices.warn(f"The diffs of the open {dialects.current().pull_noun}s to {branch} were not read. {error}")
            return []
        return [
            _OpenDiff(pull, head, head.all_files()) for pull, head in zip(pulls, heads, strict=True) if head.commits
        ]

    def _brings(self, diff: _OpenDiff, assessment: Assessment, is_named: bool) -> bool:
        change, commits = assessment.change, diff.head.commits
        if _brings_the_trunk(diff.head, change) or backport_hints.undoes(diff.pull.title) != backport_hints.undoes(
            change.title
        ):
            return False
        changed = [file for commit in assessment.commits for file in self._history.files(commit)]
        files = essential_files(changed, self._roles)
        names = {basename(file.path) for file in files}
        namesakes = [file for file in diff.files if basename(file.path) in names]
        compared = diff.files if len(diff.files) <= _FEW_FILES else namesakes
        is_alike = containment(self._patches.of_files(files), within=self._patches.of_files(compared)) >= _ALIKE
        if is_alike and (is_named or commit_messages.gist(diff.pull.title) == commit_messages.gist(change.title)):
            return True
        # Anyone can write a trailer, so only a writer's is enough without the lines.
        is_worth_a_look = (
            is_alike or namesakes or any(commit_messages.picked_from(commit.message) for commit in commits)
        )
        is_there = is_worth_a_look and self._assessor.is_brought_by(assessment, commits)
        return bool(is_there and (is_alike or self._forge.trusts(diff.pull.author)))


def _brings_the_trunk(head: Head, change: Change) -> bool:
    """A pull request with the wrong base holds the change itself, among the trunk's others."""
    own = {commit.id for commit in change.history}
    held = {commit.id for commit in head.commits if not commit.is_merge}
    return bool(held & own and held - own)
