"""A repository's labels. They must exist before they are used, and two may have one name."""

from collections.abc import Sequence

from backportbot.forge.forgejo.payloads import Json
from backportbot.forge.forgejo.transport import Transport
from backportbot.forge.retrying import tolerating


class Labels:
    def __init__(self, transport: Transport, repository: str) -> None:
        self._transport, self._owner = transport, repository.partition("/")[0]
        self._path = f"/repos/{repository}"

    def names(self) -> list[str]:
        return list(dict.fromkeys(label["name"] for label in self._own() + self._of_the_organisation()))

    def named(self, name: str) -> list[Json]:
        """The repository's own, oldest first."""
        return _named(self._own(), name)

    def create(self, name: str, description: str = "") -> tuple[int, bool]:
        """The label's id, and whether this call made it. Runs that race agree on the oldest."""
        if existing := self.named(name):
            return existing[0]["id"], False
        fields = {"name": name, "color": "#c5def5", "description": description[:100]}
        made = self._transport.write("POST", f"{self._path}/labels", fields)
        oldest = [*self.named(name), made][0]
        if oldest["id"] != made["id"]:
            self._transport.write("DELETE", f"{self._path}/labels/{made['id']}")
        return oldest["id"], oldest["id"] == made["id"]

    def add(self, number: int, names: Sequence[str]) -> None:
        """In one write, since a backport that has one of its labels counts as having all."""
        known = self._own()
        if not all(_named(known, name) for name in names):
            known += self._of_the_organisation()
        ids = [found[0]["id"] if (found := _named(known, name)) else self.create(name)[0] for name in names]
        self._transport.write("POST", f"{self._path}/issues/{number}/labels", {"labels": ids})

    def remove(self, number: int, names: Sequence[str]) -> None:
        path = f"{self._path}/issues/{number}/labels"
        worn = self._transport.get(path) or []
        for label in (label for name in names for label in _named(worn, name)):
            with tolerating(404, 422):
                self._transport.write("DELETE", f"{path}/{label['id']}")

    def _of_the_organisation(self) -> list[Json]:
        """They take the scope `read:organization`."""
        with tolerating(403, 404):
            return list(self._transport.pages(f"/orgs/{self._owner}/labels"))
        return []

    def _own(self) -> list[Json]:
        return list(self._transport.pages(f"{self._path}/labels"))


def _named(labels: Sequence[Json], name: str) -> list[Json]:
    alike = (label for label in labels if label["name"].casefold() == name.casefold())
    return sorted(alike, key=lambda label: label["id"])
