"""A security fix holds the release of each branch that may have the fault, until it is there or waived."""

from collections.abc import Iterable, Iterator

from backportbot.backport.stages import Outcome
from backportbot.model.reports import Blocker


def missing_security_fixes(outcomes: Iterable[Outcome]) -> Iterator[Blocker]:
    for each in (outcome.assessment for outcome in outcomes if outcome.assessment.is_vulnerable):
        lack = "has only in part" if each.partial else "lacks"
        reason = f"{each.change.title}: {each.security.description}, which {each.target} {lack}."
        yield Blocker(each.source, "security", reason)
