"""Checks on a resolution. Each doubt that they raise turns `resolved` into `suggested`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from backportbot.engine.resolution import syntax
from backportbot.engine.resolution.hunks import Hunk, Lines
from backportbot.engine.resolution.names import words
from backportbot.engine.resolution.versions import Versions

_SIGNIFICANT = 20  # characters; shorter lines repeat by nature
_FEW_LINES = 5  # past this, maintainers often adapt new lines in ways that no rule foresees


def keeps_both_sides(hunk: Hunk, result: Lines) -> bool:
    """Whether the result differs from the branch by exactly the tokens by which the fix differs from its base."""

    def count(lines: Lines) -> Counter[str]:
        return Counter(re.findall(r"\w+|\S", "".join(lines)))

    return count(result + hunk.base) == count(hunk.ours + hunk.theirs)


def entangled(hunk: Hunk) -> list[str]:
    """Words that the fix's new lines share with the lines that differ on the branch."""
    new = set(hunk.theirs) - set(hunk.base)
    return sorted(words("".join(new)) & words("".join(set(hunk.base) ^ set(hunk.ours))))


def size_doubts(adapted: Iterable[Versions]) -> Iterator[str]:
    if (count := sum(len(file.added_rows) for file in adapted)) > _FEW_LINES:
        yield f"{count} new lines go into code that differs on the branch; check that they suit it."


def doubts(file: Versions) -> Iterator[str]:
    if errors := syntax.error_count(file.path, file.result):
        base, ours, theirs = (syntax.error_count(file.path, text) for text in (file.base, file.ours, file.theirs))
        if errors > ours + max(0, theirs - base):
            yield f"{file.path} no longer parses."
    if doubled := _doubled(file):
        yield f"{file.path} now repeats a line: {doubled[:120]}"


def _doubled(file: Versions) -> str | None:
    base, ours, theirs, result = (Counter(map(str.strip, text.split("\n"))) for text in file[1:])
    repeated = (line for line, count in result.items() if count > max(ours[line], theirs[line], 1))
    return next((line for line in repeated if len(line) >= _SIGNIFICANT and ours[line] > base[line]), None)
