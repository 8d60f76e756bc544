"""Short cuts through history give git's own answers."""

from contextlib import closing
from itertools import permutations

import pytest

from backportbot.changes.trunk_changes import straight_sides
from backportbot.git.repository import Repository


def test_a_fork_is_the_merge_base_whichever_was_asked_for_before(world):
    commits = [world.repo.tip("main"), world.commit("main", "Before the cut", {"x": "1\n"})]
    world.cut("late")
    commits.append(tip := world.commit("late", "On the branch", {"y": "1\n"}))
    commits += [world.commit("main", f"After the cut, {n}", {"x": f"{n}\n"}) for n in (2, 3)]
    commits.append(world.commit("main", "Merge the branch back", {}, merging=tip))
    world.make_clone()
    expected = {commit: world.repo.git("merge-base", commit, tip) for commit in commits}
    for pair in permutations(commits, 2):
        with closing(Repository(world.clone)) as repository:
            assert [repository.history.fork(commit, tip) for commit in pair] == [expected[commit] for commit in pair]


def test_paths_are_those_of_the_files_whichever_was_asked_for_first(world):
    written = [{"a b/:c\td": "1\n", "é": "1\n"}, {}, {"é": None}]
    ids = [world.commit("main", "Edit", files) for files in written]
    world.make_clone()
    with closing(Repository(world.clone)) as repository:
        history = repository.history
        commits = history.commits(*ids)
        history.files(commits[-1])
        assert history.paths(commits) == history.paths(commits) == dict(zip(ids, map(list, written), strict=True))
        assert [[file.path for file in history.files(commit)] for commit in commits] == list(map(list, written))


def test_a_shallow_clone_s_commits_have_the_parents_that_git_sees(world):
    older, newer = (world.commit("main", "Edit", {"x": text}) for text in "12")
    world.make_clone("--depth=2")
    with closing(Repository(world.clone)) as repository:
        assert [repository.history.commit(commit).parents for commit in (older, newer)] == [(), (older,)]
        assert repository.history.commits(newer, older) == repository.history.log(newer)
        world.git("fetch", "--quiet", "--unshallow")
        assert repository.history.commit(older).parents


def test_a_frequent_search_gives_what_the_first_did(empty):
    holding = {"a.c": "x\nthe [needle] here\n", "deep/b.c": "the [needle]", "twin.c": "the [needle]"}
    world = empty.start({**holding, "c.h": "the [needle]\n", "d.c": "the needle\n", "e.c": "\0the [needle]\n"})
    tree = world.repo.git("rev-parse", "main^{tree}")
    with closing(Repository(world.clone)) as repository:
        assert [repository.files_holding("the [needle]", tree, ".c") for _ in range(8)] == [list(holding)] * 8


@pytest.mark.parametrize(
    ("author", "headers", "message"),
    [
        (b"A B <a@b.c> 1700000000 +0100", b"", b"Subject\n\nBody\n"),
        (b"A\xc3\xa9 <> 1700000000 -0330", b"", b"\n\n  No line end \xff"),
        (b"A <a@b.c> 1700000000 +0000", b"gpgsig one\n \n two\n", b""),
        (b"A\xe9 <a@b.c> 1700000000 +0000", b"encoding ISO-8859-1\n", b"Caf\xe9\n"),
        (b"A  <a@b.c>  01700000000 -0000", b"", b"Spacing\n"),
        (b" <a<b> c> soon", b"", b"Cut\0short\n"),
    ],
)
def test_one_commit_is_read_as_git_lists_it(world, author, headers, message):
    parent, tree = world.repo.git("rev-parse", "main", "main^{tree}").split()
    world.make_clone()
    start = f"tree {tree}\nparent {parent}\n".encode()
    content = b"%sauthor %s\ncommitter C <c@d.e> 1700000001 +0000\n%s\n%s" % (start, author, headers, message)
    with closing(Repository(world.clone)) as repository:
        commit = repository.objects.write("commit", content)
        assert repository.history.commits(commit, parent, commit) == repository.history.log(commit)[:2]


def test_branch_names_are_those_that_git_allows(world):
    names = ["a", "a/b.c", "é", "@", "a@b", "a-", "a.locked", "a./b", "", "a b", "a\n", "a..b", "a@{1}", "a.", ".a"]
    names += ["a/.b", "/a", "a/", "a//b", "a.lock", "a.lock/b", *(f"a{sign}b" for sign in "~^:?*[]\\\x7f{")]
    with closing(Repository(world.clone)) as repository:
        allowed = [
            name for name in names if not repository.git.attempt("check-ref-format", f"refs/heads/{name}").status
        ]
        assert list(filter(repository.is_branch_name, [*names, "-a"])) == allowed


def test_a_search_sees_each_tree_s_own_files(empty):
    world = empty.start({"a.c": "needle\n", "b.c": "hay\n", "c.c": "needle\n"})
    world.commit("main", "Move it", {"a.c": "hay\n", "b.c": "needle\n", "c.c": None, "d.c": "a needle\n"})
    world.make_clone()
    old, new = world.repo.git("rev-parse", "main~^{tree}", "main^{tree}").split()
    with closing(Repository(world.clone)) as repository:
        for text in ("needle", "needl", "need"):
            assert repository.files_holding(text, old, ".c") == ["a.c", "c.c"]
            assert repository.files_holding(text, new, ".c") == ["b.c", "d.c"]


def test_one_walk_tells_what_each_plain_merge_brought_in(world):
    def merge(topic):
        return world.commit("main", f"Merge {topic}", {}, merging=world.repo.tip(topic))

    for topic in ("stacked", "synced"):
        world.cut(topic)
    lower = [world.commit("stacked", f"Lower {n}", {"s": f"{n}\n"}) for n in range(3)]
    first = merge("stacked")
    upper = [world.commit("stacked", f"Upper {n}", {"t": f"{n}\n"}) for n in range(2)]
    world.commit("synced", "Own", {"u": "1\n"})
    world.commit("synced", "Catch up", {}, merging=first)
    synced, last = merge("synced"), merge("stacked")
    world.make_clone()
    with closing(Repository(world.clone)) as repository:
        history = repository.history

        def sides(oldest):
            commit = history.commit(oldest)
            found = straight_sides(history.range(last, without=commit.parents[:1]).commits(), last, commit)
            return {merge: [each.id for each in side] for merge, side in found.items()}

        assert sides(first) == {first: lower, last: upper}
        assert sides(synced) == {last: upper}
        assert sides(upper[0]) == {}


def test_a_long_history_that_is_partly_known_is_read_as_a_short_one_is(world, monkeypatch):
    ids = [world.commit("main", f"Edit {n}", {"xy"[n % 2]: f"{n}\n"}) for n in range(5)]
    world.make_clone()

    def answers():
        with closing(Repository(world.clone)) as repository:
            whole = repository.history.range(ids[-1])
            ranges = (whole.touching(["x"]), whole.oldest_first(), whole.without(ids[-1]), whole)
            return [each.commits() for each in ranges], repository.history.log(*ids, options=["--no-walk=unsorted"])

    expected = answers()
    monkeypatch.setattr("backportbot.git.history._FAR", 0)
    assert answers() == expected
