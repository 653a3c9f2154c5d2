"""Tests whether a row's prediction depends on that row alone. Only then may rows be batched.

One whole table is predicted, in which every row has another feature shuffled. The same rows are
then predicted in batches: out of order, in other company, and with index labels that repeat.

The user's own code may have a rule that fires only on rare rows. With such code, whole shuffled
tables and the hardest rows are also predicted both ways.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from permview._adapters.data import Swap, Table, as_array
from permview._adapters.models import as_model
from permview._base.finding import Finding, with_tip
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Request
from permview._predict.batched import Batched
from permview._predict.hard_rows import hard_requests
from permview._predict.plain import Plain
from permview._predict.recognise import has_own_code, is_library_model, unwrap
from permview._predict.rounding import noise_between, same_columns

_MOST_FEATURES = 200
_WHOLE_TABLES = 4
_TELLING_ROWS = 30
"""With fewer rows outside the commonest class, labels alone could hide a dependence."""

_DEPENDENT = Finding(
    "batch_dependent",
    (),
    "The model predicts a row differently beside other rows, so whole tables were used. The "
    "numbers hold for this table as a whole. Check that this is meant.",
)
_RANDOM = Finding(
    "random_predict",
    (),
    "The model gives other predictions each time it is called, so whole tables were used. That "
    "noise is part of every bar. Fix its seed, or put it in evaluation mode.",
)
_NAN = Finding(
    "nan_output",
    (),
    with_tip(
        "The model's scores are NaN for some shuffled rows, so its labels for those mean nothing.",
        "Put the columns that depend on each other in one of groups=.",
    ),
)


class Probed(NamedTuple):
    why_not: str = ""
    """Why rows cannot be batched, if they cannot."""
    findings: tuple[Finding, ...] = ()
    noise: float = 0.0
    """How far rounding moved a prediction with its place in the batch."""
    call_seconds: float = 0.0
    """The processor time of a call with hardly any rows."""


class _Mosaic:
    """X with one feature shuffled in each row, and none in a few."""

    def __init__(self, table: Table, features: Sequence[Columns], rng: np.random.Generator) -> None:
        some = rng.permutation(len(features))[:_MOST_FEATURES]
        self._table, self._features = table, [*(features[at] for at in some), ()]
        self.feature = rng.permutation(table.n_rows) % len(self._features)
        self.unshuffled = np.flatnonzero(self.feature == len(some))
        self._donors = rng.permutation(table.n_rows)

    def take(self, rows: Indices, strangers: Indices) -> Any:
        """`rows` as they are in the mosaic, and then `strangers` with other features shuffled."""
        feature = np.concatenate([self.feature[rows], np.roll(self.feature[strangers], 1)])
        donors = self._donors[np.concatenate([rows, strangers[::-1]])]
        places = pd.Series(feature).groupby(feature).indices
        swaps = [Swap(where, self._features[at], donors[where]) for at, where in places.items()]
        return self._table.take(np.concatenate([rows, strangers]), swaps)


def probe(start: Baseline, features: Sequence[Columns]) -> Probed:
    model, table, baseline = start.model, start.table, start.predictions
    rng, everything = np.random.default_rng(0), np.arange(table.n_rows)
    # A library's own model needs only a glance, to see how it rounds.
    thorough = not is_library_model(unwrap(model.estimator))
    mosaic = _Mosaic(table, features if thorough else (), rng)
    finer = _finer_outputs(model.owner, baseline, table) if thorough else {}

    def predict(rows: Indices, strangers: Indices = everything[:0]) -> Predictions:
        predictions = model.predict(mosaic.take(rows, strangers), baseline)
        predictions |= {key: call(mosaic.take(rows, strangers)) for key, call in finer.items()}
        return {key: values[: len(rows)].copy() for key, values in predictions.items()}

    findings: tuple[Finding, ...] = ()
    gaps, call_seconds = [], 0.0
    try:
        whole = predict(everything) if thorough else baseline
        if "scores" in whole and np.isnan(whole["scores"]).any():
            findings = (_NAN,)
        gaps.append(_gap(_at(baseline, mosaic.unshuffled), _at(whole, mosaic.unshuffled)))
        for rows, strangers in _batches(table.n_rows, thorough, rng):
            started = time.process_time()
            gaps.append(None if None in gaps else _gap(predict(rows, strangers), _at(whole, rows)))
            call_seconds = (time.process_time() - started) / (1 + len(finer))
        if None not in gaps and has_own_code(unwrap(model.estimator)):
            gaps.extend(_gaps_to_whole_tables(start, features, finer, rng))
    except Exception as error:
        if None not in gaps:
            return Probed(f"the model takes only whole tables ({type(error).__name__}: {error})")
    if None in gaps:
        if _gap(model.predict(table.take(everything), baseline), baseline) is None:
            return Probed("the model gives other predictions each time it is called", (_RANDOM,))
        return Probed("the model predicts a row differently beside other rows", (_DEPENDENT,))
    if thorough and not any(map(_is_telling, whole.values())):
        return Probed("the model's labels vary too little to show that rows can be batched")
    return Probed("", findings, max(filter(None, gaps), default=0.0), call_seconds)


def _gaps_to_whole_tables(
    baseline: Baseline,
    features: Sequence[Columns],
    finer: dict[str, Callable[[Any], Array]],
    rng: np.random.Generator,
) -> Iterator[float | None]:
    """Every feature is shuffled in one of the tables. The hard rows go in one batch, and two."""
    compare = noise_between
    if "transformed" in finer and is_library_model(unwrap(baseline.model.estimator)[-1]):
        # Only the steps can read other rows, so the slow model after them is left out.
        steps, table, compare = as_model(finer["transformed"]), baseline.table, _gap_of_steps
        own = steps.predict(table.take(np.arange(table.n_rows)), ["predict"])
        baseline = Baseline(steps, table, own)
    sets = (features[first::_WHOLE_TABLES] for first in range(min(len(features), _WHOLE_TABLES)))
    tables = [
        Request(tuple(sorted(set().union(*some))), rng.permutation(baseline.table.n_rows)[None])
        for some in sets
    ]
    batched, hard = Batched(baseline, noise=None), hard_requests(baseline.table, features)
    yield from map(compare, batched.predict(tables), Plain(baseline).predict(tables))
    half = len(hard) // 2
    apart = [*batched.predict(hard[:half]), *batched.predict(hard[half:])]
    yield from map(compare, batched.predict(hard), apart)


def _gap_of_steps(first: Predictions, second: Predictions) -> float | None:
    return 0.0 if same_columns(first["predict"][0], second["predict"][0]) else None


def _gap(first: Predictions, second: Predictions) -> float | None:
    """`noise_between` the model's own outputs, or None if any finer output differs."""
    if not all(same_columns(first[key], second[key]) for key in _FINER if key in first):
        return None
    return noise_between({key: first[key] for key in first if key not in _FINER}, second)


def _batches(n: int, thorough: bool, rng: np.random.Generator) -> Iterator[tuple[Indices, Indices]]:
    """Rows to compare, and rows that only keep them company. No batch is larger than X."""
    order = rng.permutation(n)
    for rows in np.array_split(order, 2) if thorough else [order[:64]]:
        # Copies of one row take the batch's own statistics far from the table's.
        some = rows[: max(len(rows) // 4, 1)]
        yield rows, np.concatenate([some, np.full(len(some), rows[-1])])
    yield order[:1], order[:2]


_FINER = ("scores", "transformed")


def _finer_outputs(
    estimator: Any, baseline: Predictions, table: Table
) -> dict[str, Callable[[Any], Array]]:
    """What the model works out on its way to the output. A label hides most changes in those."""
    calls = {}
    if not any(values.dtype.kind == "f" and values.ndim > 1 for values in baseline.values()):
        scores = (getattr(estimator, name, None) for name in ("predict_proba", "decision_function"))
        calls["scores"] = next(filter(None, scores), None)
    if len(getattr(pipeline := unwrap(estimator), "steps", ())) > 1:
        calls["transformed"] = getattr(pipeline[:-1], "transform", None)
    working: dict[str, Callable[..., Array]] = {}
    for key, call in calls.items():
        with suppress(Exception):  # it is an extra, which the run itself never asks for
            if call and len(_as_numbers(call(table.take(np.arange(2))))) == 2:
                working[key] = _giving_numbers(call)
    return working


def _giving_numbers(call: Callable[[Any], Any]) -> Callable[[Any], Array]:
    return lambda X: _as_numbers(call(X))


def _as_numbers(output: Any) -> Array:
    if sparse.issparse(output):
        return np.asarray(output @ np.linspace(1, 2, output.shape[1]))
    array = np.hstack(output) if isinstance(output, list) else as_array(output)
    if array.dtype.kind in "fiub":
        return array.astype(float, copy=False)
    columns = [column for _, column in pd.DataFrame(array).infer_objects().items()]
    hashed = (pd.util.hash_array(np.asarray(each, dtype=str).astype(object)) for each in columns)
    numbers = [
        column if column.dtype.kind in "fiub" else hashes % 9973  # small enough to be exact
        for column, hashes in zip(columns, hashed, strict=True)
    ]
    return np.column_stack(numbers).astype(float)


def _at(predictions: Predictions, rows: Indices) -> Predictions:
    return {key: values[rows] for key, values in predictions.items()}


def _is_telling(values: Array) -> bool:
    if values.dtype.kind == "f" and (values != values.round()).any():
        return True
    commonest = pd.DataFrame(values.reshape(len(values), -1)).value_counts().iloc[0]
    return bool(len(values) - commonest >= min(_TELLING_ROWS, len(values) // 4))
