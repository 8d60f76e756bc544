"""The shortcuts that large changes take give what the long way gives."""

import random

import pytest

from backportbot.engine.pick.apply import Picker
from backportbot.git.snapshot import write_each


def source(own, *edited, shared=0):
    rows = [f"step_{own if row >= shared else 'all'}_{row}({row in edited});" for row in range(20)]
    return "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize(("count", "shared"), [(30, 0), (30, 14), (520, 14)])
def test_the_branchs_edits_follow_each_of_many_moved_files(histories, count, shared):
    def files(top, *edited):
        return {f"{top}/p{n}/io.src": source(n, *edited, shared=shared) for n in range(count)}

    fix = dict.fromkeys(files("src")) | files("lib", 19)
    assert histories.play(files("src"), branch=[files("src", 1)], fix=fix) == ("clean", files("lib", 1, 19))


@pytest.mark.parametrize("seed", range(4))
def test_a_long_series_gives_gits_trees(histories, seed):
    draw = random.Random(seed)
    fork = histories.commit(None, {name: source(name) for name in "abc"})
    tip = histories.commit(fork, {name: source(name, 0) for name in "ab"})
    commits, edited = [fork], {name: set() for name in "abc"}
    for _ in range(14):
        name = draw.choice("abc")
        edited[name] ^= {draw.choice([5, 10, 15])}
        commits.append(histories.commit(commits[-1], {name: source(name, *edited[name])}))
    (steps,) = Picker(histories.repository).replay_all([(commits[1:], histories.repository.snapshot(tip))])
    for commit, step, tree in zip(commits[1:], steps, write_each(step.after for step in steps), strict=True):
        tip = histories.commit(tip, histories.cherry_pick(tip, commit))
        assert (step.conflicts, tree) == ((), tip.tree)


def test_a_long_series_keeps_each_author_date_and_message(world):
    names = ["Ada", "Björn Ü"]
    for n in range(40):
        author = {"GIT_AUTHOR_NAME": names[n % 2], "GIT_AUTHOR_DATE": f"2026-01-01T00:{n:02}:00+0530"}
        last = world.commit("main", f"Step {n}: über", {f"deep/er/{n}.txt": f"{n}\n"}, env=author)
    row = world.run("pick", f"{last}~40..{last}", "--to", "rel", "--together", "--local").rows[-1]
    shown = ("log", "-40", "--format=%an %ae %aI %s %T")
    assert world.git(*shown, row["commit"]) == world.git(*shown, last)
    assert len(set(world.git("log", "-40", "--format=%cn %ce", row["commit"]).splitlines())) == 1
    world.git("fsck", "--strict")
