"""The values that a feature is set to. None is a single row's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.columns import ordered_values
from permview._adapters.data.features import Feature
from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Array, Floats, Indices
from permview._effects.record import Grid, Scale
from permview._effects.round_values import Rounder

_TAIL = 0.01
"""The share of values at each end that a grid leaves out, lest an outlier squeeze the rest."""
_BINS = 24
_LEAST_SHARE = 0.01
"""Among many categories, a rarer one may be an id or free text."""
_LONG = 100_000
"""A whole number from here up may be the id of somebody who has many rows."""
_MOST_JOINED = 3
"""The columns of a group whose values still make a readable label."""
_DAY = pd.Timedelta(days=1)


class Axis(NamedTuple):
    feature: Feature
    grid: Grid
    donors: Indices
    """A row for each of the grid's values. Those past X's last row stand for `cells`."""
    nearest: Array
    """For each row of X, the value that it has or is nearest to. -1 if it has a rare category."""
    cells: tuple[Any, ...] = ()
    """The values that no row of X has to give."""


class Grids:
    """Chooses the grids of a table's features, of at most `size` values."""

    def __init__(
        self, table: Table, labels: Sequence[str], weights: Floats | None, size: int
    ) -> None:
        self._table, self._labels, self._size = table, labels, size
        weights = np.ones(table.n_rows) if weights is None else weights
        self._shares = weights / weights.sum()

    def axes(self, feature: Feature, rounds: bool = True) -> Iterator[Axis]:
        """One for a column, or for a group with few joint values. Else one for each column.

        A column of ids, free text or arrays has none. Unless it `rounds`, every value is in X.
        """
        table, labels, size = self._table, self._labels, self._size
        if len(feature.columns) > 1:
            joint = _joint(table, labels, feature, size)
            if joint is not None and (axis := _categories(feature, joint, self._shares, size)):
                yield axis
                return
            for at in feature.columns:
                yield from self.axes(Feature(labels[at], (at,)))
            return
        column = table.column(feature.columns[0])
        scale, places = _places(column)
        if places is None:
            axis = _categories(feature, column, self._shares, size)
        else:
            axis = self._ordered(feature, column, scale, places, rounds)
        if axis:
            yield _with_missing(axis, np.asarray(column.isna()), self._shares)

    def _ordered(
        self, feature: Feature, column: pd.Series, scale: Scale, places: Floats, rounds: bool
    ) -> Axis | None:
        known = np.flatnonzero(np.isfinite(places))
        distinct, first, codes, counts = np.unique(places[known], True, True, True)
        targets, is_own = _targets(distinct, counts, self._size, rounds)
        donors = known[first[np.searchsorted(distinct, targets[is_own])]]
        found = dict(
            zip(
                targets[is_own].tolist(), zip(column.iloc[donors], donors, strict=True), strict=True
            )
        )
        cells: list[Any] = []
        for cell in _rounded(column, scale, distinct, counts, targets, is_own):
            place = _place(cell, column)
            if place not in found:
                found[place] = cell, len(column) + len(cells)
                cells.append(cell)
        if len(known) and not found:
            return None
        chosen, weights = np.array(sorted(found)), np.bincount(codes, self._shares[known])
        nearest = np.searchsorted(chosen[:-1] + np.diff(chosen) / 2, distinct)
        shares = np.bincount(nearest, weights, len(chosen)).astype(float)
        is_dense = len(chosen) > 1 and (len(distinct) > self._size or bool(cells))
        histogram = _histogram(distinct, weights, chosen) if is_dense else np.empty(0)
        values = tuple(_stored(found[place][0], scale) for place in chosen)
        donors = np.array([found[place][1] for place in chosen], dtype=np.intp)
        by_row = np.full(len(column), -1, np.int16)
        by_row[known] = nearest[codes]
        grid = Grid(scale, values, chosen, shares, histogram)
        return Axis(feature, grid, donors, by_row, tuple(cells))


def plain(value: Any) -> Any:
    """`value` as a number, a bool or text, which any later release can unpickle."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if type(value) in (bool, int, float) else str(value)


def _places(column: pd.Series) -> tuple[Scale, Floats | None]:
    """The column as numbers, if it has an order and distances."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    kind = pd.api.types.infer_dtype(column)
    if kind in ("datetime64", "datetime", "date"):
        try:
            dates = pd.to_datetime(column, utc=column.dtype == object and kind != "date")
        except ValueError:  # beyond the years that pandas can hold
            return "category", None
        on_clock = dates.dt.tz_localize(None).to_numpy("M8[us]")
        return "date", (on_clock - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    if kind in ("timedelta64", "timedelta"):
        return "duration", np.asarray(pd.to_timedelta(column) / _DAY)
    numbers = None if kind in ("boolean", "categorical") else ordered_values(column)
    return "category" if numbers is None else "number", numbers


def _place(cell: Any, column: pd.Series) -> float:
    if isinstance(cell, int | float):
        return float(cell)
    places = _places(pd.Series([cell], dtype=object).astype(column.dtype))[1]
    assert places is not None
    return float(places[0])


def _targets(distinct: Floats, counts: Array, size: int, rounds: bool) -> tuple[Floats, Array]:
    """Where the grid's values should lie, and which of them enough rows have to be shown as is."""
    may_be_id = (distinct >= _LONG) & (distinct % 1 == 0) & (counts < 0.1 * counts.sum())
    is_common = (counts >= FEWEST_ROWS) & ~(may_be_id & rounds)
    if len(distinct) <= size:  # small whole numbers are counts or codes, and a flag has both values
        is_common |= (counts > 1) & (np.abs(distinct) < 100) & (distinct % 1 == 0)
        is_common |= np.isin(distinct, (0, 1)).all()
    targets, rows, rare = distinct[is_common], counts[is_common], np.flatnonzero(~is_common)
    is_enough = len(targets) > 1 and rows.sum() >= 0.9 * counts.sum()
    if rounds and len(rare) > 2 and not is_enough:
        # The middle one of each three stands for them, so neither extreme does.
        starts = np.arange(0, len(rare) - 2, 3)
        middles = rare[np.append(starts[:-1] + 1, len(rare) - 2)]
        sums = np.add.reduceat(counts[rare], starts)
        order = np.argsort(np.append(targets, distinct[middles]))
        targets, rows = np.append(targets, distinct[middles])[order], np.append(rows, sums)[order]
    if len(targets) > size:
        targets = targets[_spread(targets, rows, size)]
    return targets, np.isin(targets, distinct[is_common])


def _rounded(
    column: pd.Series, scale: Scale, distinct: Floats, counts: Array, targets: Floats, is_own: Array
) -> list[Any]:
    """A cell for each target that is too rare to show, if there is a round value near it."""
    if is_own.all():
        return []
    rounder, gaps = Rounder(column, scale, distinct, counts), np.diff(targets)
    gaps = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)).clip(
        max=np.ptp(distinct) / 4
    )
    return list(map(rounder.cell, rounder.near(targets[~is_own], gaps[~is_own])))


def _histogram(distinct: Floats, weights: Array, chosen: Floats) -> Floats:
    inside = (distinct >= chosen[0]) & (distinct <= chosen[-1])
    bins = ((distinct[inside] - chosen[0]) / np.ptp(chosen) * _BINS).astype(int)
    return np.bincount(bins.clip(max=_BINS - 1), weights[inside], _BINS).astype(float)


def _spread(distinct: Floats, counts: Array, size: int) -> Indices:
    """Positions spaced half by value and half by rank: dense where the rows are, with no gaps."""
    ranks, tail = np.cumsum(counts), int(_TAIL * len(distinct))
    low, high = np.searchsorted(ranks, np.array([_TAIL, 1 - _TAIL]) * ranks[-1])
    inner = np.arange(min(low, tail), max(high + 1, len(distinct) - tail))
    by_value = (distinct[inner] - distinct[inner[0]]) / np.ptp(distinct[inner])
    path = by_value + np.linspace(0, 1, len(inner))
    steps = np.interp(np.linspace(0, 2, size), path, inner)
    return np.unique(steps.round().astype(np.intp))


def _stored(cell: Any, scale: Scale) -> Any:
    if scale == "number":
        return int(cell) if isinstance(cell, int | np.integer) else float(cell)
    cell = cell.start_time if isinstance(cell, pd.Period) else cell
    return (pd.Timestamp if scale == "date" else pd.Timedelta)(cell).isoformat()


def _categories(feature: Feature, column: pd.Series, shares: Floats, size: int) -> Axis | None:
    """In their own order if they have one or are numbers, and else the commonest first."""
    try:
        codes, levels = pd.factorize(column)
    except (TypeError, NotImplementedError):  # cells such as lists
        return None
    if any(isinstance(level, bytes) for level in levels[:1]):  # cells that are arrays
        return None
    known = np.flatnonzero(codes >= 0)
    _, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:size]
    if len(levels) > min(size, max(len(known) // 2, 2)):
        kept = kept[counts[kept] >= max(FEWEST_ROWS, _LEAST_SHARE * len(column))]
    elif pd.api.types.infer_dtype(column) != "boolean":
        kept = kept[counts[kept] > 1]
    if len(levels) and not len(kept):
        return None
    if getattr(column.dtype, "ordered", False) or pd.api.types.infer_dtype(column) == "boolean":
        kept = kept[np.asarray(levels.take(kept).argsort())]
    elif (numbers := pd.to_numeric(levels.take(kept).astype(str), "coerce")).notna().all():
        kept = kept[np.asarray(numbers.argsort())]
    values = tuple(map(plain, levels.take(kept)))
    places = np.arange(len(kept), dtype=float)
    shares = np.bincount(codes[known], shares[known])[kept].astype(float)
    grid = Grid("category", values, places, shares, np.empty(0), len(levels) - len(kept))
    positions = np.full(len(levels) + 1, -1, np.int16)  # the last is for the code -1
    positions[kept] = np.arange(len(kept))
    return Axis(feature, grid, known[first[kept]], positions[codes])


def _with_missing(axis: Axis, missing: Array, shares: Floats) -> Axis:
    if not missing.any():
        return axis
    shares = np.append(axis.grid.shares, shares[missing].sum())
    grid = replace(axis.grid, values=(*axis.grid.values, None), shares=shares)
    nearest = np.where(missing, np.int16(len(axis.donors)), axis.nearest)
    return axis._replace(
        grid=grid, donors=np.append(axis.donors, missing.argmax()), nearest=nearest
    )


def _joint(table: Table, labels: Sequence[str], feature: Feature, size: int) -> pd.Series | None:
    """A label for each row's values in a group, if it is one-hot or has few of them."""
    names = np.full(table.n_rows, "none", dtype=object)
    taken = np.zeros(table.n_rows, dtype=bool)
    for at in feature.columns:
        flags = ordered_values(table.column(at))
        if flags is None or not np.isin(flags, (0, 1)).all() or taken[flags == 1].any():
            break
        names[flags == 1], taken[flags == 1] = labels[at], True
    else:
        return pd.Series(names)
    if len(feature.columns) > _MOST_JOINED:
        return None
    _, first, codes = np.unique(
        table.codes(feature.columns), return_index=True, return_inverse=True
    )
    if len(first) > min(size, 12, table.n_rows // FEWEST_ROWS):
        return None
    cells = [[f"{labels[at]}={x}" for x in table.column(at).iloc[first]] for at in feature.columns]
    texts = np.array([", ".join(row) for row in zip(*cells, strict=True)], dtype=object)
    return pd.Series(pd.Categorical(texts[codes], ordered=True))
