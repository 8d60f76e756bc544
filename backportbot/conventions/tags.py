"""Which of a repository's tags are releases of the product that a branch releases."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from backportbot.conventions import versions
from backportbot.conventions.versions import Version

_BY_PRODUCTS = {"helm", "chart", "charts", "nightly", "weekly", "snapshot", "canary", "dev", "build", "docs"}


class _ReleaseLine(NamedTuple):
    """What successive releases share. Dated builds are a line apart from numbered releases."""

    product: tuple[str, ...]
    is_dated: bool


def is_by_product(version: Version) -> bool:
    """Whether a tag is for something that is shipped beside the product, such as its chart."""
    return not _BY_PRODUCTS.isdisjoint(version.product)


def of_product(names: Iterable[str], branch: str, repository: str, releasing: str | None = None) -> list[str]:
    """Those of a branch's tags that are stable releases of what the branch releases, lowest version first."""
    return list(map(str, _releases(names, branch, repository, releasing)))


def with_candidates(names: Collection[str], branch: str, repository: str) -> list[str]:
    """The same, with the product's pre-releases, and in no order."""
    stable = _releases(names, branch, repository, None)
    every = filter(None, map(versions.parse, names))
    if not stable:
        return [str(version) for version in every if not is_by_product(version)]
    return [str(version) for version in every if _line(version, repository) == _line(stable[-1], repository)]


def series_between(
    names: Iterable[str], last: str | None, branch: str, repository: str, releasing: str | None = None
) -> str | None:
    """The first release of the series before a branch's, if that came after the last release that the branch holds."""
    coming, held = versions.parse(releasing or ""), versions.parse(last or "")
    own_series = (coming.numbers if coming else versions.numbers_in(branch))[:2]
    earlier = [each for each in _releases(names, branch, repository, releasing) if each.numbers[:2] < own_series]
    if held:
        line = _line(held, repository)
        earlier = [each for each in earlier if _line(each, repository) == line and each.numbers[:2] > held.numbers[:2]]
    return next((str(each) for each in earlier if each.numbers[:2] == earlier[-1].numbers[:2]), None)


def latest_since(
    names: Iterable[str], last: str | None, branch: str, repository: str, releasing: str | None = None
) -> str | None:
    """The highest release that a branch's name allows, if that came after the last release that the branch holds."""
    coming, held, series = versions.parse(releasing or ""), versions.parse(last or ""), versions.series(branch)
    later = [each for each in _releases(names, branch, repository, releasing) if each.numbers[: len(series)] == series]
    if held:
        later = [each for each in later if _line(each, repository) == _line(held, repository) and held < each]
    return next((str(each) for each in reversed(later) if not coming or each < coming), None)


def is_newest(tag: str, names: Iterable[str], repository: str) -> bool:
    """Whether a tag is a release that no release of the same product outranks. One that is no version may be."""
    version = versions.parse(tag)
    if not version:
        return True
    others = (other for other in map(versions.parse, names) if other and other.is_stable)
    rivals = (other for other in others if _line(other, repository) == _line(version, repository))
    return version.is_stable and not any(version < rival for rival in rivals)


def _releases(names: Iterable[str], branch: str, repository: str, releasing: str | None) -> list[Version]:
    lines: dict[_ReleaseLine, list[Version]] = {}
    for name in names:
        version = versions.parse(name)
        if version and version.is_stable and name != releasing:
            lines.setdefault(_line(version, repository), []).append(version)
    coming = versions.parse(releasing or "")
    coming_line = _line(coming, repository) if coming else None
    branch_words, branch_numbers = set(versions.product_words(branch)), versions.numbers_in(branch)

    def is_named(line: _ReleaseLine) -> bool:
        return bool(line.product) and (branch_words.issuperset(line.product) or line == coming_line)

    def has_branchs_version(line: _ReleaseLine) -> bool:
        is_module = bool(line.product) and "/v" in lines[line][0].prefix  # api/v1.2.0 only follows the product
        if is_module or not branch_numbers:
            return False
        return any(version.numbers[: len(branch_numbers)] == branch_numbers for version in lines[line])

    def fit(line: _ReleaseLine) -> tuple[int, ...]:
        """The strongest sign comes first."""
        is_coming, is_plain, is_numbered = line == coming_line, not line.product, not line.is_dated
        return is_coming, is_named(line), has_branchs_version(line), is_plain, is_numbered, len(lines[line])

    eligible = [line for line in lines if is_named(line) or _BY_PRODUCTS.isdisjoint(line.product)]
    return versions.lowest_first(lines[max(eligible, key=fit)]) if eligible else []


def _line(version: Version, repository: str) -> _ReleaseLine:
    """The repository's own name before the version is as good as none."""
    is_own = version.product == versions.product_words(repository.rpartition("/")[2])
    return _ReleaseLine(() if is_own else version.product, version.is_dated)
