"""The labels and weights, checked and copied."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import as_array
from permview._base.finding import Finding
from permview._base.types import Array, Floats, Indices


@dataclass(frozen=True)
class Truth:
    y: Array
    """One entry per row, or rows x targets."""
    weights: Floats | None
    native: Any = None
    """y in pandas, if it came that way: a user's scorer may rely on that."""
    known: bool = True
    """False if the user gave no y. It then holds zeros."""

    @property
    def names(self) -> list[Any]:
        """The names of y's columns, if it has any."""
        return list(self.native.columns) if isinstance(self.native, pd.DataFrame) else []

    def holding(self, y: Array) -> "Truth":
        """The same rows and weights, with other values for y."""
        return Truth(y, self.weights, known=self.known)

    def within(self, rows: Indices) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        native = None if self.native is None else self.native.iloc[rows]
        return Truth(self.y[rows], weights, native, self.known)

    def at(self, rows: Indices | None) -> tuple[Any, dict[str, Floats]]:
        """y for a user's function, and its ``sample_weight`` argument if there is one."""
        rows = np.arange(len(self.y)) if rows is None else rows
        y = self.y[rows] if self.native is None else self.native.iloc[rows]
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return y if self.known else None, weights


def read_truth(y: Any, sample_weight: Any, n_rows: int) -> Truth:
    """Raise on anything that no metric could use."""
    if y is None:
        return Truth(np.zeros(n_rows), _read_weights(sample_weight, n_rows), known=False)
    labels = _one_per_row(y, "y", n_rows)
    if count := _missing(labels).sum():
        raise ValueError(
            f"y is missing (NaN or infinite) in {count:,} of {n_rows:,} rows. "
            "Drop those rows from both X and y."
        )
    if labels.dtype == object and pd.api.types.infer_dtype(labels.ravel()) != "string":
        labels = np.array(labels.tolist())  # numbers and booleans held as objects
    native = None
    if isinstance(y, pd.Series | pd.DataFrame):
        native = copy.deepcopy(y if labels.ndim == y.ndim else y.iloc[:, 0])
    return Truth(labels, _read_weights(sample_weight, n_rows), native)


def index_order(X: Any, per_row: Mapping[str, Any], rows: str = "X") -> list[Finding]:
    """A finding for each argument whose rows pandas would pair with X's in another way."""
    framed = {name: each for name, each in per_row.items() if _has_index(each) and _has_index(X)}
    return [
        Finding(
            "index_order",
            (),
            f"{rows} and {name} have the same index labels in different orders, and rows were "
            f"matched by position. If the labels are right, pass {name}.loc[{rows}.index].",
        )
        for name, each in framed.items()
        if not X.index.equals(each.index) and set(X.index) == set(each.index)
    ]


def _has_index(values: Any) -> bool:
    return isinstance(values, pd.Series | pd.DataFrame)


def head_names(values: Any, n_rows: int) -> list[Any]:
    """If `values` is a dict or list of arrays that each cover all rows, their keys or positions."""
    if isinstance(values, Mapping):
        return list(values)
    if not isinstance(values, list | tuple) or not values:
        return []
    if not all(hasattr(each, "__len__") and not isinstance(each, str | dict) for each in values):
        return []
    if any(np.shape(each)[:1] != (n_rows,) for each in values):
        return []
    # A square list of lists is one list for each row.
    is_square = len(values) == n_rows and np.ndim(values[0]) == 1
    return [] if is_square else list(range(len(values)))


def target_path(target: Any, names: list[Any]) -> list[Any]:
    """The outputs and the class that `target` names. A tuple may be one of y's `names`."""
    if target is None:
        return []
    return list(target) if isinstance(target, tuple) and target not in names else [target]


def _missing(labels: Array) -> Array:
    """Which rows lack a value."""
    if labels.dtype.names:  # a survival target has fields for the event and the time
        return np.asarray(np.any([_missing(labels[name]) for name in labels.dtype.names], axis=0))
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    return np.asarray(missing.reshape(len(labels), -1).any(axis=1))


def _read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _one_per_row(sample_weight, "sample_weight", n_rows).astype(float)
    if weights.ndim > 1 or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must be one finite number per row, none negative and not all zero."
        )
    return weights


def _one_per_row(values: Any, argument: str, n_rows: int) -> Array:
    array = np.array(as_array(values))
    if array.ndim == 0:
        raise TypeError(f"{argument} must hold one value per row of X, not {values!r}.")
    if len(array) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows but {argument} has {len(array):,}.")
    return array[:, 0] if array.shape[1:] == (1,) else array
