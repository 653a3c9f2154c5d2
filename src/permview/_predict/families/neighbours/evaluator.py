"""Lays out a k-NN model's training rows for the search, and bounds its rounding."""

from typing import Any

import numpy as np

from permview._base.types import Array, Columns, Floats, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.families.neighbours import is_single_precision
from permview._predict.families.neighbours.fixed_size import FixedSizeTables
from permview._predict.families.neighbours.search import Space, search
from permview._predict.families.neighbours.vote import WEIGHT_ERROR, Voters
from permview._predict.families.tiled import dense, private, table_values
from permview._predict.families.tiled.evaluator import TiledEvaluator
from permview._predict.families.tiled.new_rows import NewRows
from permview._predict.families.tiled.tiles import Tile
from permview._predict.links import Link
from permview._predict.recognise import row_sizes
from permview._predict.rounding import outliers, without_outliers
from permview._predict.threads import openmp_threads

MOST_TERMS = 10
"""Where a shuffle changes more terms of a distance, the model is as fast."""
_LARGEST_VALUE = 1e100
"""In the training rows. Squares of larger values could overflow."""
_SMALLEST_NORM = 1e-70
"""Is added to every norm, so that the model settles distances whose squares could underflow."""


class Neighbours(TiledEvaluator):
    name = "neighbours"

    def __init__(self, baseline: Baseline, workload: Workload, model: Any, squared: bool) -> None:
        points, values = dense(private(model, "_fit_X")), table_values(baseline.table)
        if not max(points.max(), -points.min()) < _LARGEST_VALUE:
            raise Unsupported("the training rows have values whose squares could overflow")
        # Around the medians, distances round less, and most one-hot values stay zero.
        centre = np.median(points, axis=0)
        ones = np.ones(len(centre))
        reach = row_sizes(points - centre, ones).max() + np.abs(centre).max()
        self.outliers = outliers(row_sizes(values, ones), reach + 1, float)
        self._values = without_outliers(values, self.outliers) - centre
        self._shares = np.count_nonzero(self._values, axis=0) / len(values)
        is_brute = private(model, "_fit_method") == "brute"
        eps = np.finfo(np.float32 if is_single_precision(model) else float).eps
        self._ties_vary = is_brute and openmp_threads() > 1  # with the size of the table
        self._space = Space(
            points=dense((points - centre).T),
            squared=squared,
            error=float(8 * (np.sqrt(len(centre)) + 2) * eps),
            offset=_SMALLEST_NORM + (float(centre @ centre) if squared and is_brute else 0.0),
            list_size=200 + 16 * int(model.n_neighbors),
        )
        self._voters = _voters(model, list(baseline.predictions) == ["predict"])

        weighted, targets = self._voters.weighted, self._voters.targets
        if hasattr(model, "classes_"):
            self.link = Link(None, np.asarray(model.classes_), log_odds=False)
            self.n_outputs = len(model.classes_)
            self.margin_error = WEIGHT_ERROR if weighted else 0.0
        else:
            self.link, self.n_outputs = Link(), targets.shape[1]
            rounding = model.n_neighbors * np.finfo(baseline.predictions["predict"].dtype).eps
            self.margin_error = float((weighted * WEIGHT_ERROR + rounding) * np.abs(targets).max())
        # At worst, each new row of a tile is compared with every training row.
        self.tile_new_rows = max(200_000_000 // (len(points) + 200 * model.n_neighbors), 1)
        self.tile_rows = max(50_000_000 // points.size, 1)
        super().__init__(baseline, workload, model, values)

    def margins(self, tile: Tile) -> Floats:
        margins = np.zeros((self.n_outputs, len(tile.donors)))
        search(self._space, self._voters, self._values, tile, margins)
        return margins

    def is_quick(self, columns: Columns) -> bool:
        return bool(self._shares[list(columns)].sum() <= MOST_TERMS)

    def needs_own_baseline(self, sampled: bool) -> bool:
        return sampled and self._ties_vary

    def ties(
        self, request: Request, new_rows: NewRows, predictions: Predictions, exact: Array
    ) -> Array:
        ties = super().ties(request, new_rows, predictions, exact)
        if self.needs_own_baseline(request.rows is not None):
            is_tied = np.append(np.isnan(self.own_margins[0]), False)
            ties |= is_tied.take(new_rows.places, mode="clip")
        return ties

    def model_for(self, n_scored: int) -> Evaluator:
        return (
            FixedSizeTables(self.baseline, n_scored)
            if self._ties_vary
            else super().model_for(n_scored)
        )


def _voters(model: Any, labels_only: bool) -> Voters:
    y, k, weighted = private(model, "_y"), int(model.n_neighbors), model.weights == "distance"
    if hasattr(model, "classes_"):
        codes = np.array(y, dtype=np.intp)
        return Voters(k, weighted, labels_only, np.ones((len(y), 1)), codes, codes)
    targets = dense(y.reshape(len(y), -1))
    kinds = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    return Voters(k, weighted, False, targets, np.zeros_like(kinds), kinds)
