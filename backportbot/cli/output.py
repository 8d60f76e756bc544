"""Tables, messages and progress. Results go to stdout, and everything else to stderr."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import typer

from backportbot.cli import layout
from backportbot.cli.layout import Entry, aligned, wrapped
from backportbot.errors import BackportbotError
from backportbot.model import Chosen, FileState, Status, Thread
from backportbot.model.reports import ActionReport, Report, Row
from backportbot.render import report
from backportbot.render.markdown import one_line, printable
from backportbot.render.matrix import as_matrix

if TYPE_CHECKING:
    from rich.status import Status as Spinner

_COLOURS = {
    "green": ("clean", "resolved", "ok", "merged", "written", "already present"),
    "yellow": ("suggested", "warning", "queued", "kept"),
    "red": ("conflict", "failed", "problem"),
}
_NAMED = 10  # changes, in front of a warning that they share
_STYLE = {word: colour for colour, words in _COLOURS.items() for word in words}
_STATUS = re.compile(rf"(?:(?<=  )|(?<=-> ))(?:{'|'.join(_STYLE)})(?=  )")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "warning: ", logging.DEBUG: "+ "}.get(record.levelno, "")
        line = prefix + one_line(record.getMessage())
        say(line if record.levelno == logging.DEBUG else layout.message(line), err=True)


def start_logging(*, verbose: bool, quiet: bool) -> None:
    logger = logging.getLogger("backportbot")
    logger.handlers, logger.propagate = [_Stderr()], False
    logger.setLevel(logging.DEBUG if verbose else logging.ERROR if quiet else logging.INFO)


def say(text: str = "", *, err: bool = False) -> None:
    """In a workflow's log, a line could otherwise be taken for a command."""
    stop_progress()
    text = printable(text)
    if os.environ.get("GITHUB_ACTIONS"):
        lines = (line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line for line in text.split("\n"))
        text = "\n".join(lines).replace("##[", "## [")
    typer.echo(text, err=err)


def progress(message: str) -> None:
    if sys.stderr.isatty():
        from rich.text import Text

        _spinner().update(Text(one_line(message)))
        _spinner().start()


def fail(error: BackportbotError, *, as_json: bool) -> None:
    say(layout.message(f"error: {error}"), err=True)
    if as_json:
        say(report.as_json(ActionReport((), (), error)))


def document(found: Report[Any]) -> None:
    stop_progress()
    for piece in report.json_pieces(found):
        typer.echo(printable(piece), nl=False)
    typer.echo()


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[one_line(str(cell if cell is not None else "")) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        say("\n".join(aligned([headings, *cells])))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    stop_progress()
    grid = Table(box=None, pad_edge=False)
    for heading, *column in zip(headings, *cells, strict=True):
        grid.add_column(heading, overflow="fold", no_wrap=max(map(len, [heading, *column])) <= 14)
    for row in cells:
        grid.add_row(*(Text(cell, style=_STYLE.get(cell.rpartition("-> ")[2], "")) for cell in row))
    Console().print(grid)


def listing(headings: Sequence[str], entries: Sequence[Entry]) -> None:
    if not sys.stdout.isatty():
        say("\n".join(line.text for line in layout.listed(headings, entries)))
        return
    stop_progress()
    for line in layout.listed(headings, entries):
        typer.secho(line.text if line.is_note else _coloured(line.text), dim=line.is_note)


def _coloured(line: str) -> str:
    """A status is a whole cell, so a title's words stay plain."""
    return _STATUS.sub(lambda found: typer.style(found[0], fg=_STYLE[found[0]]), line, count=1)


def results(found: Sequence[Row]) -> None:
    if found:
        _rows(found, with_scores=False)
    else:
        say("Nothing to do.")


def reach(looked_back_to: Mapping[str, str | None]) -> None:
    """A sweep says nothing of what came before its start."""
    starts = [f"to {start or 'the cut'} for {branch}" for branch, start in looked_back_to.items()]
    if starts:
        say(f"\nLooked back {', '.join(starts)}.")


def ranked(found: Sequence[Row]) -> None:
    if found:
        _rows(found, with_scores=True)
    else:
        say("No fix is missing.")


def _rows(found: Sequence[Row], *, with_scores: bool) -> None:
    """A long list has a part for each branch, and no column for it."""
    found, shared = report.without_shared_warnings(found)
    is_long = len(found) >= layout.MANY
    headings = ["change", *["target"] * (not is_long), "status", *["score"] * with_scores, "title"]
    parts: dict[str, list[Entry]] = {}
    for row in found:
        score = "" if row.score is None else f"{row.score:.2f}"
        cells = {"change": row.source, "target": row.target, "status": report.standing(row), "score": score}
        cells["title"] = row.title
        phrases = report.phrases(row, is_brief=is_long)
        said = (row.chosen or "") if row.chosen_code is Chosen.FIX else ""
        unsaid = [name for name in row.categories if name not in said]
        notes = [f"[{', '.join(unsaid)}]", *phrases] if unsaid else phrases
        # What a change fixes is the first thing to know of it.
        shareable = [phrase for phrase in phrases if not phrase.startswith("fixes ")]
        entry = Entry([cells[heading] for heading in headings], notes, shareable)
        parts.setdefault(row.target if is_long else "", []).append(entry)
    for position, (target, entries) in enumerate(parts.items()):
        if target:
            say("\n" * bool(position) + f"For {target}:")
        listing(headings, entries)
    shared_warnings(shared)
    _details(found)


def matrix(found: Sequence[Row], *, with_conflicts: bool) -> None:
    """Below it goes what a cell has no room for."""
    headings, cells = as_matrix(found)
    say("\n".join(aligned([headings, *cells])))
    targets: dict[tuple[str, str], list[str]] = {}
    for row in found:
        needs_words = row.status in (Status.SKIPPED, Status.FAILED) or (with_conflicts and row.conflicts)
        if needs_words or row.warnings or row.follow_ups:
            targets.setdefault((row.source, " ".join(report.remarks(row))), []).append(row.target)
    sources: dict[tuple[str, str], list[str]] = {}
    for (source, note), alike in targets.items():
        sources.setdefault((", ".join(alike), note), []).append(source)
    if notes := [f"{', '.join(names)} to {branches}: {note}" for (branches, note), names in sources.items()]:
        say("\n".join(["", *(wrapped(note, hanging="    ") for note in notes)]))
    _details(found)


def found(rows: Sequence[Row]) -> None:
    """Whether a branch has a note says nothing of whether it has the fix, so notes are only named."""
    if fixes := [row for row in rows if not row.notes_only]:
        matrix(fixes, with_conflicts=False)
    else:
        say("Only notes mention that. They do not show which change is the fix.")
    if notes := list(dict.fromkeys((row.source, row.title) for row in rows if row.notes_only)):
        say("\n".join(["", "These only write notes:", *aligned(notes)]))


def shared_warnings(about: Mapping[str, Sequence[str]]) -> None:
    for warning, sources in about.items():
        more = f" and {len(sources) - _NAMED} more" if len(sources) > _NAMED else ""
        say(wrapped(f"{', '.join(sources[:_NAMED])}{more}: {warning}", hanging="    "))


def _details(found: Sequence[Row]) -> None:
    for result in found:
        _explain(result)
    for preview in {id(result.preview): result.preview for result in found if result.preview}.values():
        body = preview.body.rpartition("\n\n<!-- backportbot:")[0]
        say(f"\nWould open{' as a draft' if preview.draft else ''}: {preview.title}")
        say(f"Labels: {', '.join(preview.labels)}")
        say("\n".join(f"  | {line}".rstrip() for line in body.split("\n")))
        say("\n".join(["Checklist:", *(f"  | {line}".rstrip() for line in preview.checklist.split("\n"))]))


def _explain(result: Row) -> None:
    lines = [f"{adaptation.path}: {adaptation.note}" for adaptation in result.adaptations]
    for file in (file for file in result.files if file.state is FileState.NEEDS_LOOK):
        lines.append(f"look at {file.path}{':' * bool(file.lines)}{','.join(map(str, file.lines))}")
    for needed in result.prerequisite_details:
        traits = [
            str(Thread.of_pull(needed.pull)) if needed.pull else "",
            "1 line" if needed.lines == 1 else f"{needed.lines} lines",
            "looks like a feature" * needed.feature,
        ]
        lines.append(f"needs {needed.commit[:10]} {needed.title} ({', '.join(filter(None, traits))})")
    if lines:
        say(
            "\n".join(
                [f"\n{result.source} to {result.target}:", *(wrapped(line, "  ", hanging="  ") for line in lines)]
            )
        )


@cache
def _spinner() -> "Spinner":
    from rich.console import Console

    return Console(stderr=True).status("", spinner="line")


def stop_progress() -> None:
    if _spinner.cache_info().currsize:
        _spinner().stop()
