"""Spreads large batches of work over git processes, one per core."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_WORTH_A_PROCESS = 100
_LARGEST = 1_000


def in_batches(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[R]:
    """The results of `work` on consecutive slices of `items`, in order."""
    if len(items) <= _WORTH_A_PROCESS:
        yield from [work(items)] if items else []
        return
    from concurrent.futures import ThreadPoolExecutor

    cores = os.cpu_count() or 1
    size = max(_WORTH_A_PROCESS, min(_LARGEST, -(-len(items) // (2 * cores))))
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(work, [items[start : start + size] for start in range(0, len(items), size)])
