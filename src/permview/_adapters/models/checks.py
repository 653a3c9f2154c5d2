"""Mistakes in pairing a model with X, caught before anything runs."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from permview._adapters.data import Table
from permview._adapters.models.wrappers import take_apart
from permview._base.errors import some


def check_columns(estimator: Any, table: Table) -> None:
    """Raise if X's columns are not those that the model was fitted on."""
    fitted = getattr(estimator, "feature_names_in_", None)
    names = table.names
    if fitted is None or names is None or not all(isinstance(name, str) for name in names):
        return
    # LightGBM stores names with underscores for spaces, and invents names when it had none.
    if list(fitted) == [f"Column_{position}" for position in range(len(fitted))]:
        return
    expected = {str(name).replace(" ", "_"): name for name in fitted}
    given = {str(name).replace(" ", "_"): name for name in names}
    missing = [name for key, name in expected.items() if key not in given]
    extra = [name for key, name in given.items() if key not in expected]
    if _picks_by_name(estimator):
        return
    if missing:
        raise ValueError(f"X lacks columns that the model was fitted on: {some(missing)}.")
    if extra:
        raise ValueError(
            f"X has columns that the model was not fitted on: {some(extra)}. "
            "Drop them; is one of them the target?"
        )
    moved = [given[key] for key, other in zip(given, expected, strict=True) if key != other]
    if moved:
        raise ValueError(
            f"X has its columns in another order than at fit: {some(moved)}. "
            "Pass X[model.feature_names_in_]."
        )


def was_fitted_on(model: Any, table: Table, column: int) -> bool | None:
    """Whether the model takes this column of the table. None if it does not say."""
    fitted = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    names = [] if fitted is None else list(fitted)
    if table.names is not None and set(names) & set(table.names):
        return str(table.names[column]).replace(" ", "_") in [
            str(n).replace(" ", "_") for n in names
        ]
    width = getattr(model, "n_features_in_", None) or len(names)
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


def _picks_by_name(estimator: Any) -> bool:
    """A leading ColumnTransformer finds its columns anywhere, and names any that it misses."""
    steps, final = take_apart(estimator)
    first = [*steps, final][0]
    return hasattr(first, "transformers_") if first is estimator else _picks_by_name(first)
