"""A close look at one feature: its importance by class, and real rows before and after."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._data import Swap, Table
from permview._methods import Plan
from permview._metrics.base import Measure, RowMeasure, Task
from permview._metrics.labels import Accuracy
from permview._problem import Source
from permview._shuffles.rounds import Rounds
from permview._types import Array, Columns, Indices, Predictions

N_ROUNDS = 5
N_ROWS = 2_000
N_EXAMPLES = 6
N_COLUMNS = 6


class ExampleRow(NamedTuple):
    row: int
    """Its position in X."""
    label: str
    before: dict[str, str]
    after: dict[str, str]
    truth: str
    predicted_before: str
    predicted_after: str
    flipped: bool
    """Whether the predicted class changed."""


class Detail(NamedTuple):
    by_class: dict[str, float]
    """The drop in `by_class_metric` among the rows of each true class."""
    by_class_metric: str
    rows: list[ExampleRow]
    n_flipped: int
    n_rows: int
    """How many rows were looked at. Zero for a method that does not shuffle."""


def describe(plan: Plan, feature: str, metric: str) -> Detail:
    """Shuffle `feature` alone in the run's first rounds, on up to `N_ROWS` rows."""
    source = plan.problem.source
    task = source.baseline.task
    shown = next((name for name in ("predict_label", "predict") if name in task.offered), None)
    if plan.name in ("drop", "forward", "backward") or shown is None:
        return Detail({}, "", [], 0, 0)
    columns = {each.name: each.columns for each in plan.problem.features}[feature]
    measure = _class_measure({each.name: each for each in source.measures}[metric], task)
    rounds = _first_rounds(plan, columns, N_ROUNDS if measure else 1)
    before, after = _predict(
        source, columns, rounds, {shown, *(measure.methods if measure else ())}
    )

    assert rounds.rows is not None
    rows, old, new = rounds.rows[0], before[shown][0], after[shown][0]
    moves = _moves(old, new, task)
    examples = [
        ExampleRow(
            row=int(rows[at]),
            label=_text(source.table.row_label(rows[at])),
            before=_cells(source, columns, rows[at]),
            after=_cells(source, columns, rounds.donors[0, at]),
            truth=_text(task.labels.y[rows[at]]) if source.labelled else "",
            predicted_before=_text(old[at]),
            predicted_after=_text(new[at]),
            flipped=task.classes is not None and bool(moves[at]),
        )
        for at in _telling(moves, task.labels.y[rows] if measure else np.zeros(len(rows)))
    ]
    n_flipped = 0 if task.classes is None else int(np.count_nonzero(moves))
    if measure is None or not source.labelled:
        return Detail({}, "", examples, n_flipped, len(rows))
    rise = measure.losses(after, rounds) - measure.losses(before, rounds)
    name = measure.name.removeprefix("neg_" if measure.sense == "loss" else "")
    name = "recall" if isinstance(measure, Accuracy) else name
    return Detail(_by_class(rise, rounds, task), name, examples, n_flipped, len(rows))


def _class_measure(measure: Measure, task: Task) -> Measure | None:
    """The metric itself if rows have losses of their own, and otherwise accuracy."""
    if task.classes is None or task.labels.y.ndim > 1:
        return None
    return measure if isinstance(measure, RowMeasure) else Accuracy(task)


def _first_rounds(plan: Plan, columns: Columns, n_rounds: int) -> Rounds:
    [dealt] = plan.dealer.fork().deal(range(n_rounds), [columns])
    rows = np.broadcast_to(dealt.at_rows(np.arange(len(dealt.blocks))), dealt.donors.shape)
    kept = np.sort(np.random.default_rng(0).permutation(rows.shape[1])[:N_ROWS])
    return Rounds(dealt.donors[:, kept], dealt.donors[:, kept], rows[:, kept], dealt.blocks)


def _predict(
    source: Source, columns: Columns, rounds: Rounds, methods: set[str]
) -> list[Predictions]:
    """Predictions before and after, from a copy of the model: the run may be using its own."""
    assert rounds.rows is not None
    model, keys, both = source.model.frozen(), source.baseline.keys(methods), []
    for swapped in ((), columns):
        each_round = [
            model.predict(
                source.table.take(rows, [Swap(slice(0, len(rows)), swapped, donors)]), keys
            )
            for rows, donors in zip(rounds.rows, rounds.donors, strict=True)
        ]
        stacked = {key: np.stack([each[key] for each in each_round]) for key in keys}
        both.append(source.baseline.reader(methods)(stacked))
    return both


def _moves(old: Array, new: Array, task: Task) -> Array:
    """How far each row's prediction moved."""
    if task.classes is None and old.dtype.kind in "fiu":
        return np.asarray(np.abs(new - old.astype(float)).reshape(len(old), -1).max(axis=1))
    return np.asarray((new != old).reshape(len(old), -1).any(axis=1), dtype=float)


def _telling(moves: Array, classes: Array) -> Indices:
    """The rows that moved most, and for contrast two that moved least. Classes take turns."""
    turn = pd.Series(moves).groupby([moves, classes]).cumcount().to_numpy()
    most = np.lexsort((turn, -moves))[: N_EXAMPLES - 2]
    least = np.lexsort((turn, moves))
    return np.concatenate([most, least[~np.isin(least, most)][:2]])


def _by_class(rise: Array, rounds: Rounds, task: Task) -> dict[str, float]:
    y, weights = rounds.at_rows(task.labels.y), task.truth.weights
    shares = np.ones(y.shape) if weights is None else rounds.at_rows(weights)
    return {
        str(label): float(np.average(rise[y == label], weights=shares[y == label]))
        for label in np.unique(y[shares > 0])
    }


def _cells(source: Source, columns: Columns, row: int) -> dict[str, str]:
    table: Table = source.table
    return {
        source.header.labels[at]: _text(table.column(at).iloc[row]) for at in columns[:N_COLUMNS]
    }


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return ", ".join(map(_text, value.ravel()[:N_COLUMNS]))
    if isinstance(value, bytes):  # how a table hands over cells that are arrays
        return "(array)"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)[:200]
