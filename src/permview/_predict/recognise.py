"""Recognises library models and plain numbers. A shortcut must understand both completely."""

from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.models.wrappers import is_patched
from permview._adapters.models.wrappers import known_name as known_name
from permview._adapters.models.wrappers import unwrap as unwrap
from permview._base.types import Array
from permview._predict.base import Unsupported


def is_library_model(estimator: Any) -> bool:
    """Whether it is one stock model, with no other model or function of the user's inside."""
    library, *module = type(estimator).__module__.split(".")
    if library not in ("sklearn", "xgboost", "lightgbm", "catboost") or "dummy" in module:
        return False
    params = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    is_plain = not any(callable(each) or hasattr(each, "fit") for each in params)
    return is_plain and not is_patched(estimator)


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
