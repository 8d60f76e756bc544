"""Another repository's numbers, and words that only look like ours."""

import pytest

from tests.world import lines


def test_no_server_hears_what_an_unpublished_message_names(world):
    (world.clone / "a.txt").write_text(lines("a", l3="fixed"))
    world.git("commit", "-qam", "Check the length\n\nFixes: private/advisory#1")
    assert world.pick("HEAD", "--local").statuses == ["clean"]
    assert "advisory" not in str(world.server.log)


def test_another_projects_number_makes_no_follow_up_and_costs_no_request(world):
    fix = world.fix()
    world.commit("main", f"Bump lib\n\nIt mends a regression from else/lib#{fix.number}.", {"b.txt": "lib\n"})
    assert world.run("check", fix.number, "--to", "rel").row["follow_ups"] == []
    assert not [exchange for exchange in world.server.log if "else/lib" in exchange.path]


def test_a_branch_that_is_named_like_a_reference(world):
    world.fix()
    world.cut("gh-1", "refs/heads/rel")
    world.commit("gh-1", "Other work", {"b.txt": lines("b", l3="other")})
    assert world.run("check", "gh-1", "--to", "rel").row["title"] == "Other work"


@pytest.mark.parametrize("fragment", ["changelogs/fragments/fix.yml", "CHANGELOG.yaml"])
def test_a_backport_needs_no_entry_that_is_kept_as_data(world, fragment):
    fix = world.merged("Fix a", {"a.txt": lines("a", l3="fixed"), fragment: "bugfixes:\n  - Mended a.\n"})
    world.commit("rel", "Mend it here too", {"a.txt": lines("a", l3="fixed")})
    assert world.run("check", fix.number, "--to", "rel").statuses == ["present"]
