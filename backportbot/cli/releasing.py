"""status, notes, cut and release."""

from collections.abc import Sequence
from typing import Annotated

import typer

from backportbot.cli import layout, output
from backportbot.cli.common import Branch, DryRun, JsonOption, Local, Offline, Upstream, opened
from backportbot.errors import ExitCode, UsageError
from backportbot.model import Thread
from backportbot.model.reports import Blocker, Drafted
from backportbot.render import overview


def status(
    context: typer.Context,
    branch: Annotated[str | None, typer.Argument(metavar="[BRANCH]", help="Default: an overview of all.")] = None,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Waive an item, on the tracking issue.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is waived.")] = "",
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Also write it as one web page.")] = None,
    upstream: Upstream = None,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """List what holds a release back. Exits with 1 until the branch is ready.

    With no branch, it shows how each active one stands.

    Example: backportbot status v1.x --waive 19409 --reason "moved to 1.9.1"
    """
    if branch is None:
        with opened(context, as_json) as bot:
            if waive:
                raise UsageError(
                    "usage", "A waiver is for one branch. Name it: backportbot status BRANCH --waive ITEM."
                )
            standings = bot.overview(html=html, upstream=upstream, offline=offline, dry_run=dry_run)
        if as_json:
            output.document(standings)
        else:
            output.say("\n\n".join(overview.as_text(each, layout.aligned) for each in standings))
            _name_page(html, dry_run=dry_run)
        raise typer.Exit(ExitCode.DONE if all(each.ready for each in standings) else ExitCode.NEEDS_PERSON)
    with opened(context, as_json) as bot:
        found = bot.status(
            branch, waive=waive, reason=reason, html=html, upstream=upstream, offline=offline, dry_run=dry_run
        )
    if as_json:
        output.document(found)
    else:
        _show_gate(branch, found.results, found.commit, is_ready=found.ready)
        _name_page(html, dry_run=dry_run)
    raise typer.Exit(ExitCode.DONE if found.ready else ExitCode.NEEDS_PERSON)


def notes(
    context: typer.Context,
    branch: Branch,
    since: Annotated[str | None, typer.Option(metavar="TAG", help="Default: the branch's last stable tag.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Include local backports, and tell no server.")] = False,
    upstream: Upstream = None,
    offline: Offline = False,
    as_json: JsonOption = False,
) -> None:
    """Print release notes that credit the original changes.

    Example: backportbot notes v1.x > notes.md
    """
    with opened(context, as_json) as bot:
        found = bot.notes(branch, since=since, local=local, upstream=upstream, offline=offline)
    if as_json:
        output.document(found)
    else:
        output.say(found.notes)


def cut(
    context: typer.Context,
    branch: Branch,
    start: Annotated[str | None, typer.Option("--from", metavar="COMMIT", help="Default: the trunk's tip.")] = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Create a release branch, its trigger label and its tracking issue.

    Example: backportbot cut v1.9.x
    """
    with opened(context, as_json) as bot:
        found = bot.cut(branch, from_=start, dry_run=dry_run)
    if as_json:
        output.document(found)
    else:
        cells = [
            (cut.branch, cut.commit[:10], cut.label, str(Thread.of_issue(cut.issue)) if cut.issue else "(dry run)")
            for cut in found
        ]
        output.table(("branch", "commit", "label", "issue"), cells)


def prepare(
    context: typer.Context,
    branches: Annotated[list[str], typer.Argument(metavar="BRANCH...", help="Release branches, or an alias.")],
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="Default: the branch's next version.")] = None,
    local: Local = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Open the pull or merge request that sets the version and files the notes.

    Example: backportbot prepare 1.8.x 1.9.x
    """
    with opened(context, as_json) as bot:
        found = bot.prepare(branches, tag=tag, local=local, dry_run=dry_run)
    if as_json:
        output.document(found)
    else:
        cells = [
            (row.branch, row.tag, row.status, row.url or row.head, row.reason or ", ".join(row.files)) for row in found
        ]
        output.table(("branch", "tag", "status", "where", "what"), cells)
        if dry_run:
            output.say("This was a dry run, so nothing was written.")
    statuses = {row.status for row in found}
    if "failed" in statuses:
        raise typer.Exit(ExitCode.FAULT)
    raise typer.Exit(ExitCode.NEEDS_PERSON if statuses & {"blocked", "kept"} else ExitCode.DONE)


def release(
    context: typer.Context,
    branches: Annotated[list[str], typer.Argument(metavar="BRANCH...", help="One release branch, or several.")],
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="Default: the branch's next version.")] = None,
    prerelease: Annotated[bool, typer.Option("--prerelease", help="Mark it as a release candidate.")] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="On a forge with no drafts: make the tag and the release.")
    ] = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Pass the gate, then draft a release with the notes.

    Of several branches, one that is not ready stops no other.

    Example: backportbot release v1.x --prerelease
    """
    branch, is_alone = branches[0], len(branches) == 1
    with opened(context, as_json) as bot:
        if is_alone and tag is None and not as_json:
            tag = bot.next_tag(branch, prerelease=prerelease)
            output.say(f"The next version of {branch} is {tag}.")
        found = bot.release(
            branch if is_alone else branches, tag=tag, prerelease=prerelease, publish=publish, dry_run=dry_run
        )
    if as_json:
        output.document(found)
    elif is_alone:
        _show_gate(branch, found.blockers, found.commit or "", is_ready=found.ready)
        for drafted in found:
            _show_draft(drafted)
    else:
        _show_releases(found.results)
    if any(row.error and row.error.exit_code is ExitCode.FAULT for row in found):
        raise typer.Exit(ExitCode.FAULT)
    raise typer.Exit(ExitCode.DONE if found.ready else ExitCode.NEEDS_PERSON)


def _name_page(file: str | None, *, dry_run: bool) -> None:
    if file:
        output.say(
            f"\n{'Would write' if dry_run else 'Wrote'} {file}. It lists unpatched faults, so share it with care."
        )


def _show_releases(rows: Sequence[Drafted]) -> None:
    for row in rows:
        if row.commit:
            _show_gate(row.branch, row.blockers, row.commit, is_ready=row.ready)
            if row.ready:
                _show_draft(row)
            output.say()
    output.table(("branch", "tag", "status", "notes"), [(row.branch, row.tag, *_outcome(row)) for row in rows])


def _outcome(row: Drafted) -> tuple[str, str]:
    if row.error:
        return "failed", str(row.error)
    if not row.ready:
        return "not ready", ", ".join(blocker.item for blocker in row.blockers if not blocker.waived_by)
    if row.url:
        return "drafted" if row.draft else "published", row.url
    return "ready", "(dry run)" if row.draft else "(not published)"


def _show_draft(drafted: Drafted) -> None:
    output.say(f"\n{drafted.notes}\n")
    if not drafted.draft:
        output.say(f"Published {drafted.tag} at {drafted.url}" if drafted.url else f"{drafted.tag} was not published.")
        return
    output.say(f"Review and publish the draft at {drafted.url}" if drafted.url else f"Would draft {drafted.tag}.")
    if not (drafted.latest or drafted.prerelease):
        output.say(f'{drafted.tag} is not the newest release, so leave "Set as the latest release" off.')


def _entry(blocker: Blocker, *, is_brief: bool) -> layout.Entry:
    """Briefly, an open backport's number is in a cell, so that the rest of the reason can be shared."""
    kind: str = blocker.kind
    why = blocker.reason
    if is_brief and blocker.backport_pull:
        backport = Thread.of_pull(blocker.backport_pull)
        kind, why = f"{kind} {backport}", why.replace(f" {backport}", "")
    waiver = [f"Waived by {blocker.waived_by}."] if blocker.waived_by else []
    if not blocker.title:
        return layout.Entry((blocker.item, kind, why), waiver)
    why = why.removeprefix(f"{blocker.title}: ").removesuffix(f": {blocker.title}")
    return layout.Entry((blocker.item, kind, blocker.title), [why, *waiver], shareable=[why])


def _show_gate(branch: str, blockers: Sequence[Blocker], commit: str, *, is_ready: bool) -> None:
    if blockers:
        is_long = len(blockers) >= layout.MANY
        output.listing(("item", "kind", "what"), [_entry(blocker, is_brief=is_long) for blocker in blockers])
    output.say(f"{branch} is {'ready' if is_ready else 'not ready'} at {commit[:10]}.")
