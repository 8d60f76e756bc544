"""The commits that made the trunk and a branch differ where a fix conflicts."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from backportbot import limits
from backportbot.engine.causes.disputes import Disputes
from backportbot.engine.diff.patches import Patch, Patches, inverse
from backportbot.engine.pick.apply import Step
from backportbot.git.repository import Repository
from backportbot.model import Commit, Conflict

_NAMED = 5  # commits of each side, for one file


class DivergingCommits(NamedTuple):
    on_trunk: list[Commit]  # which the branch lacks
    on_branch: list[Commit]


class Divergence:
    def __init__(self, repository: Repository, patches: Patches, step: Step) -> None:
        """`step` is the fix as git alone applies it."""
        self._patches, self._step = patches, step
        self._history, self._disputes = repository.history, Disputes(repository)

    def causes(self, path: str, tip: str, picked: Sequence[Commit]) -> DivergingCommits:
        """`picked` are the commits that go between the branch's tip and the fix."""
        fix, conflict = self._step.commit, next((c for c in self._step.conflicts if c.path == path), None)
        if not conflict or not fix.parents:
            return DivergingCommits([], [])
        paths = {path, *(file.source_path for file in self._step.files if file.path == path)}
        on_trunk = self._touching(paths, fix.parents[0], without=tip)
        on_branch = self._touching(paths, picked[-1].id if picked else tip, without=fix.id)
        if not (disputed := self._disputes.of(conflict).telling):
            return self._of_whole_file(conflict, paths, DivergingCommits(on_trunk, on_branch))
        return DivergingCommits(
            self._writers(disputed, on_trunk, paths), self._writers(inverse(disputed), on_branch, paths)
        )

    def _touching(self, paths: Iterable[str], side: str, *, without: str) -> list[Commit]:
        touching = self._history.range(side, without=[without]).touching(paths, even_if_discarded=True)
        latest = touching.without_merges().by_ancestry().newest(limits.PREREQUISITE_CANDIDATES)
        commits = [commit for commit in latest.commits() if commit.parents]
        self._history.load_files(commits)
        return commits

    def _writers(self, edits: Patch, newest_first: Sequence[Commit], paths: Collection[str]) -> list[Commit]:
        """The last commit to make each edit, oldest first. Moving a line is not writing it."""
        files = {c.id: [file for file in self._history.files(c) if file.path in paths] for c in newest_first}
        self._patches.load(file for own in files.values() for file in own)
        found: list[tuple[int, Commit]] = []
        for commit in newest_first:
            changed = self._patches.of_files(files[commit.id])
            if made := (edits & changed) - inverse(changed):
                found.append((len(made), commit))
                edits -= made
        largest = [commit for _, commit in sorted(found, key=lambda each: -each[0])[:_NAMED]]
        return [commit for _, commit in reversed(found) if commit in largest]

    def _of_whole_file(
        self, conflict: Conflict, paths: Collection[str], touching: DivergingCommits
    ) -> DivergingCommits:
        """With no lines to go by: what added or removed the file, or else its latest edit on each side."""

        def adds_or_removes(commit: Commit) -> bool:
            return any(file.path in paths and not (file.old and file.new) for file in self._history.files(commit))

        is_about_existence = not (conflict.base and conflict.ours)
        on_trunk, on_branch = (list(filter(adds_or_removes, side)) if is_about_existence else side for side in touching)
        return DivergingCommits(on_trunk[:1], on_branch[:1])
