"""Waives what holds a release back, on the record."""

from msgspec.structs import replace

from backportbot.backport.publish.comments import Comments
from backportbot.backport.publish.publishers import Publisher
from backportbot.conventions import references
from backportbot.errors import UsageError
from backportbot.forge.protocol import ForgeWriter
from backportbot.model import Key, Thread
from backportbot.release.readiness import Readiness
from backportbot.render import markdown
from backportbot.render.markers import WaiverMarker


def waive(publisher: Publisher, comments: Comments, readiness: Readiness, item: str, reason: str) -> Readiness:
    """The waiver goes on the tracking issue, in the name of the token's owner."""
    branch, blockers = readiness.effort.branch, readiness.blockers
    item = item.strip()
    wanted = {item.casefold(), *(map(str, (Thread.of_pull(n), Thread.of_issue(n))) if (n := Key(item).number) else ())}
    meant = [blocker for blocker in blockers if blocker.item.casefold() in wanted]
    if len(spellings := dict.fromkeys(each.item for each in meant)) > 1 and Key(item).number:
        raise UsageError("unknown_item", f"{item} may be {' or '.join(spellings)}. Write the one that you mean.")
    blocker = next(iter(meant), None)
    if blocker is None:
        known = ", ".join(blocker.item for blocker in blockers) or "none"
        raise UsageError("unknown_item", f"{item!r} does not hold {branch} back. What does: {known}.")

    def record(writer: ForgeWriter) -> str:
        shown = (
            blocker.item
            if (named := references.whole(blocker.item)) and not named.is_commit
            else markdown.code(blocker.item)
        )
        values = {"branch": markdown.code(branch), "item": shown, "reason": markdown.escape(reason[:2_000])}
        text, issue = comments.renderer.render("waiver", **values), readiness.effort.need_issue(writer)
        if not issue:
            raise UsageError("unknown_issue", f"A waiver is kept on the tracking issue, and {branch} can have none.")
        marker = WaiverMarker(branch, blocker.item)
        comments.drop_unless_original(writer, issue, marker, text)
        return comments.post_once(writer, issue.thread, marker, text)[0].author.login

    waived = replace(blocker, waived_by=publisher.post(record) or "(dry run)")
    return readiness._replace(blockers=tuple(waived if each is blocker else each for each in blockers))
