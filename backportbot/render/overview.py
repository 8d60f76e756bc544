"""How a release branch stands, in a few lines."""

from collections.abc import Callable, Sequence

from backportbot.model import Thread
from backportbot.model.reports import Standing

_SHOWN = 5


def as_text(standing: Standing, aligned: Callable[[Sequence[Sequence[str]]], list[str]]) -> str:
    """`aligned` fits rows of cells to the screen."""
    landed = [f"{entry.source} {entry.title}" for entry in reversed(standing.landed)]
    blocking = [
        f"{each.item} {each.title or each.reason} ({each.kind})" for each in standing.blockers if not each.waived_by
    ]
    candidates = [f"{row.source} {row.title} ({row.score:.2f}, {row.status})" for row in standing.candidates]
    heading = f"{standing.branch} is {'ready' if standing.ready else 'not ready'} at {standing.commit[:10]}."
    rows = [
        *_section("last release", [standing.last_release] if standing.last_release else []),
        *_section("landed since", landed[:_SHOWN], len(landed) - _SHOWN),
        *_section(
            "open", [", ".join(str(Thread.of_pull(number)) for number in standing.open)] if standing.open else []
        ),
        *_section("blocking", blocking[:_SHOWN], len(blocking) - _SHOWN),
        *_section("candidates", candidates, standing.more_candidates),
    ]
    return "\n".join([heading, *aligned(rows)])


def _section(name: str, items: Sequence[str], more: int = 0) -> list[tuple[str, str, str]]:
    said = [*items, *([f"and {more} more"] if more > 0 else [])] or ["none"]
    return [("", "" if n else name, item) for n, item in enumerate(said)]
