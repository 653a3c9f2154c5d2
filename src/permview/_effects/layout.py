"""Chooses the grids, and makes a table that has a donor for each of their values."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from permview._adapters.data import Swap, Table, as_table
from permview._adapters.data.extended import extended
from permview._adapters.data.features import Feature
from permview._base.cancel import checkpoint
from permview._base.types import Columns, Indices
from permview._effects.grid import Axis, Grids
from permview._effects.pairs import Pair
from permview._effects.source import Source
from permview._predict.base import Baseline

_PAIR_GRID = 16
"""The most values along one side of a surface."""


class Plane(NamedTuple):
    """The two axes of a surface."""

    pair: Pair
    first: Axis
    second: Axis
    donors: Indices
    """A row for each two values, with the second axis changing fastest."""

    @property
    def columns(self) -> Columns:
        return tuple(sorted(self.first.feature.columns + self.second.feature.columns))


class Layout(NamedTuple):
    axes: list[Axis]
    planes: list[Plane]
    baselines: list[Baseline]
    """Each model's, on X with the rows that were added as donors."""
    lacking: list[str]
    """The features that have no grid."""


def lay_out(
    source: Source,
    features: Sequence[Feature],
    pairs: Sequence[Pair],
    size: int,
    most_columns: int | None,
) -> Layout:
    """Of a group that gets a curve for each column, only the first `most_columns` do."""
    sides = list(dict.fromkeys(side for pair in pairs for side in (pair.first, pair.second)))
    by_feature, table, baselines = _axes(source, source.table, features, size, most_columns)
    by_side, table, _ = _axes(source, table, sides, min(size, _PAIR_GRID), 2)
    sole = {side: own[0] for side, own in by_side.items() if len(own) == 1}
    planes = []
    for pair in pairs:
        if pair.first in sole and pair.second in sole:
            table, plane = _crossed(table, pair, sole[pair.first], sole[pair.second])
            planes.append(plane)
    if planes:
        baselines = [each.baseline_of(table) for each in source.models]
    axes = {axis.feature.columns: axis for axis in chain(*by_feature.values()) if len(axis.donors)}
    lacking = [feature.name for feature, own in by_feature.items() if not own]
    lacking += [side.name for side in sides if side not in sole]
    return Layout(list(axes.values()), planes, baselines, list(dict.fromkeys(lacking)))


def mixed(table: Table, rows: Indices, swaps: Sequence[Swap]) -> Table:
    """`Table.take`, as a table with the same columns."""
    X = table.take(rows, swaps)
    own = as_table(X)
    return own if own.width == table.width else as_table(X, by_cell=True)


def _axes(
    source: Source, table: Table, features: Sequence[Feature], size: int, most: int | None
) -> tuple[dict[Feature, list[Axis]], Table, list[Baseline]]:
    """Each feature's axes, `table` with rows for their round values, and baselines on that."""
    if not features:
        return {}, table, []
    grids, n_rows = Grids(source.table, source.labels, source.weights, size), source.table.n_rows

    def tried(axes: Iterable[Axis]) -> tuple[Table, list[Baseline]]:
        cells = {axis.feature.columns[0]: axis.cells for axis in axes if axis.cells}
        longer = extended(table, cells) if cells else table
        return longer, [each.baseline_of(longer) for each in source.models]

    def accepted(axis: Axis) -> Iterable[Axis]:
        """`axis`, or its common values alone if a model fails on its round ones."""
        try:
            tried([axis])
        except Exception:
            return grids.axes(axis.feature, rounds=False)
        return [axis]

    def renumbered(axis: Axis) -> Axis:
        """Its round values come after the rows that `table` has already."""
        shift = (table.n_rows - n_rows) * (axis.donors >= n_rows)
        return axis._replace(donors=axis.donors + shift)

    found = {}
    for feature in features:
        checkpoint()
        found[feature] = list(islice(grids.axes(feature), most))
    try:
        longer, baselines = tried(chain(*found.values()))
    except Exception:  # a model may refuse a value that it has not seen, as an encoder does
        source.models[0].try_model()
        found = {feature: [*chain(*map(accepted, own))] for feature, own in found.items()}
        longer, baselines = tried(chain(*found.values()))
    return {key: list(map(renumbered, own)) for key, own in found.items()}, longer, baselines


def _crossed(table: Table, pair: Pair, first: Axis, second: Axis) -> tuple[Table, Plane]:
    """`table` with a row for each two values of the axes."""
    n, added = table.n_rows, np.repeat(first.donors, len(second.donors))
    swap = Swap(slice(n, None), second.feature.columns, np.tile(second.donors, len(first.donors)))
    longer = mixed(table, np.append(np.arange(n), added), [swap])
    return longer, Plane(pair, first, second, np.arange(n, longer.n_rows))
