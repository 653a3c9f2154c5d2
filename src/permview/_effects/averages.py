"""Predicts with a grid's value given to all rows, and averages over the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.types import Columns, Floats, Indices
from permview._effects.source import Reader, Source
from permview._effects.together import Mover
from permview._predict.base import Baseline, Evaluator, Request
from permview._run.shuffles import SharedOut, Work

MOST_CELLS = 1 << 22
"""Predictions that are asked for at once."""
_BAND_ROWS = 2_000
"""The rows whose own curves are kept for the band. There are fewer with over ten outputs."""


class Averages(NamedTuple):
    """Axis 0 runs over a grid's values, and the last axis over the outputs."""

    mean: Floats
    band_rows: Floats


class Part:
    """One model's share of a mean over rows."""

    def __init__(
        self,
        source: Source,
        baseline: Baseline,
        evaluator: Evaluator,
        reader: Reader,
        rows: Indices,
        everyone: Indices,
        outputs: Sequence[object],
    ) -> None:
        """`rows` are this model's part of `everyone`. `outputs` are those of all models."""
        self._baseline, self._reader, self._n_outputs = baseline, reader, len(outputs)
        self._stacks = evaluator.family != "plain"
        self._lines = [outputs.index(output) for output in reader.outputs]
        n_band = min(_BAND_ROWS, max(10 * _BAND_ROWS // len(outputs), 100))
        shares, band = _weigh(source.weights, rows, everyone, n_band)
        self._band_rows = rows[band]
        self._average: Work[Averages] = _Averager(evaluator, reader, shares, band)
        if source.settings.n_jobs > 1 and evaluator.calls_model:
            self._average = SharedOut(self._average, _joined, source.settings)
        # Evaluators are fastest on a whole table, so a few added rows are predicted and dropped.
        n_rows = self._baseline.table.n_rows
        is_whole = len(rows) == source.table.n_rows and n_rows <= 2 * len(rows)
        self._rows = np.arange(n_rows) if is_whole else rows

    def averages(self, columns: Sequence[Columns], donors: Sequence[Indices]) -> Iterator[Averages]:
        """For each set of columns, with each of its donors in turn giving them to all rows."""
        n_rows, longest, own = self._baseline.table.n_rows, max(map(len, donors)), self._rows
        step, pieces = max(MOST_CELLS // (len(own) * self._n_outputs), 1), []
        for start in range(0, longest, step):
            # Requests of one call have the same shape, so a short grid starts over.
            values = np.arange(start, min(start + step, longest))
            rows = None if len(own) == n_rows else np.tile(own, (len(values), 1))
            given = [
                np.repeat(each.take(values, mode="wrap")[:, None], len(own), 1) for each in donors
            ]
            draws = [Draws(each, each, rows, n_rows) for each in given]
            pieces.append(list(self._average(columns, draws)))
        for each, found in zip(donors, zip(*pieces, strict=True), strict=True):
            yield Averages(*(self._aligned(array[: len(each)]) for array in _joined(found)))

    def moved(self, mover: Mover) -> Floats:
        """The band rows' own curves, with the tied columns moved."""
        return self._aligned(
            np.concatenate([*(self._donated if mover.donated else self._built)(mover)])
        )

    def _donated(self, mover: Mover) -> Iterator[Floats]:
        n_rows, own, donors = self._baseline.table.n_rows, self._rows, mover.donors(len(self._rows))
        while some := list(islice(donors, max(MOST_CELLS // (len(own) * self._n_outputs), 1))):
            given, rows = (
                np.array(some),
                None if len(own) == n_rows else np.tile(own, (len(some), 1)),
            )
            [found] = self._average([mover.donated], [Draws(given, given, rows, n_rows)])
            yield found.band_rows

    def _built(self, mover: Mover) -> Iterator[Floats]:
        """No evaluator can make new values, so the model itself is asked."""
        baseline = self._baseline
        for n_values, X in mover.tables(self._band_rows, self._stacks):
            checkpoint()
            found = baseline.model.predict(X, baseline.predictions).items()
            shaped = {key: each.reshape(n_values, -1, *each.shape[1:]) for key, each in found}
            yield self._reader(shaped)

    @property
    def has_band(self) -> bool:
        return len(self._band_rows) > 0

    def _aligned(self, values: Floats) -> Floats:
        """With a line for every model's outputs. A class that this one never saw gets 0."""
        aligned = np.zeros((*values.shape[:-1], self._n_outputs))
        aligned[..., self._lines] = values
        return aligned

    def close(self) -> None:
        if isinstance(self._average, SharedOut):
            self._average.close()


def _weigh(
    weights: Floats | None, rows: Indices, everyone: Indices, n_band: int
) -> tuple[Floats, Indices]:
    """Each row's part in the mean over `everyone`, and the places of the band's rows."""
    if weights is None:
        shares = np.full(len(rows), 1 / len(everyone))
        order = np.random.default_rng(0).permutation(len(rows))
        return shares, np.sort(order[: math.ceil(n_band * shares.sum())])
    shares = weights[rows] / weights[everyone].sum()
    steps = np.arange(0.5, n_band * shares.sum()) / n_band  # a heavy row is taken many times
    return shares, np.searchsorted(np.cumsum(shares), steps).clip(max=len(rows) - 1)


def _joined(parts: Sequence[Averages]) -> Averages:
    return Averages(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class _Averager:
    """Workers get a copy."""

    evaluator: Evaluator
    reader: Reader
    shares: Floats
    band: Indices

    def __call__(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[Averages]:
        requests = [
            Request(columns, draws.donors, draws.rows)
            for columns, draws in zip(column_sets, all_draws, strict=True)
        ]
        for values in map(self.reader, self.evaluator.predict(requests)):
            checkpoint()
            mean = np.einsum("r,vro->vo", self.shares, values[:, : len(self.shares)])
            yield Averages(mean, values[:, self.band])
