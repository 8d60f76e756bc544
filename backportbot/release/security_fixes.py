"""A security fix holds the release of each branch that may have the fault, until it is there or waived."""

from collections.abc import Iterable, Iterator

from backportbot.backport.stages import Outcome
from backportbot.model.reports import Blocker
from backportbot.sweep.unclaimed_advisories import Unclaimed


def missing_security_fixes(outcomes: Iterable[Outcome]) -> Iterator[Blocker]:
    for each in (outcome.assessment for outcome in outcomes if outcome.assessment.is_vulnerable):
        lack = "has only in part" if each.partial else "lacks"
        reason = f"{each.change.title}: {each.security.description}, which {each.target} {lack}."
        yield Blocker(each.source, "security", reason)


def unclaimed_advisories(unclaimed: Iterable[Unclaimed], branch: str) -> Iterator[Blocker]:
    for each in unclaimed:
        said = f"{each.note.history[-1].short} announces it, but no change names it"
        cure = f"Backport its fix and name it in the changelog of {branch}, or waive it."
        yield Blocker(each.ids[0], "security", f"{said}. {cure}", title=each.summary)
