import pytest

from backportbot import config
from backportbot.engine.checks.rules import Rule
from backportbot.engine.resolve.strategy import USUAL, Purpose, Strategy

LAST_RESORTS = {Rule.OVERRIDDEN, Rule.FILE_ABSENT, Rule.DELETED}


@pytest.mark.parametrize(
    ("purpose", "settings", "forbidden"),
    [
        (Purpose.BACKPORT, "", set()),
        (Purpose.FORECAST, "", set()),
        (Purpose.BY_HAND, "", LAST_RESORTS),
        (Purpose.BACKPORT, "last_resort = false", LAST_RESORTS),
        (Purpose.BACKPORT, "resolve = false", set(Rule)),
    ],
)
def test_the_config_and_the_purpose_take_rules_away(purpose, settings, forbidden):
    conflicts = config.load(f"[conflicts]\n{settings}".encode()).conflicts
    assert set(Rule) - Strategy(purpose).within(conflicts).rules == forbidden


@pytest.mark.parametrize(
    ("off", "status"), [(Rule.ADJACENT, "conflict"), (Rule.SORTED, "resolved")], ids=["needed", "not needed"]
)
def test_a_rule_that_is_switched_off_settles_nothing(histories, off, status):
    start, own, fix = ({"a.cfg": text} for text in ("one\ntwo\n", "uno\ntwo\n", "one\ndos\n"))
    assert histories.play(start, branch=[own], fix=fix, strategy=USUAL.without(off))[0] == status
