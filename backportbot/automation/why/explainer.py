"""Rehearses what an unattended run does with one change, and says what came of it on each target."""

from collections.abc import Sequence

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
        asked.requests += self.finder.on_checklists(change, branches.existing(self.config.branches))
        if self.finder.commands.forge.hides_permissions:
            asked, rehearsed = asked.in_doubt(), {}
        else:
            rehearsed = self._rehearse(change, asked)

        named = list(dict.fromkeys(request.branch for request in asked.requests))
        usual = self.config.branches or sorted(filter(branches.holds_releases, branches.names))
        others = [branch for branch in usual if branch not in named and not (pull and branch == pull.base)]
        shown: list[str | None] = [*only] or [*named, *others] or [None]
        return [self._explain(change, target, asked, rehearsed.get(target)) for target in shown]

    def _rehearse(self, change: Change, asked: Asked) -> dict[str | None, Outcome]:
        """Also notes the targets that the catch-up reaches by their checklists."""
        found: dict[str | None, Outcome] = {}
        if not change.commits:
            return found
        if change.pull and (wanted := standing(asked.served_on_sight)):
            found |= {each.assessment.target: each for each in self.duties.attempt(change.pull, wanted, {})}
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
        case = answers.Case(change, target, requests, outcome, bool(rehearsed), is_online)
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
