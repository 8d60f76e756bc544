"""Work past a documented limit is refused, with no write to a branch."""

import pytest


def test_a_change_of_over_2000_commits_is_refused(world):
    pull = world.propose("Add", {"new.txt": "new\n"})
    start = f"commit refs/heads/{pull.head}\ncommitter A <a@example.com> 1700000000 +0000\ndata 5\nMore\n"
    parents = [f"from {world.repo.tip(pull.head)}\n", *[""] * 1_999]
    stream = "".join(f"{start}{parent}M 100644 inline new.txt\ndata 5\n{n:04}\n\n" for n, parent in enumerate(parents))
    world.repo.git("fast-import", "--quiet", stdin=stream)
    world.repo.merge(pull, "merge")
    ran = world.pick(pull)
    assert (ran.code, ran.row["reason_code"], world.backports()) == (3, "too_many_commits", [])


@pytest.mark.parametrize(("megabytes", "status"), [(1, "resolved"), (3, "conflict")])
def test_a_file_over_2_mb_is_not_resolved(empty, megabytes, status):
    padding = f"// {'x' * 996}\n" * 1_000 * megabytes
    empty.start({"x.c": "a();\nb();\n" + padding})
    empty.commit("rel", "Drift", {"x.c": "a(1);\nb();\n" + padding})
    pull = empty.merged("Fix", {"x.c": "a();\nb(2);\n" + padding})
    assert empty.pick(pull, "--local").row["status"] == status
