"""Lines that a merge has put behind others which change their meaning, though the file may still parse."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.diff.text import has_words
from backportbot.engine.pick.picked_file import PickedFile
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
