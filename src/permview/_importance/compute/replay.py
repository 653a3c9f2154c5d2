"""One repeat of one feature, done again with the real model so that it can be shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Columns, Floats, Indices, Predictions
from permview._importance.methods import Plan
from permview._inputs import Inputs
from permview._metrics.base import BoundMetric, Losses, RowMetric
from permview._metrics.labels import by_class_metric
from permview._metrics.outputs.folds import OutOfFold
from permview._metrics.probabilities import class_codes
from permview._predict.base import Baseline, Evaluator, Request
from permview._predict.folds import ByFold, Fold
from permview._predict.plain import Plain

CLASS_REPEATS, CLASS_ROWS = 5, 2_000
"""The importance by class is a mean over so many repeats, on at most so many rows."""
WHOLE_TABLE = 8
"""Up to this many rows are all shown."""
N_EXAMPLES = 6


class Sums(NamedTuple):
    """The parts of a score that is ``perfect - total / divisor``. Axis 0 is before and after."""

    by_row: Floats
    totals: Floats
    divisor: float
    perfect: float


@dataclass(frozen=True)
class Repeat:
    """Arrays run over the scored rows. Pairs hold the state before and after the shuffle."""

    rows: Indices
    donors: Indices
    truth: Array | None
    prediction_name: str
    predictions: tuple[Array, Array]
    n_flipped: int | None
    """How many predicted classes changed, if the model predicts classes."""
    scores: tuple[float, float]
    importance: float
    sums: Sums | None

    @property
    def moves(self) -> Floats:
        """How far each row's prediction moved. A label moves by 1 or not at all."""
        old, new = (each.reshape(len(each), -1) for each in self.predictions)
        if old.dtype.kind != "f":
            return np.asarray((new != old).any(axis=1), dtype=float)
        moves = np.abs(new - old).max(axis=1)
        return np.where(moves > 1e-12 * np.abs(old).max(), moves, 0)

    def examples(self) -> Indices:
        """A few rows that hand their values to each other, around the one that moved most."""
        if len(self.rows) <= WHOLE_TABLE:
            return np.arange(len(self.rows))
        places = {row: at for at, row in enumerate(self.rows.tolist())}
        chosen: list[int] = []
        for start in np.argsort(-self.moves, kind="stable")[:N_EXAMPLES].tolist():
            at = start
            while at is not None and at not in chosen and len(chosen) < N_EXAMPLES:
                chosen.append(at)
                at = places.get(int(self.donors[at]))
        return np.sort(chosen)


class Replay:
    """Shuffles `columns` as the run does, for copies of the models: the run may use its own."""

    def __init__(self, inputs: Inputs, columns: Columns, metric: BoundMetric) -> None:
        self._inputs, self._columns, self._metric = inputs, columns, metric
        self._targets = targets = inputs.scoring.outputs.targets
        self._label = targets.first_of("predict_label", "predict", *targets.offered)
        self._by_class = by_class_metric(metric) if targets.truth.known else None
        of_classes = self._by_class.methods if self._by_class else ()
        responses = list(dict.fromkeys([self._label, *metric.methods, *of_classes]))
        self._evaluator = _plain(inputs, responses, [metric] if metric.needs_model else [])
        self._read = inputs.scoring.outputs.reader(responses)

    def draws(self, repeats: range) -> Draws:
        return self._inputs.shuffler.fork().draw(repeats, [self._columns])[0]

    def repeat(self, draws: Draws) -> Repeat:
        """`draws` holds one repeat."""
        metric, targets, kind = self._metric, self._targets, self._inputs.options.kind
        both = self._predict(draws)
        before, after = (metric.losses(each, draws) for each in both)
        rise, scale = metric.rise(after, before, draws), metric.scale(draws).whole[0]
        if metric.is_size:
            importance = np.average(np.abs(rise.rows[0]), weights=metric.weights)
        else:
            importance = rise.whole[0] / metric.denominator(kind, before, draws).whole[0]
        rows, is_classifier = draws.at_rows(np.arange(draws.n_rows))[0], self._has_classes
        (name, old), (_, new) = (self._shown(each, rows) for each in both)
        flips = (both[0][self._label] != both[1][self._label]).reshape(len(rows), -1).any(axis=1)
        return Repeat(
            rows=rows,
            donors=draws.donors[0],
            truth=self._named(targets.labels.y[rows]) if targets.truth.known else None,
            prediction_name=name,
            predictions=(old, new),
            n_flipped=int(flips.sum()) if is_classifier else None,
            scores=(metric.top - before.whole[0] / scale, metric.top - after.whole[0] / scale),
            importance=float(importance) + (kind == "ratio"),
            sums=_sums(metric, before, after, draws),
        )

    def by_class(self) -> tuple[str, dict[str, float]]:
        """A metric's name, and its rise in loss among the rows of each true class."""
        if (metric := self._by_class) is None:
            return "", {}
        draws = _thinned(self.draws(range(CLASS_REPEATS)))
        before, after = (metric.losses(each, draws).rows for each in self._predict(draws))
        y, weights = self._named(draws.at_rows(self._targets.labels.y)), self._targets.truth.weights
        shares = np.ones(y.shape) if weights is None else draws.at_rows(weights)
        drops = {
            str(label): float(np.average((after - before)[y == label], weights=shares[y == label]))
            for label in np.unique(y[shares > 0])
        }
        # These are the rows' own losses: D² is not defined within one class.
        return re.sub("^(neg|d2)_", "", metric.scorer or metric.name), drops

    @property
    def _has_classes(self) -> bool:
        return self._targets.classes is not None

    def _named(self, labels: Array) -> Array:
        """With ``target``, the metrics know its class as 1 and the rest as 0."""
        _, target = self._inputs.scoring.outputs.chosen
        if target is None or not self._has_classes:
            return labels
        return np.where(labels == 1, str(target), f"not {target}")

    def _predict(self, draws: Draws) -> list[Predictions]:
        requests = [Request(each, draws.donors, draws.rows) for each in ((), self._columns)]
        return [self._read(each) for each in self._evaluator.predict(requests)]

    def _shown(self, responses: Predictions, rows: Indices) -> tuple[str, Array]:
        """What the metric reads of each row's prediction, under a name."""
        response, classes = next(iter(self._metric.methods), self._label), self._targets.classes
        values = responses[response][0]
        if response == "decision_function":
            return "Decision value", values
        if response != "predict_proba":
            return "Prediction", self._named(values).astype(object) if self._has_classes else values
        if classes is not None and values.shape[1:] == (2,):
            return f"P({self._named(classes)[1]})", values[:, 1]
        if (
            self._by_class
            and classes is not None
            and np.isin(self._targets.labels.y, classes).all()
        ):
            return "P(true class)", values[np.arange(len(rows)), class_codes(self._targets)[rows]]
        return "Probabilities", values


def can_replay(plan: Plan) -> bool:
    """Whether the method shuffles one feature, and the model has predictions to show."""
    has_predictions = bool(plan.inputs.scoring.outputs.targets.offered)
    return has_predictions and not (plan.description.pairs or plan.description.refits)


def rotation(n_rows: int, step: int) -> Draws:
    """The values move down by `step` rows. Over all steps, each row gets each value once."""
    donors = np.roll(np.arange(n_rows), step)[None]
    return Draws(donors, donors, None, n_rows)


def _plain(inputs: Inputs, responses: Sequence[str], scorers: Sequence[BoundMetric]) -> Evaluator:
    def of(part: Any) -> Plain:
        keys = dict.fromkeys(part.keys(responses), np.empty(0))
        return Plain(Baseline(part.model.frozen(), inputs.table, keys), scorers)

    outputs = inputs.scoring.outputs
    if not isinstance(outputs, OutOfFold):
        return of(outputs)
    folds = [Fold(of(part), part.reader(responses)) for part in outputs.parts]
    return ByFold(folds, outputs.folds, responses)


def _thinned(draws: Draws) -> Draws:
    rows = np.broadcast_to(draws.at_rows(np.arange(draws.n_rows)), draws.donors.shape)
    kept = np.sort(np.random.default_rng(0).permutation(rows.shape[1])[:CLASS_ROWS])
    return Draws(draws.donors[:, kept], draws.donors[:, kept], rows[:, kept], draws.n_rows)


def _sums(metric: BoundMetric, before: Losses, after: Losses, draws: Draws) -> Sums | None:
    if not (isinstance(metric, RowMetric) and metric.is_score):
        return None
    unit = metric.squared_unit or 1.0  # R² keeps its squared errors in units of the variance
    by_row = np.concatenate([before.rows, after.rows]) / unit
    totals = np.concatenate([before.whole, after.whole]) / unit
    return Sums(by_row, totals, float(metric.scale(draws).whole[0]) / unit, metric.perfect)
