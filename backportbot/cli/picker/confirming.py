"""The picker's second screen: the branches, and the last word."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from prompt_toolkit.application import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window

from backportbot import dialects
from backportbot.cli.picker import texts

_KEYS = "Up/Down move  Tab or Space tick  Enter backport  Esc back"


class Confirmed(NamedTuple):
    sources: dict[str, list[str]]  # by target
    together: bool


class Confirming:
    def __init__(self, sources: Mapping[str, Sequence[str]], *, together: bool) -> None:
        self._sources, self._position = sources, 0
        self._ticked = [*[True] * len(sources), together]

    def run(self) -> Confirmed | Literal[False]:
        """False when the user goes back."""
        keys = KeyBindings()
        for name, step in (("up", -1), ("down", 1)):
            keys.add(name)(lambda _, step=step: self._move(step))
        for name in ("tab", " "):
            keys.add(name)(lambda _: self._tick())
        keys.add("enter")(lambda event: event.app.exit(result=self._answer()))
        keys.add("escape", eager=True)(lambda event: event.app.exit(result=False))
        keys.add("c-c")(lambda event: event.app.exit(exception=KeyboardInterrupt()))
        lines = Window(FormattedTextControl(self._lines), wrap_lines=True, always_hide_cursor=True)
        footer = Window(FormattedTextControl(_KEYS), height=1, style="reverse")
        app: Application[Confirmed | Literal[False]]
        app = Application(Layout(HSplit([lines, footer])), key_bindings=keys, full_screen=True)
        app.ttimeoutlen = 0.05
        return app.run()

    def _lines(self) -> StyleAndTextTuples:
        together = f"One {dialects.current().pull_noun} for all the changes of a branch"
        labels = [*(f"{target}: {' '.join(sources)}" for target, sources in self._sources.items()), together]
        lines: list[texts.StyledLine] = [[("bold", "Backport to")]]
        for position, (label, is_ticked) in enumerate(zip(labels, self._ticked, strict=True)):
            is_current = position == self._position
            line = f"{'>' if is_current else ' '} [{'x' if is_ticked else ' '}] {label}"
            lines += [[]] * (position == len(self._sources)) + [[("bold" * is_current, line)]]
        return texts.joined(lines)

    def _move(self, step: int) -> None:
        self._position = (self._position + step) % len(self._ticked)

    def _tick(self) -> None:
        self._ticked[self._position] = not self._ticked[self._position]

    def _answer(self) -> Confirmed:
        ticked = zip(self._sources.items(), self._ticked, strict=False)
        return Confirmed({target: list(sources) for (target, sources), is_in in ticked if is_in}, self._ticked[-1])
