"""How far a pick may go to settle conflicts, and whom its result is for."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from backportbot.config import ConflictSettings
from backportbot.engine.checks.rules import Rule, RuleKind, rules_of_kind

_LAST_RESORTS = rules_of_kind(RuleKind.LAST_RESORT)


class Purpose(Enum):
    BACKPORT = auto()
    FORECAST = auto()  # only the status is used, so the first doubt settles it
    TRIAL = auto()  # other changes are tried on top of it, so it gets its fix-ups and meets no guard
    BY_HAND = auto()  # a person goes on from here, and is better served by markers than by a last resort
    REPLAY = auto()  # it shows what the bot makes of a commit unaided, so it reads no pull request


@dataclass(frozen=True)
class Strategy:
    purpose: Purpose = Purpose.BACKPORT
    keeps_markers: bool = False  # a conflict that is left is committed with its markers, and the series goes on
    rules: frozenset[Rule] = frozenset(Rule)

    def allows(self, *rules: Rule) -> bool:
        return self.rules.issuperset(rules)

    @property
    def has_last_resorts(self) -> bool:
        return bool(self.rules & _LAST_RESORTS)

    def without(self, *rules: Rule) -> "Strategy":
        return replace(self, rules=self.rules.difference(rules))

    def without_last_resorts(self) -> "Strategy":
        return self.without(*_LAST_RESORTS)

    def only_marking(self) -> "Strategy":
        return self.without(*Rule)

    def within(self, settings: ConflictSettings) -> "Strategy":
        """Less the rules that the config or the purpose forbids."""
        if not settings.resolve:
            return self.only_marking()
        if not settings.last_resort or self.purpose is Purpose.BY_HAND:
            return self.without_last_resorts()
        return self

    def with_every_guard(self) -> "Strategy":
        """For a result that is compared with another."""
        return replace(self, purpose=Purpose.BACKPORT) if self.purpose in (Purpose.FORECAST, Purpose.TRIAL) else self

    @property
    def is_forecast(self) -> bool:
        return self.purpose is Purpose.FORECAST


USUAL = Strategy()
