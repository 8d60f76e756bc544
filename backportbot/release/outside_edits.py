"""What people not known to be writers did on a tracking issue, where it may hide a hold."""

import hashlib
from collections.abc import Iterator

from backportbot import dialects
from backportbot.conventions import checklist_lines, task_lines
from backportbot.forge.protocol import Forge
from backportbot.model import Comment
from backportbot.model.reports import Blocker
from backportbot.render import markers
from backportbot.tracking.checklist.listing import Listing

_CURE = "Check that no line or box was lost, then waive this."


def outside_edits(listing: Listing, forge: Forge) -> Iterator[Blocker]:
    """A writer's later edit lifts nothing, since they need not have missed a line. Their waiver does."""
    issue = listing.issue
    if listing.edits is None:
        who = "People who cannot write" if forge.has_triagers() else f"{issue.author.login}, who cannot write,"
        reason = f"{who} may have edited {issue.thread}, and {dialects.current().name} does not tell. {_CURE}"
        lists = [comment.body for comment in listing.comments if forge.has_triagers() and _is_a_list(comment)]
        yield Blocker(f"edit@{_digest(issue.body, *lists)}", "unticked", reason)
    elif edits := [edit for edit in listing.edits if not forge.trusts(edit.by)]:
        who = ", ".join(dict.fromkeys(edit.by.login for edit in edits))
        reason = f"The description of {issue.thread} was edited without write access, by {who}. {_CURE}"
        yield Blocker(f"edit@{_digest(edits[-1].at.timestamp(), len(edits))}", "unticked", reason)


def unproven_lists(listing: Listing, forge: Forge) -> Iterator[Blocker]:
    """Their lines are not heeded, and yet may be a writer's."""
    for comment in listing.comments:
        if _is_a_list(comment) and forge.is_unproven(comment.author):
            problem = f"Nothing shows whether {comment.author.login} may write, so their list on {comment.thread}"
            reason = f"{problem} is not heeded. Repeat it if it should count, then waive this."
            yield Blocker(f"comment@{_digest(comment.author.login, comment.body)}", "unticked", reason)


def may_be_forged(waiver: Comment, forge: Forge) -> bool:
    """Where a triager can edit a writer's comment, they can turn it into a waiver."""
    return waiver.is_edited and forge.has_triagers()


def _is_a_list(comment: Comment) -> bool:
    text = comment.body
    return not markers.is_marked(text) and any((*checklist_lines.parse(text), *task_lines.parse(text)))


def _digest(*seen: object) -> str:
    """An item names what was seen, so that its waiver does not cover the next edit."""
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:10]
