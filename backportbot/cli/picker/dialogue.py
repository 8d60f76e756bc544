"""From the sweep's rows to what the user wants backported."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from backportbot.api import Bot
from backportbot.cli import output
from backportbot.cli.picker.choices import Candidate, Choices
from backportbot.cli.picker.confirming import Confirmed, Confirming
from backportbot.cli.picker.listing import ListScreen
from backportbot.cli.picker.sweeping import Sweeping
from backportbot.errors import BackportbotError
from backportbot.model.reports import Row, SweepReport
from backportbot.render import report

log = logging.getLogger("backportbot")


def choose(
    bot: Callable[..., Bot], sweeping: Mapping[str, Any], reading: Mapping[str, Any], *, together: bool
) -> tuple[SweepReport | None, Confirmed | None]:
    """The mappings hold the options of `sweep` and of `check`. The user may give up before the sweep has ended."""
    with _silenced(), Sweeping(bot, **sweeping, **reading, outlooks=0) as sweep:
        latest = sweep.latest()
        choices = Choices(latest or sweep.report.result().results, is_ranked=not latest)
        output.stop_progress()
        confirmed = _ask(bot(), choices, sweep, reading, together=together) if choices.offers else None
        swept = sweep.report.result() if sweep.report.done() else None
    for warning in swept.warnings if swept is not None else ():
        log.warning("%s", warning)
    return swept, confirmed


def _ask(
    bot: Bot, choices: Choices, sweep: Sweeping, reading: Mapping[str, Any], *, together: bool
) -> Confirmed | None:
    def check(offers: Sequence[Candidate], explain: bool) -> Sequence[Row]:
        names = report.names_of(*(offer.source for offer in offers))
        targets = dict.fromkeys(row.target for offer in offers for row in offer.rows)
        try:
            return bot.check(names, to=targets, explain=explain, **reading).results
        except BackportbotError:
            return ()  # picking it meets the same fault, and reports it

    listing = ListScreen(choices, sweep.report, check, lambda offer: bot.diff(offer.rows[0]))
    while listing.run():
        if confirmed := Confirming(choices.by_target(), together=together).run():
            return confirmed
    return None


@contextmanager
def _silenced() -> Iterator[None]:
    """A warning would write over the screen."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
