"""eli5's cross-validation: each fold is shuffled and scored by itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from permview._base.finding import Finding
from permview._importance.compute.folds import covering_refits, mean_weights
from permview._importance.record import Estimates, Record


def side_by_side(folds: Sequence[Record], test_over_train: float, n_rows: int) -> Record:
    """One record with all folds' repeats. `n_rows` were ever tested."""
    first = folds[0]
    if len(folds) == 1:
        return replace(first, folds=(first,))
    by_metric = zip(*(fold.estimates for fold in folds), strict=True)
    return replace(
        first,
        estimates=tuple(_joined(each, test_over_train, first.confidence) for each in by_metric),
        n_rows=n_rows,
        weights=mean_weights([fold.weights for fold in folds]),
        findings=_from_most([fold.findings for fold in folds]),
        folds=tuple(folds),
    )


def _joined(folds: Sequence[Estimates], test_over_train: float, confidence: float) -> Estimates:
    whole = replace(
        folds[0],
        baseline=float(np.mean([fold.baseline for fold in folds])),
        importances=np.hstack([fold.importances for fold in folds]),
        changed=np.any([fold.changed for fold in folds], axis=0),
        findings=_from_most([fold.findings for fold in folds]),
        score_parts=None,
        fingerprint="",
    )
    within = np.mean([np.nan_to_num(fold.se) ** 2 for fold in folds], axis=0)
    return covering_refits(whole, folds, within, test_over_train, confidence)


def _from_most(folds: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """The findings that more than half of the folds made, in the words of the first."""
    counts = Counter(key for own in folds for key in {(each.kind, each.features) for each in own})
    first = {(each.kind, each.features): each for own in folds[::-1] for each in own}
    return tuple(
        replace(finding, message=f"In most folds: {finding.message}")
        for key, finding in first.items()
        if 2 * counts[key] > len(folds)
    )
