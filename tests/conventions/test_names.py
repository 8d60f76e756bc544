"""Branches, tags, issue titles and commands, as projects write them."""

import pytest

from backportbot.conventions import comment_commands, landing_lines, tags, titles, versions
from backportbot.model import Commit, Person


def test_release_branches_are_known_by_name():
    known = "7-1-stable REL_16_STABLE REL1_41 release/0.2.z release/8.0-staging version-15-hotfix branch/v15"
    known += " releng/14.1 release/7.0.1xx"
    assert [name for name in known.split() if not versions.is_release_branch(name)] == []
    others = "fix-1234 1234-fix-crash release-notes 2024-01-15 v3-cleanup cuda-12.1 stable"
    assert list(filter(versions.is_release_branch, others.split())) == []
    assert titles.bare("[5-1-x] [CUDA-12.1] Fix") == ("", "[CUDA-12.1] Fix")


@pytest.mark.parametrize(
    ("held", "branch", "releasing", "expected"),
    [
        ("v1.9.0 v1.10.0 v1.11.0-rc.1 api/v1.11.0 nightly-1.12", "release-1.11", None, "v1.9.0 v1.10.0"),
        ("2.3.0 2025.01.14 2025.01.15 2.4.0.20250116 2.4.0-nightly.3", "stable", None, "2.3.0"),
        ("0.9.0 2025.1.0", "stable/2025.1", None, "2025.1.0"),
        ("v3.0.0 core/v1.49.0 ui/v1.49.0", "core/1.49", None, "core/v1.49.0"),
        ("v3.0.0 cli-v1.3.0 cli-v1.4.0", "stable", "cli-v1.4.0", "cli-v1.3.0"),
        ("v1.0 widget-2.0 operator-0.1 operator-0.2 operator-0.3", "stable", None, "v1.0 widget-2.0"),
        ("v0.9.0 @acme/core@2.1.0 @acme/ui@5.0.0", "2.x", None, "@acme/core@2.1.0"),
        ("REL_16_1 REL_16_2 REL_17_BETA1", "REL_16_STABLE", None, "REL_16_1 REL_16_2"),
        ("go1.22.0 go1.22.1 weekly.2012-03-27", "release-branch.go1.22", None, "go1.22.0 go1.22.1"),
        ("5.1.0.Final 5.2.0.M1", "5.x", None, "5.1.0.Final"),
        ("widget-chart-1.0.0", "1.0", None, ""),
    ],
)
def test_a_products_tags_are_told_from_the_others(held, branch, releasing, expected):
    assert tags.of_product(held.split(), branch, "acme/widget", releasing) == expected.split()


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Backports to release/1.8", True),
        ("[1.8] Release Tracker", True),
        ("Backporting fixes from master to v1.8", True),
        ("Tracking issue for the 1.8 release", True),
        ("Cherry-picks wanted before we ship 1.8", True),
        ("[v.1.8] Release Tracker", True),
        ("Backports for 1.8.x", True),
        ("Backports for 1.8.1", False),
        ("Backport 3f2a1bc9 to release/1.8", False),
        ("[1.8] Backport the parser fix", False),
        ("Backports of CVE-2025-1234 for 1.8", False),
        ("Cherry-pick request for 1.8: faster joins", False),
        ("Object tracking crashes on 1.8", False),
    ],
)
def test_a_tracking_issue_is_about_all_backports(title, expected):
    assert versions.is_tracking_title(title, "release/1.8") is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/backport 1.2, 1.3 and 2.x.", ["1.2", "1.3", "2.x"]),
        ("/cherry-pick `v1.x`!", ["v1.x"]),
        ("/backport 1.2; 1.3 too, please. It fixes a crash.", ["1.2", "1.3"]),
        ("/backport 1.2. 1.3.", ["1.2", "1.3"]),
        ("/backport please-fix/1.2", ["please-fix/1.2"]),
        ("/accept #3 & #4. 🎉", ["#3", "#4"]),
        ("/retest.", []),
        ("/retest, please", []),
        ('/retest "Build. Then test!" and lint.', ["Build. Then test!", "lint"]),
    ],
)
def test_a_command_may_be_a_sentence(body, expected):
    (command,) = comment_commands.parse(body)
    assert command.arguments == expected


def test_a_path_is_no_command():
    assert not comment_commands.parse("/backport.md explains it")


@pytest.mark.parametrize(
    ("line", "is_sure"),
    [("Pull Request:\to/r#12", True), ("Merged: o/r#12", False), ("PR: o/r#12", False), ("Closes:\to/r#12", False)],
)
def test_a_trailer_names_the_pull_request_that_it_lands(line, is_sure):
    commit = Commit("c", "t", ("p",), Person("A", "a@example.com"), "1 +0000", 1, f"Fix it\n\n{line}\n")
    assert landing_lines.claims(commit) == [(12, is_sure)]
