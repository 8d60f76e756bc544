"""What a run that made backports prints: a line for each, and the next command."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import typer

from backportbot import dialects
from backportbot.cli import layout, output
from backportbot.cli.common import Globals
from backportbot.model import FileState, Reason, Status, Thread
from backportbot.model.reports import Row
from backportbot.render import report

_WORST_LAST = (Status.CLEAN, Status.RESOLVED, Status.SUGGESTED, Status.CONFLICT, Status.FAILED)


def summarise(
    context: typer.Context, found: Sequence[Row], options: Mapping[str, Any], *, by_hand: bool = False
) -> None:
    """`options` are those of `pick`. `by_hand` is for the end of a `resolve`."""
    given: Globals = context.obj
    shown, shared = report.without_shared_warnings(report.without_own_ties(found))
    if is_in_full(context, options) or not shown:
        output.results(shown)
    else:
        backports = _by_backport(shown)
        for line, rows in zip(layout.aligned([_cells(rows) for rows in backports]), backports, strict=True):
            output.say(line)
            about: dict[str, list[str]] = {}
            for row in rows:
                for note in _notes(row, has_prerequisites=bool(options.get("with_prerequisites"))):
                    about.setdefault(note, []).append(row.source)
            for note, sources in about.items():
                said = note if len(sources) == len(rows) else f"{', '.join(sources)}: {note}"
                output.say(layout.wrapped(said, "  ", hanging="  "))
    output.shared_warnings(shared)
    if steps := list(dict.fromkeys(_next_steps(given, shown, options, by_hand=by_hand))):
        output.say("\n".join(["", *steps]))


def is_in_full(context: typer.Context, options: Mapping[str, Any]) -> bool:
    """Whether the user asked for the whole table, with all its details."""
    return bool(options.get("explain") or options.get("dry_run") or context.obj.verbose)


def _by_backport(found: Sequence[Row]) -> list[list[Row]]:
    groups: dict[object, list[Row]] = {}
    for position, row in enumerate(found):
        groups.setdefault(row.branch if row.branch and row.status in _WORST_LAST else position, []).append(row)
    return list(groups.values())


def _cells(rows: Sequence[Row]) -> tuple[str, ...]:
    first, place = rows[0], rows[0].backport_url or rows[0].branch or ""
    if len(rows) == 1:
        return first.source, first.target, first.status, place, first.title
    status = max((row.status for row in rows), key=_WORST_LAST.index)
    return f"{len(rows)} changes", first.target, status, place, ", ".join(row.source for row in rows)


def _notes(row: Row, *, has_prerequisites: bool) -> Iterator[str]:
    """Of a backport that went well, only what a person may have to act on."""
    went_well = row.status in (Status.CLEAN, Status.RESOLVED) and row.reason_code is not Reason.ALREADY_OPEN
    for remark in report.remarks(row):
        is_known = remark in (row.branch, str(Thread.of_pull(row.backport_pull or 0))) or (
            went_well and remark == row.reason
        )
        if not is_known:
            yield remark
    looks = [file.path for file in row.files if file.state is FileState.NEEDS_LOOK]
    if looks and row.status is Status.SUGGESTED:
        yield f"Look at {', '.join(looks)}."
    if needed := ", ".join(dict.fromkeys(each.key.reference() for each in row.prerequisite_details)):
        yield f"It comes with {needed}, which it needs." if has_prerequisites else f"It needs {needed}."


def _next_steps(given: Globals, found: Sequence[Row], options: Mapping[str, Any], *, by_hand: bool) -> Iterator[str]:
    def line(*words: str, keeping: Sequence[str] = ("issue", "local", "push_remote", "upstream", "offline")) -> str:
        return given.invocation(**{name: options.get(name) for name in keeping}).line(*words)

    taken = [row for row in found if row.status is not Status.SKIPPED]
    if not options.get("with_follow_ups") and any(row.follow_up_details for row in taken):
        yield f"To take the follow-ups into the same {dialects.current().pull_noun}, pick with --with-follow-ups."
    stuck = [row for row in taken if row.reason_code is Reason.CONFLICT or row.status is Status.SUGGESTED]
    awaited = {(source, row.target) for row in stuck for source in row.needs}
    for rows in _by_backport([row for row in stuck if (row.source, row.target) not in awaited]):
        row = rows[0]
        if by_hand and row.branch:
            ending = f"{row.backport_url}, and mark it ready" if row.backport_url else row.branch
            yield f"Next: check what is still in doubt in {ending}."
            continue
        # A draft is replaced whole, with the changes in it that were not in doubt.
        sources = (
            [each.source for each in taken if each.branch == row.branch] if row.branch else [*row.needs, row.source]
        )
        named = (*(report.names_of(source)[0] for source in sources), "--to", row.target)
        named += ("--together",) * (len(sources) > 1)
        needy = next((each for each in rows if each.prerequisites), None)
        if needy and not options.get("with_prerequisites"):
            yield f"To take what {needy.source} needs: {line('pick', *named, '--with-prerequisites')}"
        yield f"To resolve {', '.join(each.source for each in rows)} by hand: {line('resolve', *named)}"
    for row in (row for row in taken if row.backport_pull and not stuck and row.status in _WORST_LAST[:2]):
        yield f"Next: {line('status', row.target, keeping=('upstream',))}"
