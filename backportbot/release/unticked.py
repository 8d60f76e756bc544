"""The unticked boxes on a tracking issue that the checklist's own states do not account for."""

from collections.abc import Iterator, Sequence

from backportbot.conventions import references
from backportbot.model.reports import Blocker, TrackedItem
from backportbot.tracking.checklist.listing import Listing


def unticked(listing: Listing, items: Sequence[TrackedItem], upstream: str) -> Iterator[Blocker]:
    issue = listing.issue.thread
    dropped = {item.source for item in items if item.state == "dropped"}
    for source in (source for source in listing.listed if source.reference(upstream) in dropped):
        word = listing.last_word(source)
        if word and word.line.has_box and not (word.line.done or word.line.struck):
            reason = f"It is unticked on {issue}, and was closed or reverted. Strike it out if it is not wanted."
            yield Blocker(source.reference(upstream), "unticked", reason)

    for task in (task for task in listing.tasks() if not task.is_settled):
        named = references.whole(task.name) if task.is_linked else None
        name = named.spelt(upstream) if named and not named.repository and not named.is_commit else task.name
        yield Blocker(name, "unticked", f"It is unticked on {issue}. Tick it when it is done.")
