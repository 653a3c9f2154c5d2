"""Finds the shuffled rows that are new to the model: equal to no row of X, nor to each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Indices
from permview._predict.base import Request
from permview._predict.jit.compiler import kernel

CACHE_BYTES = 16 << 20


class NewRows(NamedTuple):
    """The new rows of a request. Row ``rows[k]`` takes `columns` from row ``donors[k]``."""

    columns: Columns
    rows: Indices
    """In ascending order."""
    donors: Indices
    places: Indices
    """Repeats x scored rows: each shuffled row's place among the rows of X, then the new rows."""


class NewRowFinder:
    """Compares rows by 64-bit hashes, which are sums over columns, so any can be taken out."""

    def __init__(self, values: Array) -> None:
        self._values = values
        self._whole = self._hashes(tuple(range(values.shape[1])))
        self._known: dict[Columns, tuple[Indices, Indices]] = {}

    def levels(self, columns: Columns) -> Indices:
        return np.asarray(pd.factorize(self._hashes(columns))[0])

    def find(self, requests: Sequence[Request]) -> Iterator[NewRows]:
        for number, request in enumerate(requests):
            checkpoint()
            shape, before = request.donors.shape, requests[number - 1]
            if not number or request.rows is not before.rows or shape != before.donors.shape:
                by_row = _by_row(request, len(self._values))
            given = np.require(request.donors, np.intp, ["C", "W"]).ravel()
            rows, donors, places = _find_new_rows(*self._alike(request.columns), *by_row, given)
            yield NewRows(request.columns, rows, donors, places.reshape(shape))

    def _alike(self, columns: Columns) -> tuple[Indices, Indices]:
        """For each row, the first that equals it outside `columns`, and the first inside them."""
        if (known := self._known.get(columns)) is None:
            if 2 * self._whole.nbytes * len(self._known) > CACHE_BYTES:
                self._known.clear()
            hashes = self._hashes(columns)
            known = self._known[columns] = _firsts(self._whole - hashes), _firsts(hashes)
        return known

    def _hashes(self, columns: Columns) -> Array:
        total = np.zeros(len(self._values), dtype=np.uint64)
        for column in columns:
            _add_hashes(self._values[:, column].astype(float).view(np.uint64), column, total)
        return total


def _by_row(request: Request, n: int) -> tuple[Indices, Indices]:
    """Row i is scored at ``order[starts[i] : starts[i + 1]]`` of the flattened request."""
    if request.rows is None:
        order = np.arange(request.donors.size).reshape(-1, n).T.flatten()
        return np.arange(n + 1) * len(request.donors), order
    rows = np.broadcast_to(request.rows, request.donors.shape).ravel()
    return np.append(0, np.bincount(rows, minlength=n).cumsum()), np.argsort(rows)


@kernel
def _add_hashes(cells: Array, column: int, total: Array) -> None:
    """Two rounds of SplitMix64's mixing, with the column added between them."""
    for row in range(len(cells)):
        bits = cells[row]
        for _ in range(2):
            bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            bits = (bits ^ bits >> np.uint64(31)) + np.uint64(column + 1)
        total[row] += bits


@kernel
def _firsts(hashes: Array) -> Indices:
    """For each row, the first row with its hash."""
    slots, firsts = np.full(3 * len(hashes), -1), np.empty(len(hashes), dtype=np.intp)
    for row in range(len(hashes)):
        slot = np.intp(hashes[row] % np.uint64(len(slots)))
        while slots[slot] >= 0 and hashes[slots[slot]] != hashes[row]:
            slot -= 1  # below 0, it goes on from the end
        if slots[slot] < 0:
            slots[slot] = row
        firsts[row] = slots[slot]
    return firsts


@kernel
def _find_new_rows(
    twins: Indices, levels: Indices, starts: Indices, order: Indices, donors: Indices
) -> tuple[Indices, Indices, Indices]:
    """`twins` agree in the columns that stay, and `levels` in those that are shuffled."""
    n, n_new = len(twins), 0
    following = np.full(n, -1)  # links each set of twins, from its first row
    for row in range(n):
        if twins[row] != row:
            following[row], following[twins[row]] = following[twins[row]], row

    places = np.empty(len(donors), dtype=np.intp)
    recipients, new_donors = np.empty_like(places), np.empty_like(places)
    seen_by, place_of = np.full(n, -1), np.empty(n, dtype=np.intp)
    for first in range(n):
        if twins[first] != first:
            continue
        row = first
        while row >= 0:
            seen_by[levels[row]], place_of[levels[row]] = first, row
            row = following[row]
        row = first
        while row >= 0:
            for at in range(starts[row], starts[row + 1]):
                level = levels[donors[order[at]]]
                # Written without a branch, which could not be predicted.
                is_new = seen_by[level] != first
                place = place_of[level] + is_new * (n + n_new - place_of[level])
                seen_by[level], place_of[level] = first, place
                recipients[n_new], new_donors[n_new] = first, level
                n_new += is_new
                places[order[at]] = place + (level == levels[row]) * (row - place)
            row = following[row]
    return recipients[:n_new], new_donors[:n_new], places
