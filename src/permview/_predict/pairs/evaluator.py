"""From a kernel's margins for each distinct pair to the model's own answers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.jit import first_call
from permview._predict.pairs.distinct import PairFinder, Pairs
from permview._predict.pairs.ranks import close_in_rank
from permview._predict.pairs.tiles import Tile, Tiling, on_threads
from permview._predict.threads import threads_for

BATCH_BYTES = 96 << 20
"""For the pairs and predictions of the requests that are worked on together."""
TILE_BYTES = 16 << 20
"""For the margins of one tile."""


class Answers(NamedTuple):
    """By place: the rows of X, and then one request's pairs."""

    predictions: Predictions
    exact: Array
    """Which come from the model itself."""


class PairEvaluator(Evaluator):
    """A subclass gives `margins`. The model settles whatever their rounding could decide."""

    calls_model = False
    n_outputs: int
    tile_rows: int
    """The most rows in a tile. They bound its memory, and the time between checkpoints."""
    tile_pairs = 1 << 21
    own_margins: Floats
    """Outputs x the rows of X."""

    def __init__(self, baseline: Baseline, workload: Workload, model: Any, values: Array) -> None:
        """`values` is X as the model reads it: rows that are equal there get equal predictions."""
        self.baseline, self.one_pass = baseline, workload.disjoint
        self._ranked, self._n_threads = workload.ranked, threads_for(model, workload)
        self._model = Batched(baseline, noise=None)
        first_call(partial(self._start, values), workload.announce)

    def margins(self, tile: Tile) -> Floats:
        """Outputs x pairs. NaN in a pair's first output leaves that pair to the model."""
        raise NotImplementedError

    def is_quick(self, columns: Columns) -> bool:
        """False leaves all pairs of these columns to the model."""
        return True

    def levels(self, columns: Columns) -> Indices:
        return self._finder.levels(columns)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        if not requests:
            return
        n_places = max(each.donors.size for each in requests) + self.baseline.table.n_rows
        row_bytes = sum(values[:1].nbytes for values in self.baseline.predictions.values())
        # Pairs are indexed four times over, and predictions are held by place and by row.
        most = max(BATCH_BYTES // (n_places * (24 + max(2 * row_bytes, 8 * self.n_outputs))), 1)
        n_batches = -(-len(requests) // most)
        for batch in np.array_split(np.arange(len(requests)), n_batches):
            yield from self._predict([requests[at] for at in batch])

    def _predict(self, requests: Sequence[Request]) -> list[Predictions]:
        batch = list(self._finder.find(requests))
        answers = self._answers(batch)
        n, n_scored = self.baseline.table.n_rows, requests[0].donors.shape[1]
        doubts = [np.flatnonzero(each.exact[n:]) for each in answers]
        questions = [
            Request(pairs.columns, pairs.donors[at][None], pairs.rows[at][None])
            for pairs, at in zip(batch, doubts, strict=True)
        ]
        for number, method, values in self._ask(questions, n_scored):
            answers[number].predictions[method][n + doubts[number]] = values

        results, ties, questions = [], [], []
        for request, pairs, each in zip(requests, batch, answers, strict=True):
            checkpoint()
            results.append({key: v.take(pairs.places, 0) for key, v in each.predictions.items()})
            where = np.flatnonzero(self.ties(request, pairs, each))
            ties.append(at := np.unravel_index(where, pairs.places.shape))
            rows = np.broadcast_to(
                np.arange(n) if request.rows is None else request.rows, pairs.places.shape
            )
            questions.append(Request(request.columns, request.donors[at][None], rows[at][None]))
        for number, method, values in self._ask(questions, n_scored):
            results[number][method][ties[number]] = values
        return results

    def _answers(self, batch: Sequence[Pairs]) -> list[Answers]:
        """A pair that is marked as exact is one that the model must still be asked for."""
        n, baseline, answers = self.baseline.table.n_rows, self.baseline.predictions, []
        for pairs in batch:
            size = n + len(pairs.rows)
            room = {key: np.empty((size, *v.shape[1:]), v.dtype) for key, v in baseline.items()}
            for method, values in baseline.items():
                room[method][:n] = values
            answers.append(Answers(room, np.ones(size, dtype=bool)))
        quick = [at for at, pairs in enumerate(batch) if self.is_quick(pairs.columns)]
        if not quick:
            return answers
        tiling = Tiling([batch[at] for at in quick], n)

        def fill(start: int, stop: int) -> None:
            checkpoint()
            tile = tiling.tile(start, stop)
            margins = self.margins(tile)
            for feature, at in enumerate(quick):
                checkpoint()
                first, last = tiling.starts[feature, [start, stop]]
                own = margins[:, tile.starts[feature, 0] : tile.starts[feature, -1]]
                predictions, doubt = self._finish(own, batch[at].rows[first:last])
                answers[at].exact[n + first : n + last] = doubt
                for method, values in predictions.items():
                    answers[at].predictions[method][n + first : n + last] = values

        on_threads(fill, self._cut(tiling), self._n_threads)
        return answers

    def _finish(self, margins: Floats, rows: Indices) -> tuple[Predictions, Array]:
        """Where a shuffle leaves the margins as they were, the scores stay the model's own."""
        predictions, doubt = self._apply(margins)
        if scores := [method for method in predictions if not self._gives_labels(method)]:
            changes = np.abs(margins - self.own_margins.take(rows, axis=1))
            kept = np.flatnonzero((changes <= self._noise).all(axis=0))
            for method in scores:
                predictions[method][kept] = self.baseline.predictions[method][rows[kept]]
        return predictions, doubt

    def _apply(self, margins: Floats) -> tuple[Predictions, Array]:
        """What each method returns for these margins, and where that is in doubt."""
        doubt, predictions = np.isnan(margins[0]), {}
        known = np.where(doubt, 0, margins).T
        for method in self.baseline.predictions:
            predictions[method] = values = self.link.apply(method, known)
            if not self._gives_labels(method):
                doubt |= np.isnan(values if values.ndim == 1 else values[:, 0])
            elif self.slack:
                doubt |= self.link.undecided(known, self.slack)
        return predictions, doubt

    def ties(self, request: Request, pairs: Pairs, answers: Answers) -> Array:
        """Repeats x rows: where the model must settle the order of the scores."""
        ties = np.zeros(pairs.places.shape, dtype=bool)
        if self._ranked and self.slack and self.link.classes is not None:
            for method, scores in answers.predictions.items():
                if method == "predict":
                    continue
                columns, error = scores.reshape(len(scores), -1).T, partial(self._error, method)
                if method == "predict_proba" and len(columns) == 2:
                    columns, error = columns[1:], partial(_of_both_classes, error)
                for column in columns:
                    ties |= close_in_rank(column, answers.exact, pairs.places, error)
        return ties

    def settle(self, questions: Sequence[Request], n_scored: int) -> Iterator[Predictions]:
        """The model's own answers, for rows out of shuffled tables of `n_scored` rows."""
        return self._model.predict(questions)

    def _ask(self, questions: Sequence[Request], n_scored: int) -> Iterator[tuple[int, str, Array]]:
        """The number of each question that has any rows, a method, and the model's answer."""
        numbers = [number for number, each in enumerate(questions) if each.donors.size]
        replies = self.settle([questions[at] for at in numbers], n_scored) if numbers else ()
        for number, reply in zip(numbers, replies, strict=True):
            for method, values in reply.items():
                yield number, method, values[0]

    def _error(self, method: str, scores: Array) -> Array:
        error = self.rounding(method, scores)
        return np.zeros(scores.shape) if error is None else error

    def _gives_labels(self, method: str) -> bool:
        return method == "predict" and self.link.classes is not None

    def _cut(self, tiling: Tiling) -> list[tuple[int, int]]:
        most_rows = min(self.tile_rows, -(-len(tiling.rows) // self._n_threads))
        return tiling.cut(most_rows, min(self.tile_pairs, TILE_BYTES // (8 * self.n_outputs)))

    def _start(self, values: Array) -> None:
        """Work out the margins of every row of X, and compare them with the baseline."""
        rows, self._finder = np.arange(self.baseline.table.n_rows), PairFinder(values)
        next(self._finder.find([Request((), rows[None])]))  # so that it is compiled
        tiling = Tiling([Pairs((), rows, rows, rows)], len(rows))

        def check(start: int, stop: int) -> Floats:
            checkpoint()
            margins = self.margins(tiling.tile(start, stop))
            predictions, doubt = self._apply(margins)
            for method, ours in predictions.items():
                theirs = self.baseline.predictions[method][start:stop]
                if ours.shape != theirs.shape or not self._agree(method, ours, theirs, ~doubt):
                    raise Unsupported(f"the {self.name} path disagreed with the model")
            return margins

        first, *others = self._cut(tiling)  # the first may compile, which is for this thread to do
        self.own_margins = np.hstack([check(*first), *on_threads(check, others, self._n_threads)])
        self._noise = 16 * np.finfo(float).eps * np.abs(np.nan_to_num(self.own_margins)).max()

    def _agree(self, method: str, ours: Array, theirs: Array, sure: Array) -> bool:
        ours, theirs = ours[sure], theirs[sure]
        if self._gives_labels(method):
            return bool((ours == theirs).all())
        limit = 4 * self.slack + 16 * np.finfo(theirs.dtype).eps
        if self.link.classes is not None:
            return bool((np.abs(ours - theirs) <= limit + self._error(method, theirs)).all())
        return bool(np.allclose(ours, theirs, rtol=limit if self.link.inverse else 0, atol=limit))


def _of_both_classes(error: Callable[[Array], Array], chances: Array) -> Array:
    """The first class has 1 less the chance of the second, and so the same order, but rounded."""
    errors = error(chances)
    return np.asarray(errors + np.finfo(chances.dtype).eps * (errors > 0))
