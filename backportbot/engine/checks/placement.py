"""Lines that a merge has put behind others which change their meaning, though the file may still parse."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.diff import align
from backportbot.engine.diff.text import has_words
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import source_file
from backportbot.engine.source.languages import has_names, is_prose, language_of, plain

_COMMENT = re.compile(r"(?:^|\s)(?:#|//)(?:\s.*)?$")
# Each takes only the statement or definition that comes next.
_TAKES_THE_NEXT = re.compile(r"(?:\} *)?(?:else|(?:else +)?(?:if|for|while) *\(.*\))|@[\w.]+(?:\(.*\))?|#\[.*\]")
_CONTINUES_A_STATEMENT = re.compile(r"(?:else|elif|elsif|except|finally|rescue|ensure)\b")
_SECTION = re.compile(r"\[+[^,=]+\]+")
_QUOTES = ('"', "'")
_SHOWN = 120  # characters


class _Place(NamedTuple):
    """What the lines above make of a line."""

    owner: str  # its section, or the `if` of an `else`
    is_continuation: bool
    is_taken: bool  # by a decorator, or by a condition with no braces
    joins_a_string: bool


def misplaced_lines(file: PickedFile) -> Iterator[Doubt]:
    """The first line at a seam of the merge that stands otherwise than it does on either side."""
    if file.is_minified or is_prose(file.path):
        return
    known: dict[str, set[_Place]] = defaultdict(set)
    for _, line, place in (*_places(file.path, file.ours), *_places(file.path, file.theirs)):
        known[line].add(place)
    written, follows_a_written_line = set(file.written_rows), False
    for row, line, place in _places(file.path, file.result):
        is_at_a_seam, follows_a_written_line = row in written or follows_a_written_line, row in written
        if is_at_a_seam and line in known and place not in known[line] and has_words(line):
            said = f"the lines above give this one another meaning than it had: {line[:_SHOWN]}"
            yield Doubt(DoubtKind.MISPLACED, file.path, said, quote=file.result.split("\n")[row])
            return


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


def _places(path: str, text: str) -> Iterator[tuple[int, str, _Place]]:
    """Each line of code, without its margin and its comment."""
    language, is_code = language_of(path), has_names(path)
    above = section = ""
    last_at_depth: dict[int, str] = {}
    for row, whole in enumerate(text.split("\n")):
        line, depth = _COMMENT.sub("", whole).strip(), plain.indentation(whole)
        if not line:
            continue
        if not is_code and not depth and _SECTION.fullmatch(line):
            section = owner = line
        elif _CONTINUES_A_STATEMENT.match(line):
            owner = last_at_depth.get(depth, "")
        else:
            owner = section
        joins_a_string = language.joins_strings and above.endswith(_QUOTES) and line.startswith(_QUOTES)
        is_taken = is_code and bool(_TAKES_THE_NEXT.fullmatch(above))
        yield row, line, _Place(owner, above.endswith("\\"), is_taken, joins_a_string)
        above = line
        if has_words(line):
            last_at_depth[depth] = line
