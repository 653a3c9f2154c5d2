"""Type names shared by every layer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

Columns = tuple[int, ...]
"""Positions of the columns that are shuffled together."""

Predictions = dict[str, Array]
"""A model's output by method, as in ``"predict"``. Its second head is ``"predict#1"``."""

Kind = Literal["difference", "relative", "ratio"]
Interval = Literal["rows", "clusters", "shuffles", "folds"]
"""What an interval covers."""
Status = Literal["running", "paused", "done", "partial", "failed"]
Sense = Literal["score", "loss", "prediction", "label", "interaction"]
"""What a metric measures: a score, a negated loss, or a kind of change in the prediction."""


@dataclass(frozen=True)
class Description:
    """What tables, charts and findings need to know of the method behind a result."""

    title: str = "Permutation importance"
    action: str = "when shuffled"
    """Ends the axis title "Drop in accuracy ..."."""
    caveat: str = ""
    """What the method's interval leaves out, as a sentence."""
    ordered: bool = False
    """Whether the interval allows for neighbouring rows that are alike."""
    exact: bool = False
    """Whether it is the mean over all possible shuffles."""
    refits: bool = False
    """Whether it fits the model again, and shuffles nothing."""
    worst_first: bool = False
    """Whether a stepwise method takes the least useful feature at each step."""
    pairs: tuple[tuple[str, str], ...] = ()
    """If each entry is a pair of features, their names."""

    @property
    def has_repeats(self) -> bool:
        return not (self.exact or self.refits)


@dataclass(frozen=True)
class Weights:
    """The model's own weights, one per feature. Without `values`, `note` says why."""

    values: Floats | None = None
    spread: Floats | None = None
    """One standard deviation, across an ensemble's members."""
    label: str = ""
    """What the weights are: "impurity", "gain", "coefficient"..."""
    note: str = ""
