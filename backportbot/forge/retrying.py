"""Which failed requests are sent again, and after how long. One that may have taken effect twice never is."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from backportbot.errors import ForgeError, IssuesUnreadable, RateLimitError, Refused

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger(__name__)
_Answer = TypeVar("_Answer")


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise


@contextmanager
def reading_issues(cure: str = "") -> Iterator[None]:
    """Tells a token that may not read issues from other refusals. With no cure, the refusal's own words stand."""
    try:
        yield
    except Refused as error:
        if error.status != 403:
            raise
        message = f"The token cannot read issues (403). {cure}" if cure else str(error)
        raise IssuesUnreadable(error.code, message, error.status) from None


class Retrier:
    def __init__(self, forge: str, max_wait: float) -> None:
        self._forge, self._max_wait = forge, max_wait
        self._exhausted: RateLimitError | None = None

    def call(self, attempt: Callable[[], _Answer], *, is_safe: bool) -> _Answer:
        """Once a rate limit has outlasted the wait, nothing more is sent."""
        if self._exhausted:
            raise self._exhausted

        def is_worth_repeating(error: BaseException) -> bool:
            if isinstance(error, RateLimitError):
                return error.seconds <= self._max_wait
            return isinstance(error, ForgeError) and error.may_have_happened and is_safe

        try:
            return repeated(self._forge, attempt, is_worth_repeating)
        except RateLimitError as error:
            self._exhausted = error
            raise


def repeated(
    forge: str, attempt: Callable[[], _Answer], is_worth_repeating: Callable[[BaseException], bool]
) -> _Answer:
    from tenacity import Retrying, retry_if_exception, stop_after_attempt

    def announce(state: "RetryCallState") -> None:
        is_limit = state.outcome and isinstance(state.outcome.exception(), RateLimitError)
        cause = f"{forge}'s rate limit was reached" if is_limit else f"{forge} did not answer"
        log.info("%s; waiting %.1f s.", cause, _pause(state))

    retry, stop = retry_if_exception(is_worth_repeating), stop_after_attempt(4)
    return Retrying(retry=retry, stop=stop, wait=_pause, before_sleep=announce, reraise=True)(attempt)


def _pause(state: "RetryCallState") -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.seconds if isinstance(error, RateLimitError) else 0.25 * 2.0 ** (state.attempt_number - 1)
