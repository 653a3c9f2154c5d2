"""From a kernel's margins for each new row to the model's own answers."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.batched import Batched
from permview._predict.families.tiled.new_rows import NewRowFinder, NewRows
from permview._predict.families.tiled.tiles import Tile, Tiling
from permview._predict.jit.compiler import first_call
from permview._predict.rounding import check_margins, error_scale, near_ties, settle
from permview._predict.threads import on_threads, threads_for

BATCH_BYTES = 96 << 20
"""For the new rows and predictions of the requests that are worked on together."""
TILE_BYTES = 16 << 20
"""For the margins of one tile."""


class Answers(NamedTuple):
    """By place: the rows of X, and then one request's new rows."""

    predictions: Predictions
    exact: Array
    """Which come from the model itself."""


class TiledEvaluator(Evaluator):
    """A subclass gives `margins`. The model settles whatever their rounding could decide."""

    calls_model = False
    n_outputs: int
    tile_rows: int
    """The most rows in a tile. They bound its memory, and the time between checkpoints."""
    tile_new_rows = 1 << 21
    outliers: Array | None = None
    """The rows of X that the kernel cannot take, as recipient or donor."""
    own_margins: Floats
    """Outputs x the rows of X."""

    def __init__(self, baseline: Baseline, workload: Workload, model: Any, values: Array) -> None:
        """`values` is X as the model reads it: rows that are equal there get equal predictions."""
        self.baseline, self.one_pass = baseline, workload.disjoint
        self._ranked, self._n_threads = workload.ranked, threads_for(model, workload)
        self._model = Batched(baseline, noise=None)
        first_call(partial(self._start, values), workload.announce)

    def margins(self, tile: Tile) -> Floats:
        """Outputs x new rows. NaN in a new row's first output leaves that new row to the model."""
        raise NotImplementedError

    def is_quick(self, columns: Columns) -> bool:
        """False leaves all new rows of these columns to the model."""
        return True

    def levels(self, columns: Columns) -> Indices:
        return self._finder.levels(columns)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        if not requests:
            return
        n_places = max(each.donors.size for each in requests) + self.baseline.table.n_rows
        row_bytes = sum(values[:1].nbytes for values in self.baseline.predictions.values())
        # Each new row takes 24 bytes of indices, and its prediction is held twice.
        most = max(BATCH_BYTES // (n_places * (24 + max(2 * row_bytes, 8 * self.n_outputs))), 1)
        n_batches = -(-len(requests) // most)
        for batch in np.array_split(np.arange(len(requests)), n_batches):
            yield from self._predict([requests[at] for at in batch])

    def _predict(self, requests: Sequence[Request]) -> list[Predictions]:
        batch = list(self._finder.find(requests))
        answers = self._answers(batch)
        n, model = self.baseline.table.n_rows, self.model_for(requests[0].donors.shape[1])
        unknown = [
            (
                Request(new_rows.columns, new_rows.donors[None], new_rows.rows[None]),
                {method: values[None, n:] for method, values in each.predictions.items()},
                each.exact[None, n:],
            )
            for new_rows, each in zip(batch, answers, strict=True)
        ]
        list(settle(model, unknown))  # which writes to `answers`
        waiting = []
        for request, new_rows, each in zip(requests, batch, answers, strict=True):
            checkpoint()
            spread = {
                key: values.take(new_rows.places, 0) for key, values in each.predictions.items()
            }
            waiting.append((request, spread, self.ties(request, new_rows, spread, each.exact)))
        return list(settle(model, waiting))

    def _answers(self, batch: Sequence[NewRows]) -> list[Answers]:
        """A new row that is marked as exact is one that the model must still be asked for."""
        n, baseline, answers = self.baseline.table.n_rows, self.baseline.predictions, []
        for new_rows in batch:
            size = n + len(new_rows.rows)
            room = {key: np.empty((size, *v.shape[1:]), v.dtype) for key, v in baseline.items()}
            for method, values in baseline.items():
                room[method][:n] = values
            answers.append(Answers(room, np.ones(size, dtype=bool)))
        quick = [at for at, new_rows in enumerate(batch) if self.is_quick(new_rows.columns)]
        if not quick:
            return answers
        tiling = Tiling([batch[at] for at in quick], n)

        def fill(start: int, stop: int) -> None:
            tile = tiling.tile(start, stop)
            margins = self._known_margins(tile)
            for feature, at in enumerate(quick):
                checkpoint()
                first, last = tiling.starts[feature, [start, stop]]
                own = margins[:, tile.starts[feature, 0] : tile.starts[feature, -1]]
                predictions, unsure = self._finish(own, batch[at].rows[first:last])
                answers[at].exact[n + first : n + last] = unsure
                for method, values in predictions.items():
                    answers[at].predictions[method][n + first : n + last] = values

        list(on_threads(fill, self._cut(tiling), self._n_threads))
        return answers

    def _finish(self, margins: Floats, rows: Indices) -> tuple[Predictions, Array]:
        """Where a shuffle leaves the margins as they were, the scores stay the model's own."""
        predictions, unsure = self._apply(margins)
        if scores := [method for method in predictions if not self.link.gives_labels(method)]:
            changes = np.abs(margins - self.own_margins.take(rows, axis=1))
            kept = np.flatnonzero((changes <= self._noise.take(rows, axis=1)).all(axis=0))
            for method in scores:
                predictions[method][kept] = self.baseline.predictions[method][rows[kept]]
        return predictions, unsure

    def _apply(self, margins: Floats) -> tuple[Predictions, Array]:
        """What each method returns for these margins, and where that is unsure."""
        unsure, predictions = np.isnan(margins[0]), {}
        known = np.where(unsure, 0, margins).T
        for method in self.baseline.predictions:
            predictions[method] = values = self.link.apply(method, known)
            if not self.link.gives_labels(method):
                unsure |= np.isnan(values if values.ndim == 1 else values[:, 0])
            elif self.margin_error:
                unsure |= self.link.undecided(known, self.margin_error)
        return predictions, unsure

    def ties(
        self, request: Request, new_rows: NewRows, predictions: Predictions, exact: Array
    ) -> Array:
        """Repeats x rows: where the model must settle the order of the scores."""
        if self._ranked and self.margin_error:
            return near_ties(self, predictions, exact[new_rows.places], new_rows.places)
        return np.zeros(new_rows.places.shape, dtype=bool)

    def model_for(self, n_scored: int) -> Evaluator:
        """Gives the model's own answers, for rows out of shuffled tables of `n_scored` rows."""
        return self._model

    def _known_margins(self, tile: Tile) -> Floats:
        margins = self.margins(tile)
        if self.outliers is not None and self.outliers.any():
            rows = np.tile(tile.rows, len(tile.starts)).repeat(np.diff(tile.starts).ravel())
            margins[:, self.outliers[rows] | self.outliers[tile.donors]] = np.nan
        return margins

    def _cut(self, tiling: Tiling) -> list[tuple[int, int]]:
        most_rows = min(self.tile_rows, -(-len(tiling.rows) // self._n_threads))
        return tiling.cut(most_rows, min(self.tile_new_rows, TILE_BYTES // (8 * self.n_outputs)))

    def _start(self, values: Array) -> None:
        """Work out the margins of every row of X, and compare them with the baseline."""
        rows, self._finder = np.arange(self.baseline.table.n_rows), NewRowFinder(values)
        next(self._finder.find([Request((), rows[None])]))  # so that it is compiled
        tiling = Tiling([NewRows((), rows, rows, rows)], len(rows))

        def check(start: int, stop: int) -> Floats:
            margins = self._known_margins(tiling.tile(start, stop))
            theirs = {key: each[start:stop] for key, each in self.baseline.predictions.items()}
            check_margins(self, margins.T, theirs)
            return margins

        first, *others = self._cut(tiling)  # the first may compile, which is for this thread to do
        self.own_margins = np.hstack([check(*first), *on_threads(check, others, self._n_threads)])
        self._noise = 16 * np.finfo(float).eps * error_scale(self.own_margins)
