"""Which features matter more in one segment than in another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from permview._base.finding import Finding, listed
from permview._base.types import Floats
from permview._importance.findings.evidence import Facts
from permview._importance.record import Estimates, Record


def segments_differ(facts: Facts) -> Iterator[Finding]:
    record = facts.record
    judged = [
        (label, own.first) for label, own in record.segments if own.first.interval != "shuffles"
    ]
    if len(judged) < 2:
        return
    pairs = list(permutations(judged, 2))
    chances = np.array([_on_every_scale(high, low, record) for (_, high), (_, low) in pairs])
    # Bonferroni, over every feature and ordered pair of segments.
    differs = chances.min(axis=0) * len(pairs) * len(record.names) < 1 - record.confidence
    if differs.any():
        order = [at for at in np.argsort(chances.min(axis=0), kind="stable") if differs[at]]
        names = tuple(record.names[at] for at in order)
        (more, _), (less, _) = pairs[chances[:, order[0]].argmin()]
        yield Finding(
            "segments_differ",
            names,
            f"The importance of {listed(names)} differs between segments by more than chance. "
            f"{listed(names[:1])} matters more for {listed([more])} than for {listed([less])}. "
            "Compare the segments' baselines too, as each bar is a drop from its own.",
        )


def _on_every_scale(high: Estimates, low: Estimates, record: Record) -> Floats:
    """The p-value that `high` is the larger both as drawn and as an effect.

    A noisier segment has a smaller drop in R² for the same effect, so the bars alone cannot tell.
    """
    chances = [_chance(high, low, record.confidence)]
    for own, other in zip(high.scales, low.scales, strict=False):
        pair = _scaled(high, *own, record), _scaled(low, *other, record)
        chances.append(_chance(*pair, record.confidence))
    return np.asarray(np.max(chances, axis=0))


def _scaled(estimates: Estimates, factor: float, error: float, record: Record) -> Estimates:
    """The factor's error is added in full, as it may go together with the importance's."""
    margin = ndtri((1 + record.confidence) / 2) * error * np.abs(estimates.mean - record.neutral)
    return replace(
        estimates,
        importances=(estimates.importances - record.neutral) * factor,
        low=(estimates.low - record.neutral - margin) * factor,
        high=(estimates.high - record.neutral + margin) * factor,
    )


def _chance(high: Estimates, low: Estimates, confidence: float) -> Floats:
    """The one-sided p-value that `high` is the larger.

    Its error comes from the lower half-width of `high` and the upper half-width of `low`.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        level = (1 + confidence) / 2
        down = np.nan_to_num((high.mean - high.low) / stdtrit(high.df, level)) ** 2
        up = np.nan_to_num((low.high - low.mean) / stdtrit(low.df, level)) ** 2
        df = (down + up) ** 2 / (np.nan_to_num(down**2 / high.df) + np.nan_to_num(up**2 / low.df))
        chance = stdtr(df, (low.mean - high.mean) / np.sqrt(down + up))
    unknown = (high.changed & np.isnan(high.low)) | (low.changed & np.isnan(low.low))
    return np.asarray(np.where(unknown | np.isnan(chance), 1.0, chance))
