"""Builds rows in which a feature has a grid's value, and its tied columns have moved with it."""

import copy
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data import Swap, Table
from permview._adapters.data.columns import ordered_values
from permview._adapters.data.extended import extended
from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Columns, Floats, Indices
from permview._effects.formulas import Formula
from permview._effects.grid import Axis
from permview._effects.layout import mixed
from permview._effects.ties import Tie, sort_keys

_MOST_BYTES = 1 << 25
_NEAR_ROWS = 3, 30
"""The fewest and the most donors on each side of a value."""


class _Moved(NamedTuple):
    """One column of the new rows."""

    donors: Indices
    values: Floats
    """Where a finite one differs from its donor's, it takes the place of that."""


class Mover:
    """For one feature. `table` is X's `n_rows` rows, followed by those that were added."""

    def __init__(self, table: Table, n_rows: int, axis: Axis, tie: Tie) -> None:
        self._table, self._n_rows, self._axis, self._tie = table, n_rows, axis, tie
        self.donated = tuple(sorted(axis.feature.columns + tie.columns)) if tie.is_donated else ()
        """The feature and its tied columns, if `donors` can give them. Else `tables` is needed."""
        self._keys = cache(lambda column: sort_keys(table.column(column)))
        self._order = cache(lambda column: np.argsort(self._keys(column)[:n_rows], kind="stable"))
        self._segment: Indices | None = None
        self._held: Columns = ()
        """The related columns that stay as they are."""

    def within(self, rows: Indices) -> "Mover":
        """For a segment. Its own rows are the donors, and what is the same in them all stays so."""

        def is_constant(column: int) -> bool:
            return len(np.unique(self._keys(column)[rows])) == 1

        twin = copy.copy(self)
        if not all(map(is_constant, self._axis.feature.columns)):
            twin._segment, twin._held = rows, tuple(filter(is_constant, self._tie.related))
            twin.donated = () if twin._held else self.donated
        return twin

    def tables(self, rows: Indices, stacked: bool) -> Iterator[tuple[int, Any]]:
        """`rows` again for each value of the grid. Each table comes with how many values it has."""
        n_values = len(self._axis.donors)
        step = max(_MOST_BYTES // max(len(rows) * self._table.row_bytes, 1), 1) if stacked else 1
        for start in range(0, n_values, step):
            values = list(range(start, min(start + step, n_values)))
            near = np.concatenate([np.resize(self._near(at), len(rows)) for at in values])
            exact = np.repeat(self._axis.donors[values], len(rows))
            yield len(values), self._build(np.tile(rows, len(values)), exact, near)

    def donors(self, n_rows: int) -> Iterator[Indices]:
        """For each value of the grid, a donor for each of so many rows."""
        return (np.resize(self._near(at), n_rows) for at in range(len(self._axis.donors)))

    def _near(self, at: int) -> Indices:
        """From the segment, unless it has no such value."""
        found = () if self._segment is None else self._near_among(at, self._segment)
        found = found if len(found) else self._near_among(at, None)
        return np.random.default_rng(at).permutation(found)

    def _near_among(self, at: int, rows: Indices | None) -> Indices:
        """The rows that have the grid's value, or else as many just below it as just above."""
        axis, column = self._axis, self._axis.feature.columns[0]
        if axis.grid.scale == "category" or at >= len(axis.grid.places):
            return (
                np.flatnonzero(axis.nearest == at)
                if rows is None
                else rows[axis.nearest[rows] == at]
            )
        keys, order = self._keys(column), self._order(column)
        order = order if rows is None else order[np.isin(order, rows)]
        order, value = order[np.isfinite(keys[order])], keys[axis.donors[at]]
        low, high = np.searchsorted(keys[order], [value, np.nextafter(value, np.inf)])
        if rows is not None and low == high and low in (0, len(order)):
            return order[:0]
        room = min(low, len(order) - high, len(order) // 20)
        reach = 0 if high - low >= FEWEST_ROWS else np.clip(room, *_NEAR_ROWS)
        return order[max(low - reach, 0) : high + reach]

    def _build(self, rows: Indices, exact: Indices, near: Indices) -> Any:
        # Related columns fit only their own row's value of the feature, so that comes with them.
        donors = exact if self._held == self._tie.related else near
        given = (*self._axis.feature.columns, *self._tie.related)
        moved = {at: _Moved(donors, self._keys(at)[donors]) for at in given}
        moved |= {at: _Moved(rows, self._keys(at)[rows]) for at in self._held}
        for at, source in self._tie.derived:
            if isinstance(source, Formula):
                moved[at] = self._by_formula(at, source, moved, rows, near)
            else:
                moved[at] = self._by_lookup(at, source, moved[source])
        swaps = [Swap(slice(None), (at,), own.donors) for at, own in moved.items()]
        changed = {
            at: np.flatnonzero(np.isfinite(own.values) & (own.values != self._keys(at)[own.donors]))
            for at, own in moved.items()
        }
        cells = {
            at: self._cells(at, moved[at].values[own]) for at, own in changed.items() if len(own)
        }
        if not cells:
            return self._table.take(rows, swaps)
        table, n = extended(mixed(self._table, rows, swaps), cells), len(rows)
        swaps = [Swap(changed[at], (at,), n + np.arange(len(own))) for at, own in cells.items()]
        return table.take(np.arange(n), swaps)

    def _by_formula(
        self, at: int, formula: Formula, moved: dict[int, _Moved], rows: Indices, near: Indices
    ) -> _Moved:
        old = np.array([self._keys(each)[rows] for each in formula.inputs])
        new = np.array(
            [
                moved[each].values if each in moved else own
                for each, own in zip(formula.inputs, old, strict=True)
            ]
        )
        values = formula.derived(self._keys(at)[rows], old, new)
        # Where an input goes missing, a row that lacks it shows what the column then holds.
        donors = np.where((np.isnan(new) & ~np.isnan(old)).any(axis=0), near, rows)
        return _Moved(donors, np.where(np.isfinite(values), values, self._keys(at)[donors]))

    def _by_lookup(self, at: int, source: int, new: _Moved) -> _Moved:
        """From the row whose `source` is nearest. A smooth function is read between two rows."""
        order = self._order(source)
        inputs, own = self._keys(source)[order], self._keys(at)[order]
        above = np.searchsorted(inputs, new.values).clip(1, len(order) - 1)
        gaps = [np.abs(inputs[each] - new.values) for each in (above - 1, above)]
        is_below = (gaps[0] <= gaps[1]) | (np.isnan(inputs[above]) & ~np.isnan(new.values))
        donors = order[above - is_below]
        values, known = self._keys(at)[donors], np.isfinite(inputs) & np.isfinite(own)
        is_smooth = 2 * len(np.unique(own[known])) > len(np.unique(inputs[known])) > 2
        if is_smooth and ordered_values(self._table.column(at)) is not None:
            between = np.interp(new.values, inputs[known], own[known])
            values = np.where(np.isfinite(new.values), between, values)
        return _Moved(donors, values)

    def _cells(self, at: int, values: Floats) -> list[Any]:
        """Whole numbers for a column that holds nothing else, within what its type allows."""
        keys, dtype = self._keys(at)[: self._n_rows], self._table.column(at).dtype
        if (keys[np.isfinite(keys)] % 1).any():
            return list(values.tolist())
        if dtype.kind in "iu":
            limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            values = values.clip(limits.min, limits.max)
        return list(values.round().astype(float if dtype.kind == "f" else int).tolist())
