"""The plain data behind a `Result`. It holds neither the model nor rows of X."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from permview._types import Array, Floats, Kind, Sense, Status


@dataclass(frozen=True)
class Finding:
    """A plain-language diagnostic. `message` ends with the next step."""

    kind: str
    features: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Weights:
    """The model's own weights, one per feature. Without `values`, `note` says why."""

    values: Floats | None = None
    spread: Floats | None = None
    """One standard deviation, across an ensemble's members."""
    label: str = ""
    """What the weights are: "impurity", "gain", "coefficient"..."""
    note: str = ""


@dataclass(frozen=True)
class Estimates:
    """One metric's numbers. Arrays run over the features, and hold NaN for "not yet"."""

    metric: str
    """The label, which the user may have chosen. Nothing is concluded from it."""
    scorer: str
    """scikit-learn's name for the metric, if it is one of that library's."""
    sense: Sense
    baseline: float
    """In the scorer's own sign."""
    interval: Literal["rows", "shuffles", "folds"]
    importances: Floats
    """Features x rounds, padded with NaN."""
    low: Floats
    high: Floats
    se: Floats
    df: Floats
    p_value: Floats
    """Not adjusted for the number of features."""
    changed: Array
    """Whether a shuffle ever changed a row's loss."""
    row_wise: bool = False
    """Whether `df` counts the rows that carry the effect, rather than blocks or rounds."""
    per_row: Floats | None = None
    """Features x rows."""
    findings: tuple[Finding, ...] = ()
    """About these numbers, most pressing first."""


@dataclass(frozen=True)
class Record:
    """Everything that a run has found so far."""

    names: tuple[str, ...]
    """One unique label per feature."""
    members: tuple[tuple[str, ...], ...]
    """The labels of each feature's columns."""
    estimates: tuple[Estimates, ...]
    status: Status
    engine: str
    n_rows: int
    kind: Kind = "difference"
    confidence: float = 0.95
    method: str = "single"
    """"single", "exact", "multipass", "shapley", "drop", "forward" or "backward"."""
    action: str = "when shuffled"
    """Ends the axis title "Drop in accuracy ..."."""
    caveat: str = ""
    """What the method's interval leaves out, as a sentence."""
    order: tuple[int, ...] = ()
    """The features in the order a stepwise method took them."""
    weights: Weights = Weights()
    findings: tuple[Finding, ...] = ()
    """About the run, whatever the metric."""
    folds: tuple["Record", ...] = ()
    by_metric: bool = False
    """Whether ``scoring`` named several metrics, so that they are the result's keys."""
    index: pd.Index | None = None
    """X's row labels, kept only beside per-row values."""
