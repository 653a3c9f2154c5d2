"""How an SVC turns its margins, one for each two classes, into labels, scores and probabilities."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from scipy import special

from permview._base.types import Array, Floats
from permview._predict.families.tiled import private
from permview._predict.jit.loading import load
from permview._predict.links import Link

_LEAST_CHANCE = 1e-7
"""libsvm keeps each contest's probability this far from 0 and 1."""


@dataclass(frozen=True, kw_only=True)
class Votes(Link):
    """A margin above 0 is a vote for the first of its classes; in a binary model, the second."""

    classes: Array
    by_class: bool
    """Whether `decision_function` has a column for each class, and not for each contest."""
    breaks_ties: bool
    margin_error: float
    sigmoids: Floats
    """The slope and the intercept that make each margin a probability."""

    gives_nan: ClassVar[bool] = True

    def apply(self, method: str, margins: Floats) -> Array:
        if margins.ndim > 2:
            flat = self.apply(method, margins.reshape(-1, margins.shape[-1]))
            return flat.reshape(*margins.shape[:-1], *flat.shape[1:])
        if method == "predict_proba":
            return self._probabilities(margins)
        if len(self.classes) > 2 and method == "predict":
            scores = self._scores(margins) if self.breaks_ties else self._tally(margins > 0, 1)
            return np.asarray(self.classes.take(scores.argmax(axis=1)))
        if self.by_class and method == "decision_function":
            undecided = super().undecided(
                np.abs(margins).min(axis=1, keepdims=True), self.margin_error
            )
            return np.where(undecided[:, None], np.nan, self._scores(margins))
        return super().apply(method, margins)

    def undecided(self, margins: Floats, margin_error: float) -> Array:
        if margins.ndim > 2:
            flat = self.undecided(margins.reshape(-1, margins.shape[-1]), margin_error)
            return flat.reshape(margins.shape[:-1])
        close = np.asarray((np.abs(margins) <= margin_error).any(axis=1))
        if self.breaks_ties:
            close |= super().undecided(self._scores(margins), len(self.classes) * margin_error)
        return close

    def rounding(self, method: str, values: Array, margin_error: float) -> Array | None:
        if method == "predict":
            return None
        eps, k = np.finfo(float).eps, len(self.classes)
        if method == "predict_proba":  # close to even odds, libsvm gives exactly even odds
            return np.asarray((values != 1 / k) * self._chance_error)
        return np.asarray((k if self.by_class else 1) * margin_error + 2 * eps * np.abs(values))

    @property
    def _chance_error(self) -> float:
        return float(np.abs(self.sigmoids[0]).max() * self.margin_error + 64 * np.finfo(float).eps)

    def _tally(self, won: Array, whole: int) -> Floats:
        """In each contest, the first class gets `won`, and the second the rest of `whole`."""
        totals = np.zeros((len(self.classes), len(won)), np.int16 if won.dtype == bool else float)
        contests = np.ascontiguousarray(won.T, totals.dtype)
        for (first, second), own in zip(combinations(range(len(totals)), 2), contests, strict=True):
            totals[first] += own
            totals[second] += whole - own
        return totals.T

    def _scores(self, margins: Floats) -> Floats:
        """The votes, plus less than a third of a vote for the sum of the margins."""
        sums = self._tally(margins, 0)
        return np.asarray(self._tally(margins >= 0, 1) + sums / (3 * (np.abs(sums) + 1)))

    def _probabilities(self, margins: Floats) -> Floats:
        slopes, intercepts = self.sigmoids
        signed = -margins if len(self.classes) == 2 else margins
        chances = special.expit(-(signed * slopes + intercepts))
        chances = np.ascontiguousarray(chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        couple = load("families.rbf.coupling").couple
        return np.asarray(couple(chances, len(self.classes), 16 * self._chance_error))


def votes_of(model: Any, margin_error: float, with_probabilities: bool) -> Votes:
    by_class = model.decision_function_shape == "ovr" and len(model.classes_) > 2
    names = ("_probA", "_probB") if with_probabilities else ()
    return Votes(
        classes=np.asarray(model.classes_),
        by_class=by_class,
        breaks_ties=bool(by_class and model.break_ties),
        margin_error=margin_error,
        sigmoids=np.array([private(model, name) for name in names]),
    )
