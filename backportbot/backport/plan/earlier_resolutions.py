"""Finds a commit's other backports, in git and on the forge, so that a conflict is resolved only once."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from posixpath import basename

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import commit_messages, targets, versions
from backportbot.engine.diff.patches import Patches
from backportbot.engine.presence import Finding
from backportbot.engine.resolve.corrections import is_corrected
from backportbot.engine.resolve.reuse import Precedent
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import BackportbotError
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Pull

_NEIGHBOURS = 3  # release branches to look at, on either side
_EDITED_SINCE = "whose lines were edited there since"


class Precedents:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        assessor: Assessor,
        patches: Patches,
        config: Config,
        backports: Callable[[str], ExistingBackports],
        *,
        takes_open: bool,
        takes_local: bool,
    ) -> None:
        self._repository, self._places = repository, places
        self._branches, self._history = branches, repository.history
        self._assessor, self._patches, self._config = assessor, patches, config
        self._backports, self._takes_open, self._takes_local = cache(backports), takes_open, takes_local
        self._finding = cache(self._look_for)

    def siblings(self, assessment: Assessment, commit: Commit) -> Iterator[tuple[str, Commit]]:
        """Those that neighbouring release branches have merged, as a commit of their own, and not edited since."""
        return (each for each in self._merged_nearby(assessment, commit) if not self._is_corrected(*each))

    def _is_corrected(self, branch: str, backport: Commit) -> bool:
        is_changelog = FileRoles(self._config.conflicts).is_changelog  # every later entry is written beside its own
        return is_corrected(self._repository, backport, self._branches.tip(branch), is_changelog)

    def _merged_nearby(self, assessment: Assessment, commit: Commit) -> Iterator[tuple[str, Commit]]:
        for branch in self._neighbours(assessment):
            evidence = self._finding(branch, commit.id).evidence if self._has_moved(branch, commit) else None
            if evidence and evidence.commit != commit and self._holds_only(evidence.commit, commit):
                yield branch, evidence.commit

    def of(self, assessment: Assessment, commit: Commit, *, for_a_person: bool) -> Iterator[Precedent]:
        """Those in pull requests and local branches. This branch's own comes first."""
        labels = (targets.status_branch(self._config, label) for label in assessment.change.labels)
        labelled = [name for name in labels if name and name in self._branches.names]
        for branch in dict.fromkeys([assessment.target, *labelled, *self._neighbours(assessment)]):
            try:
                pull = self._pull(assessment, commit, branch, is_labelled=branch in labelled)
                found = self._in_pull(assessment, commit, pull, for_a_person=for_a_person) if pull else None
            except BackportbotError as error:
                notices.warn(f"Earlier resolutions were not all seen. {error}")
                break
            yield from [found] if found else []
        for branch, made in self._merged_nearby(assessment, commit):
            if self._is_corrected(branch, made):
                yield Precedent(made, f"{made.short} on {branch}, {_EDITED_SINCE}", is_trusted=False)
        yield from self._in_local_branches(assessment.target, commit) if self._takes_local else ()

    def _neighbours(self, assessment: Assessment) -> list[str]:
        """The newer ones first, since they are nearer to the trunk."""
        branches, version = self._branches, versions.order(assessment.target)
        releases = (name for name in branches.names if name in assessment.peers or branches.is_release(name))
        others = sorted(set(releases) - {branches.trunk, assessment.target}, key=versions.order)
        newer = [name for name in others if versions.order(name) > version]
        older = [name for name in reversed(others) if name not in newer]
        return newer[:_NEIGHBOURS] + older[:_NEIGHBOURS]

    def _has_moved(self, branch: str, commit: Commit) -> bool:
        """A branch that has lain still since a commit was written has no backport of it."""
        return self._branches.tip(branch).committed >= min(commit.committed, commit.authored_at)

    def _look_for(self, branch: str, commit_id: str) -> Finding:
        commit = self._history.commit(commit_id)
        alone = Change((commit,), commit, commit.subject, commit_messages.pull_number(commit))
        return self._assessor.presence(branch, commit).find([alone])[0]

    def _holds_only(self, backport: Commit, original: Commit) -> bool:
        """One that holds other changes too would bring them along."""
        touched, wanted = ({basename(f.path) for f in self._history.files(c)} for c in (backport, original))
        is_of_its_size = len(self._patches.of(backport)) <= 2 * len(self._patches.of(original))
        return touched <= wanted and is_of_its_size and len(commit_messages.picked_from(backport.message)) <= 1

    def _pull(self, assessment: Assessment, commit: Commit, branch: str, *, is_labelled: bool) -> Pull | None:
        """Closed pull requests are many, so they are read only where the source's labels tell of a backport."""
        backports = self._backports(branch)
        change, keys = assessment.change, set(assessment.change.keys)
        if is_labelled and branch != assessment.target:
            pull = backports.stating(keys, change.born).pull
        else:
            pull = backports.open_stating(keys).pull
        if pull and pull.merge_commit:
            return None if self._finding(branch, commit.id).revert else pull
        return pull if pull and pull.is_open and self._takes_open else None

    def _in_pull(self, assessment: Assessment, commit: Commit, pull: Pull, *, for_a_person: bool) -> Precedent | None:
        backports, is_own = self._backports(pull.base), pull.base == assessment.target
        marker = backports.recogniser.marker(pull)
        is_trusted = bool(pull.merge_commit or not marker or marker.by_hand)
        was_pushed_to = bool(marker and marker.head != pull.head_commit)
        # The bot's own guess gains nothing by being copied.
        if not (is_trusted or (was_pushed_to and (for_a_person or not is_own))):
            return None
        is_alone = assessment.change.commits == (commit,) and len(backports.recogniser.sources(pull)) == 1
        commits = self._commits_of(pull)
        made = self._whole(commits, pull, commit) if is_alone else None
        made = made or self._pick_among(commits, commit)
        # Who runs `resolve` on their own backport again is to see it.
        is_trusted = is_trusted and not (is_own and for_a_person)
        place = f"{pull.thread}, for {pull.base}"
        if made and pull.merge_commit and self._is_corrected(pull.base, made):
            return Precedent(made, f"{place}, {_EDITED_SINCE}", is_trusted=False, is_own=is_own)
        return Precedent(made, place, is_trusted, is_own) if made else None

    def _commits_of(self, pull: Pull) -> list[Commit]:
        """Oldest first. The forge keeps them after a squash, and after their branch is deleted."""
        remote = self._places.remote
        assert remote
        remote.fetch_commit(pull.head_commit)
        if merge := self._true_merge(pull):
            merged = self._history.range(pull.head_commit, without=merge.parents[:1]).as_fetched()
            return merged.by_ancestry().oldest_first().commits()
        return self._branches.added_to(pull.base, pull.head_commit)

    def _true_merge(self, pull: Pull) -> Commit | None:
        merges = self._history.commits(*self._history.known(filter(None, [pull.merge_commit])))
        return next((merge for merge in merges if pull.head_commit in merge.parents[1:]), None)

    def _whole(self, commits: Sequence[Commit], pull: Pull, original: Commit) -> Commit | None:
        """All that a backport of one commit does, with later corrections and merges of its base."""
        picks = {picked for each in commits for picked in commit_messages.picked_from(each.message)[-1:]}
        if not commits or not all(map(original.id.startswith, picks)):  # it has prerequisites too
            return None
        base = merge.parents[0] if (merge := self._true_merge(pull)) else self._branches.tip(pull.base).id
        start = self._history.merge_base(pull.head_commit, base)
        return self._squashed(start, self._history.commit(pull.head_commit)) if start else None

    def _pick_among(self, commits: Sequence[Commit], original: Commit) -> Commit | None:
        """The pick of one commit, unless a later correction, which may be of any pick, touches its files."""
        made = next((each for each in commits if _is_pick_of(each, original)), None)
        if not made or len(made.parents) != 1:
            return None
        own = {file.path for file in self._history.files(made)}
        later = takewhile(made.__ne__, reversed(commits))
        corrections = (each for each in later if not each.is_merge and not commit_messages.picked_from(each.message))
        is_corrected = any(file.path in own for each in corrections for file in self._history.files(each))
        return None if is_corrected else made

    def _squashed(self, start: str, last: Commit) -> Commit:
        if last.parents == (start,):
            return last
        return self._history.commit(self._repository.commit(last.tree, start, last, last.message))

    def _in_local_branches(self, target: str, commit: Commit) -> Iterator[Precedent]:
        """Nothing records who made these, so they are only suggested."""
        if tips := [tip for tip, its_target in self._local_branches if its_target != target]:
            naming = self._history.range(*tips, without=[commit.id]).as_fetched().mentioning(commit.id).commits()
            picks = (each for each in naming if _is_pick_of(each, commit) and len(each.parents) == 1)
            yield from (Precedent(made, f"{made.short} on a local branch", is_trusted=False) for made in picks)

    @cached_property
    def _local_branches(self) -> list[tuple[str, str]]:
        """The tip and target of each that is named as a backport."""
        pattern = re.escape(self._config.pick.branch_name).replace(r"\{source\}", ".+?")
        named = re.compile(pattern.replace(r"\{target\}", "(.+)"))
        refs = self._repository.refs("refs/heads/").items()
        return [(tip, found[1]) for name, tip in refs if (found := named.fullmatch(name))]


def _is_pick_of(commit: Commit, original: Commit) -> bool:
    return any(map(original.id.startswith, commit_messages.picked_from(commit.message)))
