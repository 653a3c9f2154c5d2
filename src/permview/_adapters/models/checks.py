"""Mistakes in pairing a model with X, caught before anything runs."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from permview._adapters.data import Table, as_table
from permview._adapters.models import as_model
from permview._adapters.models.estimators import same_output
from permview._adapters.models.wrappers import class_name, is_a, is_from_library, take_apart
from permview._base.errors import some
from permview._base.warnings import catching

_ROWS = 256


def check_columns(estimator: Any, table: Table) -> None:
    """Raise if X's columns are not those that the model was fitted on."""
    reader = _reader(estimator)
    fitted, names = _fitted_names(reader), table.names
    if not fitted or names is None or hasattr(reader, "transformers_"):
        return  # a ColumnTransformer finds its columns anywhere, and names any that it misses
    expected, given = list(map(_stored, fitted)), list(map(_stored, names))
    # LightGBM invents names when it had none.
    if expected in (given, [f"Column_{position}" for position in range(len(fitted))]):
        return
    known, present = set(expected), set(given)
    missing = [name for name, key in zip(fitted, expected, strict=True) if key not in present]
    extra = [name for name, key in zip(names, given, strict=True) if key not in known]
    places = zip(names, given, expected, strict=False)
    moved = [name for name, key, other in places if key != other and key in known]
    is_declared = hasattr(reader, "feature_names_in_")
    if not (is_declared and all(isinstance(name, str) for name in names)):
        # Then the library goes by position alone, and columns may have been renamed.
        if not moved and (is_declared or len(names) == len(fitted)):
            return
    elif not is_from_library(reader):
        order = [] if missing else [given.index(key) for key in expected]
        if _goes_by_name(estimator, table, order or [*range(1, table.width), 0]):
            return
    if missing:
        raise ValueError(f"X lacks columns that the model was fitted on: {some(missing)}.")
    if extra:
        raise ValueError(
            f"X has columns that the model was not fitted on: {some(extra)}. "
            "Drop them; is one of them the target?"
        )
    if moved:
        step = "Pass X[model.feature_names_in_]" if is_declared else f"It was {some(fitted)}"
        raise ValueError(f"X has its columns in another order than at fit: {some(moved)}. {step}.")


def check_offsets(estimator: Any) -> None:
    """Raise for a statsmodels fit whose ``predict`` would quietly leave out a part of the model."""
    fitted = _statsmodel(_reader(estimator))
    for name in ("exposure", "offset"):
        if np.any(getattr(fitted, name, None)):  # an exposure is kept as its logarithm
            raise ValueError(
                f"model was fitted with an {name}, which model.predict(X) leaves out. Put it in a "
                f"column of X, and pass a function: lambda X: model.predict(X, {name}=X[{name!r}])."
            )


def was_fitted_on(model: Any, table: Table, column: int) -> bool | None:
    """Whether the model takes this column of the table. None if it does not say."""
    reader = _reader(model)
    names = _fitted_names(reader) or getattr(reader, "feature_names", None)
    fitted = set(map(_stored, () if names is None else names))
    given = list(map(_stored, table.names or ()))
    if fitted.intersection(given):
        # A model of the user's that names other columns may have made them from this one.
        is_sure = is_from_library(reader) or fitted.issubset(given)
        return given[column] in fitted if is_sure else None
    width = getattr(reader, "n_features_in_", None) or getattr(model, "n_features_in_", None)
    width = width or len(fitted)
    return bool(width >= table.width) if width else None


def explain_failure(estimator: Any, error: Exception) -> Exception | None:
    """A clearer error for a first prediction that failed because nothing was fitted."""
    unfitted = isinstance(error, NotFittedError) or "no trained model" in str(error)
    if isinstance(estimator, BaseEstimator) and isinstance(error, AttributeError):
        unfitted = unfitted or not any(name.endswith("_") for name in vars(estimator))
    if not unfitted:
        return None
    clearer: Exception = NotFittedError(
        f"model ({type(estimator).__name__}) is not fitted. Call model.fit(X_train, y_train) first."
    )
    return clearer


def _reader(estimator: Any) -> Any:
    """The part of the model that X reaches first. A method stands for its model."""
    if getattr(estimator, "__name__", "") in ("predict", "predict_proba", "decision_function"):
        estimator = getattr(estimator, "__self__", estimator)
    steps, final = take_apart(estimator)
    first = [*steps, final][0]
    if first is estimator:
        return estimator
    inner = _reader(first)  # a wrapper may keep the names, and pass on an array
    is_named = hasattr(inner, "feature_names_in_") and not is_a(inner, "LGBMModel")
    return inner if is_named or not hasattr(estimator, "feature_names_in_") else estimator


def _fitted_names(model: Any) -> list[Any]:
    if "lightgbm.Booster" in map(class_name, type(model).__mro__):
        return list(model.feature_name())
    if (fitted := _statsmodel(model)) is not None:  # a formula finds its columns by name
        design = None if hasattr(fitted, "formula") else fitted.data.orig_exog
        return list(getattr(design, "columns", ()))
    names = getattr(model, "feature_names_in_", None)
    if names is None and class_name(type(model)) == "xgboost.Booster":
        names = model.feature_names
    return [] if names is None else list(names)


def _statsmodel(results: Any) -> Any:
    """The model behind a statsmodels fit, or None."""
    is_one = type(results).__module__.startswith("statsmodels.")
    return getattr(results, "model", None) if is_one else None


def _stored(name: Any) -> str:
    """LightGBM stores names with underscores for spaces."""
    return str(name).replace(" ", "_")


def _goes_by_name(estimator: Any, table: Table, order: list[int]) -> bool:
    """Whether the model takes X as it is, and is not misled by these columns in this order."""
    model, rows = as_model(estimator), np.arange(0, table.n_rows, table.n_rows // _ROWS + 1)
    with catching({}):
        try:
            output = model.finest_output(table, rows)
        except Exception:
            return False
        other = as_table(table.keep(rows, tuple(order)))
        with suppress(Exception):
            return same_output(output, model.finest_output(other, np.arange(len(rows))))
    return True
