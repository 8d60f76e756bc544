"""The one answer to where a change stands on a branch: present, partly there, skipped, clean or conflicting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from hashlib import sha256

from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.backport.plan.other_series import without_others_notes
from backportbot.backport.stages import Assessment, Conflicts, failure
from backportbot.changes.branches import Branches
from backportbot.changes.categorising.categoriser import Categoriser
from backportbot.changes.places import Places
from backportbot.changes.trunk_changes import landing
from backportbot.config import Config
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.pick.remembered import tags_of
from backportbot.engine.presence import Finding, Inspector, MergedBackport, Presence, Present
from backportbot.engine.presence.remainder import remainder
from backportbot.engine.presence.substance import adds_nothing
from backportbot.engine.presence.whole_reverts import WholeReverts
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import BackportbotError, ForgeError
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.git.workers import are_many_new, working_ahead
from backportbot.model import Change, Commit, Key, Reason, Status, Verdict

_MANY_CHANGES = 100
_WORTH_CATEGORISING_AHEAD = 200  # changes
_AT_ONCE = 4_000  # changes that are tried together, which bounds the memory
_CLEAN = Verdict(Status.CLEAN)
_SAMPLES = (1, 5, 25)  # files

# For a branch and some changes: the merged pull requests that call themselves backports of each.
MergedBackports = Callable[[str, Sequence[Change]], Mapping[Key, Sequence[MergedBackport]]]


class Assessor:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        picker: Picker,
        patches: Patches,
        config: Config,
        merged: MergedBackports,
    ) -> None:
        self._repository, self._places, self._merged = repository, places, merged
        self._branches, self._history = branches, repository.history
        self._picker, self._inspector = picker, Inspector(picker, patches)
        self._categoriser, self._settings = Categoriser(repository, config), config.conflicts
        self._presences: dict[str, tuple[Commit, Presence]] = {}
        self.trunk_since = cache(self._read_trunk_since)
        self._trunk_reverts = cache(lambda oldest: self.reverts(self.trunk_since(oldest)))

    def assess(self, target: str, changes: Sequence[Change], peers: Sequence[str] = ()) -> list[Assessment]:
        with self._categorising_ahead(changes), self.merging_ahead(target, changes):
            tried = self.try_alone(self._look_for(target, changes, peers))
        return self._categorised(tried)

    def merging_ahead(self, target: str, changes: Sequence[Change]) -> AbstractContextManager[None]:
        """Has git start on the merges that `try_alone` is likely to need, while the caller does other work."""
        # A partial clone would fetch the files of changes that need no trial.
        if len(changes) <= _MANY_CHANGES or self._repository.objects.fetch_missing:
            return nullcontext()
        try:
            tip = self._branches.tip(target)
        except BackportbotError:  # each change's verdict will say so
            return nullcontext()
        keys = {each.commits[0]: (tip.id, each.commits[0].id) for each in changes[:_AT_ONCE] if each.commits}
        untried = self._repository.cache.first_met("merged ahead", keys)
        return self._picker.merging_ahead(untried, self._repository.snapshot(tip), _SAMPLES)

    def begin(self, change: Change, target: str, peers: Sequence[str] = ()) -> Assessment:
        """What is known of a change before the branch is looked at."""
        return self._categorised([self._begin(change, target, peers)])[0]

    def look_for(self, target: str, changes: Sequence[Change], peers: Sequence[str] = ()) -> list[Assessment]:
        """Settles what is skipped or present by evidence. The rest have no verdict yet."""
        with self._categorising_ahead(changes):
            found = self._look_for(target, changes, peers)
        return self._categorised(found)

    def try_alone(self, assessments: Sequence[Assessment]) -> list[Assessment]:
        """What git alone makes of each open one on its target's tip."""
        return _advance(assessments, self._try_all)

    def presence(self, branch: str, oldest: Commit) -> Presence:
        """What a branch has of the changes from `oldest` on."""
        tip = self._branches.tip(branch)
        reach, known = self._presences.get(branch, (oldest, None))
        is_covered = reach == oldest or reach.committed < oldest.committed
        if not (known and known.tip == tip and is_covered):
            known = Presence(self._inspector, self._settings, tip, oldest, self._branches.trunk_tip)
            self._presences[branch] = oldest, known
        return known

    def reverts(self, commits: Sequence[Commit]) -> WholeReverts:
        """Which of these, newest first, were taken back whole."""
        return WholeReverts(self._inspector, FileRoles(self._settings), commits)

    def backported_by(self, earlier: Commit, assessments: Sequence[Assessment]) -> list[Assessment]:
        """Those of which git confirms a backport as of an earlier commit of their one target."""
        target, changes = assessments[0].target, [each.change for each in assessments]
        oldest = min((change.history[-1] for change in changes), key=lambda commit: commit.committed)
        presence = Presence(self._inspector, self._settings, earlier, oldest, self._branches.trunk_tip)
        findings = presence.find(changes, {} if assessments[0].unread else self._merged(target, changes))
        found = zip(assessments, (finding.evidence for finding in findings), strict=True)
        return [each for each, evidence in found if evidence and evidence.is_confirmed]

    def adds_nothing(self, commits: Sequence[Commit], steps: Sequence[Step]) -> bool:
        """Whether this replay of the commits leaves a branch as it was."""
        return adds_nothing(steps[0].before, steps[-1], self._inspector.files(commits), FileRoles(self._settings))

    def is_brought_by(self, assessment: Assessment, commits: Sequence[Commit]) -> bool:
        """Whether these commits, newest first, would bring the branch a backport of a change, be it partial."""
        change, tip = assessment.change, commits[0]
        presence = Presence(self._inspector, self._settings, tip, change.history[-1], self._branches.trunk_tip)
        (finding,) = presence.find([change])
        if backport := finding.evidence or finding.partial:
            return backport.lead.commit in commits
        # Several commits may make its edits between them.
        last = self._picker.replay_all([(assessment.commits, self._repository.snapshot(tip))])[0][-1]
        return bool(presence.by_content(assessment.commits, last))

    def _categorised(self, assessments: Sequence[Assessment]) -> list[Assessment]:
        categories = self._categoriser.about([each.change for each in assessments])
        return [replace(each, categories=names) for each, names in zip(assessments, categories, strict=True)]

    def _categorising_ahead(self, changes: Sequence[Change]) -> AbstractContextManager[None]:
        self._history.load_files(commit for change in changes for commit in change.commits)
        is_long = are_many_new(self._repository, "categorised ahead", changes, _WORTH_CATEGORISING_AHEAD)
        return working_ahead(self._repository, partial(self._categoriser.about, changes), is_long=is_long)

    def _look_for(self, target: str, changes: Sequence[Change], peers: Sequence[str]) -> list[Assessment]:
        begun = [self._begin(change, target, peers) for change in changes]
        try:
            self._branches.tip(target)
        except BackportbotError as error:
            return [replace(assessment, verdict=failure(error)) for assessment in begun]
        return _advance([replace(each, verdict=self._screen(each)) for each in begun], self._weigh_all)

    def _begin(self, change: Change, target: str, peers: Sequence[str]) -> Assessment:
        source = ", ".join(key.reference(self._places.upstream) for key in change.keys)
        return Assessment(change, target, source, (), change.commits, peers)

    def _screen(self, assessment: Assessment) -> Verdict | None:
        change = assessment.change
        if not change.commits:
            is_open = change.pull and change.pull.is_open
            state = "is not merged yet. Run again once it is" if is_open else "was closed without merging"
            return Verdict(Status.SKIPPED, Reason.NOT_MERGED, f"{assessment.source} {state}.")
        if len(change.commits) > limits.COMMITS_PER_CHANGE:
            text = f"It has over {limits.COMMITS_PER_CHANGE} commits. Pick it in ranges."
            return Verdict(Status.FAILED, Reason.TOO_MANY_COMMITS, text)
        if sum(len(self._history.files(commit)) for commit in change.commits) > limits.FILES_PER_CHANGE:
            text = f"It changes over {limits.FILES_PER_CHANGE} files. Pick it with git."
            return Verdict(Status.FAILED, Reason.TOO_MANY_FILES, text)
        if not any(map(self._history.files, change.commits)):
            return Verdict(Status.SKIPPED, Reason.EMPTY, "It changes no file.")
        return None

    def _weigh_all(self, pending: list[Assessment]) -> list[Assessment]:
        target, changes = pending[0].target, [assessment.change for assessment in pending]
        notices.progress(f"Looking for changes on {target} ({len(pending)})")
        oldest = min((change.history[-1] for change in changes), key=lambda commit: commit.committed)
        presence, reverts = self.presence(target, oldest), self._trunk_reverts(oldest)
        try:
            merged = self._merged(target, changes)
        except ForgeError as error:
            notices.warn(f"The backports that were merged into {target} were not read. {error}")
            merged, pending = {}, [replace(assessment, unread=error) for assessment in pending]
        findings = presence.find(changes, merged)
        weighed = (_weigh(assessment, finding, reverts) for assessment, finding in zip(pending, findings, strict=True))
        weighed = (_unless_replaced(each, presence, reverts) for each in weighed)
        weighed = (_unless_overtaken(each, presence, reverts) for each in weighed)
        owed = list(map(self._with_the_rest_only, weighed))
        return without_others_notes(self._repository, FileRoles(self._settings), target, owed)

    def _with_the_rest_only(self, assessment: Assessment) -> Assessment:
        if assessment.verdict or not assessment.partial:
            return assessment
        return replace(assessment, commits=remainder(self._repository, assessment.change.commits, assessment.partial))

    def _read_trunk_since(self, oldest: Commit) -> list[Commit]:
        return self._history.range(self._branches.trunk_tip.id).starting_at(oldest).by_ancestry().commits()

    def _try_all(self, pending: list[Assessment]) -> list[Assessment]:
        notices.progress(f"Trying changes on {pending[0].target} ({len(pending)})")
        tip, is_sampled = self._branches.tip(pending[0].target), len(pending) > _MANY_CHANGES
        start = self._repository.snapshot(tip)
        tags = sha256(ascii(tags_of(self._repository)).encode()).hexdigest()
        keys = {each: (tip.id, tags, is_sampled, [commit.id for commit in each.commits]) for each in pending}
        met = self._repository.cache.remember_each("trial", keys, lambda new: self._try(new, start, is_sampled))
        idle = [each for each in pending if met[each] is None]
        replays = self._picker.replay_all([(each.commits, start) for each in idle])
        weighed = {each: self._adding_nothing(each, steps[-1]) for each, steps in zip(idle, replays, strict=True)}
        return [weighed[each] if found is None else _meeting(each, found) for each, found in met.items()]

    def _try(self, pending: list[Assessment], start: Snapshot, is_sampled: bool) -> Iterator[Conflicts | None]:
        """The conflicts of each, or None if picking it adds nothing."""
        for first in range(0, len(pending), _AT_ONCE):
            if first:
                self._repository.content.forget_merges()
            some = pending[first : first + _AT_ONCE]
            met: dict[Assessment, Conflicts | None] = {}
            with self._picker.merging_ahead([each.commits[0] for each in some], start, _SAMPLES):
                met |= self._certain_conflicts(some, start) if is_sampled else {}
                rest = [each for each in some if each not in met]
                replays = self._picker.replay_all([(each.commits, start) for each in rest])
            for each, steps in zip(rest, replays, strict=True):
                met[each] = None if self.adds_nothing(each.commits, steps) else Conflicts.of(steps[-1].conflicts)
            yield from map(met.__getitem__, some)

    def _adding_nothing(self, assessment: Assessment, last: Step) -> Assessment:
        presence = self.presence(assessment.target, assessment.change.history[-1])
        if present := presence.by_content(assessment.commits, last):
            finding = assessment.finding
            moot = (f"{finding.partial}.", finding.hint and _as_hint(finding.hint, assessment.target))
            return replace(assessment, verdict=present, warnings=tuple(w for w in assessment.warnings if w not in moot))
        left = Conflicts.of(presence.left_behind(assessment.commits))
        return replace(_meeting(assessment, left), is_out_of_reach=bool(left.kinds) and not last.conflicts)

    def _certain_conflicts(self, pending: list[Assessment], start: Snapshot) -> dict[Assessment, Conflicts]:
        """One conflicting file settles a change's verdict, so its other files need no merge."""
        met: dict[Assessment, Conflicts] = {}
        for sample in _SAMPLES:
            larger = [
                each for each in pending if each not in met and len(self._history.files(each.commits[0])) > sample
            ]
            steps = self._picker.apply_all([(each.commits[0], start) for each in larger], sample)
            for assessment, step in zip(larger, steps, strict=True):
                if step.conflicts:
                    met[assessment] = Conflicts.of(step.conflicts, is_complete=False)
        return met


def _meeting(assessment: Assessment, conflicts: Conflicts) -> Assessment:
    if not conflicts.kinds:
        return replace(assessment, verdict=_CLEAN)
    return replace(assessment, conflicts=conflicts, verdict=conflicts.verdict)


def _advance(
    assessments: Sequence[Assessment], work: Callable[[list[Assessment]], list[Assessment]]
) -> list[Assessment]:
    """Takes those without a verdict one step on, together."""
    pending = [assessment for assessment in assessments if not assessment.verdict]
    try:
        advanced = iter(work(pending) if pending else ())
    except BackportbotError as error:
        advanced = iter([replace(assessment, verdict=failure(error)) for assessment in pending])
    return [assessment if assessment.verdict else next(advanced) for assessment in assessments]


def _weigh(assessment: Assessment, finding: Finding, reverts: WholeReverts) -> Assessment:
    change, target = assessment.change, assessment.target
    revert, undone = _undoing(change, reverts)
    verdict: Verdict | Present | None = None
    warnings = []
    if finding.evidence:
        verdict = Present(finding.evidence)
        if revert and (again := reverts.relanded(change.history[-1], revert)):
            warnings.append(f"The trunk has since reverted it, and landed it again, amended, as {again.short}.")
        elif revert:
            warnings.append(f"The trunk has since reverted it. To do the same here, pick {revert.short}.")
    elif revert:
        again = reverts.relanded(change.history[-1], revert)
        cure = f" It landed again, amended, as {again.short}; pick that." if again else ""
        verdict = Verdict(Status.SKIPPED, Reason.REVERTED, f"{revert.short} reverted it on the trunk.{cure}")
        assessment = replace(assessment, relanded=again)
    else:
        warnings += [f"The trunk has since reverted its commit {commit.short}." for commit in undone]
        warnings += [f"{commit[:10]} is left out: {evidence}." for commit, evidence in finding.parts.items()]
        if finding.partial:
            warnings.append(f"{finding.partial}.")
        if finding.revert:
            is_whole = finding.withdrawal or any(reverts.undoes(finding.revert, commit) for commit in change.commits)
            what = "it" if is_whole else "at least one of its edits"
            warnings.append(f"It was on {target}, and {finding.revert.short} reverted {what} there.")
        elif finding.hint and not finding.partial:
            warnings.append(_as_hint(finding.hint, target))
    lacking = tuple(commit for commit in change.commits if commit.id not in finding.parts)
    return replace(assessment, finding=finding, commits=lacking, verdict=verdict, warnings=tuple(warnings))


def _as_hint(commit: Commit, target: str) -> str:
    return f"{commit.short} on {target} may be a backport of it."


def _unless_replaced(assessment: Assessment, presence: Presence, reverts: WholeReverts) -> Assessment:
    """What took it out of the branch may be the backport of the trunk's own second thoughts."""
    taker = assessment.finding.revert
    if assessment.verdict or not taker:
        return assessment
    for later in reverts.replacing(assessment.change.history[-1], presence.tip):
        evidence = presence.find([landing(later)])[0].evidence
        if evidence and evidence.is_confirmed and evidence.commit == taker:
            text = f"{later.short} replaced it on the trunk, and {assessment.target} has that too."
            return replace(assessment.skipped(Reason.REVERTED, text), warnings=())
    return assessment


def _unless_overtaken(assessment: Assessment, presence: Presence, reverts: WholeReverts) -> Assessment:
    """Picking a revert would take out the second try too, where that is the same or is on the branch."""
    commits = assessment.change.commits
    if assessment.verdict or len(commits) > 1 or not (again := reverts.overtaking(commits[0])):
        return assessment
    if reverts.are_opposites(again, commits[0]) or presence.find([landing(again)])[0].evidence:
        return assessment.skipped(Reason.REVERTED, f"{again.short} brought back what it reverts, on the trunk.")
    return assessment


def _undoing(change: Change, reverts: WholeReverts) -> tuple[Commit | None, list[Commit]]:
    """The trunk's revert of a whole change, and those of its commits that a later change reverted."""
    standing = {commit.id: reverts.standing(commit, change.number) for commit in change.history}
    undone = [commit for commit in change.commits if standing[commit.id] not in (None, *change.commits)]
    of_merge = standing[change.history[-1].id] if change.landed not in change.commits else None
    of_every_commit = standing[undone[0].id] if len(undone) == len(change.commits) else None
    return of_merge or of_every_commit, undone
