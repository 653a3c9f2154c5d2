"""The parts of an explanation, under eli5's names. Pickles name them by their public path."""

from dataclasses import dataclass
from typing import Any


@dataclass
class FeatureWeight:
    """One row of a table. `std` is one standard deviation, and `value` is always None."""

    __module__ = "permview.eli5.base"

    feature: Any
    weight: float
    std: float | None = None
    value: None = None


@dataclass
class FeatureImportances:
    """The top features, largest first, and how many were left out."""

    __module__ = "permview.eli5.base"

    importances: list[FeatureWeight]
    remaining: int


@dataclass
class FeatureWeights:
    """The top coefficients of each sign, largest in size first, and how many were left out."""

    __module__ = "permview.eli5.base"

    pos: list[FeatureWeight]
    neg: list[FeatureWeight]
    pos_remaining: int = 0
    neg_remaining: int = 0


@dataclass
class TargetExplanation:
    """A linear model's coefficients for one class or target."""

    __module__ = "permview.eli5.base"

    target: Any
    feature_weights: FeatureWeights
    # eli5 fills these only when it explains a prediction.
    proba: None = None
    score: None = None
    weighted_spans: None = None
    heatmap: None = None
