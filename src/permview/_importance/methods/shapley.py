"""Shapley values, from random orders in which the features are shuffled."""

from dataclasses import replace

import numpy as np

from permview._base.draws import Draws
from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._inputs import Inputs
from permview._inputs.features import Features
from permview._metrics.base import Losses
from permview._shuffles import Shuffle

MAX_FEATURES = 2_000
BACKGROUND_ROWS = 100


class Shapley(Method):
    """Share out the drop from shuffling everything, so that the importances add up to it.

    Each repeat shuffles the features one on top of another in a random order, then in the reverse
    order, and credits each with the further drop. With ``scoring="prediction"`` and
    ``per_row=True``, each row's values add up to its prediction less the mean prediction of the
    background: X, or 100 of its rows if it has more.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("xor")
    >>> result = permview.importance(lambda X: X.a ^ X.b, X, y, method=permview.Shapley())
    >>> float(result.importances_mean.sum().round(1))  # from an accuracy of 1 to a coin's
    0.5
    """

    __module__ = "permview"  # pickles then name it by its public path

    def __repr__(self) -> str:
        return "Shapley()"

    def _check(self, features: Features, shuffle: Shuffle) -> None:
        super()._check(features, shuffle)
        if len(features) > MAX_FEATURES:
            raise ValueError(
                f"Shapley takes up to {MAX_FEATURES:,} features, not {len(features):,}. "
                "Gather them with groups=, or leave out method."
            )

    def _plan(self, inputs: Inputs) -> Plan:
        scores = [metric.is_score for metric in inputs.scoring.metrics]
        if all(scores):
            return _ShapleyPlan(inputs)
        if any(scores) or inputs.shuffler.samples or inputs.options.shuffle is not None:
            raise ValueError(
                "Shapley with scoring='prediction' compares each row with a fixed background. "
                "Leave out other metrics, max_samples and shuffle."
            )
        return _BackgroundPlan(inputs)


class _ShapleyPlan(Plan):
    together = True
    cost = 2

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        action = f"{self.description.action}, shared out"
        self.description = replace(self.description, title="Shapley importance", action=action)

    def comparisons(self, work: Slice) -> list[Comparison]:
        rng = np.random.default_rng([self.inputs.shuffler.seed, work.repeats.start, 1])
        order, union = rng.permutation(len(work.keys)).tolist(), self.inputs.features.union
        comparisons: list[Comparison] = []
        for keys in (order, order[::-1]):
            sets = [union(keys[:end]) for end in range(len(keys) + 1)]
            comparisons += map(Comparison, keys, sets, sets[1:])
        return comparisons

    def share(self, rise: Losses) -> Losses:
        return rise.map(lambda part: part / 2)


class _BackgroundPlan(_ShapleyPlan):
    """Every row takes values from every background row, so its shares add up in every repeat."""

    most_repeats = 10

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        rows = np.random.default_rng(inputs.shuffler.seed).permutation(inputs.table.n_rows)
        self._background = rows[:BACKGROUND_ROWS]
        self.cost = 2 * len(self._background)
        caveat = "The intervals cover the choice of feature orders only."
        self.description = replace(self.description, caveat=caveat)

    def shuffle(self, work: Slice, comparisons: list[Comparison]) -> list[Draws]:
        return [Draws.from_single_donors(self._background, self.inputs.shuffler.n_scored)] * len(
            comparisons
        )

    def share(self, rise: Losses) -> Losses:
        return rise.map(lambda part: part.mean(axis=0, keepdims=True) / 2)
