"""Finds the rows where the rounding of a wrapper's members could change the wrapper's answer.

The members' scores are nudged up and down by as much as they may be off, and combined again. A row
is unsure if its label then changes, if its score jumps, or if it could pass another row in rank.
"""

from collections.abc import Callable, Sequence

import numpy as np

from permview._base.types import Array, Indices, Predictions
from permview._predict.base import Evaluator
from permview._predict.rounding import close_in_rank, error_scale, ranked_columns

MemberOutputs = list[Predictions]
"""What each member predicts for the same rows."""


def pick(given: MemberOutputs, places: Indices) -> MemberOutputs:
    return [{key: values.take(places, axis=0) for key, values in each.items()} for each in given]


class MemberErrors:
    def __init__(
        self,
        members: Sequence[Evaluator],
        own: MemberOutputs,
        classifies: bool,
        smooth: bool,
        ranked: bool,
    ) -> None:
        self._members, self._classifies, self._smooth = members, classifies, smooth
        self._exact = all(
            member.rounding(method, values[:1]) is None
            for member, each in zip(members, own, strict=True)
            for method, values in each.items()
        )
        self._ranked, self._labels = ranked, False
        self._errors: dict[str, tuple[float, float]] = {}
        """For each of the wrapper's scores: a relative error, and the least size it applies to."""

    def error(self, key: str, values: Array) -> Array | None:
        """A generous bound on how far each of these scores is off."""
        if key not in self._errors:
            return None
        relative, scale = self._errors[key]
        return np.asarray(relative * np.maximum(np.abs(values), scale))

    @property
    def everywhere(self) -> bool:
        """Whether any row can be unsure, and not only one that is close to another in rank."""
        return not self._exact and (self._labels or not self._smooth)

    def measure(
        self, given: MemberOutputs, combine: Callable[[MemberOutputs], Predictions]
    ) -> None:
        """Learn `error` from some rows of X."""
        if self._exact:
            return
        up, down = (combine(self._nudged(given, sign)) for sign in (1, -1))
        scores = [key for key in up if not (self._classifies and key == "predict")]
        self._labels = len(scores) < len(up)
        for key in scores:
            scale = np.maximum(error_scale(up[key]), np.finfo(up[key].dtype).tiny)
            with np.errstate(invalid="ignore"):
                relative = np.fmax.reduce(np.abs(up[key] - down[key]) / scale, None, initial=0)
            self._errors[key] = float(relative + 4 * np.finfo(up[key].dtype).eps), scale.min()

    def find(
        self,
        predictions: Predictions,
        moved: Indices,
        given: MemberOutputs,
        combine: Callable[[MemberOutputs, Indices], Predictions],
    ) -> Indices:
        """Which of the `moved` places are unsure. `given` is what the members say there."""
        if self._exact or not (self.everywhere or self._ranked):
            return moved[:0]
        if not self.everywhere:
            close = []
            for key, values in predictions.items():
                for at in ranked_columns(key, values):
                    scores = np.atleast_3d(values)[:, :, at]
                    if (errors := self.error(key, scores)) is not None:
                        close.append(close_in_rank(scores, 4 * errors).ravel())
            if not len(suspects := np.flatnonzero(np.any(close, axis=0)[moved])):
                return suspects
            moved, given = moved[suspects], pick(given, suspects)
        up, down = (combine(self._nudged(given, sign), moved) for sign in (1, -1))
        found = [self._is_unsure(key, predictions[key], moved, up[key], down[key]) for key in up]
        return np.asarray(moved[np.any(found, axis=0)])

    def _is_unsure(self, key: str, values: Array, moved: Indices, up: Array, down: Array) -> Array:
        ours = values.reshape(-1, *values.shape[2:]).take(moved, axis=0)
        if key not in self._errors:
            return _any((up != ours) | (down != ours))
        up, down = up - ours, down - ours
        spread, found = np.maximum(np.abs(up), np.abs(down)), np.zeros(len(moved), dtype=bool)
        if not self._smooth:
            last_digits = 8 * np.finfo(ours.dtype).eps * np.maximum(np.abs(ours), self._classifies)
            found |= _any(~(np.abs(up + down) <= spread / 2 + last_digits))
        if self._ranked:
            scores = np.atleast_3d(values)
            errors = np.zeros(scores.shape)
            errors.reshape(-1, scores.shape[2])[moved] = spread.reshape(len(moved), -1)
            for at in ranked_columns(key, values):
                found |= close_in_rank(scores[:, :, at], errors[:, :, at]).take(moved)
        return found

    def _nudged(self, given: MemberOutputs, sign: int) -> MemberOutputs:
        """Every member and class moves by another amount, or a tie between two could survive."""
        nudged = [dict(each) for each in given]
        for number, (member, each) in enumerate(zip(self._members, nudged, strict=True)):
            size = 2 * number + 1 if self._labels else 1 + number / len(given)
            for method, values in each.items():
                if (error := member.rounding(method, values)) is not None:
                    by_class = 2 * np.arange(values.shape[1]) - 1 if values.ndim == 2 else 1
                    new = (values + error * (sign * size * by_class)).astype(values.dtype)
                    each[method] = new.clip(0, 1) if method == "predict_proba" else new
        return nudged


def _any(flags: Array) -> Array:
    return np.asarray(np.logical_or.reduce(list(flags.reshape(len(flags), -1).T)))
