"""Stands in for ``eli5.base``: an explanation and its parts."""

from permview.eli5._formats import Explanation
from permview.eli5._parts import (
    FeatureImportances,
    FeatureWeight,
    FeatureWeights,
    TargetExplanation,
)

__all__ = [
    "Explanation",
    "FeatureImportances",
    "FeatureWeight",
    "FeatureWeights",
    "TargetExplanation",
]
