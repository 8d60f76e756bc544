"""Whole answers of runs that see nothing but the clone. Asked again with no ref moved, they need no work at all."""

from collections.abc import Callable
from typing import TypeVar

from backportbot.git.repository import Repository

T = TypeVar("T")


def recalled(repository: Repository, question: object, work: Callable[[], T], is_sound: Callable[[T], bool]) -> T:
    """`question` holds all that the answer depends on besides the clone. An answer with a fault in it is not kept."""
    made: list[T] = []

    def sound_answer() -> T | None:
        made.append(work())
        return made[0] if is_sound(made[0]) else None

    refs = repository.git.text("for-each-ref", "--format=%(HEAD) %(refname) %(objectname) %(symref)")
    kept = repository.cache.remember("answer", (question, refs, repository.settings), sound_answer)
    if made:
        return made[0]
    return work() if kept is None else kept
