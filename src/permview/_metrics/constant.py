"""What a model would score if it ignored X."""

import numpy as np
import pandas as pd

from permview._base.types import Array
from permview._metrics.base import BoundMetric, Targets


def constant_score(metric: BoundMetric) -> float | None:
    """The score of the best constant guess, where the metric can score one."""
    if not (metric.is_score and metric.scores_constants) or not metric.targets.truth.known:
        return None
    n_rows = len(metric.y)
    try:
        scores = [
            metric.score(
                {key: np.repeat(each[None], n_rows, axis=0) for key, each in guess.items()}
            )
            for guess in _guesses(metric.targets)
        ]
    except Exception:  # a user's metric may refuse
        return None
    return max(filter(np.isfinite, scores), default=None)


def _guesses(targets: Targets) -> list[dict[str, Array]]:
    y, weights = targets.labels.y, targets.truth.weights
    if targets.classes is None:
        if y.dtype.kind not in "fiu":
            return []
        centres = (np.average(y, axis=0, weights=weights), np.median(y, axis=0))
        return [{"predict": np.asarray(centre)} for centre in centres]
    if y.ndim > 1:
        return []
    totals = pd.Series(1.0 if weights is None else weights, index=y).groupby(level=0).sum()
    shares = np.array([totals.get(label, 0.0) for label in targets.classes.tolist()]) / totals.sum()
    label = np.asarray(targets.classes[shares.argmax()])
    margin = np.asarray(0.0) if len(shares) == 2 else shares
    return [
        {
            "predict": label
            if targets.decoded is None
            else np.average(targets.truth.y, 0, weights),
            "predict_label": label,
            "predict_proba": shares,
            "decision_function": margin,
        }
    ]
