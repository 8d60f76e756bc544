"""The picker's first screen: search, look at and choose changes."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, Dimension, FormattedTextControl, HSplit, Layout, VSplit, Window
from prompt_toolkit.layout.processors import BeforeInput

from backportbot.cli.picker import texts
from backportbot.cli.picker.choices import Candidate, Choices, Companion
from backportbot.errors import BackportbotError
from backportbot.model.reports import Row, SweepReport

_KEYS = "type to search  Tab choose  Ctrl-A all  PgUp/PgDn diff  Enter next  Esc quit"
_OUTLOOKS_AT_ONCE = 4  # few, since the current row may have to wait for them
_PAGE = 8  # lines of the diff
_SHOWN = 200  # and more than any terminal has room for


class ListScreen:
    def __init__(
        self,
        choices: Choices,
        swept: Future[SweepReport],
        check: Callable[[Sequence[Candidate], bool], Sequence[Row]],
        diff: Callable[[Candidate], str],
    ) -> None:
        """`check`, which may be told to explain, and `diff` are slow, and run beside the screen."""
        self._choices, self._swept, self._check, self._diff = choices, swept, check, diff
        self._search = Buffer(multiline=False, on_text_changed=lambda _: self._filter())
        self._shown, self._position, self._scrolled = choices.offers, 0, 0
        self._diffs: dict[str, str] = {}
        self._unasked: list[Candidate] = []  # chosen, and not yet asked about their companions
        self._is_leaving = False
        self._has_work = asyncio.Event()
        self._app: Application[bool] = Application(Layout(self._windows()), key_bindings=self._keys(), full_screen=True)
        self._app.ttimeoutlen = 0.05

    def run(self) -> bool:
        """False when the user gives up."""
        self._is_leaving, self._has_work = False, asyncio.Event()
        with ThreadPoolExecutor(1) as worker:

            def start() -> None:
                self._app.create_background_task(self._work(worker))
                if not self._choices.is_ranked:
                    self._app.create_background_task(self._await_ranking())

            return self._app.run(pre_run=start)

    @property
    def _current(self) -> Candidate | None:
        return self._shown[self._position] if self._shown else None

    @property
    def _question(self) -> list[Companion]:
        return next(filter(None, map(self._choices.lacking, self._answerable)), [])

    @property
    def _answerable(self) -> list[Candidate]:
        return [offer for offer in self._unasked if not self._choices.needs_explaining(offer)]

    @property
    def _in_sight(self) -> list[Candidate]:
        height = self._list_height()
        return self._shown[max(0, self._position - height + 1) : self._position + height]

    def _windows(self) -> HSplit:
        def pane(lines: Callable[[], list[texts.StyledLine]], **options: Any) -> Window:
            return Window(FormattedTextControl(lambda: texts.joined(lines())), **options)

        search = Window(BufferControl(self._search, input_processors=[BeforeInput("Search: ", "bold")]), height=1)
        count = pane(self._count, dont_extend_width=True, height=1)
        entries = FormattedTextControl(self._entries, get_cursor_position=lambda: Point(0, self._position))
        return HSplit(
            [
                VSplit([search, count]),
                Window(entries, height=self._list_height, always_hide_cursor=True),
                Window(char="─", height=1),
                pane(self._facts, wrap_lines=True, dont_extend_height=True),
                pane(self._diff_lines, height=Dimension(weight=1, preferred=1)),
                pane(self._footer, wrap_lines=True, dont_extend_height=True, style="reverse"),
            ]
        )

    def _list_height(self) -> int:
        return min(len(self._choices.offers), max(3, self._app.output.get_size().rows * 2 // 5))

    def _count(self) -> list[texts.StyledLine]:
        if not self._choices.is_ranked:
            return [[("italic", f"The latest changes, until all are ranked. {len(self._choices)} chosen")]]
        return [[("", f"{len(self._shown)} of {len(self._choices.offers)}, {len(self._choices)} chosen")]]

    def _entries(self) -> StyleAndTextTuples:
        width = max((len(offer.source) for offer in self._shown), default=0)
        return texts.joined(
            texts.entry(offer, width, is_chosen=offer.source in self._choices, is_current=offer is self._current)
            for offer in self._shown
        )

    def _facts(self) -> list[texts.StyledLine]:
        if not self._current:
            return [[("", "Nothing matches.")]]
        return list(texts.facts(self._choices, self._current, self._app.output.get_size().columns))

    def _diff_lines(self) -> list[texts.StyledLine]:
        text = self._diffs.get(self._current.source, "") if self._current else ""
        return list(islice(texts.diff(text), self._scrolled, self._scrolled + _SHOWN))

    def _footer(self) -> list[texts.StyledLine]:
        if question := texts.companions(self._question):
            lines = [*question[:5], f"Take {'it' if len(question) == 1 else f'these {len(question)}'} too? y/n"]
        else:
            lines = ["Looking for what your choices need..." if self._is_leaving else _KEYS]
        return [[("", line)] for line in lines]

    def _keys(self) -> KeyBindings:
        keys, is_asking = KeyBindings(), Condition(lambda: bool(self._question))
        listing: dict[tuple[str, ...], Callable[[], None]] = {
            ("up", "c-p"): lambda: self._move(-1),
            ("down", "c-n"): lambda: self._move(1),
            ("pageup",): lambda: self._scroll(-_PAGE),
            ("pagedown",): lambda: self._scroll(_PAGE),
            ("tab",): self._toggle,
            ("c-a",): self._toggle_all,
            ("enter",): self._go_on,
            ("escape",): lambda: self._app.exit(result=False),
        }
        asking: dict[tuple[str, ...], Callable[[], None]] = {
            ("y", "Y", "enter"): lambda: self._answer(is_taken=True),
            ("n", "N", "escape"): lambda: self._answer(is_taken=False),
            ("<any>",): lambda: None,
        }
        for actions, when in ((listing, ~is_asking), (asking, is_asking)):
            for names, action in actions.items():
                for name in names:
                    keys.add(name, filter=when, eager=name == "escape")(lambda _, act=action: self._do(act))
        keys.add("c-c")(lambda _: self._app.exit(exception=KeyboardInterrupt()))
        return keys

    def _do(self, action: Callable[[], None]) -> None:
        action()
        self._has_work.set()
        self._leave_if_settled()

    def _filter(self) -> None:
        self._shown, self._position, self._scrolled = self._choices.found_by(self._search.text), 0, 0
        self._has_work.set()

    def _move(self, step: int) -> None:
        self._position, self._scrolled = max(0, min(len(self._shown) - 1, self._position + step)), 0

    def _scroll(self, step: int) -> None:
        length = self._diffs.get(self._current.source, "").count("\n") if self._current else 0
        self._scrolled = max(0, min(length - 1, self._scrolled + step))

    def _toggle(self) -> None:
        self._toggle_each([self._current] if self._current else [])

    def _toggle_all(self) -> None:
        """Chooses all that match the search. If they are all chosen, it puts them back."""
        self._toggle_each([offer for offer in self._shown if offer.source not in self._choices] or self._shown)

    def _toggle_each(self, offers: Sequence[Candidate]) -> None:
        for offer in offers:
            self._choices.toggle(offer)
            self._is_leaving = False
        self._unasked = [each for each in [*self._unasked, *offers] if each.source in self._choices]

    def _go_on(self) -> None:
        if not len(self._choices):
            self._toggle()
        self._is_leaving = bool(len(self._choices))

    def _answer(self, *, is_taken: bool) -> None:
        offer = next(offer for offer in self._answerable if self._choices.lacking(offer))
        self._unasked.remove(offer)
        if is_taken:
            lacking = self._choices.lacking(offer)
            self._choices.take(lacking)
            # A prerequisite's own are among these, but not what mends it, nor what a follow-up needs.
            self._unasked += [each for each in self._choices.offers if any(c.source == each.source for c in lacking)]
            self._shown = self._choices.found_by(self._search.text)

    def _leave_if_settled(self) -> None:
        is_waiting = any(map(self._choices.needs_explaining, self._unasked))
        if self._is_leaving and not is_waiting and not self._question and not self._app.is_done:
            self._app.exit(result=True)

    async def _await_ranking(self) -> None:
        """A row that the user has moved to stays the current one."""
        with suppress(Exception):  # the caller raises it, once the screen has gone
            await asyncio.shield(asyncio.wrap_future(self._swept))
        current = self._current if self._position else None
        self._choices.rank(() if self._swept.exception() else self._swept.result().results)
        if not self._choices.offers and not self._app.is_done:
            self._app.exit(result=False)
        self._unasked = [offer for offer in self._choices.offers if offer.source in self._choices]
        self._is_leaving &= bool(self._unasked)
        self._diffs.clear()
        self._filter()
        if current and (successor := self._choices.successor(current)) and successor in self._shown:
            self._position = self._shown.index(successor)
        self._app.invalidate()

    async def _work(self, worker: ThreadPoolExecutor) -> None:
        """One thing at a time, and always what is needed most now."""
        loop = asyncio.get_running_loop()
        while True:
            self._has_work.clear()
            current = [self._current] if self._current else []
            if offer := next(
                (each for each in current if each.rows[0].commits and each.source not in self._diffs), None
            ):
                self._diffs[offer.source] = await loop.run_in_executor(worker, self._diff_or_why_not, offer)
            elif not self._choices.is_ranked:  # two runs must not fetch at once
                await self._has_work.wait()
            elif offer := next(filter(self._choices.needs_explaining, [*self._unasked, *current]), None):
                self._choices.learn(offer, await loop.run_in_executor(worker, self._check, [offer], True))
            elif offers := list(filter(self._choices.needs_outlook, self._in_sight))[:_OUTLOOKS_AT_ONCE]:
                self._choices.foresee(offers, await loop.run_in_executor(worker, self._check, offers, False))
            else:
                await self._has_work.wait()
            self._leave_if_settled()
            self._app.invalidate()

    def _diff_or_why_not(self, offer: Candidate) -> str:
        try:
            return self._diff(offer)
        except BackportbotError as error:
            return str(error)
