"""The values that a feature is set to. Each is one that X holds, so it has a donor row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.association import ordered_values
from permview._adapters.data.features import Feature
from permview._base.types import Array, Floats, Indices
from permview._results.curves import Grid, Scale

_TAIL = 0.01
"""The share of values at each end that a grid leaves out, lest an outlier squeeze the rest."""
_BINS = 24
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.01
"""Among many categories, a rarer one may be an id or free text."""
_MOST_JOINED = 3
"""The columns of a group whose values still make a readable label."""
_DAY = pd.Timedelta(days=1)


class Axis(NamedTuple):
    feature: Feature
    grid: Grid
    donors: Indices
    """A row for each of the grid's values."""


def axes(table: Table, labels: Sequence[str], feature: Feature, size: int) -> Iterator[Axis]:
    """One for a column, or for a group with few joint values. Else one for each column.

    A column of ids, free text or arrays has none.
    """
    if len(feature.columns) > 1:
        joint = _joint(table, labels, feature, size)
        if joint is not None and (axis := _categories(feature, joint, size)):
            yield axis
            return
        for at in feature.columns:
            yield from axes(table, labels, Feature(labels[at], (at,)), size)
        return
    column = table.column(feature.columns[0])
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    scale, places = _places(column)
    if places is None:
        axis = _categories(feature, column, size)
    else:
        axis = _ordered(feature, column, scale, places, size)
    if axis:
        yield _with_missing(axis, np.asarray(column.isna()))


def plain(value: Any) -> Any:
    """`value` as a number, a bool or text, which any later release can unpickle."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if type(value) in (bool, int, float) else str(value)


def _places(column: pd.Series) -> tuple[Scale, Floats | None]:
    """The column as numbers, if it has an order and distances."""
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


def _ordered(feature: Feature, column: pd.Series, scale: Scale, places: Floats, size: int) -> Axis:
    known = np.flatnonzero(np.isfinite(places))
    distinct, first, counts = np.unique(places[known], return_index=True, return_counts=True)
    kept, histogram = np.arange(len(distinct)), np.empty(0)
    if len(distinct) > size:
        kept = _spread(distinct, counts, size)
        ends = distinct[kept[0]], distinct[kept[-1]]
        bins = ((distinct - ends[0]) / (ends[1] - ends[0]) * _BINS).clip(-1, _BINS - 1).astype(int)
        inside = slice(kept[0], kept[-1] + 1)
        histogram = np.bincount(bins[inside], counts[inside], _BINS) / len(places)
    chosen, donors = distinct[kept], known[first[kept]]
    nearest = np.searchsorted(chosen[:-1] + np.diff(chosen) / 2, distinct)
    shares = np.bincount(nearest, counts, len(kept)) / len(places)
    values = tuple(_stored(cell, scale) for cell in column.iloc[donors].tolist())
    return Axis(feature, Grid(scale, values, chosen, shares, histogram), donors)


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
    return (pd.Timestamp if scale == "date" else pd.Timedelta)(cell).isoformat()


def _categories(feature: Feature, column: pd.Series, size: int) -> Axis | None:
    """In their own order if they have one, and else the commonest first."""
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
        kept = kept[counts[kept] >= max(_FEWEST_ROWS, _LEAST_SHARE * len(column))]
    if len(levels) and not len(kept):
        return None
    if getattr(column.dtype, "ordered", False) or pd.api.types.infer_dtype(column) == "boolean":
        kept = kept[np.asarray(levels.take(kept).argsort())]
    values = tuple(map(plain, levels.take(kept)))
    places, shares = np.arange(len(kept), dtype=float), counts[kept] / len(column)
    grid = Grid("category", values, places, shares, np.empty(0), len(levels) - len(kept))
    return Axis(feature, grid, known[first[kept]])


def _with_missing(axis: Axis, missing: Array) -> Axis:
    if not missing.any():
        return axis
    values, shares = (*axis.grid.values, None), np.append(axis.grid.shares, missing.mean())
    grid = replace(axis.grid, values=values, shares=shares)
    return Axis(axis.feature, grid, np.append(axis.donors, missing.argmax()))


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
    if len(first) > min(size, 12, table.n_rows // _FEWEST_ROWS):
        return None
    cells = [[f"{labels[at]}={x}" for x in table.column(at).iloc[first]] for at in feature.columns]
    texts = np.array([", ".join(row) for row in zip(*cells, strict=True)], dtype=object)
    return pd.Series(pd.Categorical(texts[codes], ordered=True))
