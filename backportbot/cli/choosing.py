"""`pick` with no source, and `sweep --interactive`."""

import os
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import typer

from backportbot.cli import by_hand, output
from backportbot.cli.common import opened
from backportbot.cli.picker.choices import Choices
from backportbot.cli.summary import summarise
from backportbot.errors import UsageError
from backportbot.model import Status
from backportbot.model.reports import Row, exit_code
from backportbot.render import report


def choose_and_pick(
    context: typer.Context, sweeping: Mapping[str, Any], picking: Mapping[str, Any], *, as_json: bool
) -> NoReturn:
    """The two mappings hold the options of `sweep` and of `pick`."""
    reading = {name: picking[name] for name in ("upstream", "offline")}
    with opened(context, as_json) as bot:
        if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
            cure = "Name the changes, as in `backportbot pick 19410 --to v1.x`; `sweep` lists them."
            raise UsageError("usage", f"Choosing changes needs a terminal, and no --json. {cure}")
        from backportbot.cli.picker.dialogue import choose  # the Action does not install its library

        everything = {**sweeping, "all": not sweeping.get("category")}
        swept, confirmed = choose(context.obj.bot, everything, reading, together=picking["together"])
        if swept is not None and not Choices(swept.results).offers:
            faults = tuple(row for row in swept.results if row.status is Status.FAILED)
            output.ranked(faults)
            output.reach(swept.looked_back_to)
            raise typer.Exit(exit_code(faults))
        if not (confirmed and confirmed.sources):
            output.say("Nothing was done.")
            raise typer.Exit
        options = {**picking, "together": confirmed.together}
        named = {to: report.names_of(*sources) for to, sources in confirmed.sources.items()}
        takes_more = options.get("with_prerequisites") or options.get("with_follow_ups")
        if confirmed.together and len(named) == 1 and not takes_more:  # a batch pauses at its conflicts
            ((to, names),) = named.items()
            batch = {name: value for name, value in options.items() if not name.startswith("with_")}
            by_hand.finish(context, bot, bot.resolve(names, to=to, **batch), edit=False, mergetool=False, as_json=False)
        found: list[Row] = []
        try:
            for to, names in named.items():
                found += bot.pick(names, to=to, **options)
        finally:
            if found:
                summarise(context, found, options)
    raise typer.Exit(exit_code(tuple(found)))
