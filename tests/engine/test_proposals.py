"""Union merges, siblings' backports and people's resolutions bring the fix, all of it, and nothing else."""

import pytest

from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.resolution import vouch
from backportbot.model import Entry
from tests.world import lines


@pytest.mark.parametrize(
    ("start", "own", "before", "after", "status", "expected"),
    [
        ("a\n", "a\nown\n", "a\n", "a\nfix\n", "clean", "a\nown\nfix\n"),
        ("a\n", "a\n", "a\ntrunk\n", "a\ntrunk\nfix\n", "resolved", "a\nfix\n"),
        ("a\nb\n", "a\nb\nown\n", "a\nb\n", "a\n", "resolved", "a\nown\n"),
        ("a=1\n", "a=2\n", "a=1\n", "a=3\n", "suggested", "a=3\n"),
        ("a\n", "a\nown\nend\n", "a\n", "a\nfix\nend\n", "suggested", "a\nown\nend\nfix\nend\n"),
    ],
)
def test_a_union_merge_only_joins_additions(histories, start, own, before, after, status, expected):
    files = {".gitattributes": "list merge=union\n", "list": start}
    got, made = histories.play(files, branch=[{"list": own}], trunk=[{"list": before}], fix={"list": after})
    assert (got, made["list"]) == (status, expected)


OWN = {"l3": "different", "l4": "unlike"}
FIX = {"l3": "fixed", "l4": "mended", "l8": "check(size)\ncheck(owner)\na holds line number 8", "l11": None}
ADAPTED = FIX | {"l3": "different, fixed", "l4": "unlike, mended"}


def said(doubts):
    return " ".join(doubt.text for doubt in doubts)


def without(edits, name):
    return {key: value for key, value in edits.items() if key != name}


@pytest.mark.parametrize(
    ("backport", "other_files", "doubt"),
    [
        (ADAPTED, {}, None),
        (without(ADAPTED, "l4"), {}, "lacks the fix's edit"),
        (without(ADAPTED, "l8"), {}, "lacks the fix's edit"),
        (without(ADAPTED, "l11"), {}, "lacks the fix's edit"),
        (ADAPTED | {"l8": "check(size)\na holds line number 8"}, {}, "check(owner)"),
        (
            without(ADAPTED, "l8") | {"l20": "check(size)\ncheck(owner)\na holds line number 20"},
            {},
            "that the fix does not",
        ),
        (ADAPTED | {"l18": "something else"}, {}, "that the fix does not"),
        (ADAPTED, {"b": lines("b")}, "b: the result lacks"),
        (ADAPTED, {"gone": "x\n"}, "gone: the result leaves out"),
        (ADAPTED, {"more": "x\n"}, "more: the result edits this file"),
    ],
)
def test_a_siblings_backport_accounts_for_each_edit(histories, backport, other_files, doubt):
    fork = histories.commit(None, {"a": lines("a", 20), "b": lines("b"), "gone": "x\n"})
    tip = histories.commit(fork, {"a": lines("a", 20, **OWN)})
    rest = {"b": lines("b", l1="fixed"), "gone": None}
    fix = histories.commit(fork, {"a": lines("a", 20, **FIX)} | rest)
    sibling = histories.commit(tip, {"a": lines("a", 20, **OWN | backport)} | rest | other_files)
    series = histories.pick(fork, tip, fix, siblings=[sibling])
    assert series.status == ("suggested" if doubt else "resolved")
    assert not doubt or doubt in said(series.doubts)


def test_rules_that_bring_the_whole_fix_beat_a_sibling_that_does_not(histories):
    fork = histories.commit(None, {"a": lines("a")})
    tip = histories.commit(fork, {"a": lines("a", l2="own")})
    sibling = histories.commit(tip, {"a": lines("a", l2="own", l3="fixed")})
    series = histories.pick(
        fork, tip, histories.commit(fork, {"a": lines("a", l3="fixed", l9="too")}), siblings=[sibling]
    )
    assert (series.status, histories.files(series.end)) == (
        "resolved",
        {"a": lines("a", l2="own", l3="fixed", l9="too")},
    )


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("a = 2 + 3\nb = 1\nc = 1\nd = 4\n", None),
        ("a = 2 + 3\nb = 1\nc = 1\nd = 1\n", "lacks the fix's edit"),
        ("a = (2 + 3\nb = 1\nc = 1\nd = 4\n", "no longer parses"),
        ("a = 2 + 3\n>>>>>>> the fix\nb = 1\nc = 1\nd = 4\n", "conflict marker"),
    ],
)
def test_a_persons_resolution_meets_the_guards(histories, text, doubt):
    repository = histories.repository
    fork = histories.commit(None, {"x.py": "a = 1\nb = 1\nc = 1\nd = 1\n"})
    tip = histories.commit(fork, {"x.py": "a = 2\nb = 1\nc = 1\nd = 1\n"})
    step = Picker(repository).apply(
        histories.commit(fork, {"x.py": "a = 3\nb = 1\nc = 1\nd = 4\n"}), repository.snapshot(tip)
    )
    solved = step._replace(edits={"x.py": Entry("100644", repository.objects.write_text(text))}, conflicts=())
    doubts = vouch(repository, solved, Rule.BY_HAND, ["x.py"]).doubts
    assert doubt in said(doubts) if doubt else not doubts


def test_a_resolved_series_guards_its_clean_commits_too(histories):
    fork = histories.commit(None, {"a": lines("a"), "m.c": "int main() {\n}\n"})
    first = histories.chain(fork, {"u.h": "int helper(void);\n"}, {"m.c": "int main() {\n  helper();\n}\n"})
    second = histories.commit(first, {"a": lines("a", l3="fixed")})
    series = histories.pick(fork, histories.commit(fork, {"a": lines("a", l2="own")}), first, second)
    assert (series.status, said(series.doubts)) == ("suggested", "m.c uses helper, which the branch lacks.")
