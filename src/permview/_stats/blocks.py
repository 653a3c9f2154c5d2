"""Accumulators that take the uncertainty from 10 blocks of rows, for any metric."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Floats
from permview._metrics.base import BoundMetric, Losses
from permview._stats.accumulators import Accumulator, Design, Sums
from permview._stats.contributions import Contributions
from permview._stats.units import Units

_TAKEN_OUT = 0.6
"""Of the noise that is counted twice. It is only an estimate, so all of it can be too much."""


class BlockMasks:
    """The subsets for one accumulator. Workers get a copy."""

    def __init__(self, units: Units, disjoint: bool, first_repeats: int | None) -> None:
        """Subsets are scored in the `first_repeats` and then in every 30th, or else in all."""
        self._units, self._disjoint, self._first = units, disjoint, first_repeats

    def __call__(self, draws: Draws) -> Array:
        units = self._units
        masks = (units.in_each_block if self._disjoint else units.without_each_block)(draws)
        numbers = draws.start + np.arange(len(masks))
        if self._first is not None:
            masks[(numbers >= self._first) & (numbers % 30 > 0)] = False
        if units.n_folds:  # the folds' own values come last
            return np.concatenate([masks, units.in_each_fold(draws)], axis=1)
        return masks


class JackknifeAccumulator(Accumulator):
    """Leaves out one block at a time. A pair is left out if its recipient or donor is in it."""

    def __init__(self, metric: BoundMetric, design: Design) -> None:
        super().__init__(metric, design)
        if metric.splits == "subsets":  # each costs a prediction if the scorer needs the model
            self.subsets = BlockMasks(self.units, False, 3 if metric.needs_model else None)

    def _contributions(self, sums: Sums) -> Contributions:
        total, count, _ = sums
        means = (total[count > 0] / count[count > 0])[:-1]
        k = max(len(means), 1)
        c = (means.sum() / k - means) * np.sqrt(1 - 1 / k)
        return Contributions(c, _counted_twice(sums, 1 - 1 / k), n=len(means))

    def _sums(self, sums: Sums, n_repeats: int, rise: Losses, scale: Losses, draws: Draws) -> Sums:
        values = self._by_subset(rise, draws) / self._by_subset(scale, draws)
        return _added(sums, values - (rise.whole / scale.whole)[:, None])

    def _by_subset(self, losses: Losses, draws: Draws) -> Floats:
        if losses.by_subset is not None:
            return losses.by_subset[:, : self.units.n_blocks]
        weighted = self.metric.weighted(losses.rows, draws)
        return self.units.sums_without_each_block(weighted, draws)


class DisjointAccumulator(Accumulator):
    """Scores each block on its own: first its recipients, then the rows that it donates to.

    That costs two more tables in a few repeats, where the jackknife costs eight in every repeat.
    """

    def __init__(self, metric: BoundMetric, design: Design) -> None:
        super().__init__(metric, design)
        self.subsets = self._masks = BlockMasks(self.units, True, 2)

    def _contributions(self, sums: Sums) -> Contributions:
        k, (total, count, _) = self.units.n_blocks, sums
        means = total / np.maximum(count, 1)
        c = (means[:k] + means[k:-1]) * np.sqrt(k / (k - 1))
        twice = _counted_twice(sums, k / (k - 1)) if count[k:-1].any() else 0.0
        return Contributions(c, twice, n=int(np.count_nonzero(count[:k])))

    def _sums(self, sums: Sums, n_repeats: int, rise: Losses, scale: Losses, draws: Draws) -> Sums:
        assert rise.by_subset is not None and scale.by_subset is not None
        weights = self.metric.weighted(np.ones(draws.donors.shape), draws)
        masks, shares = self._masks(draws), np.zeros(rise.by_subset.shape)
        for repeat, subset in zip(*np.nonzero(np.isfinite(rise.by_subset)), strict=True):
            shares[repeat, subset] = weights[repeat, masks[repeat, subset]].sum()
        shares /= weights.sum(axis=1, keepdims=True)
        # From the whole table's value, so that a metric that differs on small blocks looks unsure.
        gaps = rise.by_subset / scale.by_subset - (rise.whole / scale.whole)[:, None]
        return _added(sums, (shares * gaps)[:, : 2 * self.units.n_blocks])


def _added(sums: Sums, values: Floats) -> Sums:
    """Each subset's total, count and sum of squares. A subset that lacks a class gives NaN.

    A last entry, for all rows, counts the repeats.
    """
    values = np.pad(values, ((0, 0), (0, 1)))
    defined = np.isfinite(values)
    values = np.where(defined, values, 0)
    new = values.sum(axis=0), defined.sum(axis=0), (values**2).sum(axis=0)
    return tuple(map(np.add, sums, new)) if sums else new


def _counted_twice(sums: Sums, factor: float) -> float:
    """The shuffle noise in the subsets' sum of squares, less that in the estimate itself.

    The subsets have each pair's noise twice, and may have been scored in only some of the repeats.
    """
    total, count, squares = sums
    noise = (squares - total**2 / np.maximum(count, 1)) / np.maximum(count * (count - 1), 1)
    return _TAKEN_OUT * factor * float(noise @ (1 - count / count[-1] / 2))
