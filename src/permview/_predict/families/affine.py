"""Steps such as PCA, whose outputs are weighted sums of their inputs plus a constant."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from permview._predict.recognise import known_name


def matrices(steps: Sequence[Any]) -> list[Any] | None:
    """Each step's weights, as inputs x outputs. None unless all of the steps are affine."""
    names = [known_name(step, _WEIGHTS) for step in steps]
    if None in names or any(getattr(step, "clip", False) for step in steps):
        return None
    return [_WEIGHTS[str(name)](step) for name, step in zip(names, steps, strict=True)]


def _components(step: Any) -> Any:
    return step.components_.T


def _principal(step: Any) -> Any:
    if not step.whiten:
        return _components(step)
    scale = np.sqrt(step.explained_variance_)
    return _components(step) / np.maximum(scale, np.finfo(scale.dtype).eps)


def _divided(step: Any) -> Any:
    scales = step.scale_ is not None and getattr(step, "with_std", True)
    return sparse.diags_array(1 / step.scale_ if scales else np.ones(step.n_features_in_))


def _selected(step: Any) -> Any:
    return sparse.eye_array(step.n_features_in_, format="csc")[:, step.get_support(indices=True)]


_SELECTORS = "RFE RFECV SelectFromModel SelectKBest SelectPercentile VarianceThreshold"
_WEIGHTS: dict[str, Callable[[Any], Any]] = {
    **{f"sklearn.{name}": _selected for name in _SELECTORS.split()},
    "sklearn.FastICA": _components,
    "sklearn.GaussianRandomProjection": _components,
    "sklearn.IncrementalPCA": _principal,
    "sklearn.MaxAbsScaler": _divided,
    "sklearn.MinMaxScaler": lambda step: sparse.diags_array(step.scale_),
    "sklearn.PCA": _principal,
    "sklearn.RobustScaler": _divided,
    "sklearn.SparseRandomProjection": _components,
    "sklearn.StandardScaler": _divided,
    "sklearn.TruncatedSVD": _components,
}
