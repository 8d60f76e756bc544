"""The earlier trunk commits that a change needs on a branch: to apply, or to work."""

from collections.abc import Iterable, Sequence
from functools import partial

from backportbot import notices
from backportbot.backport.stages import Assessment
from backportbot.changes.branches import Branches
from backportbot.config import Config
from backportbot.conventions import categories, commit_messages
from backportbot.engine.causes.prerequisites import PrerequisiteSearch
from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, Need
from backportbot.engine.checks.origins import origin_of
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.pick.remembered import key_of, tags_of
from backportbot.engine.source.roles import FileRoles
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Prerequisite

_TRACED = 10  # doubts of one change whose origin is looked for


class PrerequisiteFinder:
    def __init__(
        self,
        repository: Repository,
        branches: Branches,
        picker: Picker,
        patches: Patches,
        config: Config,
        source: Forge,
    ) -> None:
        self._branches, self._repository = branches, repository
        self._picker, self._patches, self._source = picker, patches, source
        self._largest, self._fix_words = config.conflicts.max_prerequisites, config.sweep
        self._roles = FileRoles(config.conflicts)

    def to_apply(self, assessment: Assessment, start: Snapshot, first: Sequence[Commit] = ()) -> list[Commit] | None:
        """The smallest set after which git alone applies `first` and then the change."""
        target, commits = assessment.target, [*first, *assessment.commits]
        tip = self._branches.tip(target)

        def search() -> list[Commit] | None:
            if not self._picker.replay_all([(commits, start)])[0][-1].conflicts:
                return []
            notices.progress(f"Looking for the prerequisites of {assessment.source} on {target}")
            sets = PrerequisiteSearch(self._picker, self._patches, self._roles, commits, tip, start)
            return sets.smallest(self._largest)

        key = [commit.id for commit in commits], tip.id, key_of(start), tags_of(self._repository)
        return self._repository.cache.remember("prerequisites", key, search)

    def to_take_along(self, assessment: Assessment, start: Snapshot) -> list[Commit]:
        """What lets the change apply, and what brought the names that it would then still lack."""
        needed = self.to_apply(assessment, start)
        if needed is None:
            return []
        steps = self._picker.replay_all([([*needed, *assessment.commits], start)])[0][len(needed) :]
        doubts = (doubt for step in steps for doubt in guards.name_warnings(self._repository, step))
        origins = [origin for origin in self.origins(assessment, doubts).values() if origin not in needed]
        wanted = self.in_order(assessment, [*needed, *origins])
        further = self.to_apply(assessment, start, wanted) if origins else None
        return needed if further is None else [*further, *wanted]

    def origins(self, assessment: Assessment, doubts: Iterable[Doubt]) -> dict[Doubt, Commit]:
        """The trunk commit that brought what each doubt misses."""
        needs = [(doubt, doubt.need) for doubt in doubts if doubt.need][:_TRACED]
        if not needs:
            return {}
        last, tip = assessment.commits[-1], self._branches.tip(assessment.target)

        def origin(doubt: Doubt, need: Need) -> Commit | None:
            key = last.id, tip.id, doubt.text, doubt.quote, need.name, need.home
            search = partial(origin_of, self._repository, need, doubt.path, last, tip)
            return self._repository.cache.remember("origin of a need", key, search)

        found = ((doubt, origin(doubt, need)) for doubt, need in needs)
        return {doubt: commit for doubt, commit in found if commit and commit not in assessment.commits}

    def in_order(self, assessment: Assessment, commits: Iterable[Commit]) -> list[Commit]:
        by_id = {commit.id: commit for commit in commits}
        if len(by_id) < 2:
            return list(by_id.values())
        tip = self._branches.tip(assessment.target)
        trunk = self._repository.history.range(*by_id, without=[tip.id]).by_ancestry().oldest_first().ids()
        return [by_id[commit] for commit in trunk if commit in by_id]

    def describe(self, assessment: Assessment, needed: Sequence[Commit]) -> tuple[Prerequisite, ...]:
        numbers = {commit.id: commit_messages.pull_number(commit) for commit in needed}
        if assessment.change.pull and (unnamed := [commit for commit in numbers if not numbers[commit]]):
            numbers |= self._source.pulls.owners(unnamed, self._branches.trunk)
        is_feature = partial(categories.looks_like_feature, self._fix_words)
        return tuple(
            Prerequisite(c.id, commit_messages.title(c), numbers[c.id], self._patches.size(c), is_feature(c.subject))
            for c in needed
        )
