"""Where a change stands on a branch beyond git's verdict: the release that holds it, or its open backport."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment, Delivery, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.tags import Tags
from backportbot.conventions.tags import with_candidates
from backportbot.engine.pick.apply import Picker
from backportbot.engine.presence import Presence, Present
from backportbot.git.repository import Repository
from backportbot.model import Commit, Reason, Status


class Releases:
    def __init__(
        self, repository: Repository, branches: Branches, picker: Picker, assessor: Assessor, home: str
    ) -> None:
        self._repository, self._assessor, self._home = repository, assessor, home
        self._branches, self._picker = branches, picker

    def noted(self, assessments: Sequence[Assessment]) -> list[Assessment]:
        """All have one target. Those that are present get the first of its releases that holds them."""
        present = [each for each in assessments if each.verdict and each.verdict.status is Status.PRESENT]
        if not present or not self._tags:
            return list(assessments)
        proofs = {each: _proof(each) for each in present}
        # Starting at a trunk commit takes in all of the branch's own, even a backport that is older than its source.
        oldest = min((commit for each in present for commit in each.change.history), key=lambda each: each.committed)
        target = present[0].target
        own = {name: self._tags[name] for name in with_candidates(self._tags, target, self._home)}
        tags = Tags(self._repository.history, own, target, self._branches.tip(target), oldest)
        found = {
            each: self._by_commits(each, proofs[each], tags) if proofs[each] else self._by_content(each, tags)
            for each in present
        }
        found |= self._by_earlier_backports(found, tags)
        return [replace(each, released_in=found[each]) if each in found else each for each in assessments]

    @cached_property
    def _tags(self) -> dict[str, str]:
        return self._branches.tags()

    def _by_commits(self, assessment: Assessment, commits: Sequence[Commit], tags: Tags) -> str | None:
        """The first release after its backport that was not made while it was reverted."""
        change, verdict = assessment.change, assessment.verdict
        assert isinstance(verdict, Present)
        presence = self._presence(assessment)
        return next(
            (name for name, tag in tags.holding(commits) if not presence.was_out_at(change, verdict, tag)), None
        )

    def _by_earlier_backports(self, found: Mapping[Assessment, str | None], tags: Tags) -> dict[Assessment, str]:
        """What proves a change may be its second backport, or a merge of the trunk long after the first."""
        earlier: dict[Assessment, str] = {}
        sought = [each for each, name in found.items() if not name]
        for name, tag in reversed(tags.in_order):
            likely = [each for each in sought if self._presence(each).may_have_had(each.change, tag)]
            held = dict.fromkeys(self._assessor.backported_by(tag, likely) if likely else (), name)
            earlier |= held
            # A release without it ends the search, unless it is late enough to have followed a revert.
            sought = [each for each in sought if each in held or tag.committed >= each.change.born.timestamp()]
            sought += [each for each in found if found[each] == name]
        return earlier

    def _presence(self, assessment: Assessment) -> Presence:
        return self._assessor.presence(assessment.target, assessment.change.history[-1])

    def _by_content(self, assessment: Assessment, tags: Tags) -> str | None:
        """The oldest tag since which picking the change has altered nothing."""
        first = None
        for name, commit in reversed(tags.in_order):
            start = self._picker.repository.snapshot(commit)
            (steps,) = self._picker.replay_all([(assessment.change.commits, start)])
            if not self._assessor.adds_nothing(assessment.change.commits, steps):
                break
            first = name
        return first


def with_open_backports(outcomes: Sequence[Outcome], backports: Callable[[str], ExistingBackports]) -> list[Outcome]:
    return [_with_open_backport(outcome, backports(outcome.assessment.target)) for outcome in outcomes]


def _with_open_backport(outcome: Outcome, backports: ExistingBackports) -> Outcome:
    pull = backports.of(outcome.assessment).open_pull if outcome.is_open else None
    return replace(outcome, delivery=Delivery(pull=pull)) if pull else outcome


def _proof(present: Assessment) -> list[Commit]:
    """The branch's commits that make up the change."""
    finding = present.finding
    if not finding.evidence or (present.verdict and present.verdict.reason is Reason.CONTENT):
        return []
    return [finding.evidence.commit, *(part.commit for part in finding.parts.values())]
