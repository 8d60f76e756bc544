"""The answer to a label that asks for a backport or forbids one, and does not count."""

from backportbot import notices
from backportbot.backport.publish.comments import Comments
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.requests import Requests
from backportbot.forge.protocol import ForgeWriter
from backportbot.model import Pull
from backportbot.render import markdown
from backportbot.render.markers import ReplyMarker


def answer_unheeded(requests: Requests, publisher: Publisher, comments: Comments, pull: Pull) -> None:
    """Once for each branch or skip label, however many runs see it."""
    unheeded = [
        (label, f"request for {branch}", f"asks for no backport to {markdown.code(branch)}")
        for branch, label in requests.unheeded(pull).items()
    ]
    unheeded += [(label, f"skip by {label}", "stops no backport") for label in requests.unheeded_skip_labels(pull)]

    def answer(writer: ForgeWriter) -> None:
        for label, subject, effect in unheeded:
            text = (
                f"{markdown.code(label)} was not set by someone with write access, so it {effect}. "
                "Someone who has it can take it off and set it again."
            )
            with notices.bookkeeping(f"{label!r} on {pull.thread} got no answer"):
                comments.post_once(writer, pull.thread, ReplyMarker(subject), text)

    if unheeded:
        publisher.post(answer)
