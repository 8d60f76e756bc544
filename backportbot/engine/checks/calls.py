"""Calls that suit the trunk's function, and not the branch's."""

import re
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from backportbot.engine.checks.doubts import Need
from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.diff import align
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import source_file
from backportbot.engine.source.languages import language_of
from backportbot.engine.source.names import Name
from backportbot.engine.source.signatures import Call, Signature, call_of, signatures_in

ARGUMENTS = re.compile(r"\((?:[^()]++|\([^()]*+\))*+")  # up to the closing bracket
_BEFORE_A_CALL = re.compile(r"(?:[\w.(!]|->|[=,] |return |if )\Z")
_LOOK_BEHIND = len("return ")
_MAY_BE_A_HEAD = re.compile(r"(?m)(?:^|[\w>\])] +|[*&:] ?)(\w+)(?= ?\()")
_COMPOUND = re.compile(r"[a-z\d]_[a-z]|[a-z][A-Z]|^_[a-z]")
_CLASS = re.compile(r"^ *class (\w+)", re.MULTILINE)
_LONGEST_HEAD = 30  # lines of one function's parameters


class Misfit(NamedTuple):
    callee: Name
    call: Call
    own: Signature  # the branch's
    meant: Signature  # the trunk's
    home: str  # on the trunk


class CallCheck:
    """For the calls of one file."""

    def __init__(self, branch: NameSources, trunk: NameSources) -> None:
        self._branch, self._trunk = branch, trunk
        self._differs = cache(self._may_differ)
        self._signatures = cache(_signatures)
        self._heads = cache(_heads)

    def misfit(self, callee: Name) -> Misfit | None:
        name, qualifier, call = callee.text, callee.qualifier, call_of(callee.node)
        if not call or self._branch.is_local(callee):
            return None
        if not self._branch.can_follow(qualifier) and (self._branch.is_foreign(qualifier) or not is_telling(name)):
            return None
        if not self._differs(name, qualifier):
            return None
        own = [signature for _, signature in self._signatures(self._branch, name, qualifier)]
        meant = [(path, each) for path, each in self._signatures(self._trunk, name, qualifier) if each.accepts(call)]
        if not own or not meant:
            return None
        if any(suits(ours, theirs, call) for ours in own for _, theirs in meant):
            return None
        home, signature = meant[0]
        return Misfit(callee, call, own[0], signature, home)

    def need(self, misfit: Misfit) -> Need:
        name, extension = misfit.callee.text, self._trunk.language_for(misfit.home).extensions[0]
        return Need(name, misfit.home, partial(_takes, name, misfit.meant, misfit.call, extension))

    def _may_differ(self, name: str, qualifier: str | None) -> bool:
        """Most functions read the same on both sides, and need no parsing."""
        on_branch, on_trunk = self._branch.of(name, qualifier), self._trunk.of(name, qualifier)
        shared = set(map(self._branch.entry, on_branch))
        if not any(name in self._trunk.text(path) for path in on_trunk if self._trunk.entry(path) not in shared):
            return False
        own = {head for path in on_branch for head in self._heads(name, self._branch.text(path))}
        return any(head not in own for path in on_trunk for head in self._heads(name, self._trunk.text(path)))


def is_telling(name: str) -> bool:
    """Whether few unrelated types have a method of this name, as many have `close`."""
    return bool(_COMPOUND.search(name))


def narrowed_functions(file: PickedFile) -> list[str]:
    """Those to which the pick gives parameters that some of the old calls may not suit."""
    if not language_of(file.path).parameters:
        return []
    before, after = source_file(file.path, file.ours), source_file(file.path, file.result)
    found = []
    for name in _with_edited_heads(file):
        had, has = (_heads(name, text) for text in (file.ours, file.result))
        if set(had) <= set(has):
            continue
        old, new = signatures_in(before, name), signatures_in(after, name)
        if new and not all(any(each.extends(signature) for each in new) for signature in old):
            found.append(name)
    return found


def _with_edited_heads(file: PickedFile) -> list[str]:
    """What may be defined by lines that the pick edits. A class stands for its `__init__`."""
    text, lines = file.ours, file.ours.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    names: list[str] = []
    for start, end, _ in align.edits_between_common_ends(lines, file.result.split("\n")):
        for head in _MAY_BE_A_HEAD.finditer(text, offsets[max(start - _LONGEST_HEAD, 0)], offsets[end]):
            if (listed := ARGUMENTS.search(text, head.end())) and listed.end() >= offsets[start]:
                names += _CLASS.findall(text, 0, head.start())[-1:] if head[1] == "__init__" else [head[1]]
    return list(dict.fromkeys(names))


def _signatures(side: NameSources, name: str, qualifier: str | None) -> list[tuple[str, Signature]]:
    """Each with its file."""
    likely = [path for path in side.of(name, qualifier) if _heads(name, side.text(path))]
    return [(path, signature) for path in likely for signature in signatures_in(side.source(path), name)]


def _heads(name: str, text: str) -> list[str]:
    """The text that may define a function, as far as its parameters can reach. A class has them in `__init__`."""
    if name not in text:
        return []
    heads = []
    for head in re.finditer(rf"{re.escape(name)}\s*{ARGUMENTS.pattern}", text):
        if not _BEFORE_A_CALL.search(text[max(head.start() - _LOOK_BEHIND, 0) : head.start()]):
            heads.append(head[0])
    return [*heads, name, *_heads("def __init__", text)] if f"class {name}" in text else heads


def suits(own: Signature, meant: Signature, call: Call) -> bool:
    return own.accepts(call) and not meant.reads_differently(own, call)


def _takes(name: str, meant: Signature, call: Call, extension: str, text: str) -> bool:
    return any(suits(signature, meant, call) for signature in signatures_in(source_file(extension, text), name))
