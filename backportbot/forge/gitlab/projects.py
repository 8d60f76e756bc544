"""Projects by path and by id. Only the id outlasts a rename, so every other request goes by it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from backportbot.forge.gitlab.payloads import Json
from backportbot.forge.gitlab.transport import Transport
from backportbot.forge.retrying import tolerating


class Projects:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._known: dict[str, Json] = {}  # by id, and by any path in lower case
        self._hidden: set[str] = set()

    def get(self, name: str) -> Json:
        if name.casefold() not in self._known:
            found = self.transport.get(f"/projects/{quote(name, safe='')}")
            names = (name, found["path_with_namespace"], str(found["id"]))
            self._known |= dict.fromkeys(map(str.casefold, names), found)
        return self._known[name.casefold()]

    def find(self, name: str) -> Json | None:
        """None for one that is gone, or that the token cannot see."""
        if name and name not in self._hidden:
            with tolerating(403, 404):
                return self.get(name)
            self._hidden.add(name)
        return None

    def is_same(self, one: str, other: str) -> bool:
        """Only names that differ cost a request."""
        if one.casefold() == other.casefold():
            return True
        first, second = self.find(one), self.find(other)
        return bool(first and second and first["id"] == second["id"])


class Project:
    """Requests below one project."""

    def __init__(self, projects: Projects, name: str) -> None:
        self.name, self.others, self.transport = name, projects, projects.transport

    @property
    def about(self) -> Json:
        return self.others.get(self.name)

    @property
    def id(self) -> int:
        return int(self.about["id"])

    def get(self, path: str, /, **parameters: Any) -> Any:
        return self.transport.get(f"/projects/{self.id}/{path}", **parameters)

    def pages(self, path: str, /, **parameters: Any) -> Iterator[Any]:
        return self.transport.pages(f"/projects/{self.id}/{path}", **parameters)

    def write(self, verb: str, path: str, /, **fields: Any) -> Any:
        return self.transport.write(verb, f"/projects/{self.id}/{path}", **fields)
