"""pick, check and sweep."""

from typing import Annotated, Any

import typer

from backportbot import limits
from backportbot.cli import output
from backportbot.cli.common import (
    DryRun,
    IssueOption,
    JsonOption,
    Local,
    Offline,
    PushRemote,
    SourcesArgument,
    To,
    Together,
    Upstream,
    opened,
)
from backportbot.cli.summary import is_in_full, summarise
from backportbot.errors import ExitCode
from backportbot.model import Status
from backportbot.model.reports import exit_code
from backportbot.render import report


def pick(
    context: typer.Context,
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...", help="Pull or merge requests, commits, or ranges A..B. Default: choose them."
        ),
    ] = None,
    to: To = None,
    issue: IssueOption = None,
    together: Together = False,
    with_prerequisites: Annotated[
        bool, typer.Option("--with-prerequisites", help="Pick what a fix needs first, too.")
    ] = False,
    with_follow_ups: Annotated[
        bool, typer.Option("--with-follow-ups", help="Pick the later changes that mend it, too.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Also show what was adapted, and what is needed.")] = False,
    local: Local = False,
    push_remote: PushRemote = None,
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Backport merged changes: pick, push, open the pull or merge request, label and track.

    Without --to, the targets come from each one's labels and milestone.
    With no source, on a terminal, you choose from the ranked sweep.

    Example: backportbot pick 19410 --to v1.x --issue 19911
    """
    options: dict[str, Any] = {
        "issue": issue,
        "together": together,
        "with_prerequisites": with_prerequisites,
        "with_follow_ups": with_follow_ups,
        "local": local,
        "push_remote": push_remote,
        "upstream": upstream,
        "offline": offline,
        "dry_run": dry_run,
    }
    if not source:
        from backportbot.cli.choosing import choose_and_pick

        choose_and_pick(context, {"to": to}, options, as_json=as_json)
    shown_as = {**options, "explain": explain}
    with opened(context, as_json) as bot:
        found = bot.pick(source, to=to, details=as_json or is_in_full(context, shown_as), **options)
    if as_json:
        output.document(found)
    else:
        summarise(context, found.results, shown_as)
    raise typer.Exit(exit_code(found.results))


def check(
    context: typer.Context,
    source: SourcesArgument,
    to: To = None,
    explain: Annotated[bool, typer.Option("--explain", help="Also try resolution, and find prerequisites.")] = False,
    upstream: Upstream = None,
    offline: Offline = False,
    as_json: JsonOption = False,
) -> None:
    """Say whether each change is on a branch, applies, or conflicts. Writes nothing.

    Without --to, the targets are those that the changes ask for, or else the active branches.

    Example: backportbot check v1.8.0..master --to v1.x --to v1.9.x
    """
    with opened(context, as_json) as bot:
        found = bot.check(source, to=to, explain=explain, upstream=upstream, offline=offline, details=as_json)
    if as_json:
        output.document(found)
    elif len({row.target for row in found}) > 1:
        output.matrix(found.results, with_conflicts=explain)
    else:
        output.results(found.results)
    raise typer.Exit(exit_code(found.results))


def find(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(metavar="TEXT...", help="A CVE, an issue's number, or some words.")],
    to: To = None,
    upstream: Upstream = None,
    offline: Offline = False,
    as_json: JsonOption = False,
) -> None:
    """Say where a fix is: released, merged, open, missing, or not needed. Writes nothing.

    Without --to, it looks on the active branches, or else on the newest release branches.

    Example: backportbot find CVE-2023-41056
    """
    with opened(context, as_json) as bot:
        found = bot.find(text, to=to, upstream=upstream, offline=offline, details=as_json)
    if as_json:
        output.document(found)
    elif found.results:
        output.found(found.results)
    else:
        output.say("No change on the trunk mentions that.")
    has_failed = any(row.status is Status.FAILED for row in found)
    raise typer.Exit(ExitCode.FAULT if has_failed else ExitCode.DONE)


def sweep(
    context: typer.Context,
    to: To = None,
    since: Annotated[str | None, typer.Option(metavar="X", help="Start from this date, tag or commit.")] = None,
    category: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this category. Repeat for more.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list what is present or left out, and why.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show the best N for each branch; 0 for all. Default: 20.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Open the backports, and update the tracking issue.")] = False,
    interactive: Annotated[bool, typer.Option("--interactive", "-i", help="Choose what to backport.")] = False,
    together: Together = False,
    local: Local = False,
    push_remote: PushRemote = None,
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the trunk's fixes that release branches lack, the most wanted first.

    Example: backportbot sweep --to v1.x --since 2026-01-01 --category build
    """
    sweeping: dict[str, Any] = {"to": to, "since": since, "category": category}
    options: dict[str, Any] = {
        "together": together,
        "local": local,
        "push_remote": push_remote,
        "upstream": upstream,
        "offline": offline,
        "dry_run": dry_run,
    }
    if interactive:
        from backportbot.cli.choosing import choose_and_pick

        choose_and_pick(context, sweeping, options, as_json=as_json)
    if limit is None:
        limit = 0 if everything else limits.SCREENFUL
    with opened(context, as_json) as bot:
        shown = None if as_json else limit or None
        found = bot.sweep(**sweeping, all=everything, outlooks=shown, apply=apply, **options)
    best, more = report.best_first(found.results, limit)
    if as_json:
        output.document(found)
    else:
        if as_markdown:
            output.say(report.as_markdown(best))
        else:
            output.ranked(best)
        for target, count in more.items():
            output.say(f"\n{count} more for {target}. To see them all, add --limit 0.")
        output.reach(found.looked_back_to)
    raise typer.Exit(exit_code(found.results))
