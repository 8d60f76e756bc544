"""Asks GraphQL for many things at once. What it does not answer is unknown, never absent: the caller asks REST."""

import logging
import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from backportbot.errors import ForgeError, RateLimitError
from backportbot.forge.github.memory import Memory
from backportbot.forge.github.payloads import Json
from backportbot.forge.github.transport import Transport

log = logging.getLogger(__name__)
Part = Sequence[str]  # fields of the repository, whose answers are of use only together
_TOO_HEAVY = re.compile(r"time.?out|timed out|resource.limits|node.limit|complexity|something went wrong", re.I)


class _TooHeavy(Exception):
    """A smaller query may be answered."""


class Queries:
    def __init__(self, transport: Transport, repository: str, memory: Memory) -> None:
        self._transport, self._repository, self._memory = transport, repository, memory
        self._is_served = True

    def each(self, fields: Sequence[str], size: int, fragment: str = "") -> dict[int, Any]:
        """The answers, by the position of their field."""
        return {position: found[0] for position, found in self.answers([[each] for each in fields], size, fragment)}

    def answers(self, parts: Sequence[Part], size: int, fragment: str = "") -> Iterator[tuple[int, list[Any]]]:
        """Each answered part's position and answers. A query has `size` parts, or fewer once that proves too heavy."""
        due, bearable, has_given_up_on_one = deque(enumerate(parts)), size, False
        while due and self._is_served:
            asked = dict(due.popleft() for _ in range(min(bearable, len(due))))
            try:
                found, refused = self._ask(asked, fragment)
            except _TooHeavy:
                if len(asked) > 1:
                    bearable = (len(asked) + 1) // 2
                    due.extendleft(reversed(asked.items()))
                else:
                    # Twice in a row, it is the server and not the part. Each try may cost ten seconds.
                    self._is_served, has_given_up_on_one, bearable = not has_given_up_on_one, True, 1
                continue
            if has_given_up_on_one:  # that part was the heavy one
                bearable, has_given_up_on_one = size, False
            yield from found.items()
            if refused and not found:  # a refused field that may not be null takes the whole answer with it
                due.extendleft(reversed([item for item in asked.items() if item[0] not in refused]))

    def _ask(self, parts: dict[int, Part], fragment: str) -> tuple[dict[int, list[Any]], set[int]]:
        """The answers of some parts, and the parts that an error names."""
        aliases = {position: [f"n{position}_{n}" for n in range(len(part))] for position, part in parts.items()}
        selection = " ".join(
            f"{alias}: {field}"
            for position, part in parts.items()
            for alias, field in zip(aliases[position], part, strict=True)
        )
        answer = self._send(selection, fragment)
        errors = [error for error in answer.get("errors") or () if error.get("type") != "NOT_FOUND"]
        if any(_TOO_HEAVY.search(f"{error.get('type')} {error.get('message')}") for error in errors):
            raise _TooHeavy
        data = answer.get("data") or {}
        blamed = {_alias_of(error) for error in errors}
        refused = {position for position in parts if blamed.intersection(aliases[position])}
        if not (repository := data.get("repository")) or None in blamed:
            log.debug("GraphQL left a query unanswered: %s", errors)
            self._is_served = bool(data or refused)
            return {}, refused
        self._transport.note_name(self._repository, repository["nameWithOwner"])
        self._memory.login = data["viewer"]["login"]
        if repository["viewerPermission"] in ("ADMIN", "MAINTAIN", "WRITE"):
            self._memory.can_write[data["viewer"]["login"]] = True
        answered = (position for position in parts if position not in refused)
        return {position: [repository[alias] for alias in aliases[position]] for position in answered}, refused

    def _send(self, selection: str, fragment: str) -> Json:
        owner, _, name = self._repository.partition("/")
        repository = f"repository(owner: $owner, name: $name) {{ nameWithOwner viewerPermission {selection} }}"
        query = f"query($owner: String!, $name: String!) {{ viewer {{ login }} {repository} }} {fragment}"
        try:
            return dict(self._transport.try_graphql(query, owner=owner, name=name))
        except RateLimitError:
            raise
        except ForgeError as error:
            log.debug("GraphQL did not answer. %s", error)
            if error.may_have_happened:
                raise _TooHeavy from None
            return {}  # the server has no GraphQL, or its quota is spent


def _alias_of(error: Json) -> str | None:
    """The field of the repository that an error is about, if it names one."""
    path = error.get("path") or []
    return path[1] if len(path) > 1 and path[0] == "repository" else None
