"""Lines that a merge has put behind others which change their meaning, though the file may still parse."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, takewhile
from typing import NamedTuple

from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.diff import align
from backportbot.engine.diff.text import has_words
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import SourceFile, source_file
from backportbot.engine.source.keys import enum_around, implicit_values
from backportbot.engine.source.languages import has_names, is_prose, language_of, plain

_COMMENT = re.compile(r"(?:^|\s)(?:#|//)(?:\s.*)?$")
# Each takes only the statement or definition that comes next.
_TAKES_THE_NEXT = re.compile(r"(?:\} *)?(?:else|(?:else +)?(?:if|for|while) *\(.*\))|@[\w.]+(?:\(.*\))?|#\[.*\]")
_CONTINUES_A_STATEMENT = re.compile(r"(?:else|elif|elsif|except|finally|rescue|ensure)\b")
_SECTION = re.compile(r"\[+[^,=]+\]+")
_QUOTES = ('"', "'")
_MOST_ROWS = 2_000  # new lines of one file that are parsed
_SHOWN = 120  # characters


class _Place(NamedTuple):
    """What the lines above make of a line."""

    owner: str  # its section, or the `if` of an `else`
    is_continuation: bool
    is_taken: bool  # by a decorator, or by a condition with no braces
    joins_a_string: bool


class _Code:
    """One version's lines, without their margins and comments."""

    def __init__(self, path: str, text: str) -> None:
        self._joins_strings, self._has_sections = language_of(path).joins_strings, not has_names(path)
        self.whole = text.split("\n")
        self.lines = [(_COMMENT.sub("", line) if "#" in line or "//" in line else line).strip() for line in self.whole]
        unindented = (row for row, line in enumerate(self.whole) if self._has_sections and line.startswith("["))
        self._sections = [row for row in unindented if _SECTION.fullmatch(self.lines[row])]

    def next_row(self, row: int) -> int:
        """The nearest below that has code, or else this one."""
        return next((each for each in range(row + 1, len(self.lines)) if self.lines[each]), row)

    def place(self, row: int) -> _Place:
        line, above = self.lines[row], next((self.lines[each] for each in reversed(range(row)) if self.lines[each]), "")
        joins_a_string = self._joins_strings and above.endswith(_QUOTES) and line.startswith(_QUOTES)
        is_taken = not self._has_sections and bool(_TAKES_THE_NEXT.fullmatch(above))
        return _Place(self._owner(row), above.endswith("\\"), is_taken, joins_a_string)

    def _owner(self, row: int) -> str:
        if _CONTINUES_A_STATEMENT.match(self.lines[row]):
            depth = plain.indentation(self.whole[row])
            level = (self.lines[each] for each in reversed(range(row)) if plain.indentation(self.whole[each]) == depth)
            return next(filter(has_words, level), "")
        count = bisect_right(self._sections, row)
        return self.lines[self._sections[count - 1]] if count else ""


def misplaced_lines(file: PickedFile) -> Iterator[Doubt]:
    """The first line of the merge that means otherwise than it does on either side."""
    if file.is_minified or is_prose(file.path):
        return
    seams = ((row, "the lines above give this one another meaning than it had") for row in _at_new_seams(file))
    for row, said in islice(chain(seams, _read_otherwise(file)), 1):
        line = file.result.split("\n")[row]
        yield Doubt(DoubtKind.MISPLACED, file.path, f"{said}: {line.strip()[:_SHOWN]}", quote=line)


def _at_new_seams(file: PickedFile) -> Iterator[int]:
    """A line may stand as it does on a side, or as the line did that it replaces there."""
    result, *sides = (_Code(file.path, text) for text in (file.result, file.ours, file.theirs))
    written = [row for row in file.written_rows if result.lines[row]]
    seams = sorted(row for row in {*written, *map(result.next_row, written)} if has_words(result.lines[row]))
    known: dict[str, set[_Place]] = {result.lines[row]: set() for row in seams}
    for side in sides:
        for row in (row for row, line in enumerate(side.lines) if line in known):
            known[side.lines[row]].add(side.place(row))
    odd = [row for row in seams if (places := known[result.lines[row]]) and result.place(row) not in places]
    for side in sides if odd else ():
        replaced = _replaced_rows(side.lines, result.lines)
        odd = [row for row in odd if row not in replaced or side.place(replaced[row]) != result.place(row)]
    yield from odd


def _replaced_rows(side: list[str], result: list[str]) -> dict[int, int]:
    """For each row of the result that is written over one of a side's, that row."""
    found: dict[int, int] = {}
    shift = 0
    for start, end, new in align.edits_between_common_ends(side, result):
        found |= {row + shift: row for row in range(start, min(end, start + len(new))) if side[row]}
        shift += len(new) - (end - start)
    return found


def _read_otherwise(file: PickedFile) -> Iterator[tuple[int, str]]:
    """The fix's lines of code that are now inside a comment or a string, or that get another number in their enum."""
    if not has_names(file.path):
        return
    lines, fixed_lines = ([line.strip() for line in text.split("\n")] for text in (file.result, file.theirs))
    rows = [row for row in file.written_rows if has_words(lines[row])][:_MOST_ROWS]
    here = _readings(source_file(file.path, file.result), rows, lines)
    in_question = {lines[row]: row for row in rows if here.get(lines[row]) != ""}
    if not in_question:
        return
    by_the_fix = file._replace(ours=file.base, result=file.theirs).written_rows
    twins = [row for row in by_the_fix if fixed_lines[row] in in_question]
    there = _readings(source_file(file.path, file.theirs), twins, fixed_lines)
    for line, reading in there.items():
        if line not in here:
            yield in_question[line], "this line is inside a comment or a string on the branch"
        elif reading != here[line]:
            yield in_question[line], "this constant gets another implicit value than on the trunk"


def _readings(source: SourceFile, rows: list[int], lines: list[str]) -> dict[str, str]:
    """The lines that hold a name, each with the number that its place in an enum gives it, if any."""
    values, found = cache(implicit_values), dict[str, str]()
    for name in source.names_on(rows):
        listed = enum_around(name.node)
        value = values(listed).get(name.text, "") if listed else ""
        found[lines[name.row]] = found.get(lines[name.row]) or value
    return found


def added_twice(file: PickedFile) -> Iterator[Doubt]:
    """Git keeps both copies of a call that the two sides add to one block, a few lines apart."""
    if file.result in (file.ours, file.theirs) or file.is_minified or not has_names(file.path):
        return
    ours, result = file.ours.split("\n"), file.result.split("\n")
    if {result[row] for row in file.written_rows if "(" in result[row]}.isdisjoint(ours):
        return
    own_rows = set(file._replace(ours=file.base, result=file.ours).written_rows)
    gained, source = Counter(ours) - Counter(file.base.split("\n")), source_file(file.path, file.ours)
    for start, end, new in align.edits_between_common_ends(ours, result):
        worded = list(filter(has_words, new))
        if start < end or not any("(" in line for line in worded) or not all(line in gained for line in worded):
            continue
        block = _block_around(ours, start, plain.indentation(worded[0]))
        copies = [row for row in block if row in own_rows and ours[row] in worded]
        function = source.function_at(min(start, len(ours) - 1)) if copies else None
        if function and {ours[row] for row in copies if source.function_at(row) == function}.issuperset(worded):
            said = f"now repeats a line that the branch has added to {function}: {worded[0].strip()[:_SHOWN]}"
            yield Doubt.about_file(DoubtKind.REPEAT, file.path, said)
            return


def _block_around(lines: list[str], start: int, depth: int) -> list[int]:
    """The rows above and below a place, as far as the nearest that are indented less."""

    def is_inside(row: int) -> bool:
        return not lines[row].strip() or plain.indentation(lines[row]) >= depth

    return [*takewhile(is_inside, reversed(range(start))), *takewhile(is_inside, range(start, len(lines)))]
