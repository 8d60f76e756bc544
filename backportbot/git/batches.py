"""Spreads large batches of work over git processes, one per core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
READ_SINGLY = 40  # objects; so few are read sooner than a process starts
_WORTH_A_PROCESS = 100
_BYTES_WORTH_A_PROCESS = 10_000_000
_LARGEST = 1_000


def in_batches(
    work: Callable[[Sequence[T]], R], items: Sequence[T], total_bytes: int = 0, *, spare_a_core: bool = False
) -> Iterator[R]:
    """The results of `work` on consecutive slices of `items`, in order. A few large files count as many."""
    least = min(_WORTH_A_PROCESS, 1 + len(items) * _BYTES_WORTH_A_PROCESS // max(total_bytes, 1))
    if len(items) <= least:
        yield from [work(items)] if items else []
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    cores = max(1, (os.cpu_count() or 1) - spare_a_core)
    size = max(least, min(_LARGEST, -(-len(items) // (2 * cores))))
    with ThreadPoolExecutor(cores) as pool:
        ahead: deque[Future[R]] = deque()
        for start in range(0, len(items), size):
            ahead.append(pool.submit(work, items[start : start + size]))
            if len(ahead) > 2 * cores:  # or results would pile up before a slow reader
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
