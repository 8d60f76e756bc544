"""Rows for several branches, as a table with a row for each change and a column for each branch."""

from collections.abc import Sequence
from typing import Literal

from backportbot.model import Status, Thread
from backportbot.model.reports import Row

State = Literal["missing", "partial", "open", "merged", "released", "not affected", "skipped", "failed"]


def as_matrix(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Its headings and cells."""
    targets = list(dict.fromkeys(row.target for row in rows))
    changes: dict[tuple[object, ...], dict[str, str]] = {}
    for row in rows:
        changes.setdefault((row.source, row.title, row.commits), {})[row.target] = _cell(row)
    cells = [
        [str(source), *(stands.get(target, "") for target in targets), str(title)]
        for (source, title, _), stands in changes.items()
    ]
    return ["change", *targets, "title"], cells


def state_of(row: Row) -> State:
    if row.status is Status.PRESENT:
        return "released" if row.released_in else "merged"
    if row.backport_pull:
        return "open"
    if row.status in (Status.SKIPPED, Status.FAILED):
        return "skipped" if row.status is Status.SKIPPED else "failed"
    if row.affected is False:
        return "not affected"
    return "partial" if row.missing else "missing"


def _cell(row: Row) -> str:
    state = state_of(row)
    if state == "released":
        return f"released {row.released_in}"
    if state == "open" and row.backport_pull:
        return f"open {Thread.of_pull(row.backport_pull)}"
    return f"{state} ({row.status})" if state in ("missing", "partial") else state
