"""status, notes, cut and release."""

from typing import TYPE_CHECKING, Annotated

import typer

from backportbot.cli import output
from backportbot.cli.common import Branch, DryRun, Json, Offline, Upstream, opened
from backportbot.errors import ExitCode, UsageError

if TYPE_CHECKING:
    from backportbot.jobs.readiness import Readiness


def status(
    context: typer.Context,
    branch: Branch,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Waive an item, on the tracking issue.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is waived.")] = "",
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """List what holds a release back. Exits with 1 until the branch is ready.

    Example: backportbot status v1.x --waive 19409 --reason "moved to 1.9.1"
    """
    with opened(context, as_json, upstream=upstream, offline=offline, dry_run=dry_run, read_only=not waive) as session:
        from backportbot.jobs import readiness

        if waive and not reason.strip():
            raise UsageError("no_reason", "A waiver goes on the record, so it needs --reason.")
        gate = readiness.status(session, branch)
        for item in waive or []:
            readiness.waive(session, branch, gate, item, reason)
        if as_json:
            output.document(gate.blockers, session.warnings, ready=gate.is_ready, commit=gate.commit)
        else:
            _show_gate(branch, gate)
    raise typer.Exit(ExitCode.DONE if gate.is_ready else ExitCode.NEEDS_PERSON)


def notes(
    context: typer.Context,
    branch: Branch,
    since: Annotated[str | None, typer.Option(metavar="TAG", help="Default: the branch's last stable tag.")] = None,
    upstream: Upstream = None,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Print release notes that credit the original pull requests.

    Example: backportbot notes v1.x > notes.md
    """
    with opened(context, as_json, upstream=upstream, offline=offline, read_only=True) as session:
        from backportbot.jobs import notes as job

        found = job.notes(session, branch, since)
        if as_json:
            output.document(found.entries, session.warnings, since=found.since, notes=found.text)
        else:
            output.say(found.text)


def cut(
    context: typer.Context,
    branch: Branch,
    start: Annotated[str | None, typer.Option("--from", metavar="COMMIT", help="Default: the trunk's tip.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Create a release branch, its trigger label and its tracking issue.

    Example: backportbot cut v1.9.x
    """
    with opened(context, as_json, dry_run=dry_run) as session:
        from backportbot.jobs import release as job

        done = job.cut(session, branch, start)
        if as_json:
            output.document([done], session.warnings)
        else:
            issue = f"#{done.issue}" if done.issue else "(dry run)"
            output.table(("branch", "commit", "label", "issue"), [(done.branch, done.commit[:10], done.label, issue)])


def release(
    context: typer.Context,
    branch: Branch,
    tag: Annotated[str, typer.Option("--tag", metavar="TAG", help="The tag that publishing will create.")],
    prerelease: Annotated[bool, typer.Option("--prerelease", help="Mark it as a release candidate.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Pass the gate, then draft a GitHub release with the notes.

    Example: backportbot release v1.x --tag 1.9.0.rc1 --prerelease
    """
    with opened(context, as_json, dry_run=dry_run) as session:
        from backportbot.jobs import release as job

        gate, drafted = job.release(session, branch, tag, prerelease=prerelease)
        if as_json:
            output.document([drafted] if drafted else [], session.warnings, ready=gate.is_ready, blockers=gate.blockers)
        else:
            _show_gate(branch, gate)
            if drafted:
                output.say(f"\n{drafted.notes}\n")
                output.say(f"Review and publish the draft at {drafted.url}" if drafted.url else f"Would draft {tag}.")
    raise typer.Exit(ExitCode.DONE if drafted else ExitCode.NEEDS_PERSON)


def _show_gate(branch: str, gate: "Readiness") -> None:
    if gate.blockers:
        rows = [
            (b.item, b.kind, f"{b.reason} Waived by {b.waived_by}." if b.waived_by else b.reason) for b in gate.blockers
        ]
        output.table(("item", "kind", "why"), rows)
    output.say(f"{branch} is {'ready' if gate.is_ready else 'not ready'} at {gate.commit[:10]}.")
