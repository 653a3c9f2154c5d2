"""What curves are drawn from: a table, and one fitted model or one for each fold."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from permview._adapters.data import Table
from permview._base.finding import Finding
from permview._base.provenance import Provenance
from permview._base.settings import Settings
from permview._base.types import Array, Floats, Indices, Predictions
from permview._effects.grid import plain
from permview._effects.record import Quantity
from permview._inputs import Inputs
from permview._inputs.options import Options
from permview._inputs.segments import Segments
from permview._metrics.outputs.responses import Outputs
from permview._predict.base import Baseline

_QUANTITIES: dict[str, Quantity] = {
    "predict_proba": "probability",
    "decision_function": "decision value",
    "amount": "prediction",
    "predict": "share",
}
"""What a curve shows: the first of these responses that the model has."""


def response_of(outputs: Outputs) -> str:
    if not set(_QUANTITIES).intersection(outputs.targets.offered):
        raise ValueError("A curve needs predictions, and the model has only a score method.")
    return outputs.targets.first_of(*_QUANTITIES)


class Fitted:
    """A model, and the rows that it answers for."""

    def __init__(
        self, outputs: Outputs, table: Table, rows: Indices | None = None, shared: bool = False
    ) -> None:
        """`rows` is None for all. A `shared` model is copied, as a run may be calling it."""
        self.rows = np.arange(table.n_rows) if rows is None else rows
        self.response = response_of(outputs)
        self.quantity = _QUANTITIES[self.response]
        self.targets = outputs.targets
        self.doubts = outputs.doubts([self.response])
        self.row_seconds = outputs.calls.seconds / outputs.table.n_rows
        """How long the model takes for a row, or 0 if that is not known."""
        self._outputs, self._table, self._shared = outputs, table, shared

    @property
    def has_many_outputs(self) -> bool:
        return len(self.reader.outputs) > 2

    @cached_property
    def baseline(self) -> Baseline:
        outputs, table = self._outputs, self._table
        model = outputs.model.frozen() if self._shared else outputs.model
        keys, known = outputs.keys([self.response]), outputs.calls.arrays
        if outputs.table is not table or not all(key in known for key in keys):
            started = time.perf_counter()
            known = model.predict(table.take(np.arange(table.n_rows)), keys)
            self.row_seconds = (time.perf_counter() - started) / table.n_rows
        return Baseline(model, table, {key: np.array(known[key]) for key in keys})

    def try_model(self) -> None:
        """Raise the model's own fault, if it now fails on X itself."""
        model, table, keys = self.baseline.model, self._table, self.baseline.predictions
        model.predict(table.take(np.arange(table.n_rows)), keys)

    def baseline_of(self, table: Table) -> Baseline:
        """`table` is X, with any rows that were added after its own."""
        own, added = self.baseline, np.arange(self._table.n_rows, table.n_rows)
        if not len(added):
            return own
        more = own.model.predict(table.take(added), own.predictions)
        both = {key: np.concatenate([each, more[key]]) for key, each in own.predictions.items()}
        return Baseline(own.model, table, both)

    @cached_property
    def reader(self) -> "Reader":
        outputs, read = self._outputs, self._outputs.reader([self.response])
        own = read({key: each[None] for key, each in self.baseline.predictions.items()})
        values, classes = own[self.response][0], outputs.targets.classes
        if values.ndim > (1 if self.quantity == "share" else 2):
            raise ValueError(
                f"A curve needs a number or a class for each row, and the model gives an array of "
                f"shape {values.shape[1:]}. Choose one output with target=."
            )
        if self.quantity == "share" and classes is None:
            classes = np.unique(values)
        labels = classes if self.quantity == "share" else None
        width = len(labels) if labels is not None else values[0].size
        names: Sequence[Any] = range(width) if width > 1 else [None]
        if classes is not None and self.quantity != "prediction":
            if len(classes) == width or (len(classes), width) == (2, 1):
                names = classes[-width:].tolist()
        elif len(outputs.targets.truth.names) == width > 1:
            names = outputs.targets.truth.names
        is_binary = classes is not None and len(classes) == 2 and self.quantity != "prediction"
        if outputs.target is not None and (is_binary or width == 1):
            target = outputs.target[-1] if isinstance(outputs.target, tuple) else outputs.target
            names = [*[f"not {target}"] * (width - 1), target]
        named = tuple(name if name is None else plain(name) for name in names)
        return Reader(read, self.response, labels, named, is_binary)


@dataclass(frozen=True)
class Reader:
    """Turns an evaluator's predictions into numbers: grid values x rows x outputs."""

    read: Callable[[Predictions], Predictions]
    response: str
    labels: Array | None
    """For a model that gives only labels: those to count."""
    outputs: tuple[Any, ...]
    is_binary: bool
    """Whether the last output says it all."""

    def __call__(self, predictions: Predictions) -> Floats:
        values = self.read(predictions)[self.response]
        values = values if self.labels is None else values[..., None] == self.labels
        return np.atleast_3d(np.asarray(values, dtype=float))


@dataclass(frozen=True)
class Source:
    table: Table
    labels: Sequence[str]
    weights: Floats | None
    models: Sequence[Fitted]
    options: Options
    settings: Settings
    check: Callable[[], None] = lambda: None
    """Raises if the model has been refitted."""
    provenance: Provenance = ()
    segments: Segments | None = None
    findings: Sequence[Finding] = ()
    """About the arguments."""
    find_leak: Callable[[list[int]], tuple[Finding, ...]] = lambda _: ()
    """Looks among these columns, if the labels are known."""

    @classmethod
    def of_run(cls, inputs: Inputs) -> Self:
        table, tested = inputs.table, inputs.tested
        models = [
            Fitted(outputs, table, tested and np.flatnonzero(tested.folds == at), shared=True)
            for at, outputs in enumerate(inputs.scoring.outputs.parts)
        ]
        weights = inputs.scoring.outputs.targets.truth.weights
        labels, settings = inputs.rows.header.labels, inputs.settings
        return cls(table, labels, weights, models, inputs.options, settings, inputs.check_model)
