"""The model's output for the unshuffled table, as the metrics see it."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from permview._adapters.data import Table, rows_of
from permview._adapters.data.truth import Truth, target_path
from permview._adapters.models import FunctionModel, Model
from permview._base.finding import Finding
from permview._base.types import Array, Indices, Predictions
from permview._metrics.base import Targets
from permview._metrics.outputs import ModelCalls, Response, read
from permview._metrics.outputs.reading import pick_output


class Outputs:
    """Turns the arrays that the model returns into the responses that metrics ask for."""

    def __init__(self, model: Model, table: Table, truth: Truth, target: Any) -> None:
        self.model, self.table, self.target = model, table, target
        self.calls = ModelCalls(model, table)
        self.given_truth = truth
        """y as the user gave it. ``targets.truth`` is the part that `target` chooses."""
        reading = read(self.calls, truth, target)
        self._rows: Indices | slice = slice(None)
        self.responses = reading.responses
        """How to read each kind of prediction, by its name."""
        self.targets = Targets(
            reading.truth,
            reading.classes,
            tuple(reading.responses),
            reading.decoded,
            reading.multilabel,
        )

    def get(self, response: str) -> Array:
        return self.calls.values(self.responses[response])[self._rows]

    def within(self, rows: Indices) -> "Outputs":
        """The same outputs, as if X had only these rows."""
        twin, targets = copy.copy(self), self.targets
        twin._rows = rows if isinstance(self._rows, slice) else self._rows[rows]
        twin.table = rows_of(self.table, rows)
        decoded = targets.decoded and targets.decoded.within(rows)
        twin.targets = replace(
            targets,
            truth=targets.truth.within(rows),
            decoded=decoded,
            whole=targets.whole or targets,
        )
        return twin

    @property
    def chosen(self) -> tuple[int | None, Any]:
        """The position of the output and the label of the class that `target` names, or None."""
        path = target_path(self.target, self.given_truth.names)
        said, output = self.calls.arrays.get("predict"), None
        is_function = isinstance(self.model, FunctionModel)
        if self.target is not None and not is_function and said is not None and said.ndim > 1:
            output, _ = pick_output(path.pop(0), list(range(said.shape[1])), self.given_truth)
        return output, path[-1] if path else None

    def try_model(self) -> None:
        """Raise the model's own fault, such as not being fitted, if it has one."""
        for response in self.targets.offered[:1]:
            self.get(response)

    def keys(self, responses: Iterable[str]) -> list[str]:
        """The model's arrays that these responses are read from."""
        return list(dict.fromkeys(key for name in responses for key in self.responses[name].keys))

    def arrays(self, responses: Sequence[str]) -> Predictions:
        """What an evaluator gives for the unshuffled table."""
        for name in responses:
            self.get(name)
        return {key: self.calls.arrays[key] for key in self.keys(responses)}

    @property
    def parts(self) -> Sequence["Outputs"]:
        """Those of each model: there is one, except after cross-validation."""
        return [self]

    def reader(self, responses: Iterable[str]) -> Callable[[Predictions], Predictions]:
        """A function that adds `responses` to an evaluator's predictions. Workers get a copy."""
        return partial(_with_responses, {name: self.responses[name] for name in responses})

    def doubts(self, responses: Iterable[str]) -> list[Finding]:
        doubts = dict.fromkeys(self.responses[name].doubt for name in responses)
        return [Finding("output_guessed", (), doubt) for doubt in doubts if doubt]


def _with_responses(responses: dict[str, Response], predictions: Predictions) -> Predictions:
    return predictions | {name: each.read(predictions) for name, each in responses.items()}
