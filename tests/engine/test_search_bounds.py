"""Past its bound, a search gives the weaker answer."""

import pytest

from backportbot import config, limits
from backportbot.engine.causes.prerequisites import PrerequisiteSearch
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve import by_syntax
from backportbot.engine.source.roles import FileRoles


@pytest.mark.parametrize(("path", "entries", "needed"), [("NEWS.md", 2, 2), ("NEWS.md", 3, None), ("a.txt", 3, 3)])
def test_no_chain_of_prerequisites_is_followed_through_a_busy_changelog(histories, monkeypatch, path, entries, needed):
    monkeypatch.setattr(limits, "BUSY_CHANGELOG_COMMITS", 2)
    first, *later = ({path: "".join(f"- entry {n}\n" for n in range(count + 1))} for count in range(entries + 2))
    repository, tip = histories.repository, histories.commit(None, first)
    fix, roles = histories.chain(tip, *later), FileRoles(config.load(b"").conflicts)
    search = PrerequisiteSearch(Picker(repository), Patches(repository), roles, [fix], tip, repository.snapshot(tip))
    found = search.smallest(5)
    assert (found and len(found)) == needed


@pytest.mark.parametrize(("items", "is_merged"), [(20, True), (2_000, False)])
def test_a_list_that_gains_very_many_items_is_not_merged_by_syntax(items, is_merged):
    def module(step, separator):
        return "NAMES = [\n    " + separator.join(f"item_{n:04}" for n in range(0, items, step)) + ",\n]\n"

    merged = by_syntax.merge("names.py", module(2, ",\n    "), module(2, ", "), module(1, ",\n    "))
    assert merged == (module(1, ", ") if is_merged else None)
