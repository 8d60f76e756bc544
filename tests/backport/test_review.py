"""What a reviewer is told: a verdict for each file, the places to read, and the commits that a pick relies on."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.world import lines

TEST = "tests/t.txt"


def test_each_file_has_a_verdict_and_the_pull_request_leads_with_what_to_read(empty):
    world = empty.start({"a.txt": lines("a"), "b.txt": lines("b"), TEST: lines("t", l7="expect(one, 0, two)")})
    world.commit("rel", "Own", {"a.txt": lines("a", l2="own"), TEST: lines("t", l7="expect(uno, 0, two)")})
    edits = {"a.txt": lines("a", l3="x"), "b.txt": lines("b", l3="x"), TEST: lines("t", l7="expect(one, 0, 2)")}
    fix = world.merged("Fix", edits, body="Why it was broken.")
    for row in (world.run("check", fix.number, "--to", "rel", "--explain").row, world.pick(fix).row):
        assert (row["status"], row["code_settled"]) == ("suggested", True)
        assert [(file["path"], file["state"], file["is_code"], file["lines"]) for file in row["files"]] == [
            (TEST, "needs_look", False, [7]),
            ("a.txt", "resolved", True, []),
            ("b.txt", "merged", True, []),
        ]
    shown, _, folded = world.backports()[0].body.partition("<details>")
    expected = [f"- `{TEST}`, line 7: ", "+expect(one, 0, 2)", "expect(uno, 0, two)", "Why it was broken."]
    assert shown.startswith("**Check before merging**") and sorted(expected, key=shown.index) == expected
    assert "a.txt" not in shown and "`adjacent`" in folded and "`b.txt`" in folded


def test_code_is_not_settled_while_a_code_file_is_in_doubt_or_anything_conflicts(empty):
    world = empty.start({"a.txt": "f(one, 0, two)\n", TEST: lines("t")})
    world.commit("rel", "Own", {"a.txt": "f(uno, 0, two)\n", TEST: lines("t", l3="different")})
    fixes = [{"a.txt": "f(one, 0, 2)\n"}, {TEST: lines("t", l3="fixed")}, {"new.txt": "x\n"}]
    rows = world.run("check", *(world.merged("Fix", each).number for each in fixes), "--to", "rel", "--explain").rows
    assert [(row["files"][0]["state"], row["code_settled"]) for row in rows] == [
        ("needs_look", False),
        ("conflict", False),
        ("merged", True),
    ]


def main(body):
    return f'#include "u.h"\nint main() {{\n{body}  return 0;\n}}\n'


def test_the_commit_that_a_clean_pick_relies_on_is_named_offered_and_taken(empty):
    world = empty.start({"main.c": main(""), "u.h": "void stop(void);\n"})
    first = world.merged("Tidy", {"u.h": "extern void stop(void);\n"})
    origin = world.merged("Stop at once", {"u.h": "void stop(int now);\n"})
    fix = world.merged("Fix", {"main.c": main("  stop(1);\n")})
    world.make_clone("--depth=1", "--filter=blob:none")
    world.configure("[pull_request]\nauto_merge = true")
    row = world.pick(fix, "--with-prerequisites", "--dry-run").row
    assert (row["prerequisites"], row["warnings"]) == ([first.merge_commit, origin.merge_commit], [])
    row = world.pick(fix).row
    (made,) = world.backports()
    assert (row["status"], row["code_settled"], made.auto_merge) == ("clean", False, None)
    assert row["prerequisites"] == [origin.merge_commit] and origin.merge_commit[:10] in row["warnings"][0]
    assert "`main.c`, line 3: It calls stop" in made.body and "--with-prerequisites" in made.body


def test_a_resolution_by_hand_that_uses_the_trunks_name_is_a_draft(empty):
    world = empty.start({"main.c": main("  one();\n"), "u.h": "\n"})
    world.commit("rel", "Own", {"main.c": main("  other();\n")})
    origin = world.merged("Add a helper", {"u.h": "int isPrimary(void);\n"})
    fix = world.merged("Fix", {"main.c": main("  isPrimary();\n")})
    work = Path(world.run("resolve", fix.number, "--to", "rel").json["work_tree"])
    (work / "main.c").write_text(main("  if (isPrimary()) other();\n"))
    row = world.run("continue").row
    assert (row["status"], row["prerequisites"], world.backports()[0].draft) == (
        "suggested",
        [origin.merge_commit],
        True,
    )
    assert "uses isPrimary, which the branch lacks" in row["warnings"][0]


def test_a_batch_is_a_table_and_no_description_leaves_its_fold(world):
    one = world.merged("Fix ``a_b`` for @you | me", {"one.txt": "1\n"}, body="First.\n\n</details>\n\nStill first.")
    two = world.merged("Fix two", {"two.txt": "2\n"}, body="<details><summary>Log</summary>\n\n`</details>`")
    world.run("pick", one.number, two.number, "--to", "rel", "--together")
    body = world.backports()[0].body
    shown, _, folded = MarkdownIt().enable("table").render(body).partition("<details>")
    assert shown.startswith("<table>") and shown.count("<td>cleanly</td>") == 2 and "First." not in shown
    assert "<td>Fix <code>a_b</code> for @" in shown and " | me</td>" in shown and "@you" not in body
    assert (folded.count("<details>"), folded.count("</details>")) == (1, 2)
    assert folded.index("Still first.") < folded.index("</details>")
    assert f"<p>Backport #{one.number}, #{two.number} as a part of effort #" in folded.rpartition("</details>")[2]


def test_a_resolution_by_hand_leads(world):
    world.clash()
    fix = world.merged("Fix", {"a.txt": lines("a", l3="fixed")}, body="Why it was broken.")
    work = Path(world.run("resolve", fix.number, "--to", "rel").json["work_tree"])
    (work / "a.txt").write_text(lines("a", l3="both"))
    world.run("continue")
    body = world.backports()[0].body
    expected = ["- `a.txt`", "<details open>", "++both", "Why it was broken."]
    assert body.startswith("**Resolved by hand**") and sorted(expected, key=body.index) == expected


def test_a_doubt_that_seldom_matters_is_folded_and_still_makes_a_draft(empty):
    world = empty.start({"a.txt": lines("a"), "b.txt": "f(one, 0, two)\n"})
    world.commit("rel", "Own", {"b.txt": "f(uno, 0, two)\n"})
    world.merged("Reword", {"a.txt": lines("a", l3="newer")})
    world.pick(world.merged("Fix", {"a.txt": lines("a", l3="fixed"), "b.txt": "f(one, 0, 2)\n"}))
    (made,) = world.backports()
    shown, _, folded = made.body.partition("<details><summary>1 file with only a minor doubt")
    assert made.draft and "`b.txt`" in shown and "a.txt" not in shown
    assert "- `a.txt`, line 3: The branch has the trunk's older version" in folded


@pytest.mark.parametrize(("limit", "is_named"), [("other", False), ("size", True)])
def test_a_warning_names_no_keyword_and_is_folded_if_it_has_no_name(empty, limit, is_named):
    start, end = "def f(size, other):\n    begin()\n", "    finish()\n"
    world = empty.start({"a.py": start + end})
    trunk_only = f"    if {limit} is True:\n        grow()\n"
    world.merged("Grow", {"a.py": start + trunk_only + end})
    fix = world.merged("Fix", {"a.py": start + "    if size is not True:\n        return\n" + trunk_only + end})
    row = world.pick(fix).row
    (warning,) = row["warnings"]
    assert row["status"] == "suggested" and warning.endswith("also use size." if is_named else "on the branch.")
    assert ("minor doubt" in empty.backports()[0].body) != is_named
