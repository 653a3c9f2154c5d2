"""Runs an MLP's first layer by the kernel, and any further hidden layers as matrix products."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.types import Array, Floats, Indices
from permview._predict.base import Baseline, Unsupported, Workload
from permview._predict.families.mlp.layers import (
    ACTIVATIONS,
    IDENTITY,
    activate,
    first_layer,
    own_sums,
)
from permview._predict.families.tiled import dense, table_values
from permview._predict.families.tiled.evaluator import TiledEvaluator
from permview._predict.families.tiled.tiles import Tile
from permview._predict.links import Link, logistic
from permview._predict.recognise import row_sizes
from permview._predict.rounding import outliers, typical_size, without_outliers

CHUNK_BYTES = 1 << 20
"""For the units of the new rows that go through the later layers together."""


class Layer(NamedTuple):
    weights: Floats
    """Inputs x units."""
    biases: Floats


class Mlp(TiledEvaluator):
    name = "mlp"

    def __init__(self, baseline: Baseline, workload: Workload, model: Any) -> None:
        if model.activation not in ACTIVATIONS:
            raise Unsupported(f"the activation {model.activation!r} is not a usual one")
        values = table_values(baseline.table)
        self._activation = ACTIVATIONS.index(model.activation)
        layers = list(map(Layer, map(_flushed, model.coefs_), map(dense, model.intercepts_)))
        self.n_outputs = len(layers[-1].biases)
        if len(layers) == 1:  # no hidden layer
            layers.append(Layer(np.eye(self.n_outputs), np.zeros(self.n_outputs)))
            self._activation = IDENTITY
        self._first, *self._middle, self._last = _padded(layers) if len(layers) == 2 else layers
        self._last_by_output = dense(self._last.weights.T)
        self._widest = max(len(layer.biases) for layer in (self._first, *self._middle))
        self.tile_rows = max(4 * CHUNK_BYTES // (8 * self._widest), 1)
        self.link = Link(np.exp if model.out_activation_ == "exp" else None)
        if hasattr(model, "classes_"):
            self.link = Link(logistic, np.asarray(model.classes_))
        is_amount = self.link.inverse is None
        typical = 1 + (typical_size(baseline.predictions["predict"]) if is_amount else 0)
        precision = model.coefs_[0].dtype
        self.outliers = outliers(row_sizes(values, _gains(model)), typical, precision)
        self._values = without_outliers(values, self.outliers)
        self.margin_error = _margin_error(layers, self._values, precision)
        is_used = self._first.weights.any(axis=1)
        seen = values if is_used.all() else np.where(is_used | self.outliers[:, None], values, 0)
        super().__init__(baseline, workload, model, seen)

    def margins(self, tile: Tile) -> Floats:
        sums = own_sums(self._values, tile.rows, *self._first)
        margins = np.empty((self.n_outputs, len(tile.donors)))
        for feature, starts in enumerate(tile.starts):
            columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
            most = (1 if self._middle else 64) * CHUNK_BYTES // (8 * self._widest)
            size = max(most // max(np.diff(starts).max(), 1), 1)
            for at in range(0, len(tile.rows), size):
                checkpoint()
                rows, own = slice(at, at + size), starts[at : at + size + 1]
                self._forward(sums[rows], tile.rows[rows], own, tile.donors, columns, margins)
        margins += self._last.biases[:, None]
        return margins

    def _forward(
        self,
        sums: Floats,
        rows: Indices,
        starts: Indices,
        donors: Indices,
        columns: Indices,
        margins: Floats,
    ) -> None:
        network = (self._values, self._first.weights, self._activation)
        run = partial(first_layer, *network, sums, rows, starts, donors, columns)
        last = self._last_by_output
        if not self._middle:
            run(last, margins)
            return
        # BLAS rounds the rows at a ragged end in another way, so there is no such end.
        n_new = starts[-1] - starts[0]
        units = np.empty((n_new + -n_new % 48, sums.shape[1]))
        units[n_new:] = 0
        run(last[:0], units)
        for weights, biases in self._middle:
            units = units @ weights
            activate(units, biases, self._activation)
        margins[:, starts[0] : starts[-1]] = np.einsum("ou,pu->op", last, units[:n_new])


def _flushed(weights: Array) -> Floats:
    """Weights that nothing trains decay towards zero, and arithmetic on such numbers is slow."""
    weights = dense(weights)
    return np.where(np.abs(weights) < 1e-100, 0.0, weights)


def _padded(layers: Sequence[Layer]) -> list[Layer]:
    """With idle units up to a multiple of 16 in the one hidden layer, for the vector unit."""
    (weights, biases), last = layers
    idle = (0, -len(biases) % 16)
    first = Layer(np.pad(weights, ((0, 0), idle)), np.pad(biases, idle))
    return [first, last._replace(weights=np.pad(last.weights, (idle, (0, 0))))]


def _gains(model: Any) -> Floats:
    """About how far a change of 1 in each column can move the margins."""
    squares = np.ones(model.coefs_[-1].shape[1])
    for weights in model.coefs_[:0:-1]:
        squares = dense(weights) ** 2 @ squares
    # Never 0, so that a value whose square overflows always counts.
    return np.asarray(np.sqrt(dense(model.coefs_[0]) ** 2 @ squares) + 1e-90)


def _margin_error(layers: Sequence[Layer], values: Floats, dtype: Any) -> float:
    """Many roundings of a margin, were each input at its largest and the signs at random."""
    sizes = np.maximum(values.max(axis=0), -values.min(axis=0))
    for weights, biases in layers:
        sizes = np.sqrt(sizes**2 @ weights**2 + biases**2) + 1
    return float(64 * np.finfo(dtype).eps * sizes.max())
