"""How a model's margins become what its methods return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from scipy import special

from permview._base.errors import Unsupported
from permview._base.types import Array, Floats


@dataclass(frozen=True)
class Link:
    """Margins have their outputs on the last axis. A binary classifier has one."""

    inverse: Callable[[Floats], Floats] | None = None
    """To a regressor's prediction or a classifier's probabilities. None leaves them as they are."""
    classes: Array | None = None
    boundary: float = 0.0
    """A binary classifier predicts its second class above this margin."""
    log_odds: bool = True
    """Whether the margins are on that scale, where errors fade as probabilities near 0 or 1."""

    gives_nan: ClassVar[bool] = False
    """Whether `apply` marks with NaN the scores that it leaves to the model."""

    def gives_labels(self, method: str) -> bool:
        return self.classes is not None and method == "predict"

    def apply(self, method: str, margins: Floats) -> Array:
        single = margins.shape[-1] == 1
        if self.classes is not None and method == "predict":
            won = margins[..., 0] > self.boundary if single else margins.argmax(axis=-1)
            return self.classes.take(won)
        if method not in ("predict", "predict_proba", "decision_function"):
            raise Unsupported(f"no shortcut gives {method}")
        if self.inverse and method != "decision_function":
            margins = self.inverse(margins)
        return margins[..., 0] if margins.shape[-1] == 1 else margins

    def rounding(self, method: str, values: Array, margin_error: float) -> Array | None:
        """How far an error of `margin_error` in the margins moves these values. None for labels."""
        if self.gives_labels(method):
            return None
        size, last_digit = np.abs(values), 2 * np.finfo(values.dtype).eps
        if method == "predict_proba":
            if self.log_odds:
                return np.asarray(size * (4 * margin_error * (1 - size) + last_digit))
            return np.asarray((margin_error + last_digit * size) * ((size > 0) & (size < 1)))
        grows = method == "predict" and self.inverse is np.exp
        return np.asarray(margin_error * (size if grows else 1) + last_digit * size)

    def undecided(self, margins: Floats, margin_error: float) -> Array:
        """Where an error of `margin_error` in the margins could change the label."""
        if margins.shape[-1] == 1:
            return np.asarray(np.abs(margins[..., 0] - self.boundary) <= margin_error)
        close = margins >= margins.max(axis=-1, keepdims=True) - margin_error
        return np.asarray(np.count_nonzero(close, axis=-1) > 1)


def booster_link(model: Any, inverse: str) -> Link:
    """From treelite's name for the inverse."""
    if hasattr(model, "classes_") and inverse in ("sigmoid", "softmax"):
        return Link(logistic, np.asarray(model.classes_))
    if not hasattr(model, "classes_") and inverse in ("identity", "exponential"):
        return Link(np.exp if inverse == "exponential" else None)
    raise Unsupported(f"the booster's link ({inverse}) is not a usual one")


def logistic(margins: Floats) -> Floats:
    """Probabilities from one log-odds, or from a margin for each class."""
    if margins.shape[-1] > 1:
        powers = margins - reduce(np.maximum, np.moveaxis(margins, -1, 0))[..., None]
        np.exp(powers, out=powers)
        return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
    chance = special.expit(margins)
    return np.concatenate([1 - chance, chance], axis=-1)
