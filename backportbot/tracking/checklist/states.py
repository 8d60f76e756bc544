"""The state of one item of a checklist, from the facts about it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from backportbot.backport.stages import Outcome
from backportbot.config import Config
from backportbot.conventions.categories import has_label
from backportbot.conventions.checklist_lines import BY_HAND, DONE, LISTED
from backportbot.model import Key, Pull, Reason, Status
from backportbot.model.reports import ItemState
from backportbot.render.markers import Item
from backportbot.tracking.checklist.listing import Listed
from backportbot.tracking.source_status import state_of

_REVERTED = "reverted on the branch"
_IN_PART = "only a part was merged"


class Facts(NamedTuple):
    source: Key
    pull: Pull | None  # the backport that counts
    is_claimed: bool  # by some pull request, even a stranger's closed one
    said: Sequence[Listed]
    word: Listed | None  # the last, by a writer
    is_in_description: bool
    labelled: ItemState | None  # by a status label on the source
    found: Outcome | None  # by this run
    earlier: Item | None
    is_asked: bool
    is_carried: bool  # by a backport that does not state its source, so that only the checklist remembers it
    is_no_change: bool  # it was looked for, and is an issue or names nothing


def item_of(facts: Facts, config: Config) -> Item | None:
    """The first state that the facts support. None for an item that does not belong on the checklist."""
    source, pull = facts.source, facts.pull
    number, note = pull.number if pull else None, "" if facts.is_asked else LISTED
    memo = (note or BY_HAND) if facts.is_carried else ""
    is_reverted = _is_reverted(facts)
    is_merged = bool(pull and pull.merge_commit)
    if _is_present(facts):
        return Item(source, "merged", number, memo) if is_merged else Item(source, "already present", None, note)
    if facts.word and facts.word.line.struck:
        return Item(source, "dropped", number, note)
    if pull and pull.is_open:
        return Item(source, "conflict" if _is_stale(facts) else _open_state(pull, config), number, memo)
    if is_merged and not is_reverted:
        return _merged_in_vain(facts, number, memo)
    if (pull or is_reverted) and not _is_asked_again(facts):
        return Item(source, "dropped", number, _REVERTED if is_reverted else "closed")
    return _item_without_backport(facts, note)


def _is_present(facts: Facts) -> bool:
    """By git if this run asked it, and else by the last run that did."""
    if facts.found and not facts.found.verdict.fault:
        return facts.found.verdict.status is Status.PRESENT
    is_open_again = facts.pull and facts.pull.is_open
    return bool(facts.earlier and facts.earlier.state in DONE and not is_open_again)


def _merged_in_vain(facts: Facts, number: int | None, memo: str) -> Item:
    """Its backport is merged, but git has not found the change on the branch."""
    found, earlier = facts.found, facts.earlier
    if found and found.assessment.partial:
        state: ItemState = "conflict" if "conflict" in (state_of(found), facts.labelled) else "queued"
        return Item(facts.source, state, None, _IN_PART)
    if found and found.verdict.reason is Reason.REVERTED:
        return Item(facts.source, "dropped", number, memo)
    if not found and earlier and earlier.note == _IN_PART:
        return earlier
    return Item(facts.source, "unconfirmed", number, memo)


def _item_without_backport(facts: Facts, note: str) -> Item | None:
    if not facts.word and not facts.is_asked:
        # Listed by someone without write access: shown if it is in the issue's own text, and never queued.
        return Item(facts.source, "unconfirmed", None, note) if facts.is_in_description else None
    has_other_sign = any((facts.pull, facts.said, facts.found, facts.earlier, facts.labelled))
    if facts.is_claimed and not has_other_sign:
        return None  # only a stranger's closed pull request speaks of it
    return Item(facts.source, _waiting_state(facts), None, note)


def _is_reverted(facts: Facts) -> bool:
    """By git if this run asked it, and else by the last run that did."""
    if facts.found:
        return bool(facts.found.assessment.finding.withdrawal)
    return facts.earlier == Item(facts.source, "dropped", facts.pull.number if facts.pull else None, _REVERTED)


def _is_stale(facts: Facts) -> bool:
    return facts.labelled == "conflict" or bool(facts.found and facts.found.verdict.reason is Reason.STALE)


def _is_asked_again(facts: Facts) -> bool:
    revert, pull = facts.found and facts.found.assessment.finding.withdrawal, facts.pull
    ended = revert.committed if revert else pull.closed_at.timestamp() if pull and pull.closed_at else math.inf
    return bool(facts.labelled or (facts.word and facts.word.at.timestamp() > ended))


def _waiting_state(facts: Facts) -> ItemState:
    """The state of an item with no backport. What only git can tell is kept from the last run that asked it."""
    found, earlier = facts.found, facts.earlier
    if facts.labelled:
        return facts.labelled
    if found and found.verdict.status is Status.SKIPPED and state_of(found) == "dropped":
        return "queued" if found.change.pull and found.change.pull.is_open else "dropped"
    if facts.word and facts.word.line.done:
        return "already present" if facts.is_no_change else "unconfirmed"
    if found:
        return "conflict" if state_of(found) == "conflict" else "queued"
    return earlier.state if earlier and earlier.state in ("conflict", "dropped") else "queued"


def _open_state(pull: Pull, config: Config) -> ItemState:
    if has_label(pull.labels, [config.pull_request.conflict_label]):
        return "conflict"
    testing = config.testing.labels
    is_testing = pull.draft or has_label(pull.labels, [testing.awaiting_testing, testing.work_in_progress])
    return "testing" if is_testing else "in review"
