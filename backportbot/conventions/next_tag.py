"""A branch's next tag, spelt as the project spells its tags. It never goes backwards, and in doubt there is none."""

import re
from collections.abc import Collection, Iterable

from backportbot.conventions import tags, versions
from backportbot.conventions.versions import Numbers, Version, parse

_USUAL_WIDTH = 3  # major, minor and patch
_USUAL_CANDIDATE = "-rc1"
_LEADING_VERSION = re.compile(r".*?\d+(?:[._]\d+)+")
_LETTERED = re.compile(r"(.*?\d+(?:[._]\d+)+)(?:[a-z]{1,2}|[-._]?(?:p|u|sp|sr|patch)\d+)", re.I)


def is_prerelease(name: str) -> bool:
    version = parse(name)
    return version is not None and not version.is_stable


def is_of_series(name: str, branch: str) -> bool:
    """Whether a tag may be one of this branch's, going by their numbers."""
    version, series = parse(name), versions.series(branch)[:2]
    return not version or version.numbers[: len(series)] == series


def following(
    branch: str,
    last: str | None,
    held: Collection[str],
    every: Iterable[str],
    others: Collection[str],
    *,
    candidate: bool,
) -> str | None:
    """`last` is the branch's last release, `held` the tags in its history, and `others` the other branches."""
    series, held = versions.series(branch), set(held)
    known = _of_same_product(every, parse(last or ""), series)
    own = [version for version in known if str(version) in held and is_of_series(str(version), branch)]
    newest = own[-1] if own else None
    if (not newest and not series) or (newest and any(_is_lettered_patch(name, newest) for name in held)):
        return None
    stable = [version for version in known if version.is_stable]
    width = len(stable[-1].numbers) if stable else _USUAL_WIDTH
    numbers = _padded(series, width)
    if newest:
        numbers = max(numbers, _after(newest, series, others, width))
    coming = _spelt(numbers, newest or (known[-1] if known else None), stable, branch)
    if not coming:
        return None
    if candidate:
        coming = _as_candidate(coming, known)
    unread = [version for version in map(_leading_version, held) if version and is_of_series(str(version), branch)]
    if _is_overtaken(coming, known) or any(_may_be_later(version, coming, is_first=not newest) for version in unread):
        return None
    return str(coming)


def _of_same_product(names: Iterable[str], last: Version | None, series: Numbers) -> list[Version]:
    """Lowest first. Before a branch's first release, the product is the one with the plainest tags."""
    found = versions.lowest_first([version for version in map(parse, names) if version and not version.is_development])
    model = last or min(reversed(found), key=lambda version: (len(version.product), version.is_dated), default=None)
    if not model:
        return []
    found = [version for version in found if version.product == model.product]
    is_dated = versions.are_dated(series) if series else model.is_dated
    return [version for version in found if version.is_dated == is_dated] or found


def _after(newest: Version, series: Numbers, others: Collection[str], width: int) -> Numbers:
    numbers = newest.numbers
    if not newest.is_stable:
        return _padded(numbers, width)
    # v1.x makes 1.9.0 once 1.8's patches have a branch of their own.
    if len(series) == 1 and any(versions.series(other)[:2] == numbers[:2] for other in others):
        return _padded((numbers[0], numbers[1] + 1), len(numbers))
    if numbers == series[:2]:
        return (*numbers, 1)
    return (*numbers[:-1], numbers[-1] + 1)


def _spelt(numbers: Numbers, model: Version | None, stable: list[Version], branch: str) -> Version | None:
    if not model:
        return Version("v" if branch.startswith("v") else "", "0.0").with_numbers(numbers)
    if model.build:
        return None  # after 1.2.3+k3s1 comes 1.2.3+k3s2 or 1.2.4+k3s1, and only a person knows which
    # A prerelease does not show that the project's releases end in ".Final".
    if not model.is_stable and stable and stable[-1].label:
        model = stable[-1]
    return model.with_numbers(numbers)


def _as_candidate(final: Version, known: list[Version]) -> Version:
    """The one after this version's last, or else spelt and counted like the first of the latest version's."""
    candidates = [version for version in known if version.is_candidate]
    if not candidates:
        return final.with_stage(_USUAL_CANDIDATE, 1)
    if own := [version for version in candidates if version.significant_numbers == final.significant_numbers]:
        return own[-1].with_stage(own[-1].stage, own[-1].serial + 1)
    model = next(version for version in candidates if version.numbers == candidates[-1].numbers)
    # Where 7.2-rc1 led to 7.2.0, 7.4-rc1 leads to 7.4.0.
    if len(final.significant_numbers) <= len(model.numbers):
        final = final.with_numbers(final.numbers[: len(model.numbers)])
    return final.with_stage(model.stage, min(model.serial, 1))


def _is_overtaken(coming: Version, known: list[Version]) -> bool:
    """Whether a later patch of the same series is out, on this branch or beside it."""
    series = coming.numbers[: max(len(coming.numbers) - 1, 1)]
    if not coming.is_stable and len(coming.numbers) < _USUAL_WIDTH:
        series = coming.numbers
    return any(version.is_stable and version.numbers[: len(series)] == series and coming < version for version in known)


def _leading_version(name: str) -> Version | None:
    """Of a tag that we cannot read to its end, such as v1.2.3-ee."""
    leading = None if parse(name) else _LEADING_VERSION.match(name)
    return parse(leading[0]) if leading else None


def _may_be_later(unread: Version, coming: Version, *, is_first: bool) -> bool:
    """Where a series has no tag that we can read, nothing shows which prefix is the product's."""
    is_rival = unread.product == coming.product or (is_first and not tags.is_by_product(unread))
    return is_rival and unread.significant_numbers >= coming.significant_numbers


def _is_lettered_patch(name: str, newest: Version) -> bool:
    """Whether the newest release was followed by one such as 1.1.1w or 4.2.8p15, which its numbers do not count."""
    found = None if parse(name) else _LETTERED.fullmatch(name)
    version = parse(found[1]) if found else None
    return bool(version and version.product == newest.product and version.numbers == newest.numbers)


def _padded(numbers: Numbers, width: int) -> Numbers:
    return numbers + (0,) * (width - len(numbers))
