"""Type names shared by every layer."""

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
Status = Literal["running", "paused", "done", "partial", "failed"]
Sense = Literal["score", "loss", "prediction", "label"]
"""What a metric measures: a score, a negated loss, the prediction, or changes of label."""
