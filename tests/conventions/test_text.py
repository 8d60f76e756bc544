"""The pure rules, by example and with seeded fuzzing."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from backportbot.conventions import (
    backport_claims,
    checklist_lines,
    comment_commands,
    quoting,
    targets,
    titles,
)
from backportbot.forge.github import hosting
from backportbot.forge.hosting import name_of
from backportbot.render import markdown, markers
from backportbot.render.markers import ReplyMarker

PIECES = [
    "#12",
    "@a",
    "`",
    "```",
    "~",
    "\n",
    "\r\n",
    "\r",
    " ",
    "- ",
    "[ ]",
    "[x]",
    "> ",
    "<!--",
    "-->",
    "/backport ",
    "fixes ",
    "Backport ",
]
texts = st.lists(
    st.sampled_from([*PIECES, "http://h/o/r/pull/3", "|", "{{", "\x1b", "::"]) | st.text(max_size=3), max_size=25
).map("".join)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("[3.12] [docs] Fix x", ("", "[docs] Fix x")),
        ("[BACKPORT v1.x] Fix x (#10)", ("", "Fix x")),
        ("[PR #10/36a2567d backport][3.11] Fix x (#99)", ("", "Fix x (#99)")),
        ("fix(core)!: [BACKPORT v2] handle y (#10)", ("fix(core)!: ", "handle y")),
    ],
)
def test_titles_lose_earlier_prefixes_only(title, expected):
    assert titles.bare(title, numbers=[10]) == expected


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("[BACKPORT] #19725, #19801", "", [19725, 19801]),
        ("[v1.x] Backport #20492", "", [20492]),
        ("backport #19393 to v1.x", "", [19393]),
        ("[v1.7.x] Backport MKLDNN fixes (#17999 & #18119)", "", [17999, 18119]),
        ("[PR #10910/36a2567d backport][3.11] Fix #5", "", [10910]),
        ("Fix", "Backport of #7 as a part of effort #8", [7]),
        ("Fix, like #7", "We should backport #8. This is a partial backport of #9.", []),
        ('Revert "Backport #7"', "", []),
    ],
)
def test_a_claim_to_be_a_backport_is_no_mere_mention(title, body, expected):
    assert backport_claims.backported(title, body) == expected


@pytest.mark.parametrize(
    ("url", "api", "is_named"),
    [
        ("git@github.com:o/r.git", "https://api.github.com", True),
        ("https://x@git.example.com/o/r/", "https://git.example.com/api/v3", False),
        ("ssh://git@acme.ghe.com:22/o/r.git", "https://api.acme.ghe.com", True),
    ],
)
def test_hosts_come_from_the_remote(monkeypatch, url, api, is_named):
    for name in ("GITHUB_API_URL", "GITHUB_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)
    assert (*hosting.host_of(url)[1:], name_of(url)) == (api, is_named, "o/r")


def test_long_branch_names_get_labels_that_fit_and_differ():
    labels = {targets.label_for("backport-conflict {branch}", "release/" * 9 + name) for name in "ab"}
    assert [len(label) for label in labels] == [50, 50]


@given(texts)
def test_a_marker_survives_any_text_and_wins_over_what_it_quotes(text):
    forged = markers.sign(text, ReplyMarker("forged"))
    assert markers.read(markers.sign(forged, ReplyMarker(text)), ReplyMarker) == ReplyMarker(text)
    assert markers.write(ReplyMarker(text)).count("--") == 2


@given(texts)
def test_defused_prose_mentions_and_closes_nothing(text):
    for piece, is_code in markdown.pieces(quoting.defuse(text)):
        assert is_code or not re.search(r"<!--|(?<!\S)@a|\bfixes #\d+\b", piece)


@given(texts)
def test_qualifying_changes_nothing_but_references(text):
    assert quoting.qualify(text, "up/stream").replace("up/stream#", "#") == text


@given(texts)
def test_quoted_or_fenced_commands_are_never_commands(text):
    assert not comment_commands.parse(markdown.fenced(f"/backport x\n{text}"))
    assert not comment_commands.parse("".join(f"> {line}\n" for line in re.split(r"\r\n|\r|\n", text)))
    assert comment_commands.parse(f"/backport x\r\n\r\n{text}")[0].arguments == ["x"]


@given(texts)
def test_ticking_changes_only_boxes(text):
    def parsed(body):
        return list(checklist_lines.parse(body))

    text = f"- [ ] #5\n\n{text}"
    ticked = checklist_lines.tick(text, [line.row for line in parsed(text) if line.has_box and not line.done])
    assert all(line.done for line in parsed(ticked) if line.has_box)
    assert [line.source for line in parsed(ticked)] == [line.source for line in parsed(text)]
    assert re.sub(r"\[(x| *)\]", "", ticked) == re.sub(r"\[(x| *)\]", "", text)


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Fix ``a_b`` and `*c`, not d_e", "Fix <code>a_b</code> and <code>*c</code>, not d_e"),
        ("`a | b` or `Vec<T>`", "<code>a | b</code> or <code>Vec&lt;T&gt;</code>"),
        ("``a`b`` and `@c`", f"<code>a`b</code> and <code>@{markdown.JOINER}c</code>"),
        ("``` <b> `open", "``` &lt;b&gt; `open"),
        ("`a\\` ` `\r\n# b", "<code>a\\</code> ` ` # b"),
    ],
)
def test_a_titles_code_stays_code_in_a_table_and_out_of_one(title, shown):
    reader, written = MarkdownIt().enable("table"), markdown.title(title)
    assert reader.render(f"- {written}") == f"<ul>\n<li>{shown}</li>\n</ul>\n"
    assert f"<td>{shown}</td>\n<td>end</td>" in reader.render(f"| a | b |\n| - | - |\n| {written} | end |")


@given(texts, texts)
def test_a_title_is_harmless_even_where_its_backticks_are_not_honoured(prose, code):
    written = re.sub("</?code>", "", markdown.title(f"{prose} `{code}`"))
    assert not re.search(r"[\n\r\x1b|<]|@\w", re.sub(r"\\.", "", written))


@given(texts)
def test_escaped_text_is_one_harmless_table_cell(text):
    assert not re.search(r"[\n\r\x1b|<`]|@\w", re.sub(r"\\.", "", markdown.escape(text)))


def test_a_table_that_a_description_leaves_open_ends_inside_its_fold():
    cut_short = "<details>\n<TABLE><tr><td>a"
    assert markdown.close_folds(cut_short) == f"{cut_short}\n\n</table>\n\n</details>"
    whole = f"{cut_short}</table></details>"
    assert markdown.close_folds(whole) == whole
