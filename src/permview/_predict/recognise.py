"""Recognises library models and plain numbers. A shortcut must understand both completely."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from permview._adapters.data import Table
from permview._base.types import Array
from permview._predict.base import Unsupported

_METHODS = ("predict", "predict_proba", "decision_function", "transform")


def unwrap(estimator: Any) -> Any:
    """The model behind any searches, and other wrappers that only pass calls on."""
    kind = type(estimator)
    if _is_patched(estimator):
        return estimator
    if kind.__module__.startswith("sklearn.model_selection."):
        return (
            unwrap(estimator.best_estimator_)
            if hasattr(estimator, "best_estimator_")
            else estimator
        )
    if kind is FrozenEstimator:
        return unwrap(estimator.estimator)
    if kind is Pipeline and len(estimator.steps) == 1:
        return unwrap(estimator.steps[0][1])
    return estimator


def known_name(estimator: Any, names: Iterable[str]) -> str | None:
    """Which of `names`, such as "sklearn.Ridge", the estimator is. Nothing is imported to tell."""
    lineage = [
        f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(estimator).__mro__
    ]
    known = set(names)
    name = next((name for name in lineage if name in known), None)
    if name and (name != lineage[0] or _is_patched(estimator)):
        raise Unsupported(f"this {type(estimator).__name__} may not predict as {name} does")
    return name


def is_library_model(estimator: Any) -> bool:
    """Whether it is one stock model, with no other model or function of the user's inside."""
    library, *module = type(estimator).__module__.split(".")
    if library not in ("sklearn", "xgboost", "lightgbm", "catboost") or "dummy" in module:
        return False
    params = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    is_plain = not any(callable(each) or hasattr(each, "fit") for each in params)
    return is_plain and not _is_patched(estimator)


def numbers(column: pd.Series) -> Array:
    """A column as floats of its own width, with NaN for whatever is missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype in (np.float32, np.float64):
        return np.asarray(column)
    try:
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise Unsupported("a column that the model reads does not hold numbers") from error


def numbers_or_codes(column: pd.Series, levels: list[Any] | None) -> Array:
    """Numbers as they are, and categories by their place among the `levels` at fit."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if pd.api.types.infer_dtype(column) == "string":  # a Polars category "3" is not code 3
            raise Unsupported("a column that the model reads holds text")
        return numbers(column)
    codes = (column if levels is None else column.cat.set_categories(levels)).cat.codes
    return np.where(codes < 0, np.nan, codes)


def check_columns(estimator: Any, table: Table) -> None:
    """Shortcuts find columns by position, which some models do by name."""
    fitted = getattr(estimator, "feature_names_in_", None)
    if fitted is not None and table.names is not None:
        ours, theirs = ([str(name) for name in names] for names in (table.names, fitted))
        given = set(ours)
        if any(name in given and name != here for here, name in zip(ours, theirs, strict=False)):
            raise Unsupported("the columns are in another order than at fit")
    if getattr(estimator, "n_features_in_", table.width) != table.width:
        raise Unsupported("the columns are not those that the model was fitted on")


def _is_patched(estimator: Any) -> bool:
    return any(method in getattr(estimator, "__dict__", ()) for method in _METHODS)
