"""Results as JSON and as Markdown."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from backportbot import dialects
from backportbot.errors import BackportbotError
from backportbot.model import Chosen, ConflictKind, Reason, Status, Thread
from backportbot.model.reports import Report, Row
from backportbot.render import markdown

_ROWS_AT_ONCE = 1_000
_NAMED_FILES = 3


def as_json(report: Report[Any]) -> str:
    """One line of ASCII, so that any locale and any log can carry it."""
    return "".join(json_pieces(report))


def json_pieces(report: Report[Any]) -> Iterator[str]:
    """Row by row, since a long report would take many times its size to encode at once."""
    fields = {name: getattr(report, name) for name in report.__struct_fields__ if name != "results"}
    said = {name: value for name, value in fields.items() if value or name not in ("warnings", "error")}
    yield '{"results": ['
    for first in range(0, len(report.results), _ROWS_AT_ONCE):
        yield (", " if first else "") + _encoded(report.results[first : first + _ROWS_AT_ONCE])[1:-1]
    yield f"], {_encoded(said)[1:]}" if said else "]}"


def _encoded(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value, enc_hook=_error)).replace("##[", "##\\u005b")


def _error(error: BackportbotError) -> dict[str, str]:
    return {"code": error.code, "message": str(error)}


def standing(row: Row) -> str:
    """The status, and what `pick` would make of it where that differs."""
    return f"{row.status} -> {row.outlook}" if row.outlook not in (None, row.status) else row.status


def remarks(result: Row) -> list[str]:
    """What a person should read about a result, the most important first."""
    made = str(Thread.of_pull(result.backport_pull)) if result.backport_pull else result.branch
    said = [
        made if made and made not in (result.reason or "") else None,
        f"It applies on top of {', '.join(result.needs)}, so they go together." if made and result.needs else None,
        result.chosen,
        "; ".join(said for said in result.score_reasons if said != result.chosen)
        if result.chosen_code in (Chosen.FIX, Chosen.FOLLOW_UP)
        else None,
        result.reason,
        f"Released in {result.released_in}." if result.released_in else None,
        _unaffected(result),
        _follow_ups(result),
        *result.warnings,
    ]
    return list(dict.fromkeys(filter(None, said)))


def phrases(result: Row, *, is_brief: bool) -> list[str]:
    """Its remarks in their smallest parts, which other rows may share. Briefly, an ordinary conflict is its files."""
    if (
        is_brief
        and result.reason_code is Reason.CONFLICT
        and {*result.conflict_kinds.values()} == {ConflictKind.CONTENT}
    ):
        paths = list(result.conflict_kinds)
        more = f" and {len(paths) - _NAMED_FILES} more" if len(paths) > _NAMED_FILES else ""
        untried = "" if result.conflicts_complete else " Not every file was tried; check it alone for the full list."
        result = replace(result, reason=f"Conflicts in {', '.join(paths[:_NAMED_FILES])}{more}.{untried}")
    found: list[str] = []
    for remark in remarks(result):
        found += re.split(r"(?<=\.) (?=[A-Z])", remark) if remark.endswith(".") else remark.split("; ")
    return list(dict.fromkeys(found))


def without_own_ties(results: Sequence[Row]) -> list[Row]:
    """A cause or a follow-up that is in the same backport needs no remark."""
    held = {(result.branch, commit) for result in results if result.branch for commit in result.commits}
    named = {(result.branch, result.source) for result in results if result.branch}

    def without(result: Row) -> Row:
        has_cause = any((result.branch, commit) in held for commit in result.introduced_by)
        others = tuple(later for later in result.follow_up_details if (result.branch, later.source) not in named)
        return replace(result, affected=None if has_cause else result.affected, follow_up_details=others)

    return list(map(without, results))


def without_shared_warnings(results: Sequence[Row]) -> tuple[list[Row], dict[str, list[str]]]:
    """The rows with the warnings that are theirs alone, and each other warning with the changes that it is about."""
    about: dict[str, list[str]] = {}
    results = [
        replace(each, warnings=tuple(w for w in each.warnings if w not in (each.reason or ""))) for each in results
    ]
    for result in results:
        for warning in result.warnings:
            about.setdefault(warning, []).append(result.source)
    shared = {warning: list(dict.fromkeys(sources)) for warning, sources in about.items() if len(sources) > 1}
    own = [replace(each, warnings=tuple(said for said in each.warnings if said not in shared)) for each in results]
    return own, shared


def names_of(*sources: str) -> list[str]:
    """Rows' sources as a command takes them, without the repository that a reference spells out."""
    return [
        name.rpartition("@")[2].rpartition(dialects.current().pull_mark)[2]
        for source in sources
        for name in source.split(", ")
    ]


def _unaffected(result: Row) -> str | None:
    if result.affected is not False or result.status is Status.SKIPPED:
        return None
    causes = ", ".join(commit[:10] for commit in result.introduced_by[:3])
    return f"{result.target} is not affected: it never had {causes}."


def _follow_ups(result: Row) -> str | None:
    named = [f"{later.source} (a revert)" if later.reverts else later.source for later in result.follow_up_details]
    return f"Followed up by {', '.join(named)}." if named else None


def best_first(results: Sequence[Row], limit: int) -> tuple[list[Row], dict[str, int]]:
    """Each branch's best, and how many more it has. What was acted on, or failed, is always shown. 0 is no limit."""
    shown: list[Row] = []
    more = {}
    for target in dict.fromkeys(result.target for result in results):
        ranked = sorted((r for r in results if r.target == target), key=lambda result: -(result.score or 0))
        rest = [r for r in ranked[limit:] if not limit or r.branch or r.status is Status.FAILED]
        shown += ranked[:limit] + rest
        if left := len(ranked[limit:]) - len(rest):
            more[target] = left
    return shown, more


def as_markdown(results: Sequence[Row]) -> str:
    lines = ["| change | title | categories | target | status | notes |", "| --- " * 6 + "|"]
    for result in results:
        cells = (
            markdown.escape(result.source),
            markdown.title(result.title),
            *map(markdown.escape, (", ".join(result.categories), result.target, standing(result))),
            markdown.title("; ".join(remarks(result))),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
