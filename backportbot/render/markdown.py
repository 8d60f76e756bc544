"""Tells prose from code in Markdown, and keeps users' text from acting as markup."""

import re
from collections.abc import Callable, Iterator

_FENCE = re.compile(r"[ \t]{0,12}(`{3,}|~{3,})([^\n]*)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FOLD = re.compile(r"(?<!\\)<(/?)(details|table)(?=[\s>])", re.I)
JOINER = "\u2060"  # invisible, and enough to stop a mention


def printable(text: str) -> str:
    """Text without terminal escapes, direction overrides or bytes that were not UTF-8."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def escape(text: str) -> str:
    """One line that shows as typed, in a table too, and mentions no one."""
    return _escaped(one_line(text))


def title(text: str) -> str:
    """As `escape`, but code spans stay code."""
    return "".join(_span(piece) if is_code else _escaped(piece) for piece, is_code in _code_spans(one_line(text)))


def code(text: str) -> str:
    text = one_line(text)
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The text in order, as (piece, whether it is code)."""
    for block, fence in _blocks(text):
        if fence is None:
            for paragraph in re.split(r"(\n[ \t\r]*\n)", block):
                yield from _code_spans(paragraph)
        else:
            yield block, True


def map_prose(text: str, change: Callable[[str], str]) -> str:
    return "".join(piece if is_code else change(piece) for piece, is_code in pieces(text))


def close_fence(text: str) -> str:
    """Ends a code block that the text leaves open, so that it does not swallow what follows."""
    open_fence = [None, *(fence for _, fence in _blocks(text))][-1]
    return f"{text}\n{open_fence}" if open_fence else text


def close_folds(text: str) -> str:
    """Makes the text end each `<details>` that it opens, and no other. An open table would keep a fold from ending."""
    opened: list[str] = []

    def counted(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        if not tag[1]:
            opened.append(name)
        elif opened[-1:] == [name]:
            opened.pop()
        else:
            return f"&lt;{tag[0][1:]}"
        return tag[0]

    text = map_prose(text, lambda prose: _FOLD.sub(counted, prose))
    return text + "".join(f"\n\n</{name}>" for name in reversed(opened))


def spoken_lines(text: str, keeping: Callable[[str], bool] = lambda _: False) -> Iterator[tuple[int, str]]:
    """The numbered lines that the author says themselves: none from quotes, code or HTML comments.

    `keeping` chooses inline code that is read as prose.
    """
    from markdown_it import MarkdownIt

    def shown(span: str) -> str:
        return span.strip("`") if keeping(span.strip("`")) else _blank(span)

    lines = re.split(r"\r\n|\r|\n", text)
    quoted = 0
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        quoted += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        if token.type == "inline" and token.map and not quoted:
            paragraph = "\n".join(lines[slice(*token.map)])
            # Code and comments that span lines hide those lines; inline code within a line hides nothing else.
            masked = "".join(shown(piece) if is_code else piece for piece, is_code in _code_spans(paragraph))
            masked = re.sub(r"<!--.*?(?:-->|\Z)", lambda found: _blank(found[0]), masked, flags=re.DOTALL)
            yield from enumerate(masked.split("\n"), token.map[0])


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", text).replace("@", f"@{JOINER}")


def _span(span: str) -> str:
    """A table's bars and a bare URL both undo backticks, so what would then act is escaped between tags."""
    inside = span.strip("`").strip()
    if not inside:
        return _escaped(span)
    return f"<code>{_escaped(inside)}</code>" if re.search(r"[|<@`]|\][(\[]", inside) else f"`{inside}`"


def _blank(text: str) -> str:
    return "\n".join("\ufffc" for _ in text.split("\n"))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def _blocks(text: str) -> Iterator[tuple[str, str | None]]:
    """Prose (None), closed code blocks (""), and a last unclosed one (its fence)."""
    held: list[str] = []
    fence = None
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        found = _FENCE.match(line)
        if fence is None and found and not (found[1][0] == "`" and "`" in found[2]):
            yield "".join(held), None
            held, fence = [line], found[1]
        elif fence and found and found[1].startswith(fence) and not found[2].strip():
            yield "".join([*held, line]), ""
            held, fence = [], None
        else:
            held.append(line)
    yield "".join(held), fence


def _code_spans(paragraph: str) -> Iterator[tuple[str, bool]]:
    runs = list(re.finditer(r"`+", paragraph))
    closers: dict[int, int] = {}
    latest: dict[int, int] = {}
    for run in reversed(runs):
        if len(run[0]) in latest:
            closers[run.start()] = latest[len(run[0])]
        latest[len(run[0])] = run.end()
    done = 0
    for run in runs:
        start = run.start()
        if start >= done and start in closers and paragraph[start - 1 : start] != "\\":
            yield paragraph[done:start], False
            done = closers[start]
            yield paragraph[start:done], True
    yield paragraph[done:], False
