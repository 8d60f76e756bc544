"""why."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from backportbot.cli import output
from backportbot.cli.common import JsonOption, Offline, To, opened
from backportbot.model.reports import Explanation
from backportbot.model.requests import Obstacle, Request
from backportbot.render.markdown import one_line

_QUOTED = 60  # characters of a comment


def why(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A pull or merge request, or a commit.")],
    to: To = None,
    offline: Offline = False,
    as_json: JsonOption = False,
) -> None:
    """Say why a backport was or was not made, and what to do now. Writes nothing.

    Example: backportbot why 19410
    """
    with opened(context, as_json) as bot:
        found = bot.why(source, to=to, offline=offline)
    if as_json:
        output.document(found)
    else:
        output.say("\n".join(_lines(found.results, is_narrowed=bool(to))))


def _lines(rows: Sequence[Explanation], *, is_narrowed: bool) -> Iterator[str]:
    """Where something was asked for, the branches that nothing asks for share one line."""
    yield one_line(f"{rows[0].source} {rows[0].title}")
    yield rows[0].landed
    is_brief = not is_narrowed and any(row.requests for row in rows)
    unasked = [row for row in rows if is_brief and row.answer in ("not_asked", "closed") and not row.requests]
    for row in rows:
        if row not in unasked:
            yield ""
            yield from _target(row)
    if unasked:
        yield f"\nNot asked for: {', '.join(str(row.target) for row in unasked)}."


def _target(row: Explanation) -> Iterator[str]:
    yield one_line(f"{row.target}: {row.reason}" if row.target else row.reason)
    facts: list[tuple[str, str | None]] = [("asked", _request(request)) for request in row.requests]
    facts += [("branch", row.branch_has), ("run", row.run), ("next", row.advice), ("", row.command)]
    yield from (f"  {name:<6}  {one_line(text)}" for name, text in facts if text)


def _request(request: Request) -> str:
    text = request.text if len(request.text) <= _QUOTED else f"{request.text[:_QUOTED]}…"
    what = f"A line on {text}" if request.kind == "checklist" else f"The {request.kind} {text!r}"
    who = f", by {request.by}" if request.by else ""
    day = f" on {request.at:%Y-%m-%d}" if request.at else ""
    verdict = "" if request.obstacle in (None, Obstacle.UNSEEN) else ": does not count"
    return f"{what}{who}{day}{verdict}."
