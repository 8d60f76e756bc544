"""Commands that we print for people to run."""

import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

from backportbot.render import markdown


class Invocation(NamedTuple):
    """The options of this run that an offered command keeps."""

    before: tuple[str, ...] = ()  # the command's name
    after: tuple[str, ...] = ()  # its arguments

    @classmethod
    def of(cls, before: Mapping[str, object], after: Mapping[str, object]) -> Self:
        """From flags and their values. True is a flag alone, and what is unset is left out."""
        return cls(tuple(_words(before)), tuple(_words(after)))

    def line(self, *words: str) -> str:
        return shlex.join(["backportbot", *self.before, *words, *self.after])

    def fenced(self, *words: str) -> str:
        return markdown.fenced(self.line(*words), "sh")


def _words(options: Mapping[str, object]) -> Iterator[str]:
    for flag, value in options.items():
        yield from () if not value else (flag,) if value is True else (flag, str(value))
