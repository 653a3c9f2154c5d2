"""Running statistics: each feature's repeats, and how uncertain their mean is.

The spread over shuffles leaves out that the test rows are a sample too. The subclasses add that
error: here from each row's own loss, and in `blocks` from the metric of subsets of the rows.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Interval, Kind, Predictions
from permview._metrics.base import BoundMetric, Losses, Subsets, binned
from permview._stats.contributions import Contributions, Spread
from permview._stats.scarce import for_rare_class, leverage
from permview._stats.units import MIN_CLUSTERS, Units

MIN_ROWS = 10

Sums = tuple[Floats, ...]


class Design(NamedTuple):
    """What an accumulator needs to know of the run."""

    kind: Kind
    per_row: bool
    units: Units
    n_scored: int
    """The rows scored in a repeat."""
    same_donors: bool
    """Whether all features get the same donors."""
    predictions: Predictions
    """The responses with nothing shuffled, as one repeat."""
    assumed: str
    """A sentence on the dependence that was found."""


class Moments(NamedTuple):
    """Sums over the (recipient, donor) pairs of some repeats. `rise` and `scale` are weighted."""

    by_unit: Floats
    """Of `rise`, over the pairs that each row or cluster belongs to."""
    squares: float
    """Of ``rise * rise``, over the pairs between two units."""
    products: float
    """Of ``rise * scale``, over the same pairs."""


@dataclass(frozen=True)
class Tally:
    """One feature under one metric. It is replaced, never edited, so an interrupt is safe."""

    values: Floats = field(default_factory=lambda: np.empty(0))
    """Each repeat's importance, neutral at 0."""
    changed: bool = False
    """Whether a shuffle ever changed a row's loss."""
    spread: Spread = field(default_factory=Spread)
    sums: Sums = ()
    """What the accumulator carries from one slice to the next."""
    per_row: Floats = field(default_factory=lambda: np.zeros(1))
    """Each row's rise in loss, summed over repeats."""
    by_fold: Floats | None = None
    """Repeats x folds: the importance among each fold's rows, on the scale of all rows."""


Tallies = tuple[Tally, ...]
"""One feature's tally for each metric."""


class Accumulator:
    """Adds repeats to tallies. This one can only give the t interval over shuffles."""

    row_wise = False
    """Whether the degrees of freedom count the rows or clusters that carry the effect."""
    subsets: Subsets | None = None
    """The subsets of rows that the metric must score too."""

    def __init__(self, metric: BoundMetric, design: Design) -> None:
        self.metric, self.design, self.units = metric, design, design.units
        n_rows = len(metric.y) if metric.is_row_mean else design.n_scored
        self.n_units = min(self.units.count(metric.rows), n_rows)
        self.unit = self.units.unit
        self.no_verdict = self.obstacle(self.n_units)
        """Why the interval covers only the shuffles, which is too little for a verdict."""
        self.interval: Interval = "shuffles" if self.no_verdict or metric.is_size else self.unit
        self._widen, self._unseen = (
            (1.0, 0.0)
            if self.no_verdict
            else for_rare_class(metric, design.predictions, design.kind)
        )

    def obstacle(self, n_units: float) -> str:
        """Why so many rows or clusters give no interval of their own, if they give none."""
        if self.metric.splits is None:
            return f"{self.metric.name} {self.metric.why_whole}"
        least = MIN_CLUSTERS if self.unit == "clusters" or self.units.found else MIN_ROWS
        if not self.metric.is_size and n_units < least:
            return f"there are fewer than {least} {self.unit}. Test on more"
        return ""

    def add(self, tally: Tally, rise: Losses, baseline: Losses, draws: Draws) -> Tally:
        """`baseline` has the losses of the same rows with nothing shuffled."""
        scale = self.scale(baseline, draws)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self._values(tally, rise.whole, scale)
            sums = self._sums(tally.sums, len(values), rise, scale, draws)
        per_row = rise.rows.sum(axis=0) + tally.per_row if self.design.per_row else tally.per_row
        changed = tally.changed or self.metric.has_changed(rise, draws)
        by_fold = _joined(tally.by_fold, self._by_fold(rise, scale, draws))
        return Tally(values, changed, self._spread(values, sums), sums, per_row, by_fold)

    def _by_fold(self, rise: Losses, scale: Losses, draws: Draws) -> Floats | None:
        if not (n_folds := self.units.n_folds):
            return None
        if rise.by_row is not None:
            size = self.metric.total(np.ones(draws.donors.shape), draws)
            return np.asarray(self._fold_means(rise.by_row, draws) * (size / scale.whole)[:, None])
        if rise.by_subset is not None:
            return np.asarray(rise.by_subset[:, -n_folds:] / scale.whole[:, None])
        return np.full((len(rise.whole), n_folds), np.nan)

    def _fold_means(self, values: Floats, draws: Draws) -> Floats:
        """Repeats x folds: the weighted mean of per-row `values`. NaN for a fold with no weight."""
        assert self.units.folds is not None
        bins = draws.at_rows(self.units.folds), self.units.n_folds
        totals = binned(self.metric.weighted(values, draws), *bins)
        sizes = binned(self.metric.weighted(np.ones((1, values.shape[1])), draws), *bins)
        return totals / np.where(sizes > 0, sizes, np.nan)

    def add_moments(
        self, tally: Tally, rise: Floats, moments: Moments, scale: Losses, draws: Draws
    ) -> Tally:
        """`add`, from each repeat's `rise` and sums that are already made. Only if `row_wise`."""
        raise NotImplementedError

    def scale(self, baseline: Losses, draws: Draws) -> Losses:
        """What a rise in loss is divided by, to give an importance."""
        return self.metric.denominator(self.design.kind, baseline, draws)

    def contributions(self, sums: Sums) -> Contributions | None:
        own, widen = self._contributions(sums), self._widen
        if own is None or (widen, self._unseen) == (1, 0):
            return own
        return replace(own, c=own.c * widen, twice=own.twice * widen**2, unseen=self._unseen)

    def _contributions(self, sums: Sums) -> Contributions | None:
        return None

    def _sums(self, sums: Sums, n_repeats: int, rise: Losses, scale: Losses, draws: Draws) -> Sums:
        return ()

    def _spread(self, values: Floats, sums: Sums) -> Spread:
        if self.interval != "shuffles" and (contributions := self.contributions(sums)):
            return contributions.spread
        return Spread(shuffle_noise(values), len(values) - 1) if len(values) > 1 else Spread()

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


class RowAccumulator(Accumulator):
    """Credits each pair's rise in loss to two units: its recipient's, and its donor's.

    Its sums are each unit's credited rise, each unit's credited scale, and five totals over all
    pairs: of rise, scale, rise², rise times scale, and scale². docs/statistics.md has the formulas.
    """

    row_wise = True

    def __init__(self, metric: BoundMetric, design: Design) -> None:
        super().__init__(metric, design)
        # Features with the same donors have the same credited scales, so they share one array.
        self._scales_by_repeat: WeakValueDictionary[int, Floats] = WeakValueDictionary()
        self._leverage = None
        if metric.weights is not None and (by_row := leverage(metric.weights)) is not None:
            weights = np.maximum(self.units.by_unit(metric.weights), np.finfo(float).tiny)
            self._leverage = np.maximum(self.units.by_unit(metric.weights * by_row) / weights, 1)

    def add_moments(
        self, tally: Tally, rise: Floats, moments: Moments, scale: Losses, draws: Draws
    ) -> Tally:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self._values(tally, rise, scale)
        sums = self._with_moments(tally.sums, len(values), rise, moments, scale, draws)
        return Tally(
            values, tally.changed or bool(moments.squares), self._spread(values, sums), sums
        )

    def exact(self, rise: Losses, as_donor: Floats, baseline: Losses, changed: bool) -> Tally:
        """From each row's mean `rise` over all donors, and its mean `as_donor` to all rows."""
        draws, by_unit = Draws.unshuffled(len(as_donor)), self.units.by_unit
        tally, scale = self.add(Tally(), rise, baseline, draws), self.scale(baseline, draws)
        [rises], [scales] = (self.metric.weighted(each.rows, draws) for each in (rise, scale))
        totals = np.array([rises.sum(), scales.sum(), 0, 0, 0])
        sums = by_unit(rises + as_donor), by_unit(scales + scales.mean()), totals
        return replace(tally, changed=changed, spread=self._spread(tally.values, sums), sums=sums)

    def _contributions(self, sums: Sums) -> Contributions:
        rises, scales, (rise, scale, rise_squares, products, scale_squares) = sums
        estimate, n = rise / scale, len(rises) if self.metric.rows is None else self.n_units
        twice = rise_squares - 2 * estimate * products + estimate**2 * scale_squares
        if self.design.n_scored < len(self.metric.y):  # some were never sampled
            n = min(n, max(int(np.count_nonzero(scales)), MIN_ROWS))
        shares = scales / scale
        c = rises / scale - estimate * shares
        if self._leverage is not None:
            c *= self._leverage
        return Contributions(c, twice / scale**2, shares, n)

    def _sums(self, sums: Sums, n_repeats: int, rise: Losses, scale: Losses, draws: Draws) -> Sums:
        rises, scales = (self.metric.weighted(each.rows, draws) for each in (rise, scale))
        shared = self.units.between_units(rises, draws)
        products = np.vdot(shared, scales) if len(scales) > 1 else (shared @ scales[0]).sum()
        by_unit, squares = self.units.credit(rises, draws), float(np.vdot(shared, shared))
        moments = Moments(by_unit, squares, float(products))
        return self._with_moments(sums, n_repeats, rise.whole, moments, scale, draws)

    def _with_moments(
        self,
        sums: Sums,
        n_repeats: int,
        rise: Floats,
        moments: Moments,
        scale: Losses,
        draws: Draws,
    ) -> Sums:
        rises, credited, totals = sums or (np.zeros(1), np.zeros(1), np.zeros(5))
        scales = self.metric.weighted(scale.rows, draws)
        known = self._scales_by_repeat.get(n_repeats) if self.design.same_donors else None
        if known is None:
            new = self.units.credit(np.broadcast_to(scales, draws.donors.shape), draws)
            known = self._scales_by_repeat[n_repeats] = credited + new
        copies = len(rise) / len(scales)
        shared = self.units.between_units(scales, draws)
        squares = np.vdot(shared, shared) * len(rise) / len(shared)
        second = np.array([moments.squares, moments.products, squares]) * draws.paired
        return (
            rises + moments.by_unit,
            known,
            totals + np.r_[rise.sum(), scales.sum() * copies, second],
        )


class SizeAccumulator(Accumulator):
    """For ``scoring="prediction"``: average each row's change over repeats, then take its size."""

    def add(self, tally: Tally, rise: Losses, baseline: Losses, draws: Draws) -> Tally:
        totals = np.cumsum(rise.rows, axis=0) + tally.per_row
        # Importances are means over repeats everywhere else. So each repeat gets as its value the
        # growth in the size of the rows' totals, and the mean of those is the size of the means.
        sizes = np.average(np.abs(totals), axis=1, weights=self.metric.weights)
        values = self._values(tally, np.diff(sizes, prepend=tally.values.sum()), Losses(np.ones(1)))
        changed = tally.changed or bool(rise.rows.any())
        by_fold = None
        if self.units.n_folds:
            before = 0 if tally.by_fold is None else tally.by_fold.sum(axis=0, keepdims=True)
            growth = np.diff(self._fold_means(np.abs(totals), draws), axis=0, prepend=before)
            by_fold = _joined(tally.by_fold, growth)
        return Tally(values, changed, self._spread(values, ()), (), totals[-1].copy(), by_fold)

    def exact(self, rise: Losses, as_donor: Floats, baseline: Losses, changed: bool) -> Tally:
        tally = self.add(Tally(), rise, baseline, Draws.unshuffled(len(as_donor)))
        return replace(tally, changed=changed)


def _joined(old: Floats | None, new: Floats | None) -> Floats | None:
    return new if old is None or new is None else np.concatenate([old, new])


def shuffle_noise(values: Floats) -> float:
    """The standard error that comes from having made only so many shuffles."""
    return float(values.std(ddof=1) / np.sqrt(len(values)))
