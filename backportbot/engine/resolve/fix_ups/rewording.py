"""Learns how the branch spells what the trunk has renamed, from the lines that they share."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from backportbot.engine.diff import align
from backportbot.engine.diff.text import names_in, split_lines
from backportbot.engine.diff.token_merge import pieces
from backportbot.engine.pick.picked_file import PickedFile

_ASSIGNS_ITSELF = re.compile(r"\s*(\w+) :?= \1;?\s*$")
_LONGEST_PHRASE = 8  # tokens
_HABIT = 3  # times that the branch must spell a phrase differently, unless the phrase cannot work there


def reword(file: PickedFile, missing: Collection[str]) -> tuple[str, dict[str, str]]:
    """The result with the missing names replaced in its new lines, and the replacements made."""
    added = file.added_rows
    consistent = _without_undoing(_consistent_spellings(file, set(missing)), file, added.values())
    longest_first = sorted(consistent, key=lambda phrase: (-len(phrase), phrase))
    lines, made = file.result.split("\n"), {}
    for row in added:
        for old in longest_first:
            reworded = _replace(lines[row], old, consistent[old])
            if reworded != lines[row] and not _ASSIGNS_ITSELF.match(reworded):
                lines[row], made[old] = reworded, consistent[old]
    return "\n".join(lines), made


def _consistent_spellings(file: PickedFile, missing: set[str]) -> dict[str, str]:
    """The trunk's phrases that the branch always spells in one other way."""
    seen: dict[str, Counter[str]] = {}
    for old, new in _differences(file):
        seen.setdefault(old, Counter())[new] += 1
    consistent = {}
    for old, spellings in seen.items():
        if len(spellings) > 1:
            continue
        cannot_work = bool(names_in(old) & missing)
        if cannot_work or (spellings.total() >= _HABIT and old not in file.ours):
            consistent[old] = next(iter(spellings))
    return consistent


def _without_undoing(spellings: dict[str, str], file: PickedFile, added: Collection[str]) -> dict[str, str]:
    """A respelling that turns one of the fix's lines back into the line that it mends is what the fix is about."""
    mended = set(file.base.split("\n")) - set(file.theirs.split("\n"))
    point_of_fix = []
    for old, new in spellings.items():
        if any(_replace(line, old, new) in mended for line in added if old in line):
            point_of_fix.append(names_in(old) - names_in(new))
    return {old: new for old, new in spellings.items() if names_in(old) - names_in(new) not in point_of_fix}


def _differences(file: PickedFile) -> Iterator[tuple[str, str]]:
    base, ours = split_lines(file.base), split_lines(file.ours)
    for i, j in align.pair_lines(base, ours).items():
        if base[i] != ours[j] and len(base[i]) + len(ours[j]) < 1000:
            old = pieces(base[i])
            for start, end, new in align.edits(old, pieces(ours[j])):
                was, now = "".join(old[start:end]), "".join(new)
                if not names_in(was) or max(end - start, len(new)) > _LONGEST_PHRASE or _open(was) != _open(now):
                    continue
                yield was, now
                # A word that the branch has too may still be spelled differently in one setting.
                left, right = "".join(old[max(start - 1, 0) : start]), "".join(old[end : end + 1]).rstrip("\r\n")
                if (left + right).strip():
                    yield left + was + right, left + now + right


def _open(phrase: str) -> list[int]:
    """How many brackets and quotes of each kind it leaves open."""
    brackets = [phrase.count(opening) - phrase.count(closing) for opening, closing in ("()", "[]", "{}")]
    return [*brackets, phrase.count('"') % 2]


def _replace(line: str, old: str, new: str) -> str:
    tokens, phrase = pieces(line), pieces(old)
    result, position = [], 0
    while position < len(tokens):
        matches = tokens[position : position + len(phrase)] == phrase
        result.append(new if matches else tokens[position])
        position += len(phrase) if matches else 1
    return "".join(result)
