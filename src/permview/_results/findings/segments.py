"""Which features matter more in one segment than in another."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from scipy.special import stdtr, stdtrit

from permview._base.finding import Finding
from permview._base.types import Floats
from permview._results.findings.evidence import Facts, listed
from permview._results.record import Estimates


def segments_differ(facts: Facts) -> Iterator[Finding]:
    record = facts.record
    judged = [
        (label, own.first) for label, own in record.segments if own.first.interval != "shuffles"
    ]
    if len(judged) < 2:
        return
    pairs = list(permutations(judged, 2))
    chances = np.array([_chance(high, low, record.confidence) for (_, high), (_, low) in pairs])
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


def _chance(high: Estimates, low: Estimates, confidence: float) -> Floats:
    """The one-sided p-value that `high` is the larger, from the facing halves of the intervals."""
    with np.errstate(divide="ignore", invalid="ignore"):
        level = (1 + confidence) / 2
        down = np.nan_to_num((high.mean - high.low) / stdtrit(high.df, level)) ** 2
        up = np.nan_to_num((low.high - low.mean) / stdtrit(low.df, level)) ** 2
        df = (down + up) ** 2 / (np.nan_to_num(down**2 / high.df) + np.nan_to_num(up**2 / low.df))
        chance = stdtr(df, (low.mean - high.mean) / np.sqrt(down + up))
    unknown = (high.changed & np.isnan(high.low)) | (low.changed & np.isnan(low.low))
    return np.asarray(np.where(unknown | np.isnan(chance), 1.0, chance))
