"""The smallest set of trunk commits after which a fix applies, proved by replaying them."""

from collections.abc import Mapping, Sequence
from heapq import nlargest

from backportbot import limits
from backportbot.engine.causes.disputes import Disputes
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, ConflictKind, FileChange
from backportbot.model.objects import FileEdit

# More of each finds more sets, and takes longer. None of them can make a set wrong, since each is replayed.
_BEAM = 12  # sets kept at each size
_BRANCHING = 6  # commits tried for each of them
_FIRST_BRANCHING = 24  # commits tried alone
_GUESSES = 3  # commits tried though they wrote no line in dispute

# What speaks for a commit, where writing one disputed line with words in it counts as 1.
_PUNCTUATION_SCORE = 0.1
_EDITS_FILE_SCORE = 1  # for a conflict about a whole file
_ADDS_OR_DELETES_FILE_SCORE = 10

CommitSet = tuple[int, ...]  # positions among the candidates, oldest first


class PrerequisiteSearch:
    """Grows sets one commit at a time, so the first that works is the smallest that the search can see.

    A set's replay stops at some commit's conflict. Only an earlier commit to the conflicted files can help,
    and those that wrote the lines in dispute are tried first.
    """

    def __init__(
        self, picker: Picker, patches: Patches, roles: FileRoles, fix: Sequence[Commit], tip: Commit, start: Snapshot
    ) -> None:
        self._picker, self._patches, self._roles = picker, patches, roles
        self._busy_changelogs: set[str] = set()
        self._fix, self._start = list(fix), start
        self._lacking = picker.repository.history.range(fix[-1].id, without=[tip.id])
        self._order = {commit: -age for age, commit in enumerate(self._lacking.by_ancestry().ids())}
        self._edits: dict[str, list[FileEdit]] = {}
        self._commits: dict[int, Commit] = {}
        self._disputes = Disputes(picker.repository)

    def smallest(self, largest: int) -> list[Commit] | None:
        level: list[CommitSet] = [()]
        budget = limits.PREREQUISITE_REPLAYS
        for size in range(largest + 1):
            budget -= len(level)
            replays = self._replay(level)
            for chosen, steps in zip(level, replays, strict=True):
                if not steps[-1].conflicts:
                    found = self._trimmed(chosen)
                    is_small = all(self._patches.size(commit) <= limits.PREREQUISITE_LINES for commit in found)
                    return found if is_small else None
            if size == largest or budget <= 0:
                break
            if not (level := self._grown(level, replays, is_last=size + 1 == largest)):
                break
        return None

    def _grown(self, level: Sequence[CommitSet], replays: Sequence[list[Step]], *, is_last: bool) -> list[CommitSet]:
        """The sets that got furthest, each with one more commit."""
        stops = [steps[-1] for steps in replays]
        # Where every change writes its entry beside the last one's, each commit that helps needs another.
        going = [
            n for n, stop in enumerate(stops) if not (level[n] and self._busy_changelogs & _conflicted_paths(stop))
        ]
        # Reading a dispute takes a merge, and only breaks ties.
        reach = min(sorted(len(replays[n]) for n in going)[-_BEAM:], default=0)
        furthest = [n for n in going if len(replays[n]) >= reach]
        self._disputes.load(conflict for n in furthest for conflict in stops[n].conflicts)
        best = sorted(furthest, key=lambda n: (-len(replays[n]), self._distance(stops[n])))[:_BEAM]
        self._load({path for n in best for path in _conflicted_paths(stops[n])})
        grown = []
        for n in best:
            helpers = [position for position in self._helpers(stops[n]) if position not in level[n]]
            tried = helpers[: _BRANCHING if level[n] else _FIRST_BRANCHING]
            if is_last:
                tried = [position for position in tried if self._may_settle(position, stops[n])]
            grown += [tuple(sorted((*level[n], position))) for position in tried]
        return list(dict.fromkeys(grown))

    def _may_settle(self, position: int, stop: Step) -> bool:
        """No commit settles a conflict of lines in a file that it leaves alone."""
        commit = self._commits[position]
        edited = {file.path for file in self._picker.repository.history.files(commit)}
        # A file that only one side has may be another's under a new name.
        if not all(stop.before.get(path) for path in edited):
            return True
        return all(
            not edited.isdisjoint((conflict.path, stop.source_path(conflict.path)))
            for conflict in stop.conflicts
            if conflict.kind is ConflictKind.CONTENT
        )

    def _replay(self, sets: Sequence[CommitSet]) -> list[list[Step]]:
        return self._picker.replay_all(
            [([*map(self._commits.__getitem__, chosen), *self._fix], self._start) for chosen in sets]
        )

    def _trimmed(self, chosen: CommitSet) -> list[Commit]:
        smaller = [chosen[:n] + chosen[n + 1 :] for n in range(len(chosen))]
        works = (
            subset for subset, steps in zip(smaller, self._replay(smaller), strict=True) if not steps[-1].conflicts
        )
        subset = next(works, None)
        return [self._commits[position] for position in chosen] if subset is None else self._trimmed(subset)

    def _distance(self, step: Step) -> int:
        """How far a commit is from applying."""
        return sum(1 + self._disputes.of(conflict).size for conflict in step.conflicts)

    def _helpers(self, step: Step) -> list[int]:
        """Earlier commits to the conflicted files, the likeliest first."""
        before = self._order.get(step.commit.id, 1)
        edited: dict[int, list[FileChange]] = {}
        for path in _conflicted_paths(step):
            for commit, file in self._edits[path]:
                if (position := self._order[commit.id]) < before:
                    edited.setdefault(position, []).append(file)
        scores = self._scores(step, edited)
        ranked = sorted(scores, key=lambda position: (-scores[position], -position))
        # Blank lines and moved code leave no line to go by, so a few of the latest commits get a try as well.
        guesses = [position for position in ranked if not scores[position]][:_GUESSES]
        return [position for position in ranked if scores[position]] + guesses

    def _scores(self, step: Step, edited: Mapping[int, Sequence[FileChange]]) -> dict[int, float]:
        """How much of a step's conflicts each commit's edits would settle."""
        disputes = list(map(self._disputes.of, step.conflicts))
        telling = {line for dispute in disputes for line in dispute.telling}
        punctuation = {line for dispute in disputes for line in dispute.punctuation}
        whole_files = {conflict.path for conflict in step.conflicts if conflict.kind is not ConflictKind.CONTENT}
        scores = {}
        for position, files in edited.items():
            changed = self._patches.of_files(files)
            score = len(changed & telling) + _PUNCTUATION_SCORE * len(changed & punctuation)
            for file in files:
                if file.path in whole_files:
                    score += _EDITS_FILE_SCORE if file.old and file.new else _ADDS_OR_DELETES_FILE_SCORE
            scores[position] = score
        return scores

    def _load(self, paths: set[str]) -> None:
        new = paths - self._edits.keys()
        touching = self._lacking.touching(new, even_if_discarded=True).without_merges()
        found = touching.newest(limits.PREREQUISITE_CANDIDATES).edits()
        for path in new:
            edits = [edit for edit in found.get(path, ()) if edit.commit.parents and edit.commit not in self._fix]
            if len(edits) > limits.BUSY_CHANGELOG_COMMITS and self._roles.is_changelog(path):
                self._busy_changelogs.add(path)
                edits = nlargest(limits.BUSY_CHANGELOG_COMMITS, edits, key=lambda edit: self._order[edit.commit.id])
            self._edits[path] = edits
            self._commits |= {self._order[edit.commit.id]: edit.commit for edit in edits}
        self._patches.load(edit.file for path in new for edit in self._edits[path])


def _conflicted_paths(step: Step) -> set[str]:
    """As the branch and the trunk name them."""
    conflicted = {conflict.path for conflict in step.conflicts}
    return conflicted | {file.source_path for file in step.files if file.path in conflicted}
