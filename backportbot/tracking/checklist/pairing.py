"""Ties a checklist's items to backports that do not state their source."""

from collections.abc import Sequence

from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.stages import Outcome
from backportbot.conventions.checklist_lines import BY_HAND, LISTED
from backportbot.model import Key, Pull, Status
from backportbot.render.markers import Item
from backportbot.tracking.checklist.listing import Listing


def declared(listing: Listing, backports: ExistingBackports, source: Key) -> list[Pull]:
    """Those that a writer's line calls its backport."""
    numbers = {line.backport for line in listing.by_writers(source) if line.backport}
    return [pull for pull in backports.pulls.read if pull.number in numbers] if numbers else []


def unstated(
    listing: Listing, backports: ExistingBackports, source: Key, found: Outcome | None, earlier: Item | None
) -> Pull | None:
    """The one that was recognised in a looser way. Once it is merged, it counts only if git finds the change."""
    recognised = found.delivery.pull if found else None
    remembered = earlier.backport if earlier and earlier.note in (BY_HAND, LISTED) else None
    numbers = [recognised.number if recognised else remembered, *listing.paired(source)]
    pulls = backports.pulls.numbered(filter(None, numbers))
    if open_one := backports.open_hinting(source, pulls):
        return open_one
    was_proved = earlier and earlier.state == "merged" and remembered
    is_proved = found.verdict.status is Status.PRESENT if found else was_proved
    return next((pull for pull in pulls if pull.merge_commit), None) if is_proved else None


def without_backports(items: Sequence[Item]) -> list[Item]:
    """People list a backport beside its source, and the two are one item."""
    backports = {item.backport for item in items if item.backport and item.backport != item.source.number}
    return [item for item in items if item.source.number not in backports]
