"""Runs a kernel over blocks of rows: on several threads, and never long without a checkpoint."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from permview._base.cancel import checkpoint
from permview._predict.trees.layout import Trees

_Result = TypeVar("_Result")


def block_size(trees: Trees) -> int:
    """The rows that take a few hundredths of a second."""
    return max(1, min(50_000 // len(trees.roots), 2048))


def in_blocks(
    run: Callable[[int, int], _Result], n_rows: int, size: int, n_threads: int
) -> Iterator[_Result]:
    """Yield ``run(start, stop)`` for each block in order. Threads do not change the blocks."""
    blocks = [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
    if n_threads == 1 or len(blocks) == 1:
        for block in blocks:
            checkpoint()
            yield run(*block)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        ahead: deque[Future[_Result]] = deque()  # so that no thread waits for a slower one
        for block in blocks:
            checkpoint()
            ahead.append(pool.submit(run, *block))
            if len(ahead) > 2 * n_threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
