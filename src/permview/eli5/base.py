"""Stands in for ``eli5.base``: an explanation and its parts."""

import dataclasses as _dataclasses
import typing as _typing

__all__ = [
    "Explanation",
    "FeatureImportances",
    "FeatureWeight",
    "FeatureWeights",
    "TargetExplanation",
]


@_dataclasses.dataclass
class FeatureWeight:
    """One row of a table. `std` is one standard deviation, and `value` is always None."""

    feature: _typing.Any
    weight: float
    std: float | None = None
    value: None = None


@_dataclasses.dataclass
class FeatureImportances:
    """The top features, largest first, and how many were left out."""

    importances: list[FeatureWeight]
    remaining: int


@_dataclasses.dataclass
class FeatureWeights:
    """The top coefficients of each sign, largest in size first, and how many were left out."""

    pos: list[FeatureWeight]
    neg: list[FeatureWeight]
    pos_remaining: int = 0
    neg_remaining: int = 0


@_dataclasses.dataclass
class TargetExplanation:
    """A linear model's coefficients for one class or target."""

    target: _typing.Any
    feature_weights: FeatureWeights
    # eli5 fills these only when it explains a prediction.
    proba: None = None
    score: None = None
    weighted_spans: None = None
    heatmap: None = None


@_dataclasses.dataclass(eq=False, repr=False)
class Explanation:
    """What `explain_weights` returns. It displays itself; the ``format_as`` functions read it.

    Attributes
    ----------
    estimator : str
        The model's ``repr``.
    method, description : str
        The kind of weights, and how to read them.
    is_regression : bool
    targets : list of TargetExplanation
        For a linear model. Otherwise None.
    feature_importances : FeatureImportances
        For any other model. Otherwise None.
    """

    estimator: str
    description: str | None = None
    error: None = None
    method: str | None = None
    is_regression: bool = False
    targets: list[TargetExplanation] | None = None
    feature_importances: FeatureImportances | None = None
    # eli5 fills these for trees, text and images, which permview does not draw.
    decision_tree: None = None
    highlight_spaces: None = None
    transition_features: None = None
    image: None = None

    # `_formats` imports this module, so these methods import it when they are called.

    def __repr__(self) -> str:
        from permview.eli5._formats import format_as_text

        return format_as_text(self)

    def _repr_html_(self) -> str:
        from permview.eli5._formats import WEIGHTS, format_as_html

        return format_as_html(self, show=WEIGHTS)

    def __setstate__(self, state: dict[str, _typing.Any]) -> None:
        from permview.eli5._formats import from_blocks

        if "_blocks" in state:  # an older pickle, which holds only the tables
            state = vars(from_blocks(state["_label"], state["_blocks"]))
        vars(self).update(state)
