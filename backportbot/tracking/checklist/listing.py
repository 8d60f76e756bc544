"""What people have written on a tracking issue."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from backportbot.backport.publish.comments import Comments
from backportbot.conventions import checklist_lines, task_lines
from backportbot.conventions.checklist_lines import Line
from backportbot.conventions.task_lines import Task
from backportbot.forge.protocol import Forge
from backportbot.model import Account, Comment, Issue, Key
from backportbot.model.hosted import Edit
from backportbot.render import markers
from backportbot.render.markers import ReplyMarker


class Listed(NamedTuple):
    line: Line
    author: Account
    at: datetime


class Listing:
    def __init__(self, issue: Issue, forge: Forge, comments: Comments, key_of: Callable[[Key], Key] = Key) -> None:
        """`key_of` gives the key of the change that a commit id stands for."""
        self.issue, self.key_of = issue, key_of
        self._forge, self._comments = forge, comments

    @cached_property
    def comments(self) -> list[Comment]:
        return self._comments.on(self.issue)

    @cached_property
    def listed(self) -> dict[Key, list[Listed]]:
        """People's lines by source, oldest first."""
        # The bot's own comments hold no requests, except where it repeats an accepted one.
        spoken = [c for c in self.comments if not markers.is_marked(c.body) or markers.read(c.body, ReplyMarker)]
        texts: list[Issue | Comment] = [self.issue, *spoken]
        found: dict[Key, list[Listed]] = {}
        for text in texts:
            for line in checklist_lines.parse(text.body):
                is_looked_up = not line.source.number and (text is self.issue or self._forge.trusts(text.author))
                source = self.key_of(line.source) if is_looked_up else line.source
                author = self._describer if text is self.issue else text.author
                found.setdefault(source, []).append(Listed(line._replace(source=source), author, text.created_at))
        return found

    @cached_property
    def _describer(self) -> Account:
        """Whose word the description is. An edit by someone without write access makes it theirs, until a writer's."""
        for edit in reversed((self._forge.has_triagers() and self.edits) or ()):
            if not self._forge.trusts(edit.by):
                return edit.by
            if not (edit.is_tick or edit.by.is_bot):
                break
        return self.issue.author

    @cached_property
    def edits(self) -> list[Edit] | None:
        """Of the description. Empty where only writers can edit it, and None where the forge does not tell."""
        if self._forge.has_triagers() or not self._forge.trusts(self.issue.author):
            return self._forge.issues.edits(self.issue)
        return []

    def last_word(self, source: Key) -> Listed | None:
        """The latest line about a source by someone with write access."""
        return next((said for said in reversed(self.listed.get(source, ())) if self._forge.trusts(said.author)), None)

    def by_writers(self, source: Key) -> list[Line]:
        """Their lines about a source that name another pull request."""
        naming = (said for said in self.listed.get(source, ()) if said.line.backport or said.line.beside)
        return [said.line for said in naming if self._forge.trusts(said.author)]

    def paired(self, source: Key) -> list[int]:
        """What writers name beside a source, the latest first. Those that go to the branch are its backports."""
        named = (number for line in reversed(self.by_writers(source)) for number in (line.backport, *line.beside))
        return list(filter(None, named))

    def tasks(self) -> list[Task]:
        """The latest word on each box that is no change to pick, from the description and from writers' comments."""
        latest: dict[str, Task] = {}
        texts: list[Issue | Comment] = [self.issue, *(c for c in self.comments if not markers.is_marked(c.body))]
        for text in texts:
            found = list(task_lines.parse(text.body))
            if found and (text is self.issue or self._forge.trusts(text.author)):
                # Within one text, an unticked box outweighs a ticked one about the same thing.
                latest |= {task.name.casefold(): task for task in sorted(found, key=lambda task: not task.is_settled)}
        return list(latest.values())
