"""Recognises library models and plain numbers. A shortcut must understand both completely."""

from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.matrices import SparseTable
from permview._adapters.models.wrappers import is_patched
from permview._adapters.models.wrappers import known_name as known_name
from permview._adapters.models.wrappers import unwrap as unwrap
from permview._base.types import Array, Floats
from permview._predict.base import Unsupported


def is_library_model(estimator: Any) -> bool:
    """Whether it is one stock model, with no other model or function of the user's inside."""
    return _is_stock(estimator) and not any(
        callable(each) or hasattr(each, "fit") for each in estimator.get_params().values()
    )


def has_own_code(estimator: Any) -> bool:
    """Whether it, or any model or function inside it, comes from outside the known libraries."""
    params = estimator.get_params().values() if _is_stock(estimator) else [estimator]
    return any(
        not _is_stock(each)
        for each in params
        if each is estimator or hasattr(each, "fit") or (callable(each) and type(each) is not type)
    )


def _is_stock(estimator: Any) -> bool:
    library, *module = type(estimator).__module__.split(".")
    is_known = library in ("sklearn", "xgboost", "lightgbm", "catboost") and "dummy" not in module
    return is_known and hasattr(estimator, "get_params") and not is_patched(estimator)


def row_sizes(X: Table | Array, weights: Floats) -> Floats:
    """The Euclidean norm of each row, once each column is multiplied by its weight."""
    values, used = X if isinstance(X, np.ndarray) else X.values, np.flatnonzero(weights)
    with np.errstate(over="ignore", invalid="ignore"):
        squared = weights[used] ** 2
        if values is not None and values.dtype.kind in "fiub":
            columns = slice(None) if len(used) == len(weights) else used
            blocks = (values[at : at + 1024, columns] for at in range(0, len(values), 1024))
            sums = np.concatenate([np.square(block, dtype=float) @ squared for block in blocks])
        elif isinstance(X, SparseTable):
            sums = X.take(np.arange(X.n_rows)).tocsr()[:, used].astype(float).power(2) @ squared
        else:
            assert isinstance(X, Table)
            terms = (
                np.square(numbers(X.column(int(at))) * weights[at], dtype=float) for at in used
            )
            sums = sum(terms, np.zeros(X.n_rows))
    return np.asarray(np.sqrt(sums))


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
            raise Unsupported("the columns are in another order than at fit", "column_order")
    if getattr(estimator, "n_features_in_", table.width) != table.width:
        raise Unsupported("the columns are not those that the model was fitted on", "other_columns")
