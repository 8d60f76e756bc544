"""Merges a file by its syntax tree: definitions, statements, arguments and entries, in the branch's own layout."""

from collections import Counter
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from backportbot import limits
from backportbot.engine.diff import align
from backportbot.engine.diff.indentation import reindented
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.engine.diff.token_merge import merge_tokens
from backportbot.engine.resolve.aligned_hunk import Clash
from backportbot.engine.source import trees
from backportbot.engine.source.file import is_damaged, source_file
from backportbot.engine.source.trees import COMMENT, ITEM, Piece

_POSITIONAL = ("argument", "parameter")  # lists whose order has a meaning
_SORTED_FROM = 3  # items; fewer are in order by chance


class _Placed(NamedTuple):
    piece: Piece
    text: str
    is_new: bool = False


@lru_cache(maxsize=16)  # a file is merged again when the last resorts have their turn
def merge(path: str, base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits, all of them, or None."""
    old, own, new = (trees.tree_of(source_file(path, text)) for text in (base, ours, theirs))
    if not (old and own and new):
        return None
    try:
        merged = trees.as_text(own.source[: own.start] + _merge(old, own, new) + own.source[own.end :])
    except (Clash, RecursionError):
        return None
    return None if is_damaged(path, base, ours, theirs, merged) else merged


def _merge(base: Piece, ours: Piece, theirs: Piece) -> str:
    if theirs.text in (base.text, ours.text):
        return ours.text
    if base.text == ours.text:
        return reindented(theirs.text, theirs.indent, ours.indent)
    if not (base.children and ours.children and theirs.children) or len({base.kind, ours.kind, theirs.kind}) > 1:
        return _merge_leaves(base, ours, theirs)
    # A list that only the fix has spread over several lines, or gathered on one, is laid out as the fix does.
    if _is_wrapped(base) == _is_wrapped(ours) != _is_wrapped(theirs) and _has_commas(theirs):
        return reindented(_merge_children(base, theirs, ours), theirs.indent, ours.indent)
    return _merge_children(base, ours, theirs)


def _merge_leaves(base: Piece, ours: Piece, theirs: Piece) -> str:
    if base.tokens == ours.tokens and "\n" not in ours.text:
        return reindented(theirs.text, theirs.indent, ours.indent)
    merged = merge_tokens(ThreeWay(base.text, ours.text, theirs.text))
    if merged is None:
        raise Clash
    return merged


def _merge_children(base: Piece, ours: Piece, theirs: Piece) -> str:
    in_ours, in_theirs = _match(base.children, ours.children), _match(base.children, theirs.children)
    if list(in_theirs.values()) != sorted(in_theirs.values()):
        raise Clash  # the fix reorders them
    edited = len(base.children) + len(theirs.children) - 2 * len(in_theirs)
    if edited * (len(ours.children) + len(theirs.children)) > limits.PLACINGS_BY_SYNTAX:
        raise Clash  # finding the place and the separator of each reads all the others
    placed = {piece: _Placed(piece, piece.text) for piece in ours.children}
    twins: dict[Piece, Piece] = {}  # the fix's pieces, and the branch's
    for n, old in enumerate(base.children):
        own = ours.children[in_ours[n]] if n in in_ours else None
        new = theirs.children[in_theirs[n]] if n in in_theirs else None
        if own and new:
            twins[new], placed[own] = own, _Placed(own, _merge(old, own, new))
        elif (kept := own or new) and kept.tokens != old.tokens:
            raise Clash  # one side edits what the other lacks
        elif own:
            del placed[own]
    result = list(placed.values())
    old_in_ours, old_in_theirs = set(in_ours.values()), set(in_theirs.values())
    branch_only = [piece for n, piece in enumerate(ours.children) if n not in old_in_ours]
    for n, new in enumerate(theirs.children):
        if n in old_in_theirs:
            continue
        twins[new] = _already_there(new, branch_only) or new
        if twins[new] is new:
            text = reindented(new.text, theirs.indent, ours.indent)
            result.insert(_place(n, theirs, twins, result), _Placed(new, text, is_new=True))
    head, tail = ours.source[ours.start : ours.children[0].start], ours.source[ours.children[-1].end : ours.end]
    return head + _joined(result, ours, theirs) + tail


def _match(base: list[Piece], other: list[Piece]) -> dict[int, int]:
    """By name where pieces have one, then by likeness in order, then by position."""
    keys, other_keys = _unique_keys(base), _unique_keys(other)
    named = {n: other_keys[key] for key, n in keys.items() if key in other_keys}
    taken = set(named.values())
    alike = {n: m for n, m in _paired_in_order(base, other, named).items() if n in named or m not in taken}
    pairs = {n: m for n, m in alike.items() if not _are_strangers(base[n], other[m])} | named
    for start, end, low, high in align.gaps(alike, len(base), len(other)):
        if end - start != high - low:
            continue
        for n, m in zip(range(start, end), range(low, high), strict=True):
            is_free = n not in pairs and m not in taken
            if is_free and base[n].role == other[m].role and not _are_strangers(base[n], other[m]):
                pairs[n] = m
    return dict(sorted(pairs.items()))


def _paired_in_order(base: list[Piece], other: list[Piece], named: dict[int, int]) -> dict[int, int]:
    """Pieces that are paired by name get one mark for a text, so they anchor the rest and need not be read."""
    marks = {n: f"\0{n}named" for n in named}
    other_marks = {m: marks[n] for n, m in named.items()}
    return align.pair_lines(
        [marks.get(n) or piece.tokens for n, piece in enumerate(base)],
        [other_marks.get(m) or piece.tokens for m, piece in enumerate(other)],
    )


def _are_strangers(one: Piece, other: Piece) -> bool:
    """Two definitions with different names are one only if nothing else differs."""
    if not one.key or not other.key or one.key == other.key:
        return False
    return one.tokens.replace(one.key, "") != other.tokens.replace(other.key, "")


def _unique_keys(pieces: list[Piece]) -> dict[str, int]:
    count = Counter(piece.key for piece in pieces)
    return {piece.key: n for n, piece in enumerate(pieces) if piece.key and count[piece.key] == 1}


def _already_there(new: Piece, branch_only: list[Piece]) -> Piece | None:
    same = next((piece for piece in branch_only if piece.tokens == new.tokens), None)
    if same:
        branch_only.remove(same)
    elif new.key and any(piece.key == new.key for piece in branch_only):
        raise Clash
    return same


def _place(n: int, theirs: Piece, twins: dict[Piece, Piece], result: list[_Placed]) -> int:
    """Where the fix's nth piece goes: beside its nearest neighbour that the branch has, or where it sorts."""
    positions = {each.piece: position for position, each in enumerate(result)}
    present = [positions.get(twins[piece]) if piece in twins else None for piece in theirs.children]
    after = next((position + 1 for position in reversed(present[:n]) if position is not None), 0)
    before = next((position for position in present[n + 1 :] if position is not None), len(result))
    if before <= after:
        return after
    new, between = theirs.children[n], [each.piece for each in result[after:before]]
    if _is_in_sorted_run(n, theirs) and all(piece.kind == new.kind for piece in between):
        return after + sum(piece.text.casefold() < new.text.casefold() for piece in between)
    follows = n > 0 and present[n - 1] is not None
    precedes = n + 1 == len(present) or present[n + 1] is not None
    return after if follows and not precedes else before


def _is_in_sorted_run(n: int, parent: Piece) -> bool:
    runs = (list(run) for _, run in groupby(parent.children, key=lambda piece: piece.kind))
    items = [piece.text.casefold() for piece in next(run for run in runs if parent.children[n] in run)]
    is_positional = any(word in parent.kind for word in _POSITIONAL)
    return not is_positional and len(items) >= _SORTED_FROM and items == sorted(items)


def _joined(result: list[_Placed], ours: Piece, theirs: Piece) -> str:
    own = {(one, other): gap for one, gap, other in ours.gaps}
    neighbours = pairwise(each.piece for each in result)
    gaps = [own[pair] if pair in own else _new_gap(*pair, ours, theirs) for pair in neighbours]
    # A comma stands before a comment, so a piece that is put beside one may be left without its own.
    if _has_commas(theirs):
        for n, each in enumerate(result):
            if each.is_new and any(near.piece.role == COMMENT for near in result[max(n - 1, 0) : n + 2]):
                raise Clash
    return "".join(each.text + gap for each, gap in zip(result, [*gaps, ""], strict=False))


def _new_gap(left: Piece, right: Piece, ours: Piece, theirs: Piece) -> str:
    """What separates two new neighbours: in a list, as the branch separates; else as either of them was set off."""
    gaps = ours.gaps + [(one, reindented(gap, theirs.indent, ours.indent), other) for one, gap, other in theirs.gaps]
    alike = [(one, gap, other) for one, gap, other in gaps if (one.role, other.role) == (left.role, right.role)]
    before_right = [gap for _, gap, other in alike if other is right]
    after_left = [gap for one, gap, _ in alike if one is left]
    nearest = before_right + after_left
    usual_on_branch = Counter(gap for one, gap, _ in alike if one.source is ours.source)
    is_in_a_list = left.role == right.role == ITEM and (not nearest or "," in "".join(nearest))
    if is_in_a_list and usual_on_branch:
        return usual_on_branch.most_common(1)[0][0]
    if nearest:
        return nearest[0]
    if alike:
        return alike[0][1]
    beside_either = (gap for one, gap, other in gaps if (other is right or one is left) and "," not in gap)
    return next(beside_either, " ")


def _is_wrapped(piece: Piece) -> bool:
    return any("\n" in gap for _, gap, _ in piece.gaps)


def _has_commas(piece: Piece) -> bool:
    return any("," in gap for _, gap, _ in piece.gaps)
