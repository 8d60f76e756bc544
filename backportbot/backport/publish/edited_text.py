"""Renews the bot's text in a description, and keeps what people made of it.

The marker holds a digest of each block that the bot wrote. That is the base of a three-way merge.
"""

import hashlib
import re
from collections.abc import Sequence
from itertools import pairwise

from backportbot.engine.diff import align

# The blocks that go out of date, as releases wrote them whose markers hold no digests.
_UNRECORDED_OWN = re.compile(
    r"\*\*This draft holds unresolved conflicts\*\* in `.*`\. To finish it:"
    r"|The branch lacks .*\)\. To pick (?:it|them) too:"
    r"|```sh\nbackportbot (?:.* )?(?:resolve|pick) \S+ --to .*\n```"
    r"|Backport \S+(?:, \S+)*(?<=[0-9a-f])(?: as a part of effort #\d+)?"
)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def digests(text: str) -> tuple[str, ...]:
    return tuple(map(digest, _blocks(text)))


def renewed(current: str, written: Sequence[str] | None, fresh: str) -> str:
    """`written` are the digests of the bot's last text. Where both sides changed a block, both versions stay."""
    current_blocks, fresh_blocks = _blocks(current), _blocks(fresh)
    theirs, ours = list(map(digest, current_blocks)), list(map(digest, fresh_blocks))
    base = _surely_own(current_blocks, ours) if written is None else list(written)
    if theirs == base:
        return fresh

    removed: set[int] = set()
    inserted: dict[int, list[str]] = {}
    for side in (theirs, ours):
        for start, end, added in align.edits_between_common_ends(base, side):
            removed.update(range(start, end))
            already = inserted.get(start, [])
            inserted[start] = already + [block for block in added if block not in already]

    merged = []
    for position in range(len(base) + 1):
        merged += inserted.get(position, [])
        if position < len(base) and position not in removed:
            merged.append(base[position])
    texts = dict(zip(theirs + ours, current_blocks + fresh_blocks, strict=True))
    return "\n\n".join(texts[block] for block in merged)


def _surely_own(blocks: Sequence[str], fresh: Sequence[str]) -> list[str]:
    """With no record, a block counts as a person's unless the bot writes it again, or it is one of its set phrases."""
    found = list(map(digest, blocks))
    differing = {n for start, end, _ in align.edits_between_common_ends(found, fresh) for n in range(start, end)}
    return [found[n] for n, block in enumerate(blocks) if n not in differing or _UNRECORDED_OWN.fullmatch(block)]


def _blocks(text: str) -> list[str]:
    """The text, cut at the blank lines between Markdown's blocks. A list or a fence stays whole."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", text)
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    starts = {token.map[0] for token in tokens if token.map and token.level == 0}
    cuts = sorted(start for start in starts if start and not lines[start - 1].strip())
    blocks = ("\n".join(lines[start:end]).strip("\n").rstrip() for start, end in pairwise([0, *cuts, len(lines)]))
    return [block for block in blocks if block]
