"""Exact mode's statistics."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Indices
from permview._metrics.base import Losses
from permview._stats.accumulators import Accumulator, RowAccumulator, SizeAccumulator, Tally


class ExactSums:
    """The row and column sums of the recipients x donors table of rises in loss.

    The table itself is never held. Donors come as levels: those with the same value share one.
    """

    def __init__(self, accumulator: Accumulator, levels: Indices, baseline: Losses) -> None:
        assert isinstance(accumulator, RowAccumulator | SizeAccumulator)
        self._accumulator, self._levels, self._baseline = accumulator, levels, baseline
        self._counts = np.bincount(levels)
        self._below = np.concatenate([[0], np.cumsum(self._counts)])
        weights = accumulator.metric.weights
        self._weights = np.broadcast_to(1.0 if weights is None else weights, levels.shape)
        self._received = np.zeros(len(levels))
        self._given = np.zeros(len(self._counts))
        self._changed = False

    def add_levels(self, levels: Indices, losses: Floats) -> None:
        """`losses` is levels x rows: each row's loss with each level's value."""
        rise = losses - self._baseline.rows
        self._received += self._counts[levels] @ rise
        self._given[levels] += rise @ self._weights
        self._changed = self._changed or bool((rise * self._weights).any())

    def add_spans(self, rows: Indices, low: Indices, high: Indices, losses: Floats) -> None:
        """Row ``rows[k]`` has ``losses[k]`` with any level from ``low[k]`` up to ``high[k]``."""
        rise = losses - self._baseline.rows[0, rows]
        np.add.at(self._received, rows, rise * (self._below[high] - self._below[low]))
        weighted, size = rise * self._weights[rows], len(self._below)
        steps = np.bincount(low, weighted, size) - np.bincount(high, weighted, size)
        self._given += np.cumsum(steps[:-1])
        self._changed = self._changed or bool(weighted.any())

    def tally(self) -> Tally:
        n = len(self._levels)
        received, draws = self._received[None] / n, Draws.unshuffled(n)
        rise = Losses(self._accumulator.metric.total(received, draws), received)
        as_donor = self._given[self._levels] / n
        return self._accumulator.exact(rise, as_donor, self._baseline, self._changed)
