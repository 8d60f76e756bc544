"""Fills in the page's template, which runs in Jinja's sandbox and escapes every value."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from typing import get_args

from jinja2 import DictLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from backportbot import dialects
from backportbot.config import shipped
from backportbot.errors import SettingsError, scrub
from backportbot.render import markdown
from backportbot.render.invocation import Invocation
from backportbot.render.matrix import State
from backportbot.render.page.view import Card, Entry
from backportbot.render.templates import PAGE

VARIABLES = ("project", "made", "branches", "changes", "states", "command", "warnings", "style", "script", "policy")


class Document:
    def __init__(self, override: str | None, folder: str) -> None:
        """Compiles the template at once, so that a mistake in it shows before the long work."""
        self._folder = folder
        default = _asset("default.html.j2")
        environment = ImmutableSandboxedEnvironment(
            loader=DictLoader({"default": default, PAGE: override or default}),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=lambda value: "" if value is None else value,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["code_spans"] = _with_code_spans
        with self._blaming_the_template():
            self._template = environment.get_template(PAGE)

    def render(
        self,
        project: str,
        cards: Sequence[Card],
        entries: Sequence[Entry],
        warnings: Sequence[str],
        invocation: Invocation,
    ) -> str:
        script = _asset("script.js")
        on_cards = {doubt for card in cards for doubt in card.doubts}
        held = {cell.state for entry in entries for cell in entry.cells}
        values = {
            "project": project,
            "made": datetime.now(UTC),
            "branches": cards,
            "changes": entries,
            "states": [state for state in get_args(State) if state in held],
            "command": invocation.line("pick"),
            "warnings": [warning for warning in warnings if warning not in on_cards],
            "style": Markup(_style(len(cards))),
            "script": Markup(script),
            "policy": _policy(script),
        }
        with self._blaming_the_template():
            page = self._template.render(values, pull_noun=dialects.current().pull_noun)
        return scrub(markdown.printable(page)) + "\n"

    @contextmanager
    def _blaming_the_template(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a template can raise whatever Python can
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            cure = f"Its variables are {', '.join(VARIABLES)}."
            raise SettingsError("bad_template", f"{self._folder}/{PAGE}{line}: {error}. {cure}") from None


def _asset(name: str) -> str:
    return (shipped("templates") / "page" / name).read_text("utf-8")


def _style(branches: int) -> str:
    """The more branches, the wider the screen that their columns need."""
    needed = max(40, 20 + 9 * branches)
    return f"{_asset('style.css')}\n@media (max-width: {needed}rem) {{\n{_asset('stacked.css')}}}\n"


def _policy(script: str) -> str:
    """The browser loads nothing, and runs no script but ours."""
    digest = b64encode(sha256(script.encode()).digest()).decode()
    allowed = f"script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:"
    return f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'"


def _with_code_spans(text: str) -> Markup:
    """The only Markdown that forges heed in a title."""
    shown = []
    for piece, is_code in markdown.pieces(markdown.one_line(text)):
        is_span = is_code and piece.endswith("`") and piece.strip("` ")
        shown.append(Markup("<code>{}</code>").format(piece.strip("`").strip()) if is_span else piece)
    return Markup().join(shown)
