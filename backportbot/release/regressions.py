"""The gate's hold on a fix that users would lose by upgrading."""

from collections.abc import Iterable, Iterator

from backportbot.backport.stages import Outcome
from backportbot.model import Chosen
from backportbot.model.reports import Blocker


def regressions(lacking: Iterable[Outcome]) -> Iterator[Blocker]:
    """One that has an open backport is held by that."""
    for outcome in lacking:
        choice = outcome.assessment.choice
        if choice and choice.code is Chosen.REGRESSION and not outcome.delivery.pull:
            yield Blocker(outcome.assessment.source, "regression", f"{outcome.change.title}: {choice.text}.")
