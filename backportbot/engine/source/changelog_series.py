"""Which release series a changelog's entries are for. A trunk's changelog often holds those of every series."""

from collections.abc import Sequence

from backportbot.conventions import versions
from backportbot.engine.source import changelog
from backportbot.engine.source.changelog import ChangelogRelease

Series = tuple[int, ...]


def series_of(release: ChangelogRelease) -> Series:
    """Empty where the heading has no version. A package's stanzas follow one another, whatever their versions."""
    version = None if release.is_stanza else changelog.version_in(release.name)
    return versions.numbers_in(version)[:2] if version else ()


def own_series(branch: Sequence[ChangelogRelease]) -> Series:
    return next(filter(None, map(series_of, branch)), ())


def is_newer_series(
    release: ChangelogRelease, trunk: Sequence[ChangelogRelease], branch: Sequence[ChangelogRelease]
) -> bool:
    """Whether its series has had releases that the branch knows nothing of. A first one may be the branch's next."""
    series, own = series_of(release), own_series(branch)
    if not own or series <= own or series in map(series_of, branch):
        return False
    return any(series_of(other) == series and other.name != release.name for other in trunk)


def edited_for_others(base: str, theirs: str, own: Series, *, may_release: bool) -> list[str]:
    """The releases that a change edits, if each is of another series than `own`, and none is the trunk's next.

    With `may_release`, a new and dated heading at the top has shipped, and is no longer the next.
    """
    before, after = changelog.releases(base), changelog.releases(theirs)

    def words(release: ChangelogRelease) -> str:
        return "".join(release.heading + release.body).strip()

    def is_own(release: ChangelogRelease) -> bool:
        return series_of(release)[: len(own)] == own[:2]

    def is_next(release: ChangelogRelease) -> bool:
        has_shipped = release.is_dated and not release.is_open and all(release.name != each.name for each in before)
        return release is after[1] and not (may_release and has_shipped)

    unchanged = set(map(words, before))
    edited = [release for release in after if words(release) not in unchanged]
    is_for_others = all(series_of(each) and not is_own(each) and not is_next(each) for each in edited)
    # A branch may be numbered in another way than the releases.
    return [each.name for each in edited] if edited and is_for_others and any(map(is_own, after)) else []
