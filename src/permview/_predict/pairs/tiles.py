"""Cuts pairs into tiles, the pieces of work that a kernel takes, and runs those on threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from permview._base.types import Indices
from permview._predict.pairs.distinct import Pairs

_Result = TypeVar("_Result")


class Tile(NamedTuple):
    """The pairs of some rows, for several features. They are ordered by feature, then by row."""

    rows: Indices
    starts: Indices
    """Feature f in ``rows[i]`` has the pairs from ``starts[f, i]`` up to ``starts[f, i + 1]``."""
    donors: Indices
    columns: Indices
    edges: Indices
    """Feature f is ``columns[edges[f] : edges[f + 1]]``."""


class Tiling:
    """All pairs of several requests, in tiles that are made when they are asked for."""

    def __init__(self, batch: Sequence[Pairs], n_rows: int) -> None:
        used = np.zeros(n_rows, dtype=bool)
        for pairs in batch:
            used[pairs.rows] = True
        self._batch, self.rows = batch, np.flatnonzero(used)
        bounds = np.append(self.rows, n_rows)
        self.starts = np.array([pairs.rows.searchsorted(bounds) for pairs in batch])
        self._columns = np.array([at for pairs in batch for at in pairs.columns], dtype=np.intp)
        self._edges = np.cumsum([0, *(len(pairs.columns) for pairs in batch)], dtype=np.intp)

    def cut(self, most_rows: int, most_pairs: int) -> list[tuple[int, int]]:
        """Ranges of `rows`. Each has at least one row, however many pairs that is."""
        totals, start, ranges = self.starts.sum(axis=0), 0, []
        while start < len(self.rows):
            stop = int(totals.searchsorted(totals[start] + most_pairs, side="right")) - 1
            ranges.append((start, max(min(stop, start + most_rows), start + 1)))
            start = ranges[-1][1]
        return ranges

    def tile(self, start: int, stop: int) -> Tile:
        starts = self.starts[:, start : stop + 1]
        donors = [
            pairs.donors[own[0] : own[-1]] for pairs, own in zip(self._batch, starts, strict=True)
        ]
        shifts = np.cumsum([len(each) for each in donors]) - starts[:, -1]
        starts = np.ascontiguousarray(starts + shifts[:, None], dtype=np.intp)
        return Tile(
            self.rows[start:stop], starts, np.concatenate(donors), self._columns, self._edges
        )


def on_threads(
    run: Callable[[int, int], _Result], ranges: Sequence[tuple[int, int]], n_threads: int
) -> list[_Result]:
    """``run(start, stop)`` for each range. `checkpoint` works inside it."""
    if n_threads == 1 or len(ranges) < 2:
        return [run(*each) for each in ranges]
    pool = ThreadPoolExecutor(n_threads)
    try:
        jobs = [pool.submit(copy_context().run, partial(run, *each)) for each in ranges]
        return [job.result() for job in jobs]
    finally:
        pool.shutdown(cancel_futures=True)
