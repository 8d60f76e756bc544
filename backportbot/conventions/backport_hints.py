"""The looser ways in which a pull request names what it backports. They count only while it is open."""

import re
from collections.abc import Iterator
from functools import lru_cache

from backportbot.conventions import references
from backportbot.conventions.backport_claims import PICKING
from backportbot.conventions.checklist_lines import ListRow
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import Reference, ReferenceKind
from backportbot.dialects import NUMBER
from backportbot.render import markdown

_LONGEST_LINE = 1_000
_UNDOES = compiled_on_use(r"(?:\[[^\]]*\]:? *)*revert", re.I)
_INTRODUCES = compiled_on_use(
    rf"\b(?:{PICKING}|(?:port(?:ed)?|version) (?:of|from)|same as|PR-URL"
    r"|(?:original|upstream|source|trunk|main|master)(?: PRs?| pull requests?| commits?| change| fix|(?=:)))",
    re.I,
)
# What follows one of these is something other than a source.
_TURNS_AWAY = compiled_on_use(
    r"\b(?:not?|never|without|except|exclud\w+|skip\w*|drop(?:ped)?|omit\w*|need(?:s|ed)?|require[sd]?|prerequisite|prepar\w+|unblocks?|depends|blocked"
    r"|after|before"
    r"|should|will|todo|pending|remaining|failed|partial(?:ly)?|part of|revert\w*|follow\w*|related|see|unlike|effort"
    r"|track\w+|introduced|caused|broken|regress\w+|supersedes|replaces|intervention|non-merged|unmerged)\b|n't\b",
    re.I,
)
_CLOSES = compiled_on_use(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|issues?):? *[(\[]?$", re.I)
_LEFT_OUT = compiled_on_use(r"\b(?:dropped|skipped|omitted|excluded|not (?:included|backported|needed)|todo)\b", re.I)
_BATCH = compiled_on_use(rf"\b(?:{PICKING}|roll-?ups?)\b", re.I)
_REACH = 50  # characters between the words and the reference that they introduce
_BARE_NUMBER = compiled_on_use(
    rf"\b{PICKING} (?:of )?(?:PR ?)?({NUMBER})(?![./-]\w)(?= (?:to|for|into|on)\b|:|$)", re.I
)
_IN_BRANCH = compiled_on_use(
    rf"(?:{PICKING}|\bbp|\bcp)(?:[-_/]of)?[-_/]?(?:#?({NUMBER})(?![.-]\d)|([0-9a-f]{{7,40}})\b)|(?:\b[pm]r[-_/]?|#)({NUMBER})",
    re.I,
)
_LABELLED_BLOCK = compiled_on_use(r"^```upstream-prs\s([\d\s]{1,5000})```", re.M)


@lru_cache(maxsize=256)  # a pull request is asked about once for each change
def named_by(title: str, body: str, head: str, base: str) -> tuple[Reference, ...]:
    title = markdown.one_line(title)[:_LONGEST_LINE]
    if undoes(title):
        return ()
    lines = [line[:_LONGEST_LINE] for _, line in markdown.spoken_lines(body, keeping=references.is_commit)]
    introduced = [found for line in (title, *lines) for found in _introduced(line)]
    listed = _listed(lines, is_batch=bool(_BATCH.search(title)))
    in_block = [
        Reference(ReferenceKind.PULL, number) for block in _LABELLED_BLOCK.findall(body) for number in block.split()
    ]
    return (*_in_title(title), *introduced, *listed, *in_block, *_in_branch(head.replace(base, "")))


def undoes(title: str) -> bool:
    return bool(_UNDOES.match(title.strip()))


def _in_title(title: str) -> Iterator[Reference]:
    """A picked squash keeps its `(#12)`. In a title about backporting, any number is meant."""
    is_about_picking = _BATCH.search(title)
    for found in references.find(title):
        before = title[: found.start]
        is_bracketed = before.endswith("(") and title[found.end :].startswith(")")
        if (is_bracketed or is_about_picking) and not _is_aside(before[-20:]):
            yield found
    yield from (Reference(ReferenceKind.PULL, number) for number in _BARE_NUMBER.findall(title))


def _introduced(line: str) -> Iterator[Reference]:
    """`Original PR: #12`, or `This backports the parser fix from #12 and #13`."""
    for sentence in re.split(r"[.;!] ", line):
        words = _INTRODUCES.search(sentence)
        if not words or _TURNS_AWAY.search(sentence[: words.start()]) or sentence.rstrip().endswith("?"):
            continue
        reached = words.end()
        for found in (found for found in references.find(sentence) if found.start >= words.end()):
            between = sentence[reached : found.start]
            if len(between) > _REACH or _is_aside(between):
                break
            reached = found.end
            yield found


def _listed(lines: list[str], *, is_batch: bool) -> Iterator[Reference]:
    """A batch also lists what it leaves out: unticked, or under a heading that says so."""
    is_carried = is_about_picking = is_batch
    for row in map(ListRow.of, lines):
        found = references.find(row.rest)
        if row.is_item or (found and not found[0].start):
            is_included = (row.is_ticked and is_about_picking) if row.has_box else is_carried
            if is_included and not row.is_struck and not row.is_nested:
                yield from _subjects(row.rest, found)
        elif _INTRODUCES.search(row.rest) or _TURNS_AWAY.search(row.rest) or _CLOSES.search(row.rest):
            is_about_picking = is_batch or bool(_INTRODUCES.search(row.rest))
            is_carried = not _is_aside(row.rest)
        elif row.rest.startswith("#") or row.rest.rstrip("*_").endswith(":"):
            is_carried = is_about_picking = is_batch


def _subjects(item: str, found: list[Reference]) -> list[Reference]:
    """An item starts with its change, or ends with it after the title."""
    if not found:
        return []
    if leading := references.leading(item):
        return [] if _LEFT_OUT.search(item) else leading
    last = found[-1]
    is_at_end = not re.search(r"\w", re.sub(r"(?:by )?@[\w-]+", "", item[last.end :]))
    return [last] if is_at_end and not _is_aside(item[: last.start][-15:]) else []


def _in_branch(name: str) -> Iterator[Reference]:
    if re.search(rf"{PICKING}|\b[bc]p\b", name, re.I):
        for number, commit, of_pull in _IN_BRANCH.findall(name[:255]):
            yield Reference(ReferenceKind.COMMIT if commit else ReferenceKind.PULL, number or of_pull or commit.lower())


def _is_aside(before: str) -> bool:
    return bool(_TURNS_AWAY.search(before) or _CLOSES.search(before))
