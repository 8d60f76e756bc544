"""The heading that a change stands under in the release notes."""

import re
from collections.abc import Sequence

from backportbot.changes.categorising.evidence import Described
from backportbot.changes.categorising.vocabulary import is_ci
from backportbot.config import Config
from backportbot.conventions import advisories, categories, prefixes
from backportbot.conventions.categories import has_label, has_word
from backportbot.conventions.prefixes import Kind
from backportbot.engine.source.roles import FileRoles
from backportbot.model.verdicts import Security

OTHER = "other"
_DEPENDENCY = re.compile(
    r"\(deps[\w-]*\)|\b(?:bump|upgrade|update) \S+ (?:from \S+ )?to v?\d|\bdependenc(?:y|ies)\b", re.I
)
_OWN_VERSION = re.compile(r"(?:\w+ )*version\b", re.I)
# The words of a quoted title describe what is taken away. A revert of a revert brings it back.
_REVERT = re.compile(r"(?:\[[^\]]*\] *|\w+: )*revert(?:s|ed)?\b(?!\W*revert\b)", re.I)
_TEST_WORDS = ("ci", "test", "tests", "flaky", "benchmarks")
_SPEED_WORDS = ("perf", "performance", "speed*", "faster", "optimi*", "overhead", "latency", "cache", "caching")
_UPKEEP_WORDS = (
    *("chore", "refactor*", "clean up", "cleanup*", "lint*", "typo*", "renam*", "remov*", "drop", "deprecat*"),
    *("simplif*", "move", "replac*", "switch", "migrat*", "revert", "unused", "style"),
)
_FEATURE_WORDS = ("feat", "add", "adds", "added", "adding", "support*", "implement*", "introduc*", "allow*", "enabl*")
_IMPROVEMENT_WORDS = ("improv*", "enhanc*", "extend*", "better", "updat*", "use", "make", "reduc*", "increas*")
_DECLARED = {
    Kind.FIX: "fixes",
    Kind.FEATURE: "features",
    Kind.PERFORMANCE: "performance",
    Kind.DEPENDENCY: "dependencies",
    Kind.TEST: "tests",
    Kind.CI: "tests",
    Kind.DEPRECATION: "upkeep",
    Kind.RELEASE: "upkeep",
    Kind.UPKEEP: "upkeep",
}


def in_order(config: Config) -> list[str]:
    first = ["security", "fixes", "reverts", "features", "performance", "improvements"]
    return list(dict.fromkeys([*first, *config.categories, "dependencies", "tests", "upkeep", OTHER]))


def heading(config: Config, change: Described, about: Sequence[str], security: Security) -> str:
    """The first that fits: security, a category that it is `about`, then what kind of change it is."""
    title, description, labels, paths = change
    roles, declared = FileRoles(config.conflicts), prefixes.read(title).kind
    besides_news = [path for path in paths if not roles.is_changelog(path)]
    testing = {path for path in besides_news if roles.is_test(path) or is_ci(path)}
    code = [path for path in besides_news if path not in testing and not roles.is_optional(path)]
    is_dependency = bool(_DEPENDENCY.search(title) and not _OWN_VERSION.match(title)) or has_label(
        labels, ["dependencies"]
    )
    # A document may be about security, and a dependency's update may be for an advisory of that project.
    if security.is_fix or (security.is_possible and code) or (is_dependency and advisories.ids(title)):
        return "security"
    if declared is Kind.REVERT or _REVERT.match(title):
        return "reverts"
    if about:
        return about[0]
    if paths and not besides_news:
        return "upkeep"
    if is_dependency:
        return "dependencies"
    only_tests = besides_news and testing.issuperset(besides_news)
    if only_tests:
        return "tests"
    if declared in _DECLARED and not has_label(labels, config.sweep.fix_labels):
        return _DECLARED[declared]
    kinds = {
        "fixes": categories.is_fix(config.sweep, title, labels, ""),
        "performance": has_word(title, _SPEED_WORDS) or has_label(labels, ["performance"]),
        "features": has_word(title, _FEATURE_WORDS) or has_label(labels, ["feature", "enhancement"]),
        "upkeep": has_word(title, _UPKEEP_WORDS),
    }
    guesses = {
        "fixes": categories.is_fix(config.sweep, title, labels, description),
        "tests": has_word(title, _TEST_WORDS),
        "improvements": has_word(title, _IMPROVEMENT_WORDS),
    }
    return next(filter(kinds.get, kinds), None) or next(filter(guesses.get, guesses), OTHER)
