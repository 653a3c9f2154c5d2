"""Keeps a run on the model that it started with: by a copy, or else by watching the model."""

import time
from contextlib import suppress

import numpy as np

from permview._adapters.data import Table
from permview._adapters.models import Model
from permview._adapters.models.estimators import same_output
from permview._base.types import Array
from permview._base.warnings import catching

_ROWS = 256


def private_copy(model: Model, table: Table) -> Model:
    """A copy of the model; or the model itself, if it has no copy that predicts as it does."""
    twin = model.frozen()
    if not twin.is_copy or twin.stands_alone:
        return twin
    with catching({}):
        if Guard(model, table).agrees(twin):
            return twin
    model.can_copy = False
    return model


class Guard:
    """Predicts the same rows after every slice. A model that is random anyway goes unguarded."""

    def __init__(self, model: Model, table: Table) -> None:
        self._model, self._table = model, table
        self.seconds = 0.0
        self._changed = False
        self._expected: Array | None = None
        for step in (table.n_rows // _ROWS + 1, 1):  # some models take only whole tables
            self._rows = np.arange(0, table.n_rows, step)
            with suppress(Exception):  # the baseline reports a model that cannot predict
                self._expected = self._predict(model)
                break
        if not self.agrees(model):
            self._expected = None

    def agrees(self, model: Model) -> bool:
        """Whether `model` can predict, and predicts what the guarded one did at first."""
        try:
            return self._expected is None or same_output(self._expected, self._predict(model))
        except Exception:
            return False

    def check(self) -> None:
        """A change is final, since what the changed model predicted may have been cached."""
        if self._expected is None:
            return
        self._changed = self._changed or not same_output(self._expected, self._predict(self._model))
        if self._changed:
            raise RuntimeError(
                "The model's predictions changed during the run: was it refitted? "
                "The repeats from before the change are kept. Run the cell again."
            )

    def _predict(self, model: Model) -> Array:
        started = time.perf_counter()
        output = model.finest_output(self._table, self._rows)
        self.seconds = time.perf_counter() - started
        return output
