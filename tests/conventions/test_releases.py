"""Next tags, authors' notes and headings."""

import pytest

from backportbot import config
from backportbot.changes.categorising.evidence import CategoryEvidence, Described
from backportbot.conventions import next_tag, versions
from backportbot.model.verdicts import Security
from backportbot.release.notes import headings, written_note


@pytest.mark.parametrize(
    ("branch", "held", "elsewhere", "final", "candidate"),
    [
        ("7.2", "7.0.0 7.2-rc1 7.2.0 7.2.9 7.2.10", "7.0.15", "7.2.11", "7.2.11-rc1"),
        ("7.4", "7.2.0", "7.2-rc1 7.2-rc2", "7.4.0", "7.4-rc1"),
        ("7.4", "7.2.0 7.4-rc1", "", "7.4.0", "7.4-rc2"),
        ("release-1.5", "v1.4.0 v1.5.0-rc.9 v1.5.0-rc.10", "", "v1.5.0", "v1.5.0-rc.11"),
        ("v1.9.x", "1.8.0.rc0 1.8.0.rc1 1.8.0", "v0.9.5", "1.9.0", "1.9.0.rc0"),
        ("3.10", "v3.9.0 v3.10.0b1", "v3.9.0rc0", "v3.10.0", "v3.10.0rc0"),
        ("v2.x", "v2.3.1", "", "v2.3.2", "v2.3.2-rc1"),
        ("v1.x", "1.8.0", "", "1.9.0", "1.9.0-rc1"),
        ("2.4", "go2.4", "", "go2.4.1", "go2.4.1-rc1"),
        ("stable", "tool-1.2.3", "chart-9.0.0-rc.4", "tool-1.2.4", "tool-1.2.4-rc1"),
        ("v3.1.x", "", "", "v3.1.0", "v3.1.0-rc1"),
        ("stable", "nightly", "v1.0.0", None, None),
    ],
)
def test_the_next_tag_is_spelt_as_the_project_does(branch, held, elsewhere, final, candidate):
    held, every = held.split(), f"{held} {elsewhere}".split()
    last = next(filter(versions.is_stable_tag, reversed(held)), None)
    found = [next_tag.following(branch, last, held, every, ["v1.8.x"], candidate=wanted) for wanted in (False, True)]
    assert found == [final, candidate]


@pytest.mark.parametrize(
    ("description", "note"),
    [
        ("Why.\r\n\r\n``` Release-Note \r\nFixed `x`\r\nfor good.\r\n```\r\n", "Fixed `x` for good."),
        ("## Release Notes:\n<!-- Say it here -->\n\n- One.\n\n- Two.\n## Tests\nRan.", "One. Two."),
        ("Release notes\n-------------\nOne.\n\nSigned-off-by: A <a@example.com>", "One."),
        ("**Release note**: One.\n\nMore talk.", "One."),
        ("### Release notes\n```\ncode\n```\n", None),
        ("```release-note\nNONE\n```", ""),
        ("Release note: None\r\nRelease note (bug fix): One.\r\n\r\nRelease note (cli): Two.", "One. Two."),
        ("```release-note\nNONE\n```\n## Release notes\nOne.", "One."),
        ("```release-note\nNONE\nOne.\n```\n```release-note\nn/a\n```", "One."),
        ("## Release notes\n- One\n- None", "One"),
        ("Release note: It no longer returns\nNone.", "It no longer returns None."),
        ("**Release note:**\nOne.", "One."),
        ("<!--\n```release-note\nAn example\n```\n-->\n```release-note\n\n```", None),
        ("The release notes: are wrong.\n```\n# Release notes\nquoted\n```", None),
    ],
)
def test_an_authors_note_is_found_as_people_type_it(description, note):
    assert written_note.find(description) == note


def test_a_note_mentions_no_one_and_opens_no_tag():
    assert written_note.as_markdown("# <b>@all `<i>`") == "\\# &lt;b>@\u2060all `<i>`"


@pytest.mark.parametrize(
    ("title", "description", "paths", "heading"),
    [
        ("Explain the security policy", "", "SECURITY.md", "docs"),
        ("Bump left-pad from 1.0 to 1.1", "Fixes CVE-2030-1234", "package.json", "dependencies"),
        ("Fix the parser", "", "a.c docs/a.md CHANGES/1.rst", "fixes"),
        ("Fix a typo in the changelog", "", "CHANGELOG.md", "upkeep"),
        ("Fix a race", "", "tests/a.py CHANGES/1.rst", "tests"),
        ("Add a flag", "It caused a problem.", "a.c", "features"),
        ("Bump version to 1.1", "", "a.c", "other"),
        ("ENH: Handle empty input", "", "a.c", "features"),
        ("BUG: Add a check", "", "a.c", "fixes"),
        ("chore(api): add a helper", "", "a.c", "upkeep"),
        ("BLD: Quote the prefix", "", "a.c", "build"),
        ("feat: add a queue", "", "CMakeLists.txt a.c a.h", "features"),
    ],
)
def test_a_change_stands_under_the_heading_that_says_most(title, description, paths, heading):
    settings, change = config.load(), Described(title, description, (), paths.split())
    assert headings.heading(settings, change, CategoryEvidence(settings, change).about(), Security()) == heading
