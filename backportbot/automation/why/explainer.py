"""Rehearses what an unattended run does with one change, and says what came of it on each target."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from backportbot.automation.duties import Duties
from backportbot.automation.why import answers
from backportbot.automation.why.requests import Asked, RequestFinder
from backportbot.automation.why.runs import Runs
from backportbot.backport.stages import Order, Outcome
from backportbot.changes.requests import standing
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.model import Change
from backportbot.model.reports import Explanation
from backportbot.model.requests import Request
from backportbot.render.invocation import Invocation

_AWAITING_A_RUN = ("due", "deferred", "not_merged", "feature_branch")


class Explainer(Struct, frozen=True):
    duties: Duties  # whose publisher writes nothing
    finder: RequestFinder
    runs: Runs
    config: Config
    invocation: Invocation

    def explain(self, change: Change, only: Sequence[str]) -> list[Explanation]:
        branches, pull = self.duties.branches, change.pull
        asked = self.finder.on_pull(pull) if pull and not self.duties.places.upstream else Asked()
        self.finder.add_from_tracking_issues(asked, change, branches.existing(self.config.branches))
        asked.mark_unproven(self.finder.commands.forge)
        if self.finder.commands.forge.hides_permissions:
            asked, rehearsed = asked.in_doubt(), {}
        else:
            rehearsed = self._rehearse(change, asked)

        named = list(dict.fromkeys(request.branch for request in asked.requests if not _is_corrected(request, asked)))
        usual = self.config.branches or sorted(filter(branches.holds_releases, branches.names))
        others = [branch for branch in usual if branch not in named and not (pull and branch == pull.base)]
        shown: list[str | None] = [*only] or [*named, *others] or [None]
        return [self._explain(change, target, asked, rehearsed.get(target)) for target in shown]

    def _rehearse(self, change: Change, asked: Asked) -> dict[str | None, Outcome]:
        """Also notes the targets that the catch-up reaches by their checklists."""
        found: dict[str | None, Outcome] = {}
        if not change.commits:
            return found
        if wanted := standing(asked.served_on_sight):
            found |= {each.assessment.target: each for each in self._attempt(change, wanted)}
        for branch in self.duties.branches.existing(self.config.branches):
            is_listed = any(each.kind == "checklist" and each.branch == branch for each in asked.requests)
            is_queued = targets.states(self.config, change.labels, branch).keys() & {"queued", "failed", "conflict"}
            if branch in asked.caught_up or not (is_listed or is_queued):
                continue
            tracked = self.duties.tracker.track(self.duties.issues.effort(branch), Order(unattended=True), apply=True)
            for outcome in tracked.outcomes:
                if outcome.change.keys == change.keys:
                    found[branch] = outcome
                    asked.caught_up.add(branch)
        return found

    def _attempt(self, change: Change, wanted: Mapping[str, datetime]) -> list[Outcome]:
        if change.pull:
            return self.duties.attempt(change.pull, wanted, {})
        order = Order(asked={(change.keys[0], target): at for target, at in wanted.items()}, unattended=True)
        return self.duties.picks.backport({target: [change] for target in wanted}, order, {})

    def _look(self, change: Change, target: str | None) -> Outcome | None:
        """Where a change stands on a branch for which no run would try it."""
        if not change.commits or target is None or target not in self.duties.branches.names:
            return None
        picks = self.duties.picks
        (assessment,) = picks.tracer.assess(target, [change], [target])
        return picks.backporter.consult(assessment, Order(asked={}), self.duties.issues.effort(target))

    def _explain(self, change: Change, target: str | None, asked: Asked, rehearsed: Outcome | None) -> Explanation:
        requests = [request for request in asked.requests if request.branch == target]
        outcome = rehearsed or self._look(change, target)
        is_online = self.finder.commands.forge.is_online
        is_read = bool(change.pull) and not self.duties.places.upstream
        case = answers.Case(change, target, requests, outcome, bool(rehearsed), is_online, is_read)
        said = answers.Answers(self.config, self.duties.branches, self.duties.requests).to(case)

        run, advice, verb = None, said.advice, said.verb
        opens = said.answer == "due" and target in asked.caught_up and "schedule" in self.runs.triggers
        if said.answer in _AWAITING_A_RUN and case.counting:
            run = self.runs.account(change, case.counting)
        if said.answer == "due":
            advice = answers.when_due(is_caught_up=opens, is_set_up=bool(self.runs.triggers))

        source = change.keys[0].reference(self.duties.places.upstream)
        backport = outcome.delivery.pull if outcome else None
        return Explanation(
            source=source,
            title=change.title,
            target=target,
            answer=said.answer,
            reason=said.reason,
            requests=tuple(requests),
            landed=answers.landing(change, self.duties.branches.trunk),
            branch_has=answers.on_the_branch(outcome) if outcome else None,
            backport_pull=backport.number if backport else None,
            run=run,
            catch_up=opens,
            advice=advice,
            command=self._command(verb, change, target),
        )

    def _command(self, verb: str | None, change: Change, target: str | None) -> str | None:
        if not verb or not target:
            return None
        return self.invocation.line(verb, str(change.number or change.keys[0]), "--to", target)


def _is_corrected(request: Request, asked: Asked) -> bool:
    """Whether it is a comment that named no branch, and a request that counts has followed it."""
    if request.branch or not request.at:
        return False
    return any(at > request.at for at in standing(asked.requests).values())
