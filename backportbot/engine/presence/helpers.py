"""Whether an edit's lines left their place for a function that is called from there."""

import re
from collections.abc import Iterable

from backportbot.engine.diff.text import words
from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.places import EditedPlace, Excerpt

_CALLED = re.compile(r"\b(\w+)\s*\(")


def stands_in_a_helper(place: EditedPlace, files: Iterable[ComparedFile]) -> bool:
    """`files` are the branch's. A helper serves several callers, so it may word half of the lines more generally."""
    added, found = place.added.telling(), place.found
    caller = found.file.function_at(found.above) if found.above >= 0 else None
    if not (added and caller) or place.removed_but_found.telling():
        return False
    callees = _calls(_body(found.file, caller)) - {caller}
    helpers = (_body(file, name) for file in files for name in callees & file.functions)
    return any(_makes(added, found, helper) for helper in helpers)


def _makes(added: Excerpt, at_the_place: Excerpt, helper: Excerpt) -> bool:
    missing = added.beyond(at_the_place, helper)
    if 2 * len(missing) > len(added) or not added.among(helper):
        return False
    # A reworded line calls the same function, or a variant of it with a longer name.
    variants = [words(name) for name in _calls(helper)]
    return all(any(words(name) <= variant for variant in variants) for name in _calls(missing))


def _body(file: ComparedFile, function: str) -> Excerpt:
    return Excerpt(file, [index for index in range(len(file.keys)) if file.function_at(index) == function])


def _calls(excerpt: Excerpt) -> set[str]:
    return set(_CALLED.findall("\n".join(excerpt.telling().rows)))
