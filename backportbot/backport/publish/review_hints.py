"""The part of a pull request that says what to read: each file in doubt, by line, with both sides."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

from backportbot.backport.stages import Proposal
from backportbot.engine.checks.file_verdicts import FileReview, ReviewSpot
from backportbot.engine.diff.text import Lines
from backportbot.git.repository import Repository
from backportbot.model import FileState, FileVerdict
from backportbot.render import markdown

_PLACES = 5  # shown for one file
_LINES = 20  # of one side
_COLUMNS = 200
_LEAST_ROOM = 2_000  # characters; with less, the body has no room for code


class Look(NamedTuple):
    file: FileVerdict
    places: list[ReviewSpot]
    is_minor: bool


def in_doubt(repository: Repository, proposals: Sequence[Proposal]) -> list[Look]:
    """Faults come first. Lines are counted after all of a backport's changes, as the pull request shows them."""
    steps = [step for proposal in proposals for step in proposal.steps]
    doubts = [doubt for proposal in proposals for doubt in proposal.doubts]
    review = FileReview(steps, (), doubts, {})
    faults = {doubt.reason for doubt in doubts if doubt.is_fault}
    minor = {doubt.reason for doubt in doubts if doubt.is_minor}
    found: dict[str, FileVerdict] = {}
    for file in (file for proposal in proposals for file in proposal.files if file.state is FileState.NEEDS_LOOK):
        reasons = (*found[file.path].reasons, *file.reasons) if file.path in found else file.reasons
        ranked = sorted(dict.fromkeys(reasons), key=lambda reason: (reason not in faults, reason in minor))
        found[file.path] = FileVerdict(file.path, file.state, file.is_code, tuple(ranked))
    looks = [
        Look(file, review.places(repository, path), minor.issuperset(file.reasons)) for path, file in found.items()
    ]
    return sorted(looks, key=lambda look: (look.is_minor, faults.isdisjoint(look.file.reasons), not look.file.is_code))


def shown(look: Look, room: int) -> dict[str, Any]:
    file, places, is_minor = look
    return {
        "path": markdown.code(file.path),
        "is_code": file.is_code,
        "minor": is_minor,
        "lines": list(dict.fromkeys(place.line for place in places))[: 4 * _PLACES],
        "reasons": [markdown.escape(reason[: max(room, _COLUMNS)]) for reason in file.reasons[: 2 * _PLACES]],
        "places": [_sides(place) for place in places[: min(_PLACES, room // _LEAST_ROOM)]],
    }


def _sides(place: ReviewSpot) -> dict[str, Any]:
    if not (hunk := place.hunk):
        return {"line": place.line, "fix": "", "branch": "", "quote": _block([place.quote or ""])}
    _, _, *did = difflib.unified_diff(hunk.base, hunk.theirs, n=1) if hunk.base != hunk.theirs else ("", "")
    fix = [line if not line.startswith("@@") else "…" for line in did[1:]]
    return {"line": place.line, "fix": _block(fix, "diff"), "branch": _block(hunk.ours), "quote": ""}


def _block(lines: Lines, language: str = "") -> str:
    kept = [line.rstrip()[:_COLUMNS] for line in lines[:_LINES]] + ["…"] * (len(lines) > _LINES)
    return markdown.fenced("\n".join(kept), language) if "".join(kept) else ""
