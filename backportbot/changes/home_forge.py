"""Which forge made a clone's latest merges. A mirror's address, or a local path, does not tell."""

import re
from typing import NamedTuple

from backportbot.dialects import NUMBER, Dialect
from backportbot.dialects.github import GITHUB
from backportbot.forge.detect import Kind
from backportbot.forge.protocol import Forge
from backportbot.git.process import decode
from backportbot.git.repository import Repository

_LATEST = 30  # commits; translators and release scripts push some that no forge has made
_PATH = r"(?P<path>[\w.-]+(?:/[\w.][\w.-]*)+)"
# For each: a word that is quick to look for, and the line that holds it.
_SIGNS: tuple[tuple[Kind, str, str], ...] = (
    (
        "gitlab",
        "See merge request",
        rf"See merge request (?:https?://[^\s/]+/)?{_PATH}?(?:!|/-/merge_requests/){NUMBER}",
    ),
    ("gitlab", "/merge_requests/", rf"Part-of: <https?://[^\s/]+/{_PATH}(?:/-)?/merge_requests/{NUMBER}>"),
    ("gitlab", "Merge-request: !", rf"Merge-request: !{NUMBER}"),
    ("forgejo", "/pulls/", rf"(?:Reviewed-on|Pull Request): https?://[^\s/]+/{_PATH}/pulls/{NUMBER}"),
    ("forgejo", "Merge pull request '", rf"Merge pull request '.*' \([#!]{NUMBER}\) from \S+ into \S+"),
)


class Home(NamedTuple):
    kind: Kind
    path: str  # the project's, or empty where the message leaves it out

    @property
    def dialect(self) -> Dialect:
        from backportbot.dialects.forgejo import FORGEJO
        from backportbot.dialects.gitlab import GITLAB

        return GITLAB if self.kind == "gitlab" else FORGEJO

    def is_mirrored_by(self, forge: Forge) -> bool:
        """A project that has moved there, or a downstream one, merges pull requests of its own."""
        if self.path.casefold() != forge.name.casefold():
            return False
        latest = zip(range(_LATEST), forge.pulls.recent("closed"), strict=False)
        return not any(pull.merge_commit for _, pull in latest)


def told_by_history(repository: Repository) -> Home | None:
    """None for GitHub. It reads through the `cat-file` that every job starts, and stops at the first merge."""
    name, cut_off = "HEAD", repository.shallow_commits()
    for _ in range(_LATEST):
        stored = decode(repository.objects.reader.read_object(name, "commit") or b"")
        headers, message = stored.partition("\n\n")[::2]
        if "\ncommitter GitHub <" in headers:  # whatever its message quotes
            break
        if "(cherry picked from " not in message and (home := _home_in(message)):
            return home
        parent = re.search(r"^parent (\w+)", headers, re.M)
        # Asking a partial clone for what lies beyond its end would fetch it.
        if GITHUB.read_merge(message).number or not parent or (cut_off and repository.is_partial):
            break
        name = parent[1]
    return None


def _home_in(message: str) -> Home | None:
    for kind, word, line in _SIGNS:
        if word in message and (found := re.search(rf"^{line}[ \t\r]*$", message, re.M)):
            return Home(kind, found.groupdict().get("path") or "")
    return None
