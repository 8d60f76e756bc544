"""Which changes a message blames."""

import pytest

from backportbot.conventions.blaming import blamed


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("This isn't really a regression from #2.", set()),
        ("It was **not** introduced by #2 or #3, it was caused by #4.", {4}),
        ("I don't think this was caused by #2.", set()),
        ("No follow-up to #2; a regression from #3.", {3}),
        ("It has not worked since #2.", {2}),
        ("Remove the helper\n\nNot used since #2.", set()),
        ("Drop an unreachable guard\n\nThe line was introduced in #2.", set()),
        ("Honour the timeout\n\nNot used since #2.", {2}),
        ("Remove the second close\n\nIt is redundant since #2, and crashes.", {2}),
        ("Remove the unused flag\n\nFollow-up to #2.", {2}),
        ("Saving does not work, a regression from #2.", {2}),
        ("> A regression from #2\n\nBroken by #3.", {3}),
        ("<blockquote><blockquote>x</blockquote>Broken by #2</blockquote>Broken by #3", {3}),
        ("Bump lib\n<blockquote>\nFixes: #2", set()),
        ("### Release Notes\n\n<details>\n<summary>lib</summary>\n\nBroken by #2\n</details>\n\nFixes: #3", {3}),
        ("<details><summary>Why</summary>\n\nBroken by #2\n</details>", {2}),
    ],
)
def test_denials_and_quotations_name_nothing(message, named):
    assert {name for names in blamed(message) for name in names} == named
