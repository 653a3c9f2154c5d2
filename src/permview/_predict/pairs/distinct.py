"""Finds the shuffled rows that are new to the model: equal to no row of X, nor to each other."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._base.types import Array, Columns, Indices
from permview._predict.base import Request
from permview._predict.jit import kernel


class Pairs(NamedTuple):
    """The new rows of a request. Row ``rows[k]`` takes `columns` from row ``donors[k]``."""

    columns: Columns
    rows: Indices
    """In ascending order."""
    donors: Indices
    places: Indices
    """Repeats x scored rows: where each shuffled row is, among the rows of X and then the pairs."""


class PairFinder:
    """Compares rows by 64-bit hashes, which are sums over columns, so any can be taken out."""

    def __init__(self, values: Array) -> None:
        self._values = values
        self._whole = self._hashes(tuple(range(values.shape[1])))

    def levels(self, columns: Columns) -> Indices:
        return np.asarray(pd.factorize(self._hashes(columns))[0])

    def find(self, request: Request) -> Pairs:
        hashes, shape = self._hashes(request.columns), request.donors.shape
        rows = np.arange(len(hashes)) if request.rows is None else request.rows
        flat = [np.array(np.broadcast_to(each, shape), np.intp) for each in (rows, request.donors)]
        twins, levels = _first_alike(self._whole - hashes), _first_alike(hashes)
        rows, donors, places = _pair_up(twins, levels, flat[0].ravel(), flat[1].ravel())
        return Pairs(request.columns, rows, donors, places.reshape(shape))

    def _hashes(self, columns: Columns) -> Array:
        total = np.zeros(len(self._values), dtype=np.uint64)
        for column in columns:
            total += pd.util.hash_array(pd.util.hash_array(self._values[:, column]) + column + 1)
        return total


def _first_alike(hashes: Array) -> Indices:
    """For each row, the first row with its hash."""
    codes, distinct = pd.factorize(hashes)
    firsts = np.full(len(distinct), len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return np.asarray(firsts[codes], dtype=np.intp)


@kernel
def _pair_up(
    twins: Indices, levels: Indices, rows: Indices, donors: Indices
) -> tuple[Indices, Indices, Indices]:
    """`twins` agree in the columns that stay, and `levels` in those that are shuffled."""
    n, n_pairs = len(twins), 0
    # A linked list for each set of twins: the rows of X first, and then the shuffled rows.
    heads, following = np.full(n, -1), np.empty(n + len(rows), dtype=np.intp)
    places = np.empty(len(rows), dtype=np.intp)
    for at in range(len(rows)):
        row = rows[at]
        places[at] = row
        if levels[donors[at]] != levels[row]:
            following[n + at], heads[twins[row]] = heads[twins[row]], n + at
    for row in range(n):
        following[row], heads[twins[row]] = heads[twins[row]], row

    new_rows, new_donors = np.empty_like(places), np.empty_like(places)
    seen_by, place_of = np.full(n, -1), np.empty(n, dtype=np.intp)
    for twin in range(n):
        at = heads[twin]
        while 0 <= at < n:
            seen_by[levels[at]], place_of[levels[at]] = twin, at
            at = following[at]
        while at >= 0:
            level = levels[donors[at - n]]
            if seen_by[level] != twin:
                seen_by[level], place_of[level] = twin, n + n_pairs
                new_rows[n_pairs], new_donors[n_pairs] = twin, level
                n_pairs += 1
            places[at - n] = place_of[level]
            at = following[at]
    return new_rows[:n_pairs], new_donors[:n_pairs], places
