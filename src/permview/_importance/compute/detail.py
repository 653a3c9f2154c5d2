"""A close look at one feature: its importance by class, and real rows before and after."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn

from permview._adapters.data import Table
from permview._base.draws import Draws
from permview._base.types import Array, Columns, Indices, Predictions
from permview._base.warnings import catching
from permview._importance.methods import Plan
from permview._inputs import Inputs
from permview._metrics.base import Targets
from permview._metrics.labels import by_class_metric
from permview._metrics.outputs.folds import stitch
from permview._predict.base import Baseline, Request
from permview._predict.plain import Plain

N_REPEATS = 5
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
    """Shuffle `feature` alone in the run's first repeats, on up to `N_ROWS` rows."""
    inputs = plan.inputs
    targets = inputs.scoring.outputs.targets
    shown = next((name for name in ("predict_label", "predict") if name in targets.offered), None)
    if plan.description.refits or plan.description.pairs or shown is None:
        return Detail({}, "", [], 0, 0)
    columns = {each.name: each.columns for each in inputs.features}[feature]
    by_class = by_class_metric({each.name: each for each in inputs.scoring.metrics}[metric])
    draws = _first_repeats(plan, columns, N_REPEATS if by_class else 1)
    methods = {shown, *(by_class.methods if by_class else ())}
    with sklearn.config_context(**inputs.settings.config), catching({}):
        before, after = _predict(inputs, columns, draws, methods)

    assert draws.rows is not None
    rows, old, new = draws.rows[0], before[shown][0], after[shown][0]
    source, in_x = (t.source, t.rows[rows]) if (t := inputs.tested) else (inputs.table, rows)
    moves = _moves(old, new, targets)
    examples = [
        ExampleRow(
            row=int(in_x[at]),
            label=_text(source.row_label(in_x[at])),
            before=_cells(inputs, columns, rows[at]),
            after=_cells(inputs, columns, draws.donors[0, at]),
            truth=_text(targets.labels.y[rows[at]]) if targets.truth.known else "",
            predicted_before=_text(old[at]),
            predicted_after=_text(new[at]),
            flipped=targets.classes is not None and bool(moves[at]),
        )
        for at in _telling(moves, targets.labels.y[rows] if by_class else np.zeros(len(rows)))
    ]
    n_flipped = 0 if targets.classes is None else int(np.count_nonzero(moves))
    if by_class is None or not targets.truth.known:
        return Detail({}, "", examples, n_flipped, len(rows))
    rise = by_class.losses(after, draws).rows - by_class.losses(before, draws).rows
    name = by_class.name.removeprefix("neg_" if by_class.sense == "loss" else "")
    return Detail(_by_class(rise, draws, targets), name, examples, n_flipped, len(rows))


def _first_repeats(plan: Plan, columns: Columns, n_repeats: int) -> Draws:
    [drawn] = plan.inputs.shuffler.fork().draw(range(n_repeats), [columns])
    rows = np.broadcast_to(drawn.at_rows(np.arange(drawn.n_rows)), drawn.donors.shape)
    kept = np.sort(np.random.default_rng(0).permutation(rows.shape[1])[:N_ROWS])
    return Draws(drawn.donors[:, kept], drawn.donors[:, kept], rows[:, kept], drawn.n_rows)


def _predict(
    inputs: Inputs, columns: Columns, draws: Draws, methods: set[str]
) -> list[Predictions]:
    """Responses before and after, from copies of the models: the run may be using its own."""
    assert draws.rows is not None
    parts, tested = inputs.scoring.outputs.parts, inputs.tested
    folds = (
        np.zeros(draws.rows.shape[1], dtype=int) if tested is None else tested.folds[draws.rows[0]]
    )
    places = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    pieces: tuple[list[Predictions], list[Predictions]] = [], []
    for own in places:
        outputs = parts[folds[own[0]]]
        baseline = Baseline(
            outputs.model.frozen(), inputs.table, dict.fromkeys(outputs.keys(methods), np.empty(0))
        )
        requests = [
            Request(each, draws.donors[:, own], draws.rows[:, own]) for each in ((), columns)
        ]
        for found, predictions in zip(pieces, Plain(baseline).predict(requests), strict=True):
            found.append(outputs.reader(methods)(predictions))
    return [
        {name: stitch([each[name] for each in own], places) for name in methods} for own in pieces
    ]


def _moves(old: Array, new: Array, targets: Targets) -> Array:
    """How far each row's prediction moved."""
    if targets.classes is None and old.dtype.kind in "fiu":
        return np.asarray(np.abs(new - old.astype(float)).reshape(len(old), -1).max(axis=1))
    return np.asarray((new != old).reshape(len(old), -1).any(axis=1), dtype=float)


def _telling(moves: Array, classes: Array) -> Indices:
    """The rows that moved most, and for contrast two that moved least. Classes take turns."""
    turn = pd.Series(moves).groupby([moves, classes]).cumcount().to_numpy()
    most = np.lexsort((turn, -moves))[: N_EXAMPLES - 2]
    least = np.lexsort((turn, moves))
    return np.concatenate([most, least[~np.isin(least, most)][:2]])


def _by_class(rise: Array, draws: Draws, targets: Targets) -> dict[str, float]:
    y, weights = draws.at_rows(targets.labels.y), targets.truth.weights
    shares = np.ones(y.shape) if weights is None else draws.at_rows(weights)
    return {
        str(label): float(np.average(rise[y == label], weights=shares[y == label]))
        for label in np.unique(y[shares > 0])
    }


def _cells(inputs: Inputs, columns: Columns, row: int) -> dict[str, str]:
    table: Table = inputs.table
    return {
        inputs.rows.header.labels[at]: _text(table.column(at).iloc[row])
        for at in columns[:N_COLUMNS]
    }


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return ", ".join(map(_text, value.ravel()[:N_COLUMNS]))
    if isinstance(value, bytes):  # how a table hands over cells that are arrays
        return "(array)"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)[:200]
