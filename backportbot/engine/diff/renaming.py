"""Whether two pieces of code are the same but for their names."""

from collections.abc import Sequence

from backportbot.engine.diff.text import symbols, tokens

TELLING_TOKENS = 5  # a shorter run has the shape of much other code


def is_renamed(line: str, earlier: str) -> bool:
    """Plain words have no shape to go by, so the line must hold a sign."""
    now, was = symbols(line), symbols(earlier)
    return not all(map(str.isidentifier, now)) and aliases_in(now, was) is not None


class TokenRun:
    """A file as one run of tokens, so that its layout does not count."""

    def __init__(self, text: str) -> None:
        self._tokens = tokens(text)
        self._shape = _shape(self._tokens)

    def holds(self, code: str, names_in_use: frozenset[str]) -> bool:
        """Whether the code is here, perhaps renamed. A name that its own file uses too means something else."""
        wanted = tokens(code)
        if len(wanted) < TELLING_TOKENS:
            return False
        shape, start = _shape(wanted), -1
        while (start := self._shape.find(shape, start + 1)) >= 0:
            found = self._tokens[start : start + len(wanted)]
            if all(one == other or other not in names_in_use for one, other in zip(wanted, found, strict=True)):
                aliases = aliases_in(wanted, found)
                if aliases is not None and any(name == alias for name, alias in aliases.items()):
                    return True
        return False


def _shape(run: Sequence[str]) -> str:
    return "".join("n" if token.isidentifier() else token[0] for token in run)


def aliases_in(run: Sequence[str], other: Sequence[str]) -> dict[str, str] | None:
    """What the other run has for each token, if only names differ, and each in one way."""
    if len(run) != len(other):
        return None
    aliases: dict[str, str] = {}
    for token, alias in zip(run, other, strict=True):
        may_differ = token.isidentifier() and alias.isidentifier()
        if aliases.setdefault(token, alias) != alias or (token != alias and not may_differ):
            return None
    return aliases if len(set(aliases.values())) == len(aliases) else None
