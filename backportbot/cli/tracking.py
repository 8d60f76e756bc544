"""track and labels."""

from typing import Annotated

import typer

from backportbot.cli import output
from backportbot.cli.common import DryRun, JsonOption, PushRemote, To, Upstream, opened
from backportbot.cli.summary import summarise
from backportbot.model import Thread
from backportbot.model.reports import exit_code


def track(
    context: typer.Context,
    issue: Annotated[
        str | None, typer.Argument(metavar="ISSUE", help="The tracking issue. Default: each active branch's.")
    ] = None,
    to: To = None,
    apply: Annotated[bool, typer.Option("--apply", help="Also backport its open items.")] = False,
    push_remote: PushRemote = None,
    upstream: Upstream = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Bring a tracking issue, and the backports on it, up to date.

    Example: backportbot track 19911 --apply
    """
    with opened(context, as_json) as bot:
        found = bot.track(issue, to=to, apply=apply, push_remote=push_remote, upstream=upstream, dry_run=dry_run)
    if as_json:
        output.document(found)
    else:
        cells = [
            (Thread.of_issue(r.issue), r.source, r.target, r.state, r.backport_pull and Thread.of_pull(r.backport_pull))
            for r in found
        ]
        output.table(("issue", "change", "target", "state", "backport"), cells)
        if found.backports:
            output.say()
            summarise(context, found.backports, {"push_remote": push_remote, "upstream": upstream, "dry_run": dry_run})
    raise typer.Exit(exit_code(found.backports))


def labels(
    context: typer.Context,
    pulls: Annotated[
        list[str] | None, typer.Argument(metavar="[PR]...", help="Default: every open one that is covered.")
    ] = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Set each pull or merge request's testing label from its CI and reviews.

    Example: backportbot labels 19931
    """
    with opened(context, as_json) as bot:
        found = bot.labels(pulls, dry_run=dry_run)
    if as_json:
        output.document(found)
    else:
        output.table(
            ("pull", "label", "because"), [(Thread.of_pull(row.pull), row.label or "none", row.reason) for row in found]
        )
