"""The addresses of a repository's pull requests and commits."""

import re
from typing import NamedTuple
from urllib.parse import quote

from backportbot import dialects


class Links(NamedTuple):
    """Each address is empty where the repository has no web page."""

    server: str | None
    path: str
    is_mirror: bool = False  # its commits are the project's, and its numbers are not

    def pull(self, number: int) -> str:
        return "" if self.is_mirror else self._below(f"{dialects.current().pull_path}{number}")

    def commit(self, commit: str) -> str:
        return self._below(f"{'/commit/' if self.is_mirror else dialects.current().commit_path}{commit}")

    def of(self, reference: str) -> str:
        """For a pull request's or a commit's name, such as #12 or owner/name@0123456789."""
        name = reference.removeprefix(self.path).removeprefix("@")
        if numbered := re.fullmatch(rf"{re.escape(dialects.current().pull_mark)}(\d+)", name):
            return self.pull(int(numbered[1]))
        return self.commit(name) if re.fullmatch(r"[\da-f]{10,}", name) else ""

    def _below(self, page: str) -> str:
        return on_the_web(f"{self.server}/{quote(self.path)}{page}") if self.server and self.path else ""


def on_the_web(url: str | None) -> str:
    """A server's answer could hold a `javascript:` address."""
    return url if url and re.match(r"https?://", url, re.I) else ""
