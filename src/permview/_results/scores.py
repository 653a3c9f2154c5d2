"""Is one model better than another? The difference in score, with its interval and a verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._results.record import Estimates, Record
from permview._stats.contributions import Contributions, interval, pooled

WIDEN = 1.2, 1.2
"""After cross-validation, since the folds' models share training rows. Set by simulation."""


class Score(NamedTuple):
    """One result's score under one metric, against the first result's."""

    label: str
    metric: str
    score: float
    difference: float
    low: float
    high: float
    paired: bool
    verdict: str
    caveat: str
    """Why the two are not paired, or not compared at all."""


def scores(records: Mapping[str, Record], tolerance: float = 0.0) -> Iterator[Score]:
    """For each result, and each metric that all of them have."""
    first, *_ = records.values()
    shared = [name for name in first.metrics if all(name in r.metrics for r in records.values())]
    for at, (label, record) in enumerate(records.items()):
        for name in shared:
            own = record.only(name).first
            if not at:
                yield Score(label, name, own.baseline, 0.0, np.nan, np.nan, True, "reference", "")
            else:
                yield _against(label, record.only(name), first.only(name), tolerance)


def _against(label: str, record: Record, reference: Record, tolerance: float) -> Score:
    new, old = record.first, reference.first
    difference = new.baseline - old.baseline
    score = Score(label, new.metric, new.baseline, difference, np.nan, np.nan, False, "unclear", "")
    if why := _objection(new, old):
        return score._replace(caveat=why)
    assert new.score_parts and old.score_parts
    paired = new.fingerprint == old.fingerprint
    if paired:
        parts = replace(new.score_parts, c=new.score_parts.c - old.score_parts.c)
    else:
        parts = _independent(new.score_parts, old.score_parts)
    widen = WIDEN if record.folds or reference.folds else (1.0, 1.0)
    low, high, _ = interval(difference, parts, record.confidence, widen)
    if low > 0:
        verdict = "better"
    elif low > -tolerance or low == high == 0:
        verdict = "no worse"
    else:
        verdict = "worse" if high < 0 else "unclear"
    caveat = "" if paired else "the rows, weights, clusters or folds differ"
    return score._replace(low=low, high=high, paired=paired, verdict=verdict, caveat=caveat)


def _objection(new: Estimates, old: Estimates) -> str:
    if new.sense not in ("score", "loss"):
        return "this is no score"
    if np.isnan(new.baseline - old.baseline):
        return "a model is not fitted yet"
    if (new.scorer, new.sense) != (old.scorer, old.sense) and new.fingerprint and old.fingerprint:
        return "the label stands for two different metrics"
    if "shuffles" in (new.interval, old.interval):
        return "the metric has no interval over rows here"
    if not (new.score_parts and old.score_parts):
        return "one result is from an older permview, or from PermutationImportance. Run it again"
    return ""


def _independent(first: Contributions, second: Contributions) -> Contributions:
    """The difference of two means of separate rows."""
    parts = [replace(each, c=each.c * np.sqrt(each.overlap)) for each in (first, second)]
    parts[1] = replace(parts[1], c=-parts[1].c)
    both = pooled(parts, np.ones(2), 1.0)
    if both.shares is None:  # blocks have few degrees of freedom, and set the limit
        return replace(both, n=min(each.n - each.n_means for each in parts) + 1, n_means=1)
    return replace(both, shares=both.shares / 2)
