"""resolve, continue, skip and abort."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from backportbot.cli import layout, output
from backportbot.cli.common import (
    DryRun,
    IssueOption,
    JsonOption,
    Local,
    Offline,
    PushRemote,
    SourcesArgument,
    Together,
    Upstream,
    opened,
)
from backportbot.cli.summary import summarise
from backportbot.errors import Unfinished
from backportbot.model import Status, Thread
from backportbot.model.reports import Cause, PausedAt, ResolveReport, Row, exit_code
from backportbot.render.markdown import one_line

if TYPE_CHECKING:
    from backportbot.api import Bot

EditOption = Annotated[bool, typer.Option("--edit", help="At a pause, open the files in git's editor.")]
Mergetool = Annotated[bool, typer.Option("--mergetool", help="At a pause, run `git mergetool` on the files.")]


def resolve(
    context: typer.Context,
    source: SourcesArgument,
    to: Annotated[str, typer.Option("--to", metavar="BRANCH", help="The release branch.")],
    together: Together = False,
    edit: EditOption = False,
    mergetool: Mergetool = False,
    issue: IssueOption = None,
    local: Local = False,
    push_remote: PushRemote = None,
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Pick changes, and pause in a separate work tree wherever you are needed.

    Example: backportbot resolve 19409 19410 --to v1.x --together
    """
    with opened(context, as_json) as bot:
        found = bot.resolve(
            source,
            to=to,
            together=together,
            issue=issue,
            local=local,
            push_remote=push_remote,
            upstream=upstream,
            offline=offline,
            dry_run=dry_run,
        )
        finish(context, bot, found, edit=edit, mergetool=mergetool, as_json=as_json)


def resume(
    context: typer.Context,
    edit: EditOption = False,
    mergetool: Mergetool = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Commit your resolution, and go on to the next pause, or open the backport.

    Example: backportbot continue --mergetool
    """
    with opened(context, as_json) as bot:
        try:
            found = bot.continue_(dry_run=dry_run)
        except Unfinished:
            if dry_run or not (edit or mergetool):
                raise
            bot.edit(mergetool=mergetool)
            found = bot.continue_()
        finish(context, bot, found, edit=edit, mergetool=mergetool, as_json=as_json)


def skip(
    context: typer.Context,
    edit: EditOption = False,
    mergetool: Mergetool = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Leave the paused change out, and go on. The backport's description says so.

    Example: backportbot skip
    """
    with opened(context, as_json) as bot:
        finish(context, bot, bot.skip(dry_run=dry_run), edit=edit, mergetool=mergetool, as_json=as_json)


def abort(context: typer.Context, dry_run: DryRun = False, as_json: JsonOption = False) -> None:
    """Give up the paused backport, and remove its work tree.

    Example: backportbot abort
    """
    with opened(context, as_json) as bot:
        found = bot.abort(dry_run=dry_run)
    if as_json:
        output.document(found)
    elif found.aborted:
        output.say(f"{'Would remove' if dry_run else 'Removed'} the paused backport.")
    else:
        output.say("Nothing was paused.")


def finish(
    context: typer.Context, bot: "Bot", found: ResolveReport, *, edit: bool, mergetool: bool, as_json: bool
) -> None:
    if found.paused and not as_json:
        output.say("\n".join(_pause(found[0], found.paused, found.work_tree)))
    if found.work_tree and (edit or mergetool):
        bot.edit(mergetool=mergetool)
    if as_json:
        output.document(found)
    elif not found.paused:
        summarise(context, found.results, context.params, by_hand=True)
    elif found.work_tree:
        line = context.obj.invocation(edit=edit, mergetool=mergetool).line("continue")
        output.say(f"\nThen run `{line}`.\n`skip` leaves {found[0].source} out, and `abort` gives up.")
    raise typer.Exit(exit_code(found.results))


def _pause(row: Row, at: PausedAt, work_tree: str | None) -> Iterator[str]:
    standing = "Paused" if work_tree else "Would pause"
    yield f"{standing} at {at.position} of {at.total} on {row.target}: {row.source} {one_line(row.title)}"
    if at.commit_total > 1:
        yield f"Commit {at.commit_position} of {at.commit_total}: {at.commit[:10]} {one_line(at.commit_title)}"
    else:
        yield f"Commit {at.commit[:10]}" + ("" if at.commit_title == row.title else f" {one_line(at.commit_title)}")
    todo = "Resolve these files" if row.status is Status.CONFLICT else "Review the suggestion in these files"
    yield f"\n{todo} in {work_tree or 'the work tree'}:"
    warnings = list(row.warnings)
    for file in at.files:
        yield f"  {one_line(file.path)}: {file.reason}"
        yield from (f"    the branch lacks {_named(cause)}" for cause in file.trunk_commits)
        yield from (f"    the branch has {_named(cause)}" for cause in file.branch_commits)
        own = [warning for warning in warnings if warning.startswith(f"{file.path}: ")]
        yield from (layout.wrapped(each.removeprefix(f"{file.path}: "), "    ", hanging="  ") for each in own)
        warnings = [warning for warning in warnings if warning not in own]
    yield from (layout.wrapped(warning, "  ", hanging="  ") for warning in warnings)


def _named(cause: Cause) -> str:
    return f"{cause.commit[:10]} {one_line(cause.title)}" + (f" ({Thread.of_pull(cause.pull)})" if cause.pull else "")
