"""The bot's own comments: one of each kind, edited in place, however many runs write at once."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from backportbot import notices
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Comment, Issue, Thread
from backportbot.render import markers
from backportbot.render.markers import M, Marker, ReplyMarker
from backportbot.render.templates import Renderer

_ROUNDS = 5
IsKind = Callable[[str], object]


class Comments:
    def __init__(self, forge: Forge, renderer: Renderer) -> None:
        self._forge, self.renderer = forge, renderer
        self._written: set[Thread] = set()  # threads whose comment count is out of date

    def on(self, issue: Issue) -> list[Comment]:
        if (known := self._forge.issues.recall_comments(issue.thread)) is not None:
            return known
        return self._forge.issues.comments(issue.thread) if issue.comment_count or issue.thread in self._written else []

    def own(self, comments: Sequence[Comment], is_kind: IsKind) -> list[Comment]:
        """Oldest first. A marker from someone without write access is only text."""
        return sorted((c for c in comments if is_kind(c.body) and self._forge.trusts(c.author)), key=lambda c: c.id)

    def marked(self, comments: Sequence[Comment], kind: type[M]) -> list[tuple[Comment, M]]:
        own = self.own(comments, lambda body: markers.read(body, kind))
        return [(comment, marker) for comment in own if (marker := markers.read(comment.body, kind))]

    def has(self, thread: Thread, marker: Marker) -> bool:
        return any(found == marker for _, found in self.marked(self._forge.issues.comments(thread), type(marker)))

    def were_settled(self, thread: Thread, is_kind: IsKind, wanted: Callable[[list[Comment]], list[str]]) -> bool:
        """Whether what was read ahead leaves nothing to write. It is too old to base an edit on."""
        known = self._forge.issues.recall_comments(thread)
        mine = self.own(known or [], is_kind)
        return known is not None and list(map(_text_of, mine)) == wanted(mine)

    def is_anothers(self, known: Sequence[Comment], is_kind: IsKind, like: str) -> bool:
        """Whether a bot that is not listed keeps a comment like this text. It is neither believed nor doubled."""
        alike = (c for c in known if c.author.is_bot and is_kind(c.body) and _is_shaped_like(_text_of(c), like))
        keeper = next(alike, None)
        if not keeper or self.own(known, is_kind):
            return False
        cure = "If the Action runs as that App, add it to repository.bots."
        notices.warn(f"The comment that {keeper.author.login} keeps on {keeper.thread} was left as it is. {cure}")
        return True

    def settle(
        self,
        writer: ForgeWriter,
        thread: Thread,
        known: Sequence[Comment],
        is_kind: IsKind,
        wanted: Callable[[list[Comment]], list[str]],
    ) -> list[Comment]:
        """Makes the comments of one kind hold the wanted texts.

        Two runs can both create one. So whoever creates reads again, and all agree to keep the oldest.
        """
        kept: list[Comment] = []
        for _ in range(_ROUNDS):
            mine = self.own(known, is_kind)
            kept, is_settled = [], True
            for comment, text in zip_longest(mine, wanted(mine)):
                if text is None:
                    writer.delete_comment(comment)
                elif comment is None:
                    kept.append(writer.add_comment(thread, text))
                    self._written.add(thread)
                    is_settled = False
                elif _text_of(comment) == text:
                    kept.append(comment)
                elif edited := writer.edit_comment(comment, text):
                    kept.append(edited)
                else:
                    is_settled = False
            if is_settled:
                break
            known = self._forge.issues.comments(thread)
        return kept

    def post_once(self, writer: ForgeWriter, thread: Thread, marker: Marker, text: str) -> list[Comment]:
        signed, known = markers.sign(text, marker), self._forge.issues.comments(thread)
        return self.settle(
            writer, thread, known, lambda body: markers.read(body, type(marker)) == marker, lambda _: [signed]
        )

    def drop_unless_original(self, writer: ForgeWriter, issue: Issue, marker: Marker, text: str) -> None:
        """Where triagers edit comments, only one that was never edited is surely its author's. So it is posted anew."""
        for comment, found in self.marked(self.on(issue), type(marker)) if self._forge.has_triagers() else ():
            if found == marker and (comment.is_edited or _text_of(comment) != markers.sign(text, marker)):
                writer.delete_comment(comment)

    def reply(
        self,
        writer: ForgeWriter,
        thread: Thread,
        to: str,
        text: str,
        kind: str = "text",
        author: str = "",
        names: Sequence[str] = (),
    ) -> None:
        rendered = self.renderer.render("reply", kind=kind, author=author, text=text[:2_000], names=names[:500])
        with notices.bookkeeping(f"A command on {thread} got no answer"):
            self.post_once(writer, thread, ReplyMarker(to), rendered)


def _text_of(comment: Comment) -> str:
    return comment.body.replace("\r\n", "\n").strip()


def _is_shaped_like(text: str, ours: str) -> bool:
    """A bot that only repeats a stranger's marker has words of its own before it, or after it."""
    rows, our_rows = text.split("\n"), ours.strip().split("\n")
    if markers.is_marked(our_rows[0]):
        return markers.is_marked(rows[0])
    heading, our_heading = (re.sub(r"\d+", "0", each[0]).strip() for each in (rows, our_rows))
    return heading == our_heading and markers.is_marked(rows[-1])
