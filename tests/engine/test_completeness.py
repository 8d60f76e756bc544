"""Each text is written as its lines, with `/` between them."""

import pytest

from backportbot.engine.checks.completeness import Completeness, lacking_anywhere
from backportbot.engine.pick.picked_file import PickedFile


def versions(*texts):
    return PickedFile("file", *("".join(f"{line}\n" for line in text.split("/")) for text in texts))


# Before the fix, the branch, the fix, the proposal, and the lines that are named.
OMISSIONS = {
    "an addition is made": ("a/z", "a/own/z", "a/new/z", "a/own/new/z", []),
    "an addition is lost": ("a/z", "a/own/z", "a/new/z", "a/own/z", ["new"]),
    "the branch had the addition": ("a/z", "a/new/z", "a/new/z", "a/new/z", []),
    "one of two equal lines is lost": ("a/z", "a/z", "a/new/new/z", "a/new/z", ["new"]),
    "each lost edit is named": ("a/b/c/d/e", "a/b/c/d/e", "x/a/b/c/d/e/y", "a/b/c/d/e", ["x", "y"]),
    "spacing does not count": ("a/z", "a/z", "a/x = 1/z", "a/    x  =  1/z", []),
    "a removal is made": ("a/old/z", "a/old/own/z", "a/z", "a/own/z", []),
    "a removal is lost": ("a/old/z", "a/old/own/z", "a/z", "a/old/own/z", ["old"]),
    "the branch never had the line": ("a/old/z", "a/z", "a/z", "a/z", []),
    "the branch's edit of it stays": ("a/free(p, 1)/z", "a/free(p, 2)/z", "a/z", "a/free(p, 2)/z", ["free(p, 1)"]),
    "its rewrite of the line stays": ("a/old/z", "a/other/z", "a/z", "a/other/z", ["old"]),
    "its rewrite is partly removed": ("a/old/z", "a/one/two/z", "a/z", "a/two/z", []),
    "the branch has moved the line": ("old/a/b/c", "a/b/c/old", "a/b/c", "a/b/c/old", ["old"]),
    "a new line says more": ("a/z", "a/z", "a/check(size)/z", "a/self.check(size)/z", []),
    "a new line says less": ("a/z", "a/z", "a/check(size)/z", "a/check()/z", ["check(size)"]),
    "it drops a name that only the trunk has": ("ctx/a/z", "a/z", "ctx/a/check(ctx)/z", "a/check()/z", []),
    "a differing line is rewritten freely": ("a/f(x, 1)/z", "a/f(x, 2)/z", "a/g(x, 1)/z", "a/h(y)/z", []),
    "an equal line is not": ("a/f(x, 1)/z", "a/f(x, 1)/z", "a/g(x, 1)/z", "a/h(y)/z", ["g(x, 1)"]),
    "a bracket is lost": ("a/z", "a/z/own", "a/}/z", "a/z/own", ["its brackets or spacing"]),
}  # fmt: skip

EXTRAS = {
    "only the fix's edit": ("a/b/c/d/e", "a/b/c/d/e", "x/a/b/c/d/e", "x/a/b/c/d/e", []),
    "an adapted line": ("a/z", "a/z", "a/f(x)/z", "a/g(x)/z", []),
    "a line far from it": ("a/b/c/d/e", "a/b/c/d/e", "x/a/b/c/d/e", "x/a/b/c/d/e/more", ["more"]),
    "a removal far from it": ("a/b/c/d/e", "a/b/c/d/e", "x/a/b/c/d/e", "x/a/b/c/d", ["e"]),
    "a further line beside it": ("a/z", "a/z", "a/x/z", "a/x/more/z", ["more"]),
}


@pytest.mark.parametrize("case", OMISSIONS)
def test_an_edit_of_the_fix_is_made_adapted_or_named(case):
    *texts, named = OMISSIONS[case]
    assert list(Completeness(versions(*texts)).omissions()) == named


@pytest.mark.parametrize("case", EXTRAS)
def test_an_edit_that_the_fix_does_not_make_is_named(case):
    *texts, named = EXTRAS[case]
    assert list(dict.fromkeys(Completeness(versions(*texts)).extras())) == named


@pytest.mark.parametrize(
    ("ours", "result", "lacking"), [("a/z", "new/a/z", []), ("new/a/z", "new/a/z", []), ("a/z", "a/z", ["new"])]
)
def test_an_entry_may_stand_anywhere(ours, result, lacking):
    assert lacking_anywhere(versions("a/z", ours, "a/z/new", result)) == lacking
