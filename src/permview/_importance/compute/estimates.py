"""From one metric's tallies to its numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._base.types import Floats
from permview._importance.record import Estimates, mean_of_repeats
from permview._inputs.options import Options
from permview._stats.accumulators import Accumulator, Tally
from permview._stats.contributions import HEAVY_DF, interval
from permview._stats.folds import widening
from permview._stats.intervals import past_own_donors, t_interval


class Tallied(NamedTuple):
    """Each feature's tally, under one metric."""

    accumulator: Accumulator
    tallies: Sequence[Tally]
    own_share: float
    """The share of donors that come from the row's own cluster by chance."""


def of_tallies(tallied: Tallied, options: Options) -> Estimates:
    accumulator, tallies, own_share = tallied
    metric, neutral = accumulator.metric, float(options.kind == "ratio")
    values = _padded([tally.values for tally in tallies])
    effect, (se, df, skew) = (
        mean_of_repeats(values),
        np.array([tally.spread for tally in tallies]).T,
    )
    over_rows = accumulator.interval != "shuffles"
    found = accumulator.units.found is not None
    widen = np.ones((2, len(tallies)))
    if over_rows and accumulator.units.n_folds > 1:
        widen = widening(effect, se, accumulator.units.n_folds)
    low, high, p_value = t_interval(effect, se, df, options.confidence, skew, tuple(widen))
    for key in np.flatnonzero(df < HEAVY_DF).tolist() if accumulator.row_wise and over_rows else ():
        if own := accumulator.contributions(tallies[key].sums):
            numbers = interval(effect[key], own, options.confidence, tuple(widen[:, key]))
            low[key], high[key], p_value[key] = numbers
    changed = np.array([tally.changed for tally in tallies])
    low[~changed] = high[~changed] = p_value[~changed] = np.nan
    low, high = past_own_donors(effect, low, high, own_share)
    return Estimates(
        metric=metric.name,
        scorer=metric.scorer,
        sense=metric.sense,
        baseline=float(metric.baseline),
        interval=accumulator.interval,
        importances=values + neutral,
        low=np.maximum(low, metric.lowest) + neutral,
        high=high + neutral,
        se=se,
        df=df,
        p_value=p_value * (np.nan if accumulator.no_verdict or metric.lowest == 0 else 1),
        changed=changed,
        row_wise=over_rows and accumulator.row_wise and not found,
        assumed=accumulator.design.assumed if over_rows and found else "",
    )


def by_fold(tallied: Tallied, options: Options) -> Floats:
    """Folds x features x repeats, padded with NaN."""
    blank = np.empty((0, tallied.accumulator.units.n_folds))
    values = _padded([blank if each.by_fold is None else each.by_fold for each in tallied.tallies])
    return np.moveaxis(values, 2, 0) + (options.kind == "ratio")


def of_fold(whole: Estimates, values: Floats, baseline: float, confidence: float) -> Estimates:
    """A fold's rows are few, and its donors are other folds'. So it gets no verdict of its own."""
    n_repeats, mean = np.count_nonzero(~np.isnan(values), axis=1), mean_of_repeats(values)
    df = np.where(n_repeats > 1, n_repeats - 1, np.nan)
    se = np.sqrt(mean_of_repeats((values - mean[:, None]) ** 2) / df)
    low, high, _ = t_interval(mean, se, df, confidence)
    low[~whole.changed] = high[~whole.changed] = np.nan
    return replace(
        Estimates.pending(whole.metric, len(values)),
        scorer=whole.scorer,
        sense=whole.sense,
        baseline=baseline,
        interval="shuffles",
        importances=values,
        low=low,
        high=high,
        se=se,
        df=df,
        changed=whole.changed,
    )


def _padded(arrays: Sequence[Floats]) -> Floats:
    """One on top of another, padded with NaN to the longest."""
    padded = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), np.nan)
    for row, values in zip(padded, arrays, strict=True):
        row[: len(values)] = values
    return padded
