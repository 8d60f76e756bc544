"""Gives back the trunk's names to what the branch has renamed, so that a renamed line is still the same line."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

from backportbot.engine.diff.text import NAME, symbols, unspaced
from backportbot.engine.presence.compared_file import ComparedFile

_LONGEST_LINE = 200
_AGREEING_LINES = 2  # one alone may be an edit


def in_trunk_names(old: ComparedFile, new: ComparedFile, branch: ComparedFile) -> ComparedFile:
    """Only a name that the change keeps can have an alias, and only one that the trunk's file lacks can be it."""
    only_old, only_branch = _lacking(old, branch), _lacking(branch, old)
    shapes = set(map(_shape, only_old)).intersection(map(_shape, only_branch))
    ours, theirs = (_blanked(row for row in rows if _shape(row) in shapes) for rows in (only_old, only_branch))
    votes: Counter[tuple[str, str]] = Counter()
    for line in sorted(ours.keys() & theirs.keys()):
        if strange := set(filterfalse(old.has_name, theirs[line])):
            strange, kept = set(filterfalse(new.has_name, strange)), set(filter(new.has_name, ours[line]))
            if len(strange) == len(kept) == 1:
                votes.update(zip(strange, kept, strict=True))
    names = {alias: name for (alias, name), count in reversed(votes.most_common()) if count >= _AGREEING_LINES}
    # Two functions with one body are twins, and not one function under two names.
    names = {alias: name for alias, name in names.items() if name not in old.functions}
    if not names:
        return branch
    aliases = re.compile(rf"(?:{'|'.join(names)})\b")
    rows = (
        NAME.sub(lambda name: names.get(name[0], name[0]), row) if aliases.search(row) else row for row in branch.rows
    )
    return ComparedFile("\n".join(rows))


def _lacking(file: ComparedFile, other: ComparedFile) -> set[str]:
    """The lines that the other version lacks."""
    known = other.counts
    return {row[:_LONGEST_LINE] for key, row in zip(file.keys, file.code, strict=True) if key not in known}


@lru_cache(maxsize=20_000)
def _shape(row: str) -> str:
    """What lines have in common that differ only in names."""
    return unspaced(NAME.sub("_", row))


def _blanked(rows: Iterable[str]) -> dict[str, set[str]]:
    """The lines with one name blanked out, and what fills the blank."""
    blanked: dict[str, set[str]] = {}
    for row in rows:
        for name, line in _with_blanks(row):
            blanked.setdefault(line, set()).add(name)
    return blanked


@lru_cache(maxsize=10_000)
def _with_blanks(row: str) -> list[tuple[str, str]]:
    """Each name in a line, and the line without it."""
    pieces = symbols(row)
    spaced = f" {'  '.join(pieces)} "
    return [(name, spaced.replace(f" {name} ", "\n")) for name in set(pieces) if NAME.match(name)]
