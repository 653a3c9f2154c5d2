"""Vectorised metrics of how scores rank the rows: ROC AUC and average precision."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from permview._base.draws import Draws
from permview._base.errors import some
from permview._base.types import Array, Floats, Indices, Predictions
from permview._metrics.base import SmoothMetric, Targets, Unsuited
from permview._metrics.labels import positive_label
from permview._metrics.outputs.responses import Outputs
from permview._metrics.probabilities import class_codes

Area = Callable[[Floats, Floats], tuple[float, Floats, Floats]]
"""From the positives and negatives at each threshold, highest first, to a score and its
derivatives by both."""
_CACHED_ROWS = 1 << 14
"""Repeats are ranked together up to this many rows, which fit the processor's cache."""


def roc_auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    above, below = positives.cumsum(), negatives[::-1].cumsum()[::-1]
    pairs = above[-1] * below[0]
    beats, beaten = below - negatives / 2, above - positives / 2
    area = (positives * beats).sum() / pairs
    return area, (beats - area * below[0]) / pairs, (beaten - area * above[-1]) / pairs


def average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    total, above = positives.sum(), np.maximum((positives + negatives).cumsum(), 1e-300)
    precision = positives.cumsum() / above
    area = (positives * precision).sum() / total
    # A row moves the precision at its own threshold, and at every lower one.
    gain, loss = (
        (positives * each / above)[::-1].cumsum()[::-1] for each in (1 - precision, precision)
    )
    return area, (precision + gain - area) / total, -loss / total


class AreaUnderCurve(SmoothMetric):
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
        codes = np.broadcast_to(draws.at_rows(self._codes), scores.shape[:2])
        weights = np.broadcast_to(self.weighted(np.ones(1), draws), scores.shape[:2])
        means, slopes = np.empty(len(scores)), np.empty(scores.shape[:2])
        size = max(_CACHED_ROWS // scores.shape[1], 1)
        with np.errstate(invalid="ignore", divide="ignore"):  # a class may have no weight
            for start in range(0, len(scores), size):
                at = slice(start, start + size)
                means[at], slopes[at] = self._mean(scores[at], codes[at], weights[at])
        return means, slopes

    def _mean(self, scores: Array, codes: Array, weights: Floats) -> tuple[Floats, Floats]:
        """Over the contests, for some repeats."""
        given = None if self.weights is None else weights
        if len(self._contests) == 1:
            return self._contest(scores, codes, given, self._contests[0][0])
        total, shares = np.zeros((2, len(scores), 1))
        slopes, gains, counts = np.zeros((3, *codes.shape))
        for positive, rival in self._contests:
            counted = codes == positive if rival is None else (codes == positive) | (codes == rival)
            own = given if rival is None else weights * counted
            area, slope = self._contest(scores, codes, own, positive)
            share = (weights * counted).sum(axis=1, keepdims=True) if self._by_size else 1
            total += share * area[:, None]
            shares += share
            slopes += share * (slope if rival is None else slope * counted)
            if self._by_size:  # a row also adds to its contests' shares
                gains += area[:, None] * counted
                counts += counted
        mean = total / shares
        return mean[:, 0], (slopes + gains - mean * counts) / shares

    def _contest(
        self, scores: Array, codes: Array, weights: Floats | None, positive: int
    ) -> tuple[Floats, Floats]:
        """One class against all other rows that have weight."""
        own = scores[..., positive] if scores.ndim == 3 else scores if positive else -scores
        order, levels = _ranked(own)
        n_levels = levels[:, -1:] + 1
        bins = levels + n_levels * (codes != positive).ravel().take(order)
        ranked = None if weights is None else weights.ravel().take(order)
        areas, slopes = np.empty(len(own)), np.empty(own.size)
        for at, size in enumerate(n_levels[:, 0].tolist()):
            counts = np.bincount(bins[at], None if ranked is None else ranked[at], 2 * size)
            areas[at], *by_side = self._area(*counts.reshape(2, size).astype(float, copy=False))
            slopes[order[at]] = np.concatenate(by_side).take(bins[at])
        return np.where(np.isnan(own).any(axis=1), np.nan, areas), slopes.reshape(own.shape)


def _ranked(scores: Array) -> tuple[Indices, Indices]:
    """Each repeat's flat positions, highest score first, and how many distinct scores are higher.

    `sort` is three times as fast as `argsort`, so the last bits of each score are replaced by its
    position. Sorting these keys then gives the order too.
    """
    values = np.negative(scores, dtype=float, order="C")
    bits, low = values.view(np.int64), (1 << values.size.bit_length()) - 1
    keys = (bits ^ (bits >> 63 & np.iinfo(np.int64).max)) & ~low  # they rise with the values
    keys |= np.arange(values.size).reshape(values.shape)
    keys.sort(axis=1)
    order = keys & low
    values = values.ravel().take(order)
    for at in np.flatnonzero((values[:, 1:] < values[:, :-1]).any(axis=1)):
        # Some scores differ in those last bits alone.
        close = np.flatnonzero((keys[at, 1:] | low) == (keys[at, :-1] | low))
        close = np.union1d(close, close + 1)
        better = close[np.argsort(values[at, close], kind="stable")]
        order[at, close], values[at, close] = order[at, better], values[at, better]
    levels = np.zeros(values.shape, dtype=np.intp)
    np.cumsum(values[:, 1:] != values[:, :-1], axis=1, out=levels[:, 1:])
    return order, levels


def ranks_well(outputs: Outputs) -> bool:
    """Whether it is a classifier whose ROC AUC is two standard errors above a coin's."""
    targets = outputs.targets
    scheme = "ovr" if "predict_proba" in targets.offered else ""
    try:
        metric = AreaUnderCurve(targets, roc_auc, scheme, weighted=True)
        scores = {name: outputs.get(name)[None] for name in metric.methods}
    except (Unsuited, ValueError):
        return False
    draws = Draws.unshuffled(len(metric.y))
    [area], slopes = metric.slopes(scores, draws)
    return bool(area - 2 * np.linalg.norm(metric.weighted(slopes, draws)) > 0.5)
