"""Codes X by CatBoost's borders, and leaves to the model whatever changes a categorical split."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.frames import PandasTable
from permview._base.types import Array, Columns, Floats
from permview._predict.base import Baseline, Workload
from permview._predict.batched import Batched
from permview._predict.families.symmetric.flips import Splits, add_leaves
from permview._predict.families.symmetric.reader import NumericColumn, Trees
from permview._predict.families.tiled.evaluator import TILE_BYTES, TiledEvaluator
from permview._predict.families.tiled.tiles import Tile
from permview._predict.links import Link
from permview._predict.recognise import numbers


class SymmetricTrees(TiledEvaluator):
    name = "symmetric trees"

    def __init__(
        self, baseline: Baseline, workload: Workload, model: Any, trees: Trees, link: Link
    ) -> None:
        table, n_trees = baseline.table, len(trees.firsts)
        self._booster, self._biases, self.link = model, trees.biases, link
        self._splits = _splits(trees, table.width)
        self._codes = np.tile(self._splits.edges[:-1], (table.n_rows, 1))
        self._categorical = set(model.get_cat_feature_indices())
        self._bands: dict[int, Array] = {}  # each row's place among a column's combined borders
        for column in trees.columns:
            if not len(column.borders) and not len(column.combined):
                continue
            with np.errstate(over="ignore"):
                values = numbers(table.column(column.position)).astype(np.float32)
            self._codes[:, column.position] += _count_below(column.borders, values, column)
            if len(column.combined):
                self._bands[column.position] = _count_below(column.combined, values, column)
        seen = self._codes.copy() if self._categorical else self._codes
        for position, bands in self._bands.items():
            seen[:, position] += bands  # both rise with the value, so the sum tells both
        for position in self._categorical:
            seen[:, position] = table.codes((position,))
        if self._categorical:
            self.remark = "the model predicts the rows whose categorical splits may change"

        self.n_outputs = len(trees.leaves)
        largest = np.maximum.reduceat(np.abs(trees.leaves), trees.firsts, axis=1).sum(axis=1)
        self.margin_error = float(
            32 * np.finfo(float).eps * (largest + np.abs(trees.biases) + 1).max()
        )
        self.tile_rows = max(TILE_BYTES // (4 * n_trees * self.n_outputs), 1)
        self.tile_new_rows = self._most_new_rows(workload)
        self._table = _with_categories(table, self._categorical)
        super().__init__(baseline, workload, model, seen)
        self._model = Batched(replace(baseline, table=self._table), noise=None)

    def is_quick(self, columns: Columns) -> bool:
        n_trees = len(self._splits.firsts)
        return self._categorical.isdisjoint(columns) and self._flips(columns) <= n_trees

    def margins(self, tile: Tile) -> Floats:
        preset = np.empty((0, 0), dtype=np.uint16)
        if self._categorical:
            X = self._table.take(tile.rows)
            preset = self._booster.calc_leaf_indexes(X, thread_count=1).astype(np.uint16, order="C")
        margins = np.empty((self.n_outputs, len(tile.donors)))
        add_leaves(self._splits, self._codes, tile, preset, margins)
        margins += self._biases[:, None]
        for feature, starts in enumerate(tile.starts):
            own = slice(starts[0], starts[-1])
            for column in tile.columns[tile.edges[feature] : tile.edges[feature + 1]].tolist():
                if (bands := self._bands.get(column)) is not None:
                    before = np.repeat(bands[tile.rows], np.diff(starts))
                    margins[0, own][bands[tile.donors[own]] != before] = np.nan
        return margins

    def _flips(self, columns: Columns) -> float:
        """About how many bits a new row flips, if it has to flip them by itself."""
        return int(np.diff(self._splits.edges)[list(columns)].sum()) / 3 if columns[1:] else 0

    def _most_new_rows(self, workload: Workload) -> int:
        flips = max(map(self._flips, workload.features), default=0)
        flips = flips if workload.disjoint else len(self._splits.firsts)
        return int(40_000_000 / (self.n_outputs * (20 + flips))) + 1


def _with_categories(table: Table, positions: set[int]) -> Table:
    """CatBoost hashes each cell of text, but each of pandas' categories only once."""
    if not isinstance(table, PandasTable) or table.width < 2:
        return table
    kinds = {at: pd.api.types.infer_dtype(table.column(at), skipna=False) for at in positions}
    if not (text := [at for at, kind in kinds.items() if kind == "string"]):
        return table
    X = table.take(np.arange(table.n_rows))
    for at in text:
        X.isetitem(at, pd.Categorical(table.column(at)))
    return PandasTable(X)


def _splits(trees: Trees, width: int) -> Splits:
    columns, sizes = sorted(trees.columns, key=lambda each: each.position), np.zeros(width + 1, int)
    for column in columns:
        sizes[column.position + 1] = len(column.trees)
    owners = np.concatenate([[], *(each.trees for each in columns)]).astype(int)
    bits = np.concatenate([[], *(each.bits for each in columns)]).astype(int)
    # Within a tree, bits differ, so their sum is their union.
    together = pd.Series(bits).groupby(np.repeat(np.arange(width), sizes[1:]) << 32 | owners)
    lower, others = together.cumsum() - bits, 0xFFFF - together.transform("sum")
    parts = (owners, bits, lower, others, sizes.cumsum(), trees.firsts)
    return Splits._make([*(np.array(each, dtype=np.uint32) for each in parts), trees.leaves])


def _count_below(borders: Array, values: Array, column: NumericColumn) -> Array:
    filled = np.where(np.isnan(values), np.inf if column.nan_is_above else -np.inf, values)
    return borders.searchsorted(filled).astype(np.uint32)
