"""Vectorised metrics of how scores rank the rows: ROC AUC and average precision."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from permview._base.draws import Draws
from permview._base.errors import some
from permview._base.types import Array, Floats, Predictions
from permview._metrics.base import SmoothMetric, Targets, Unsuited
from permview._metrics.labels import positive_label
from permview._metrics.probabilities import class_codes

Area = Callable[[Floats, Floats], tuple[float, Floats, Floats]]
"""From the positives and negatives at each threshold, highest first, to a score and its
derivatives by both."""


def roc_auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    n_positive, n_negative = positives.sum(), negatives.sum()
    beats = (n_negative - negatives.cumsum() + negatives / 2) / n_negative
    beaten = (positives.cumsum() - positives / 2) / n_positive
    area = (positives * beats).sum() / n_positive
    return area, (beats - area) / n_positive, (beaten - area) / n_negative


def average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    total, above = positives.sum(), np.maximum((positives + negatives).cumsum(), 1e-300)
    precision = positives.cumsum() / above
    area = (positives * precision).sum() / total
    # A row moves the precision at its own threshold, and at every lower one.
    gain, loss = (
        (positives * each / above)[::-1].cumsum()[::-1] for each in (1 - precision, precision)
    )
    return area, (precision + gain - area) / total, -loss / total


class Ranking(SmoothMetric):
    """The mean over contests: a class against the rest ("ovr") or against another ("ovo")."""

    perfect = 1.0

    def __init__(
        self, targets: Targets, area: Area, scheme: str = "", weighted: bool = False
    ) -> None:
        super().__init__(targets)
        wanted = ("predict_proba",) if scheme else ("decision_function", "predict_proba")
        self.methods = (targets.first_of(*wanted),)
        self._area, self._by_size, self._codes = area, weighted, class_codes(targets)
        assert targets.classes is not None
        present = np.unique(self._codes).tolist()
        if len(present) < 2:
            raise ValueError(f"y holds only one class, {some(targets.classes[present])}")
        self._contests: list[tuple[int, int | None]] = [(code, None) for code in present]
        if len(targets.classes) == 2:
            labels = targets.classes.tolist()
            self.positive = None if area is roc_auc else positive_label(labels)
            self._contests = [(1 if area is roc_auc else labels.index(self.positive), None)]
        elif area is roc_auc and not scheme:
            raise ValueError(
                f"there are {len(targets.classes)} classes; use 'roc_auc_ovr', "
                "or choose one with target="
            )
        elif scheme == "ovo":
            if self.weights is not None:
                raise Unsuited
            self._contests = list(permutations(present, 2))

    def slopes(self, predictions: Predictions, draws: Draws) -> tuple[Floats, Floats]:
        scores = predictions[self.methods[0]]
        if scores.ndim == 2:
            scores = np.stack([-scores, scores], axis=2)
        codes = np.broadcast_to(draws.at_rows(self._codes), scores.shape[:2])
        weights = np.broadcast_to(self.weighted(np.ones(1), draws), scores.shape[:2])
        with np.errstate(invalid="ignore", divide="ignore"):  # a class may have no weight
            areas, slopes = zip(*map(self._repeat, scores, codes, weights), strict=True)
        return np.array(areas), np.array(slopes)

    def _repeat(self, scores: Array, codes: Array, weights: Floats) -> tuple[float, Floats]:
        areas, shares, slopes, growth = [], [], np.zeros(len(codes)), np.zeros((2, len(codes)))
        for positive, rival in self._contests:
            hit = codes == positive
            miss = ~hit if rival is None else codes == rival
            level = np.unique(-scores[:, positive].astype(float), return_inverse=True)[1]
            counts = np.array([np.bincount(level, weights * each) for each in (hit, miss)], float)
            area, by_hit, by_miss = self._area(*counts)
            counted = hit if rival is None else hit | miss
            share = (weights * counted).sum() if self._by_size else 1
            slopes += share * (hit * by_hit[level] + miss * by_miss[level])
            if self._by_size:  # a row also adds to its contests' shares
                growth += [area * counted, counted]
            areas.append(area)
            shares.append(share)
        mean = np.nan if np.isnan(scores).any() else np.dot(areas, shares) / sum(shares)
        return mean, (slopes + growth[0] - mean * growth[1]) / sum(shares)
