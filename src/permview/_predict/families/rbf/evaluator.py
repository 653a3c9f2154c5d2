"""Feeds a kernel machine's vectors to the compiled sums, block after block."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from permview._base.cancel import checkpoint
from permview._base.types import Floats
from permview._predict.base import Baseline, Unsupported, Workload
from permview._predict.families.rbf import Machine
from permview._predict.families.rbf.sums import Block, Levels, add_block
from permview._predict.families.rbf.votes import votes_of
from permview._predict.families.tiled import table_values
from permview._predict.families.tiled.evaluator import TiledEvaluator
from permview._predict.families.tiled.tiles import Tile
from permview._predict.links import Link
from permview._predict.recognise import row_sizes
from permview._predict.rounding import outliers, without_outliers

BLOCK_VECTORS = 128


class Rbf(TiledEvaluator):
    name = "rbf"

    def __init__(
        self, baseline: Baseline, workload: Workload, model: Any, machine: Machine
    ) -> None:
        values, self._machine = table_values(baseline.table), machine
        if machine.scales is not None:
            with np.errstate(over="ignore"):
                values = values / machine.scales
        weights = np.full(values.shape[1], np.sqrt(machine.gamma))
        reach = row_sizes(machine.vectors, weights).max() + 1
        if not reach < 1e100:
            raise Unsupported("the training rows have values whose squares could overflow")
        # The exponents hold the squares of these sizes, so the sizes get half the digits.
        self.outliers = outliers(row_sizes(values, weights), reach, np.float32)
        self._values = without_outliers(values, self.outliers)
        self._blocks = list(_blocks(machine))
        self.n_outputs = len(machine.intercepts)
        self.tile_rows = int(np.clip(150_000 // max(len(workload.features), 1), 256, 2048))
        self.margin_error = _margin_error(model, machine, self._values, baseline)
        self.link = Link()
        if hasattr(model, "classes_"):
            self.link = votes_of(model, self.margin_error, "predict_proba" in baseline.predictions)
        super().__init__(baseline, workload, model, values)

    def margins(self, tile: Tile) -> Floats:
        found = [pd.factorize(tile.donors[own[0] : own[-1]]) for own in tile.starts]
        codes, donors = (np.concatenate(part) for part in zip(*found, strict=True))
        levels = Levels(codes, donors, np.cumsum([0, *(len(each) for _, each in found)]))
        margins = np.zeros((self.n_outputs, len(codes)))
        factors = np.empty((np.diff(levels.edges).max(), BLOCK_VECTORS))
        for block in self._blocks:
            checkpoint()
            add_block(block, self._machine.gamma, self._values, tile, levels, factors, margins)
        margins += self._machine.intercepts[:, None]
        return margins


def _blocks(machine: Machine) -> Iterator[Block]:
    """Each is filled up to a multiple of 16 with vectors of no weight, for the vector unit."""
    stops = np.cumsum(machine.sizes)
    for first, stop, outputs in zip(stops - machine.sizes, stops, machine.outputs, strict=True):
        for start in range(first, stop, BLOCK_VECTORS):
            own = slice(start, min(start + BLOCK_VECTORS, stop))
            filler = ((0, 0), (0, (own.start - own.stop) % 16))
            vectors = np.pad(machine.vectors[own].T, filler, mode="edge")
            weights = np.pad(machine.weights[:, own], filler)
            yield Block(np.ascontiguousarray(vectors), np.ascontiguousarray(weights), outputs)


def _margin_error(model: Any, machine: Machine, values: Floats, baseline: Baseline) -> float:
    """A few roundings of the sum, were every kernel value 1 and every weight positive."""
    size = np.abs(machine.weights).sum(axis=1).max() + np.abs(machine.intercepts).max() + 1
    if not hasattr(model, "X_fit_"):
        return float(4 * np.finfo(float).eps * size)
    # KernelRidge gets distances from norms, in the precision of its input.
    kinds = (model.X_fit_.dtype, baseline.predictions["predict"].dtype)
    eps = max(np.finfo(kind if kind.kind == "f" else float).eps for kind in kinds)
    return float(4 * eps * size * (1 + machine.gamma * np.einsum("ij,ij->i", values, values).max()))
