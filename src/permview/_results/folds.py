"""Pools the folds of a `PermutationImportance`, for an interval that covers refitting too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from permview._base.finding import Finding
from permview._base.types import Weights
from permview._results.findings import Evidence, diagnose
from permview._results.record import Estimates, Record
from permview._stats.intervals import t_interval

_DF = 8
"""Set by simulation, not k - 1: few folds still hold many rows, and many folds reuse them."""

_NEED_THE_MODEL = {"no_skill", "perfect_baseline", "positive_class"}


def pool(folds: Sequence[Record], overlap: float, n_rows: int, evidence: Evidence) -> Record:
    """`overlap` is a fold's test rows over its training rows; `n_rows` were ever tested."""
    first = folds[0]
    if len(folds) == 1:
        return replace(first, folds=(first,))
    by_metric = list(zip(*(fold.estimates for fold in folds), strict=True))
    record = replace(
        first,
        estimates=tuple(_estimates(each, overlap, first.confidence) for each in by_metric),
        n_rows=n_rows,
        weights=mean_weights([fold.weights for fold in folds]),
        findings=_from_most([fold.findings for fold in folds]),
        folds=tuple(folds),
    )
    estimates = []
    for pooled, parts in zip(record.estimates, by_metric, strict=True):
        own = [[each for each in part.findings if each.kind in _NEED_THE_MODEL] for part in parts]
        findings = _from_most(own) + diagnose(record.only(pooled.metric), evidence)
        estimates.append(replace(pooled, findings=findings))
    return replace(record, estimates=tuple(estimates))


def _estimates(folds: Sequence[Estimates], overlap: float, confidence: float) -> Estimates:
    k = len(folds)
    means = np.array([fold.importances.mean(axis=1) for fold in folds])
    # A handful of folds can agree by luck, but none is surer than its own test rows allow.
    within = np.mean([np.nan_to_num(fold.se) ** 2 for fold in folds], axis=0)
    variance = np.maximum(means.var(axis=0, ddof=1), within)
    changed = np.any([fold.changed for fold in folds], axis=0)
    # Nadeau and Bengio's correction: folds share training rows, so they are not independent.
    se = np.where(changed, np.sqrt((1 / k + overlap) * variance), np.nan)
    df = np.full_like(se, _DF if folds[0].interval != "shuffles" else min(k - 1, _DF))
    low, high, p_value = t_interval(means.mean(axis=0), se, df, confidence)
    return Estimates(
        metric=folds[0].metric,
        scorer=folds[0].scorer,
        sense=folds[0].sense,
        baseline=float(np.mean([fold.baseline for fold in folds])),
        interval="folds",
        importances=np.hstack([fold.importances for fold in folds]),
        low=low,
        high=high,
        se=se,
        df=df,
        p_value=p_value,
        changed=changed,
    )


def mean_weights(folds: Sequence[Weights]) -> Weights:
    values = [fold.values for fold in folds if fold.values is not None]
    if len(values) < len(folds) or len({fold.label for fold in folds}) > 1:
        return Weights(note=folds[0].note or "The folds' models have different kinds of weights.")
    return Weights(np.mean(values, axis=0), label=folds[0].label, note=folds[0].note)


def _from_most(folds: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """The findings that only a fold's own run can make, if more than half of them made it."""
    raised: dict[tuple[str, tuple[str, ...]], dict[int, Finding]] = {}
    for number, findings in enumerate(folds, 1):
        for finding in findings:
            raised.setdefault((finding.kind, finding.features), {})[number] = finding
    firsts = (min(each.items()) for each in raised.values() if 2 * len(each) > len(folds))
    return tuple(
        replace(finding, message=f"In most folds, such as fold {number}: {finding.message}")
        for number, finding in firsts
    )
