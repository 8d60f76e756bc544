"""resolve, continue and abort."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backportbot.cli import output
from backportbot.cli.common import DryRun, Issue, Json, Local, Offline, PushRemote, Upstream, opened, reporting
from backportbot.errors import UsageError
from backportbot.model import exit_code

if TYPE_CHECKING:
    from backportbot.jobs.resolve import Outcome


def resolve(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A pull request or a commit.")],
    to: Annotated[str, typer.Option("--to", metavar="BRANCH", help="The release branch.")],
    issue: Issue = None,
    local: Local = False,
    push_remote: PushRemote = None,
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Open a conflict in a separate work tree, with the easy hunks settled.

    Example: backportbot resolve 19409 --to v1.x
    """
    with opened(context, as_json, push_remote, upstream, local=local, offline=offline, dry_run=dry_run) as session:
        from backportbot.jobs import resolve as job

        _finish(job.start(session, source, to, issue), session.warnings, as_json=as_json)


def resume(context: typer.Context, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Commit your resolution, pick the remaining commits, and open the pull request.

    Example: backportbot continue
    """
    with reporting(as_json):
        from backportbot.git.repository import Repository
        from backportbot.jobs import resolve as job

        with closing(Repository(context.obj.directory)) as repository:
            state = job.paused(repository)
        if state is None:
            raise UsageError("nothing_paused", "No conflict is being resolved here. Start with `backportbot resolve`.")
    options = {
        "directory": Path(state.directory),
        "config_file": state.config_file and Path(state.config_file),
        "overrides": state.overrides,
    }
    with opened(
        context, as_json, None, None, local=state.local, offline=state.offline, dry_run=dry_run, **options
    ) as session:
        _finish(job.resume(session, state), session.warnings, as_json=as_json)


def abort(context: typer.Context, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Give up the paused conflict, and remove its work tree.

    Example: backportbot abort
    """
    with reporting(as_json):
        from backportbot.git.repository import Repository
        from backportbot.jobs import resolve as job

        with closing(Repository(context.obj.directory)) as repository:
            was_paused = job.abort(repository, dry_run=dry_run)
    if as_json:
        output.document([], [], aborted=was_paused)
    else:
        output.say(
            f"{'Would remove' if dry_run else 'Removed'} the paused backport." if was_paused else "Nothing was paused."
        )


def _finish(outcome: "Outcome", warnings: list[str], *, as_json: bool) -> None:
    if as_json:
        output.document(outcome.results, warnings, work_tree=outcome.work_tree and str(outcome.work_tree))
    else:
        output.results(outcome.results, warnings, as_json=False)
        if outcome.work_tree:
            result = outcome.results[0]
            todo = "Resolve these files" if result.status == "conflict" else "Review the suggestion in these files"
            output.say("\n".join([f"\n{todo} in {outcome.work_tree}:", *(f"  {path}" for path in result.conflicts)]))
            output.say("Then run `backportbot continue`, or `backportbot abort` to give up.")
    raise typer.Exit(exit_code(outcome.results))
