"""Cuts new rows into tiles, the pieces of work that a kernel takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from permview._base.types import Indices
from permview._predict.families.tiled.new_rows import NewRows


class Tile(NamedTuple):
    """The new rows of some rows, for several features. They are ordered by feature, then by row."""

    rows: Indices
    starts: Indices
    """Feature f in ``rows[i]`` has the new rows from ``starts[f, i]`` to ``starts[f, i + 1]``."""
    donors: Indices
    columns: Indices
    edges: Indices
    """Feature f is ``columns[edges[f] : edges[f + 1]]``."""


class Tiling:
    """All new rows of several requests, in tiles that are made when they are asked for."""

    def __init__(self, batch: Sequence[NewRows], n_rows: int) -> None:
        used = np.zeros(n_rows, dtype=bool)
        for new_rows in batch:
            used[new_rows.rows] = True
        self._batch, self.rows = batch, np.flatnonzero(used)
        bounds = np.append(self.rows, n_rows)
        self.starts = np.array([new_rows.rows.searchsorted(bounds) for new_rows in batch])
        self._columns = np.array(
            [at for new_rows in batch for at in new_rows.columns], dtype=np.intp
        )
        self._edges = np.cumsum([0, *(len(new_rows.columns) for new_rows in batch)], dtype=np.intp)

    def cut(self, most_rows: int, most_new_rows: int) -> list[tuple[int, int]]:
        """Ranges of `rows`. Each has at least one row, however many new rows that is."""
        totals, start, ranges = self.starts.sum(axis=0), 0, []
        while start < len(self.rows):
            stop = int(totals.searchsorted(totals[start] + most_new_rows, side="right")) - 1
            ranges.append((start, max(min(stop, start + most_rows), start + 1)))
            start = ranges[-1][1]
        return ranges

    def tile(self, start: int, stop: int) -> Tile:
        starts = self.starts[:, start : stop + 1]
        donors = [
            new_rows.donors[own[0] : own[-1]]
            for new_rows, own in zip(self._batch, starts, strict=True)
        ]
        shifts = np.cumsum([len(each) for each in donors]) - starts[:, -1]
        starts = np.ascontiguousarray(starts + shifts[:, None], dtype=np.intp)
        return Tile(
            self.rows[start:stop], starts, np.concatenate(donors), self._columns, self._edges
        )
