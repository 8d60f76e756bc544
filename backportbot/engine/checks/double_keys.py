"""Keys, constants, imports and requirements that a merge gives two values."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.keys import bindings, has_bindings
from backportbot.engine.source.setting_files import Binding

_MOST_SHOWN = 10  # for one file
_MOST_HINTS = 20  # for more, reading every table is quicker than looking for each
_NAME_SHOWN = 120  # characters


def double_keys(file: PickedFile) -> Iterator[Doubt]:
    """Only those that neither side had."""
    if file.result in (file.ours, file.theirs) or file.is_minified or not has_bindings(file.path):
        return
    found = bindings(file.path, file.result, file.written_rows)
    if not (suspects := _surplus(found)):
        return
    # A requirement's name is normalised, so only its first word stands in the text for certain.
    hints = {re.split(r"[\W_]", name, maxsplit=1)[0].lower() for name in suspects}

    def surplus_in(text: str) -> Counter[str]:
        numbered = enumerate(text.lower().split("\n"))
        rows = [row for row, line in numbered if len(hints) > _MOST_HINTS or any(map(line.__contains__, hints))]
        return _surplus(bindings(file.path, text, rows))

    result, ours = surplus_in(file.result), surplus_in(file.ours)
    if not any(result[name] > ours[name] for name in suspects):
        return
    base, theirs = surplus_in(file.base), surplus_in(file.theirs)
    new = [name for name in suspects if result[name] > ours[name] + max(theirs[name] - base[name], 0)]
    lines, written = file.result.split("\n"), set(file.written_rows)
    for name in [name for name in new if result[name] > theirs[name]][:_MOST_SHOWN]:
        quote = next((lines[each.row] for each in found if each.name == name and each.row in written), None)
        yield Doubt.about_file(DoubtKind.DOUBLE_KEY, file.path, f"now has {name[:_NAME_SHOWN]} twice.", quote)


def _surplus(found: Iterable[Binding]) -> Counter[str]:
    """For each name, how often it stands in a table that has it already."""
    surplus: Counter[str] = Counter()
    for (_, name), count in Counter((each.table, each.name) for each in found).items():
        if count > 1:
            surplus[name] += count - 1
    return surplus
