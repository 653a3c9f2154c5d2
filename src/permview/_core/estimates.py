"""From one metric's tallies to its numbers: for one model, or for the mean of several folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from permview._base.types import Floats
from permview._inputs.options import Options
from permview._results.record import Estimates
from permview._stats.accumulators import Accumulator, Tally, shuffle_noise
from permview._stats.contributions import HEAVY_DF, Spread, interval, pooled
from permview._stats.intervals import past_own_donors, t_interval

WIDEN = 1.15, np.sqrt(2)
"""For the lower and upper half of the folds' interval, set by simulation. One fold's noise trains
the other folds' models, which up to doubles a weak feature's variance, and skews it down."""


class Tallied(NamedTuple):
    """One model's tally for each feature, under one metric."""

    accumulator: Accumulator
    tallies: Sequence[Tally]
    own_share: float
    """The share of donors that come from the row's own cluster by chance."""


def of_one_model(tallied: Tallied, options: Options) -> Estimates:
    accumulator, tallies, _ = tallied
    values = _side_by_side([tallied])
    effect, (se, df, skew) = _mean(values), np.array([tally.spread for tally in tallies]).T
    low, high, p_value = t_interval(effect, se, df, options.confidence, skew)
    if accumulator.row_wise and accumulator.interval != "shuffles":
        for key in np.flatnonzero(df < HEAVY_DF).tolist():
            if own := accumulator.contributions(tallies[key].sums):
                low[key], high[key], p_value[key] = interval(effect[key], own, options.confidence)
    numbers = np.column_stack([low, high, p_value, se, df])
    return _estimates([tallied], values, numbers, accumulator.no_verdict, options)


def of_folds(folds: Sequence[Tallied], options: Options, overlap: float) -> Estimates:
    """The folds' repeats side by side, with an interval from all their rows at once."""
    values, why_not = _side_by_side(folds), no_verdict(folds)
    numbers, confidence = np.full((len(values), 5), np.nan), options.confidence
    for key, own in enumerate(values):
        own = own[~np.isnan(own)]
        if len(own) and not (why_not or folds[0].accumulator.metric.is_size):
            begun = [each for each in folds if len(each.tallies[key].values)]
            parts = [each.accumulator.contributions(each.tallies[key].sums) for each in begun]
            shares = np.array([len(each.tallies[key].values) for each in begun]) / len(own)
            rows = pooled([each for each in parts if each], shares, overlap if begun[1:] else 1)
            numbers[key] = *interval(own.mean(), rows, confidence, WIDEN), *rows.spread[:2]
        elif len(own) > 1:
            se, df, _ = np.array(Spread(shuffle_noise(own), len(own) - 1))
            numbers[key] = *t_interval(own.mean(), se, df, confidence), se, df
    return _estimates(folds, values, numbers, why_not, options)


def no_verdict(folds: Sequence[Tallied]) -> str:
    """Why the folds together give no verdict. Each fold's own mean uses up one of its units."""
    n_units = sum(each.accumulator.n_units - 1 for each in folds) + 1
    return next(filter(None, (each.accumulator.obstacle(n_units) for each in folds)), "")


def _estimates(
    folds: Sequence[Tallied], values: Floats, numbers: Floats, no_verdict: str, options: Options
) -> Estimates:
    accumulator, neutral = folds[0].accumulator, float(options.kind == "ratio")
    metric = accumulator.metric
    over_rows = not (no_verdict or metric.is_size)
    changed = np.any([[tally.changed for tally in each.tallies] for each in folds], axis=0)
    numbers[~changed, :3] = np.nan
    low, high, p_value, se, df = numbers.T
    own_share = float(np.mean([each.own_share for each in folds]))
    low, high = past_own_donors(_mean(values), low, high, own_share)
    return Estimates(
        metric=metric.name,
        scorer=metric.scorer,
        sense=metric.sense,
        baseline=float(np.mean([each.accumulator.metric.baseline for each in folds])),
        interval=accumulator.unit if over_rows else "shuffles",
        importances=values + neutral,
        low=np.maximum(low, metric.lowest) + neutral,
        high=high + neutral,
        se=se,
        df=df,
        p_value=p_value * (np.nan if no_verdict or metric.lowest == 0 else 1),
        changed=changed,
        row_wise=over_rows and accumulator.row_wise,
    )


def _side_by_side(folds: Sequence[Tallied]) -> Floats:
    """Features x repeats, padded with NaN."""
    blocks = []
    for _, tallies, _ in folds:
        blocks.append(np.full((len(tallies), max(len(each.values) for each in tallies)), np.nan))
        for row, tally in zip(blocks[-1], tallies, strict=True):
            row[: len(tally.values)] = tally.values
    return np.hstack(blocks)


def _mean(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1))
