"""What the model returned, and the responses that metrics can read from it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.truth import Truth, head_names
from permview._adapters.models import Model
from permview._adapters.models.checks import explain_failure
from permview._adapters.models.estimators import as_frame, head, tidy
from permview._base.errors import nearest, some
from permview._base.types import Array, Predictions


class ModelError(ValueError):
    """The model could not predict X, whatever the metric."""


class Response(NamedTuple):
    """How to get one kind of prediction, shaped (repeats, rows, ...), from the model's arrays."""

    keys: tuple[str, ...]
    convert: Callable[..., Array] = np.asarray
    doubt: str = ""
    """What had to be assumed, for the user to check."""

    def read(self, predictions: Predictions) -> Array:
        return self.convert(*(predictions[key] for key in self.keys))

    def then(self, step: Callable[[Array], Array], doubt: str = "") -> "Response":
        convert = self.convert
        return Response(self.keys, lambda *raw: step(convert(*raw)), doubt or self.doubt)

    def column(self, position: int) -> "Response":
        return self.then(lambda values: values[:, :, position])


def side_by_side(responses: list[Response]) -> Response:
    """One column for each of `responses`, which each read one key."""

    def convert(*raw: Array) -> Array:
        return np.stack([each.convert(own) for each, own in zip(responses, raw, strict=True)], 2)

    return Response(tuple(each.keys[0] for each in responses), convert)


class ModelCalls:
    """The model's output for the unshuffled table. Each method is called at most once."""

    def __init__(self, model: Model, table: Table) -> None:
        self.model, self._table = model, table
        self.arrays: Predictions = {}
        self.column_names: dict[str, list[Any]] = {}
        self.seconds = 0.0
        self._heads: dict[str, dict[Any, Response]] = {}

    def heads(self, method: str) -> dict[Any, Response]:
        """Each array that the method returns, by name or position. Most return one."""
        if method not in self._heads:
            self._call(method)
        return self._heads[method]

    def values(self, response: Response) -> Array:
        for key in response.keys:
            self.heads(key.partition("#")[0])
            _check(self.arrays[key], self._table.n_rows)
        return np.asarray(response.read({key: self.arrays[key][None] for key in response.keys})[0])

    def try_methods(self) -> None:
        """Mark the methods that the model has but cannot use, if it has one that works."""
        model, few = self.model, np.arange(min(self._table.n_rows, 8))
        offered = list(filter(model.offers, ("predict", "predict_proba", "decision_function")))
        failed = set()
        for method in offered if len(offered) > 1 else ():
            try:
                model.call(method, self._table.take(few))
            except NotImplementedError:
                failed.add(method)
            except Exception:  # any other error of ``predict`` is one that the user should see
                if method != "predict" and not self._takes_whole_table(method):
                    failed.add(method)
        model.unusable = model.unusable | failed if len(failed) < len(offered) else set()

    def _takes_whole_table(self, method: str) -> bool:
        with suppress(ValueError):
            return bool(self.heads(method))
        return False

    def _call(self, method: str) -> None:
        table, started = self._table, time.perf_counter()
        try:
            output = self.model.call(method, table.take(np.arange(table.n_rows)))
            names = head_names(output, table.n_rows)
            parts = {f"{method}#{at}": head(output, at) for at in range(len(names))}
            for key, part in (parts or {method: output}).items():
                self.arrays[key] = np.array(tidy(part))
                self.column_names[key] = list(getattr(as_frame(part), "columns", ()))
        except Exception as error:
            is_raw = "convert string" in str(error)
            hint = " If a pipeline encodes X first, pass the whole pipeline." if is_raw else ""
            raise explain_failure(self.model.estimator, error) or ModelError(
                f"model could not predict X ({table.n_rows:,} x {table.width:,}).{hint} "
                f"{type(error).__name__}: {error}"
            ) from error
        self.seconds += time.perf_counter() - started
        responses = (Response((key,)) for key in parts or [method])
        self._heads[method] = dict(zip(names or [0], responses, strict=True))


@dataclass(frozen=True)
class Reading:
    """What the output means.

    The responses are ``predict`` (what a user's metric gets), ``predict_label``, ``predict_proba``,
    ``decision_function`` and ``amount`` (a number that can be subtracted from another).
    """

    responses: dict[str, Response]
    truth: Truth
    classes: Array | None = None
    decoded: Truth | None = None
    """A one-hot y as one label for each row."""
    multilabel: bool = False

    def one_class(self, label: Any) -> "Reading":
        """That class against the rest, with labels 0 and 1."""
        assert self.classes is not None
        labels, old = self.classes.tolist(), self.responses
        if self.decoded and label in self.truth.names:
            label = labels[self.truth.names.index(label)]
        if label not in labels:
            known = self.truth.names or labels
            raise ValueError(f"target: the model has no class {label!r}. {nearest(label, known)}")
        at, new = labels.index(label), {}
        if said := old.get("predict_label", old.get("predict")):
            said = said.then(lambda values: np.asarray(refuse_nan(values) == label).astype(int))
            new["predict"] = new["predict_label"] = new["amount"] = said
        if self.decoded:
            new["predict"] = old["predict"].column(at)
        # Among several classes, one's decision value alone does not rank rows as its chance does.
        if "predict_proba" in old:
            new["predict_proba"] = old["predict_proba"].column(at).then(both_classes)
        elif "decision_function" in old and len(labels) > 2:
            new["decision_function"] = old["decision_function"].column(at)
        elif "decision_function" in old:
            new["decision_function"] = old["decision_function"].then(lambda x: x * (2 * at - 1))
        y = np.asarray((self.decoded or self.truth).y == label).astype(int)
        return Reading(new, self.truth.holding(y), np.arange(2))

    def doubting(self, doubt: str) -> "Reading":
        """With `doubt` on every response that rests on which class is which."""
        responses = {
            name: each._replace(doubt=f"{each.doubt} {doubt}".strip())
            for name, each in self.responses.items()
        }
        plain = {name: each for name, each in self.responses.items() if name == "predict"}
        return replace(self, responses=responses | plain)


def pick_output(target: Any, names: list[Any], truth: Truth) -> tuple[int, Truth]:
    """The position of the output that `target` names, and the part of y that belongs to it."""
    is_position = isinstance(target, int | np.integer) and 0 <= target < len(names)
    by_y = len(truth.names) == len(names) and target in truth.names
    if not (by_y or target in names or is_position):
        raise ValueError(
            f"target: there is no output {target!r}. Choose from {some(truth.names or names)}."
        )
    is_named = target in names and names != list(range(len(names)))
    at = names.index(target) if is_named else truth.names.index(target) if by_y else int(target)
    if truth.y.shape[1:2] != (len(names),):  # y is that output's already
        return at, truth
    in_y = is_named or isinstance(names[at], str)
    column = truth.names.index(names[at]) if in_y and names[at] in truth.names else at
    y = truth.y[:, column]
    return at, truth.holding(np.array(y.tolist()) if y.dtype == object else y)


def both_classes(chance: Array) -> Array:
    return np.stack([1 - chance, chance], axis=-1)


def refuse_nan(values: Array) -> Array:
    """A comparison would quietly turn NaN into a class."""
    if values.dtype.kind in "fO" and pd.isna(values).any():
        raise ValueError(
            "The model predicts NaN for some shuffled rows, which belong to no class. If a shuffle "
            "makes impossible rows, put the columns that depend on each other in one of groups=."
        )
    return values


def _check(output: Array, n_rows: int) -> None:
    if output.shape[:1] != (n_rows,):
        raise ModelError(
            f"model must give one prediction for each of X's {n_rows:,} rows, "
            f"but gave an array of shape {output.shape}."
        )
    if output.dtype.kind in "fO" and (missing := pd.isna(output)).any():
        count = missing.reshape(n_rows, -1).any(axis=1).sum()
        raise ModelError(
            f"model predicts NaN for {count:,} of {n_rows:,} rows. Drop or impute them."
        )
