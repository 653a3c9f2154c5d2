"""A model with scikit-learn's interface."""

import copy
import inspect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_array
from permview._adapters.data.truth import head_names
from permview._adapters.models.copies import deep_copy
from permview._base.cancel import checkpoint
from permview._base.types import Array, Indices, Predictions


class Model:
    """Calls the user's `estimator` and hands back plain arrays."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.is_copy, self.can_copy = False, not inspect.isfunction(estimator)
        self.stands_alone = False
        """Whether it is a copy that nothing outside it can change."""
        self.unusable: set[str] = set()
        """Methods that it has only to refuse them, as a regressor may have ``predict_proba``."""

    @property
    def owner(self) -> Any:
        """The estimator whose attributes, such as ``classes_``, describe the output."""
        return self.estimator

    def offers(self, method: str) -> bool:
        return method not in self.unusable and callable(getattr(self.estimator, method, None))

    def first_of(self, methods: Sequence[str]) -> str | None:
        return next((method for method in methods if self.offers(method)), None)

    def call(self, method: str, X: Any) -> Any:
        """Whatever the method returns."""
        return getattr(self.estimator, method)(X)

    def predict(self, X: Any, keys: Iterable[str]) -> Predictions:
        """The arrays with these keys, from one call of each method. The model may overwrite X."""
        parts = {key: key.partition("#") for key in keys}
        methods = list(dict.fromkeys(method for method, _, _ in parts.values()))
        returned = {}
        for method in methods:
            checkpoint()
            returned[method] = self.call(method, X if method == methods[-1] else copy.deepcopy(X))
        return {
            key: tidy(head(returned[method], int(number)) if number else returned[method])
            for key, (method, _, number) in parts.items()
        }

    def finest_output(self, table: Table, rows: Indices) -> Array:
        """For these rows, the first array of the most telling method that works."""
        methods = ("decision_function", "predict_proba", "predict")
        *others, last = [each for each in methods if self.offers(each)] or ["predict"]
        for method in others:
            with suppress(Exception):
                return self._first_head(method, table, rows)
        return self._first_head(last, table, rows)

    def _first_head(self, method: str, table: Table, rows: Indices) -> Array:
        output = self.call(method, table.take(rows))
        return np.array(tidy(head(output, 0) if head_names(output, len(rows)) else output))

    def frozen(self) -> Self:
        """A copy that refitting the original cannot touch; itself, if there can be none."""
        if not self.can_copy:
            return self
        twin = copy.copy(self)
        try:
            twin.estimator, twin.stands_alone = deep_copy(self.estimator)
        except Exception:  # locks, sockets and device handles refuse in many ways
            return self
        twin.is_copy = True
        return twin


def same_output(first: Array, second: Array) -> bool:
    """Whether two calls of a model agree. Threads may add up in another order each time."""
    if first.dtype.kind != "f" or first.shape != second.shape:
        return np.array_equal(first, second)
    size = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, 0, 100 * np.finfo(first.dtype).eps * size, equal_nan=True)


def head(output: Any, number: int) -> Any:
    """One of the arrays of a model that returns a list, tuple or dict of them."""
    return list(output.values())[number] if isinstance(output, Mapping) else output[number]


def tidy(output: Any) -> Array:
    """One entry per row on axis 0, without a trailing axis of one."""
    array = as_array(as_frame(output))
    return array[:, 0] if array.shape[1:] == (1,) else array


def as_frame(output: Any) -> Any:
    """ONNX classifiers give each row's probabilities as a dict by class."""
    by_class = isinstance(output, list) and output and isinstance(output[0], Mapping)
    return pd.DataFrame(output) if by_class else output
