"""What the bot says in public of a fix that a branch lacks. Its diagnosis is for the maintainer's terminal."""

from collections.abc import Sequence

from msgspec.structs import replace

from backportbot.model import Chosen
from backportbot.model.reports import Row

_IN_PUBLIC = {
    Chosen.FOLLOW_UP: "follows up an earlier change",
    Chosen.REGRESSION: "is in an older series",
    Chosen.FIX: "looks like a fix",
    Chosen.LIKELY: "may be worth a backport",
}


def public_reason(code: Chosen, text: str, categories: Sequence[str]) -> str:
    """Who asked for a change is public already. Why we chose one is not."""
    if code is Chosen.FIX and categories:
        return f"a fix in {', '.join(categories)}"
    return text if code is Chosen.REQUESTED else _IN_PUBLIC.get(code, _IN_PUBLIC[Chosen.FIX])


def for_the_public(row: Row) -> Row:
    """Without what says what the fault is, or that the branch has it."""
    is_spared = row.affected is False
    return replace(
        row,
        chosen=public_reason(row.chosen_code, row.chosen or "", row.categories) if row.chosen_code else None,
        score_reasons=(),
        affected=False if is_spared else None,
        introduced_by=row.introduced_by if is_spared else (),
    )
