"""Notices when a model that could not be copied is refitted during a run."""

import time

import numpy as np

from permview._adapters.data import Table
from permview._adapters.models import Model
from permview._base.types import Array
from permview._metrics.outputs import Calls

_ROWS = 256


class Guard:
    """Predicts the same rows after every slice. A model that is random anyway goes unguarded."""

    def __init__(self, model: Model, table: Table, calls: Calls) -> None:
        self._model, self._table = model, table
        self._method = model.first_of(("decision_function", "predict_proba", "predict"))
        if self._method:  # the first of its heads, if it has several
            self._method = next(iter(calls.heads(self._method).values())).keys[0]
        self._rows = np.arange(0, table.n_rows, table.n_rows // _ROWS + 1)
        self.seconds = 0.0
        self._expected: Array | None = None
        if self._method is None:
            return
        try:
            first = self._predict()
        except Exception:  # it takes only whole tables
            self._rows = np.arange(table.n_rows)
            first = self._predict()
        if _same(first, self._predict()):
            self._expected = first

    def check(self) -> None:
        if self._expected is not None and not _same(self._expected, self._predict()):
            raise RuntimeError(
                "The model's predictions changed during the run: was it refitted? "
                "The repeats from before the change are kept. Run the cell again."
            )

    def _predict(self) -> Array:
        assert self._method
        started = time.perf_counter()
        output = self._model.predict(self._table.take(self._rows), [self._method])[self._method]
        self.seconds = time.perf_counter() - started
        return output.copy()


def _same(first: Array, second: Array) -> bool:
    if first.dtype.kind != "f" or first.shape != second.shape:
        return np.array_equal(first, second)
    # Threads may add up in another order each time.
    return np.allclose(first, second, 0, 100 * np.finfo(first.dtype).eps * np.abs(first).max())
