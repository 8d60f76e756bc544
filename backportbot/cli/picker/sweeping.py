"""The sweep, which goes on behind the picker's first screen."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import get_ident
from typing import Any, Self

from backportbot.api import Bot
from backportbot.cli import output
from backportbot.model.reports import Row, SweepReport

_WORTH_WAITING = 0.2  # seconds, within which a ranked list is better than one that changes at once


class Sweeping:
    def __init__(self, bot: Callable[[Callable[[str], None]], Bot], **options: Any) -> None:
        """`bot` makes one that tells its progress to a function. The options are those of `sweep`."""
        self._latest: Future[Sequence[Row]] = Future()
        self._worker = ThreadPoolExecutor(1)
        self._thread = self._worker.submit(get_ident).result()
        sweep = bot(self._progress).sweep
        self.report: Future[SweepReport] = self._worker.submit(sweep, early=self._latest.set_result, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """An unfinished sweep is interrupted as by Ctrl-C, so it cleans up. Only the C API can ask that of a thread."""
        if not self.report.cancel() and not self.report.done():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread), ctypes.py_object(KeyboardInterrupt)
            )
        self._worker.shutdown()

    def latest(self) -> Sequence[Row]:
        """The trunk's latest changes, to show until the report comes. Empty if that is here."""
        either: list[Future[Any]] = [self._latest, self.report]
        wait(either, return_when=FIRST_COMPLETED)
        is_done = wait([self.report], _WORTH_WAITING).done
        return () if is_done else self._latest.result()

    def _progress(self, step: str) -> None:
        if not self._latest.done():
            output.progress(step)
