"""Running statistics: each feature's repeats, and how uncertain their mean is.

The spread over shuffles leaves out that the test rows are a sample too. `RowAccumulator` and
`JackknifeAccumulator` take that in, with no further prediction. docs/statistics.md has the formulas
and their letters: `u` is a pair's weighted rise in loss, and `v` the scale that it is divided by.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Interval, Kind
from permview._metrics.base import BoundMetric, Losses
from permview._stats.grouping import Grouping

MIN_ROWS = 10


class Spread(NamedTuple):
    se: float = np.nan
    df: float = np.nan
    skew: float = 0.0


class Moments(NamedTuple):
    """The sums of some repeats' pairs that `RowAccumulator` needs."""

    by_row: Floats
    """Of `u`, over the pairs that each row belongs to."""
    squares: float
    """Of ``u * u``."""
    products: float
    """Of ``u * v``."""


@dataclass(frozen=True)
class Tally:
    """One feature under one metric. It is replaced, never edited, so an interrupt is safe."""

    values: Floats = field(default_factory=lambda: np.empty(0))
    """Each repeat's importance, neutral at 0."""
    changed: bool = False
    """Whether a shuffle ever changed a row's loss."""
    spread: Spread = field(default_factory=Spread)
    sums: tuple[Floats, ...] = ()
    """What the accumulator carries from one slice to the next."""
    per_row: Floats = field(default_factory=lambda: np.zeros(1))
    """Each row's rise in loss, summed over repeats."""


Tallies = tuple[Tally, ...]
"""One feature's tally for each metric."""
_Spread = tuple[Spread, tuple[Floats, ...]]


class Accumulator:
    """Adds repeats to tallies. This one gives the t interval over shuffles."""

    interval: Interval = "shuffles"
    row_wise = False
    """Whether the degrees of freedom count the rows that carry the effect."""

    def __init__(self, metric: BoundMetric, kind: Kind, per_row: bool, grouping: Grouping) -> None:
        self.metric, self.kind, self._per_row, self._grouping = metric, kind, per_row, grouping

    def add(self, tally: Tally, rise: Losses, baseline: Losses, draws: Draws) -> Tally:
        """`baseline` has the losses of the same rows with nothing shuffled."""
        scale = self.scale(baseline, draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self._values(tally, rise.whole, scale)
            spread, sums = self._spread(tally.sums, values, rise, scale, draws)
        per_row = rise.rows.sum(axis=0) + tally.per_row if self._per_row else tally.per_row
        changed = tally.changed or self.metric.any(rise, draws)
        return Tally(values, changed, spread, sums, per_row)

    def add_moments(
        self, tally: Tally, rise: Floats, moments: Moments, scale: Losses, draws: Draws
    ) -> Tally:
        """`add`, from each repeat's `rise` and sums that are already made. Only if `row_wise`."""
        raise NotImplementedError

    def exact(self, rise: Losses, given: Floats, baseline: Losses, changed: bool) -> Tally:
        """From each row's mean `rise` over all donors, and the mean rise it has `given` others."""
        tally = self.add(Tally(), rise, baseline, Draws.unshuffled(len(given)))
        return replace(tally, changed=changed, sums=())

    def scale(self, baseline: Losses, draws: Draws) -> Losses:
        """What a rise in loss is divided by, to give an importance."""
        return self.metric.denominator(self.kind, baseline, draws)

    def _values(self, tally: Tally, rise: Floats, scale: Losses) -> Floats:
        name = self.metric.name
        if not np.isfinite(rise).all():
            raise ValueError(
                f"{name} came out as NaN or infinite on shuffled rows. Check what the model "
                "predicts."
            )
        if not np.isfinite(new := rise / scale.whole).all():
            raise ValueError(
                f"A repeat's rows leave nothing to divide {name} by: their baseline or their "
                "weights are zero. Raise max_samples, or use kind='difference'."
            )
        return np.concatenate([tally.values, new])

    def _spread(
        self, sums: tuple[Floats, ...], values: Floats, rise: Losses, scale: Losses, draws: Draws
    ) -> _Spread:
        return (Spread(shuffle_noise(values), len(values) - 1) if len(values) > 1 else Spread()), ()


class RowAccumulator(Accumulator):
    """Credits each pair's rise in loss to two rows: the recipient of a value and its donor."""

    interval = "rows"
    row_wise = True
    _scales: WeakValueDictionary[int, Floats] | None = None
    """If all features have the same donors, they have the same `W` after as many repeats."""

    def add_moments(
        self, tally: Tally, rise: Floats, moments: Moments, scale: Losses, draws: Draws
    ) -> Tally:
        with np.errstate(divide="ignore", invalid="ignore"):
            values, v = self._values(tally, rise, scale), self.metric.weighted(scale.rows, draws)
            spread, sums = self._from_moments(tally.sums, len(values), rise, moments, v, draws)
        return Tally(values, tally.changed or bool(moments.squares), spread, sums)

    def exact(self, rise: Losses, given: Floats, baseline: Losses, changed: bool) -> Tally:
        draws = Draws.unshuffled(len(given))
        [u], [v] = (
            self.metric.weighted(x.rows, draws) for x in (rise, self.scale(baseline, draws))
        )
        c = u + given - u.sum() / v.sum() * (v + v.mean())
        spread = Spread(np.sqrt(c @ c * len(c) / (len(c) - 4)) / v.sum(), *_shape(c))
        return replace(super().exact(rise, given, baseline, changed), spread=spread)

    def _spread(
        self, sums: tuple[Floats, ...], values: Floats, rise: Losses, scale: Losses, draws: Draws
    ) -> _Spread:
        u, v = self.metric.weighted(rise.rows, draws), self.metric.weighted(scale.rows, draws)
        uv = np.vdot(u, v) if len(v) > 1 else (u @ v[0]).sum()
        moments = Moments(self._grouping.credit(u, draws), float(np.vdot(u, u)), float(uv))
        return self._from_moments(sums, len(values), rise.whole, moments, v, draws)

    def _from_moments(
        self,
        sums: tuple[Floats, ...],
        n_repeats: int,
        rise: Floats,
        moments: Moments,
        v: Floats,
        draws: Draws,
    ) -> _Spread:
        G, W, totals = sums or (np.zeros(1), np.zeros(1), np.zeros(5))
        G, scales = G + moments.by_row, {} if self._scales is None else self._scales
        if (known := scales.get(n_repeats)) is None:
            known = W + self._grouping.credit(np.broadcast_to(v, draws.donors.shape), draws)
        W = scales[n_repeats] = known
        copies = len(rise) / len(v)
        totals = totals + np.array(
            [rise.sum(), v.sum() * copies, *moments[1:], np.vdot(v, v) * copies]
        )
        U, V, UU, UV, VV = totals
        estimate = U / V
        c = G - estimate * W
        S = c @ c
        Q = UU - 2 * estimate * UV + estimate**2 * VV if draws.paired else 0
        n = len(c) if draws.rows is None else max(int(np.count_nonzero(W)), MIN_ROWS)
        return Spread(np.sqrt(max(S - Q, S / 4) * n / (n - 4)) / V, *_shape(c)), (G, W, totals)


class JackknifeAccumulator(Accumulator):
    """Jackknife over row blocks. A pair is left out if its recipient or donor is in the block."""

    interval = "rows"

    def _spread(
        self, sums: tuple[Floats, ...], values: Floats, rise: Losses, scale: Losses, draws: Draws
    ) -> _Spread:
        left_out = self._by_subset(rise, draws) / self._by_subset(scale, draws)
        defined = np.isfinite(left_out)  # a subset may lack a class
        total, count = sums or (np.zeros(1), np.zeros(1))
        total, count = total + np.where(defined, left_out, 0).sum(0), count + defined.sum(0)
        means = (total / count)[count > 0]
        k = len(means)
        if k < 3:
            return Spread(), (total, count)
        c = means.mean() - means
        return Spread(np.sqrt((k - 1) / k * (c @ c)), k - 1, _shape(c)[1]), (total, count)

    def _by_subset(self, losses: Losses, draws: Draws) -> Floats:
        if losses.by_subset is not None:
            return losses.by_subset
        return self._grouping.subset_sums(self.metric.weighted(losses.rows, draws), draws)


class SizeAccumulator(Accumulator):
    """For ``scoring="prediction"``: the mean size of the rows' average changes."""

    def add(self, tally: Tally, rise: Losses, baseline: Losses, draws: Draws) -> Tally:
        totals = np.cumsum(rise.rows, axis=0) + tally.per_row
        # A repeat's value is what it adds to the totals' size, so the values' mean is the answer.
        sizes = np.average(np.abs(totals), axis=1, weights=self.metric.weights)
        values = self._values(tally, np.diff(sizes, prepend=tally.values.sum()), Losses(np.ones(1)))
        spread, _ = self._spread((), values, rise, baseline, draws)
        return Tally(values, tally.changed or bool(rise.rows.any()), spread, (), totals[-1].copy())


def accumulator_for(
    metric: BoundMetric, kind: Kind, per_row: bool, grouping: Grouping, n_scored: int, shared: bool
) -> Accumulator:
    """The one with the best interval. `shared` says that all features have the same donors."""
    arguments = metric, kind, per_row, grouping
    if not metric.is_score:
        return SizeAccumulator(*arguments)
    if metric.splits is None or (len(metric.y) if metric.is_row_mean else n_scored) < MIN_ROWS:
        return Accumulator(*arguments)
    if metric.splits == "subsets" or grouping.ordered:
        return JackknifeAccumulator(*arguments)
    accumulator = RowAccumulator(*arguments)
    accumulator._scales = WeakValueDictionary() if shared else None
    return accumulator


def shuffle_noise(values: Floats) -> float:
    """The standard error that comes from having made only so many shuffles."""
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _shape(c: Floats) -> tuple[float, float]:
    """The effective number of rows and the skew, from the rows' centred contributions."""
    size = np.sqrt(c @ c)
    if not size > 0:
        return len(c) - 1, 0.0
    c = c / size
    squares = c * c
    return float(1 / (squares @ squares)), float(squares @ c / 3)
