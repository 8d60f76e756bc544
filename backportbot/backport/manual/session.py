"""Picks changes one on top of another, and pauses in a work tree of the bot's own wherever a person is needed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from backportbot.backport.manual.state import Part, Passed, Pause, Paused
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.publish.commits import Assembler
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import KINDS, Assessment, Conflicts, Outcome
from backportbot.changes.branches import Branches
from backportbot.conventions import commit_messages
from backportbot.engine.causes.divergence import Divergence
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.resolution import Resolution
from backportbot.engine.resolve.series import Series
from backportbot.engine.resolve.strategy import Purpose, Strategy
from backportbot.errors import Unfinished
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Adaptation, Commit, Reason, Status
from backportbot.model.reports import Cause, PausedAt, PausedFile

Assessments = Callable[[str], Assessment]  # by a part's source


class Stop(NamedTuple):
    """Where a person is needed."""

    outcome: Outcome
    at: PausedAt
    work_tree: Path | None  # a dry run makes none


class ByHand:
    def __init__(
        self,
        repository: Repository,
        branches: Branches,
        picker: Picker,
        patches: Patches,
        proposer: Proposer,
        assembler: Assembler,
        publisher: Publisher,
    ) -> None:
        self._branches, self._repository, self._history = branches, repository, repository.history
        self._picker, self._patches = picker, patches
        self._proposer, self._assembler, self._publisher = proposer, assembler, publisher
        self._pause = Pause(repository)

    def advance(self, assessments: Assessments, state: Paused) -> Paused | Stop:
        """Commits what needs no one, as far as the next commit that does, or to the end."""
        while not state.is_picked:
            assessment = assessments(state.current.source)
            series = self._pick(assessment, state)
            if series.stuck or series.doubts or _missed(state.current, series).kinds:
                return self._stop(assessment, state, series)
            state = state.with_current(self._after(state, series))
        return state

    def with_edits(self, assessments: Assessments, state: Paused) -> Paused:
        """The state once the person's work on the shown commit is committed."""
        if not (state.shown and self._pause.work.path.is_dir()) or state.is_picked:
            return replace(state, shown=False)
        assessment = assessments(state.current.source)
        series = self._pick(assessment, state)
        stopped = _stopped_at(series)
        edited = self._pause.work.capture(stopped.with_markers.after)
        # Picking again may settle more than was shown: by now the person's own pull request can be a precedent.
        unaided = _stopped_at(self._unaided(assessment, stopped.step.commit, stopped.step.before))
        self._refuse_leftovers((stopped, unaided), edited)
        step = stopped.step._replace(edits=stopped.step.before.differences(edited), conflicts=())
        changed = {conflict.path for conflict in stopped.step.conflicts} | stopped.step.after.differences(edited).keys()
        changed |= self._pause.work.unmerged()
        by_hand = [Adaptation(path, Rule.BY_HAND.code, Rule.BY_HAND.note) for path in sorted(changed)]
        idle = [] if step.edits else [f"{step.commit.short} is left out: its resolution changes nothing."]
        part = self._after(state, series._replace(steps=[step], adaptations=series.adaptations + by_hand))
        return state.with_current(replace(part, by_hand=True, doubts=(*part.doubts, *idle)))

    def without_current(self, state: Paused) -> Paused:
        """Leaves out the whole of the shown change. One that no one has seen yet, as after a crash, stays."""
        if not state.shown:
            return state
        left_out = Passed(Status.SKIPPED, Reason.LEFT_OUT, "It was left out with `backportbot skip`.")
        state = state.with_current(Part(source=state.current.source, by_hand=True, passed=left_out))
        self._publisher.keep(partial(self._pause.save, state))
        return state

    def _pick(self, assessment: Assessment, state: Paused) -> Series:
        start = self._repository.snapshot(self._history.commit(state.tip))
        original = self._to_pick(assessment, state.current.remaining[0])
        if finished := state.current.carried.get(original.id):
            return self._carry(assessment, self._history.commit(finished), original, start)
        by_hand = Strategy(Purpose.BY_HAND)
        if len(assessment.commits) > 1 and (prepared := self._as_prepared(assessment, state, original, start)):
            return prepared
        return self._proposer.pick(assessment, [original], start, strategy=by_hand)

    def _as_prepared(self, assessment: Assessment, state: Paused, original: Commit, start: Snapshot) -> Series | None:
        """One commit's share of what was prepared for its whole change. The last takes the conflicts and doubts."""
        made = self._history.commits(*state.current.made[:1])
        began = self._repository.before(made[0]) if made else start
        series = self._proposer.as_prepared(state.target, assessment.commits, began, Strategy(Purpose.BY_HAND))
        if not series:
            return None
        step = next((step for step in series.steps if step.commit == original), None)
        if original == assessment.commits[-1]:
            return series._replace(steps=[step] if step else [])
        return Series([step], step.after, [], [], [], None) if step else None

    def _to_pick(self, assessment: Assessment, commit_id: str) -> Commit:
        """The assessment's own version, which leaves out what the branch has of it."""
        return next(
            (commit for commit in assessment.commits if commit.id == commit_id), self._history.commit(commit_id)
        )

    def _carry(self, assessment: Assessment, finished: Commit, original: Commit, start: Snapshot) -> Series:
        """Takes a finished commit onto another base. Only what the branch has changed since can conflict."""
        series = self._unaided(assessment, finished, start)
        stopped = _stopped_at(series)
        step = stopped.step._replace(commit=original)
        if series.stuck:
            return series._replace(stuck=stopped._replace(step=step))
        return series._replace(steps=[step])

    def _unaided(self, assessment: Assessment, commit: Commit, start: Snapshot) -> Series:
        """With git's own conflicts, which no rule or precedent has touched."""
        return self._proposer.pick(assessment, [commit], start, strategy=Strategy(Purpose.REPLAY).only_marking())

    def _after(self, state: Paused, series: Series) -> Part:
        part, tip = state.current, self._assembler.commit(series.steps, state.tip)
        return replace(
            part,
            made=part.made if tip == state.tip else (*part.made, tip),
            remaining=part.remaining[1:],
            carried={original: made for original, made in part.carried.items() if original != part.remaining[0]},
            adaptations=tuple(dict.fromkeys((*part.adaptations, *series.adaptations))),
            conflicts=tuple(dict.fromkeys((*part.conflicts, *(conflict.path for conflict in series.met)))),
        )

    def _stop(self, assessment: Assessment, state: Paused, series: Series) -> Stop:
        stopped, proposal = _stopped_at(series), self._proposer.of_series(assessment, assessment.commits, series)
        if (missed := _missed(state.current, series)).kinds:
            proposal = replace(proposal, verdict=missed.verdict, conflicts=missed)
        commit, kinds = stopped.step.commit, proposal.conflicts.kinds
        reasons = {path: KINDS[kind] for path, kind in kinds.items()}
        reasons |= {doubt.path: "review what was made of it" for doubt in series.doubts if doubt.path not in kinds}
        state = replace(state, files=tuple(reasons))
        work_tree = self._publisher.keep(partial(self._show, state, stopped))

        # `state.base` may be no tip any more, and then a range would fetch nothing itself.
        self._branches.fork(commit, state.target)
        picked = self._history.commits(*(made for part in state.parts for made in part.made))
        divergence = Divergence(self._repository, self._patches, self._picker.apply(commit, stopped.step.before))
        files = []
        for path, reason in reasons.items():
            on_trunk, on_branch = divergence.causes(path, state.base, picked)
            lacking = _without_picked(on_trunk, [*on_branch, *picked])
            files.append(PausedFile(path, reason, tuple(map(_cause, lacking)), tuple(map(_cause, on_branch))))
        remaining = len(state.current.remaining)
        total = max(len(assessment.commits), remaining)
        at = PausedAt(
            position=state.position + 1,
            total=len(state.parts),
            commit=commit.id,
            files=tuple(files),
            commit_title=commit_messages.title(commit),
            commit_position=total - remaining + 1,
            commit_total=total,
        )
        return Stop(Outcome(assessment, proposal), at, work_tree)

    def _show(self, state: Paused, stopped: Resolution) -> Path:
        repository, work = self._repository, self._pause.work
        tree = stopped.with_markers.after.write()
        repository.objects.keep(repository.commit(tree, state.tip, stopped.step.commit, "With markers\n"), state.base)
        self._pause.save(state)
        # A run that was killed while it filled the work tree may have left a lock, or half a work tree.
        if not work.is_usable:
            work.create(state.tip)
        work.show(state.tip, tree, stopped.step.conflicts)
        self._pause.save(replace(state, shown=True))
        return work.path

    def _refuse_leftovers(self, shown: Sequence[Resolution], edited: Snapshot) -> None:
        work = self._pause.work
        marked = sorted({path for each in shown for path in each.still_marked(edited)})
        had_markers = {path for each in shown for path in each.marked}

        def refuse(code: str, problem: str) -> None:
            raise Unfinished(code, f"In {work.path}: {problem}, then run `backportbot continue` again.")

        if marked:
            refuse("markers_left", f"conflict markers are left in {', '.join(marked)}. Remove them")
        # These have no markers, so only git's index can show that someone decided.
        if undecided := sorted(work.unmerged() - had_markers):
            refuse("unmerged", f"{', '.join(undecided)} is undecided. Keep it with `git add`, or drop it with `git rm`")
        if untracked := work.untracked():
            refuse("untracked", f"{', '.join(untracked[:5])} would be lost. Add it with `git add`, or delete it")


def _missed(part: Part, series: Series) -> Conflicts:
    """The files that only a person can mend, when the change ends here with no edit made."""
    is_idle = len(part.remaining) == 1 and not (part.made or series.met or series.steps[0].edits)
    return Conflicts(part.out_of_reach if is_idle else {})


def _stopped_at(series: Series) -> Resolution:
    return series.stuck or Resolution(series.steps[0], [], [], {})


def _without_picked(on_trunk: Sequence[Commit], on_branch: Sequence[Commit]) -> list[Commit]:
    """A pick has an id of its own, so ancestry alone says that the branch lacks its original."""
    originals = tuple(original for commit in on_branch for original in commit_messages.picked_from(commit.message))
    authored = {(commit.subject, commit.authored_at) for commit in on_branch}
    return [
        commit
        for commit in on_trunk
        if not commit.id.startswith(originals) and (commit.subject, commit.authored_at) not in authored
    ]


def _cause(commit: Commit) -> Cause:
    return Cause(commit.id, commit_messages.title(commit), commit_messages.pull_number(commit))
