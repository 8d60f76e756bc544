"""What a project's own title prefixes say of a change: `BLD:`, `fix(build):`, `[CRT]`, `Area: …`."""

import re
from enum import StrEnum, auto
from typing import NamedTuple

from backportbot.conventions.patterns import compiled_on_use


class Kind(StrEnum):
    """Where a title gives several, as `BUG, DOC:` does, the first of these leads."""

    SECURITY = auto()
    REVERT = auto()
    FIX = auto()
    FEATURE = auto()
    PERFORMANCE = auto()
    DEPRECATION = auto()
    DEPENDENCY = auto()
    BUILD = auto()
    DOCS = auto()
    TYPING = auto()
    TEST = auto()
    CI = auto()
    RELEASE = auto()
    UPKEEP = auto()


_SPELLINGS = {
    Kind.SECURITY: "security sec",
    Kind.REVERT: "revert rev",
    Kind.FIX: "fix fixes fixed bug bugs bugfix bugfixes hotfix regression",
    Kind.FEATURE: "feat feature features enh enhancement new",
    Kind.PERFORMANCE: "perf performance",
    Kind.DEPRECATION: "depr deprecation deprecate",
    Kind.DEPENDENCY: "deps depsdev dependency dependencies",
    Kind.BUILD: "build builds bld cmake make makefile meson bazel configure packaging wheel wheels whl",
    Kind.DOCS: "doc docs documentation docstring docstrings readme tutorial tutorials website man",
    Kind.TYPING: "typ typing",
    Kind.TEST: "test tests testing tst unittest unittests flaky bench benchmark benchmarks",
    Kind.CI: "ci gha",
    Kind.RELEASE: "rel release",
    Kind.UPKEEP: "chore maint mnt maintenance refactor refactoring cleanup cln style sty lint nfc",
}
_KINDS = {word: kind for kind, words in _SPELLINGS.items() for word in words.split()}
# One name may have two words, as in `Bug fix:`. More are a sentence that happens to hold a colon.
_NAME = r"[\w.+*-]{1,30}(?: [\w.+-]{1,30})?"
_PREFIX = compiled_on_use(
    r"\s*(?:\[(?P<tag>[^\[\]]{1,60})\]:?"
    rf"|(?P<names>{_NAME}(?:(?:, ?|/| [&/] ){_NAME}){{0,6}})(?:\((?P<scope>[^()]{{0,60}})\))?!?:(?=\s|[A-Z][a-z]))"
)
_BETWEEN_NAMES = compiled_on_use(r"[,/&|]")


class Prefixes(NamedTuple):
    kinds: frozenset[Kind]
    areas: tuple[str, ...]  # the other names, in lower case
    rest: str  # the title without its prefixes

    @property
    def kind(self) -> Kind | None:
        return next((kind for kind in Kind if kind in self.kinds), None)


def read(title: str) -> Prefixes:
    names: list[str] = []
    end = 0
    while prefix := _PREFIX.match(title, end):
        for group in filter(None, prefix.groups()):
            names += filter(None, map(str.strip, _BETWEEN_NAMES.split(group.casefold())))
        end = prefix.end()
    kinds = {name: _KINDS.get(re.sub(r"[ _-]", "", name)) for name in names}
    areas = tuple(name for name, kind in kinds.items() if not kind)
    return Prefixes(frozenset(filter(None, kinds.values())), areas, title[end:].strip())
