"""Who has each open item of a release, since when, and the one reminder that they get."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, time, timedelta

from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.publish import description
from backportbot.backport.publish.comments import Comments
from backportbot.config import Config
from backportbot.conventions import comment_commands, targets
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Account, Key, Pull, Thread
from backportbot.render import markdown, markers
from backportbot.render.invocation import Invocation
from backportbot.render.markers import Holder, Item, ReplyMarker
from backportbot.tracking.checklist.listing import Listing

_OPEN = ("queued", "conflict", "testing", "in review")


class Owners:
    def __init__(
        self, forge: Forge, comments: Comments, config: Config, invocation: Invocation, upstream: str, *, attended: bool
    ) -> None:
        """In an `attended` run, the token is that of a person who is asking."""
        self._forge, self._comments, self._config, self._settings = forge, comments, config, config.owners
        self._invocation, self._upstream, self._is_attended = invocation, upstream, attended
        self._known: dict[int, Pull] = {}

    def of(self, source: Pull | None, target: str, lister: Account | None = None) -> str:
        """The login of the fix's author, else of whoever asked for its backport. Empty when there is no one."""
        people = filter(_is_person, filter(None, self._involved(source, target, lister)))
        return next((person.login for person in people), "") if self._settings.notify != "off" else ""

    def note(self, source: Pull) -> None:
        """Saves reading it again."""
        self._known[source.number] = source

    def title_of(self, source: Key) -> str:
        """Empty unless its pull request has been read already."""
        pull = self._known.get(source.number or 0)
        return pull.title if pull and not self._upstream else ""

    def assign(self, writer: ForgeWriter, pull: Pull, source: Pull | None, target: str) -> None:
        """What someone has taken stays theirs."""
        if self._settings.notify == "assign" and not pull.assignees and (login := self.of(source, target)):
            with notices.bookkeeping(f"{pull.thread} was not assigned to {login}"):
                writer.assign(pull.number, [login])

    def holders(
        self, items: Sequence[Item], earlier: Mapping[Key, Holder], pulls: Sequence[Pull], listing: Listing, target: str
    ) -> dict[Key, Holder]:
        """`pulls` are the branch's. An item's time starts again when it changes hands, or gets stuck or unstuck."""
        backports = {pull.number: pull for pull in pulls}
        pending = [item for item in items if item.state in _OPEN and self._settings.notify != "off"]
        new = {item.source.number for item in pending if item.source not in earlier and not self._upstream}
        self._known |= self._forge.pulls.several(number for number in new if number and number not in self._known)
        found = {}
        for item in pending:
            backport, before = backports.get(item.backport or 0), earlier.get(item.source)
            source, word = self._known.get(item.source.number or 0), listing.last_word(item.source)
            login = _taken_by(backport) or (before.login if before else self.of(source, target, word and word.author))
            is_stuck = item.state == "conflict" or bool(backport and backport.draft)
            if before and (before.login, before.stuck) == (login, is_stuck):
                found[item.source] = before
            else:
                began = None if before else self._began(source, backport, target, is_stuck=is_stuck)
                # Only the day is kept, so that any two runs write the same checklist.
                day = (began or datetime.now(UTC)).astimezone(UTC).date()
                found[item.source] = Holder(login, datetime.combine(day, time(), UTC), is_stuck)
        return found

    def remind(
        self, writer: ForgeWriter, items: Sequence[Item], holders: Mapping[Key, Holder], issue: int, target: str
    ) -> dict[Key, Holder]:
        """On the backport, else on the fix, else on the tracking issue."""
        patience, told = timedelta(days=self._settings.remind_after_days), dict(holders)
        for item in (item for item in items if patience and item.source in holders):
            holder = holders[item.source]
            waited = datetime.now(UTC) - holder.since
            if holder.stuck and holder.login and not holder.reminded and waited >= patience:
                pull = item.backport or (None if self._upstream else item.source.number)
                place = Thread.of_pull(pull) if pull else Thread.of_issue(issue)
                values = {"mention": f"@{holder.login}", "ref": item.source.reference(self._upstream)}
                batch = [each.source for each in items if item.backport and each.backport == item.backport]
                commands = description.updating_commands(self._invocation, batch or [item.source], target)
                values |= {"command": commands["command"]}
                text = self._comments.renderer.render(
                    "reminder", target=markdown.code(target), days=waited.days, **values
                )
                with notices.bookkeeping(f"{holder.login} was not reminded on {place}"):
                    marker = ReplyMarker(f"reminder {item.source} {target} {holder.login}")
                    self._comments.post_once(writer, place, marker, text)
                told[item.source] = replace(holder, reminded=True)
        return told

    def _involved(self, source: Pull | None, target: str, lister: Account | None) -> Iterator[Account | None]:
        """Lazily, since the author is nearly always a person."""
        if source and not self._upstream:
            yield source.author
            asking = {by.casefold() for branch, by in targets.requests(self._config, source) if branch == target}
            events = self._forge.pulls.label_events(source.number) if asking else []
            yield from (event.actor for event in reversed(events) if event.name.casefold() in asking)
            for comment in reversed(self._forge.issues.comments(source.thread)):
                is_request = any(command.name == "backport" for command in comment_commands.parse(comment.body))
                yield comment.author if is_request and self._forge.can_write(comment.author) else None
        yield lister
        yield self._forge.user() if self._is_attended else None
        yield source.merged_by if source and not self._upstream else None

    def _began(self, source: Pull | None, backport: Pull | None, target: str, *, is_stuck: bool) -> datetime | None:
        if backport or not (source and is_stuck):
            return backport.created_at if backport else None
        label = targets.status_label(self._config, "conflict", target).casefold()
        events = self._forge.pulls.label_events(source.number)
        return max((event.at for event in events if event.name.casefold() == label), default=None)


def _taken_by(backport: Pull | None) -> str:
    """Who is assigned to a backport, or made it by hand."""
    if not backport:
        return ""
    by_hand = [] if markers.is_marked(backport.body) else [backport.author]
    people = filter(_is_person, [*map(Account, backport.assignees), *by_hand])
    return next((person.login for person in people), "")


def _is_person(account: Account) -> bool:
    """Projects also run bots on ordinary accounts, and name them so."""
    is_named_bot = account.login.lower().endswith(("[bot]", "-bot", "_bot", "-robot"))
    return not account.is_bot and not is_named_bot and not account.is_gone
