"""From the user's ``scoring`` to metrics, each in the fastest form that gives the same score."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from permview._adapters.models.rankers import Ranking
from permview._base.errors import nearest
from permview._base.types import Indices
from permview._metrics import recognise
from permview._metrics.base import BoundMetric, Targets, Unsuited
from permview._metrics.catalogue import perfect_score, vectorised_form, wants_labels
from permview._metrics.custom import Metric
from permview._metrics.default import missing_y, one_of, own_score
from permview._metrics.outputs import ModelError
from permview._metrics.outputs.responses import Outputs
from permview._metrics.prediction import LabelChanges, Prediction
from permview._metrics.probabilities import D2Brier
from permview._metrics.queries import PerQuery
from permview._metrics.scorers import Opaque, Replayed, Scorer


class _ScorerTypeError(TypeError, ValueError):
    """scikit-learn lets a scorer's TypeError through, and our other refusals are ValueErrors."""


def resolve(scoring: Any, outputs: Outputs) -> list[BoundMetric]:
    """Raise, naming the metric, if it cannot score this model on this data."""
    metrics = []
    for name, wanted in _named(scoring).items():
        if not outputs.targets.truth.known and _needs_y(wanted, outputs):
            raise missing_y()
        try:
            metrics += _metrics(name, wanted, outputs)
        except ModelError:
            raise
        except Exception as error:
            outputs.try_model()
            if (
                not outputs.targets.truth.known
                and recognise.known_name(wanted) != Prediction.scorer
            ):
                raise missing_y() from error
            kind = _ScorerTypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"scoring={name!r} cannot be used here: {error}") from error
    for metric in metrics:
        if not math.isfinite(score := metric.baseline):
            raise ValueError(f"scoring={metric.name!r} is {score} on this data. Choose another.")
    return metrics


def per_query(ranking: Ranking, queries: Indices | None, outputs: Outputs) -> BoundMetric:
    """The default metric of a ranker."""
    if not outputs.targets.truth.known:
        raise missing_y()
    if queries is None:
        raise ValueError(
            "model is a ranker, and the queries are missing. Pass clusters= with each row's "
            "query, or give X a column named 'qid'."
        )
    metric = PerQuery(outputs.targets, ranking, queries)
    return _scored(metric, metric.name, outputs)


def metric_names(scoring: Any) -> list[str]:
    """The labels that the metrics will have. Raise if `scoring` is not valid for any model."""
    return list(_named(scoring))


def _needs_y(wanted: Any, outputs: Outputs) -> bool:
    """Whether the scorer compares with y. Comparing with None would raise no error of its own."""
    if name := recognise.known_name(wanted):
        return name != Prediction.scorer
    compared = []

    class Absent:
        __array_ufunc__ = None

        def __eq__(self, other: object) -> bool:
            compared.append(True)
            return False

    with suppress(Exception):
        table = outputs.table
        wanted(outputs.model.estimator, table.take(np.arange(table.n_rows)), Absent())
    return bool(compared)


def is_several(scoring: Any) -> bool:
    """Whether `scoring` is a collection of metrics, even if of only one."""
    return isinstance(scoring, Collection) and not isinstance(scoring, str)


def _named(scoring: Any) -> dict[str, Any]:
    if isinstance(scoring, Mapping):
        return {str(name): _checked(each) for name, each in scoring.items()} or _named([])
    if isinstance(scoring, set):
        scoring = sorted(scoring, key=str)
    listed = list(scoring) if is_several(scoring) else [scoring]
    named = {_name(each): each for each in map(_checked, listed)}
    if not named or len(named) < len(listed):
        raise ValueError("scoring needs at least one metric, each with its own name. Use a dict.")
    return named


def _checked(wanted: Any) -> Any:
    """A scorer's name or a scorer."""
    if isinstance(wanted, str):
        names = sorted({*get_scorer_names(), Prediction.scorer, D2Brier.scorer})
        if wanted not in names:
            hint = nearest(_SHORT_NAMES.get(wanted.lower(), wanted), names)
            raise ValueError(f"scoring: there is no scorer {wanted!r}. {hint}")
        return wanted
    if isinstance(wanted, Metric):
        fn = wanted.fn
        if not hasattr(fn, "__name__"):
            fn = partial(fn)
            fn.__name__ = "metric"  # type: ignore[attr-defined]
        return make_scorer(
            fn, greater_is_better=wanted.greater_is_better, response_method=wanted.response
        )
    if not callable(wanted):
        raise TypeError(f"scoring must be a name, a scorer or a permview.Metric, not {wanted!r}.")
    if inspect.isfunction(wanted) and not _takes_three(wanted):
        raise TypeError(
            f"scoring: a scorer takes (model, X, y). For a function of (y_true, y_pred), "
            f"pass permview.Metric({wanted.__name__}, greater_is_better=...)."
        )
    return wanted


_SHORT_NAMES = {
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "auc": "roc_auc",
    "brier": "neg_brier_score",
}


def _takes_three(function: Any) -> bool:
    signature = inspect.signature(function)
    try:
        signature.bind_partial(None, None, None)
    except TypeError:
        return False
    return "y_true" not in signature.parameters or len(signature.parameters) == 3


def _name(wanted: Any) -> str:
    if wanted is own_score:
        return "score"
    own = recognise.function_name(wanted)
    own = own if own.isidentifier() else "score"
    return recognise.known_name(wanted) or "neg_" * recognise.is_loss(wanted) + own


def _metrics(name: str, wanted: Any, outputs: Outputs) -> list[BoundMetric]:
    standard, targets = recognise.known_name(wanted), outputs.targets
    if standard == Prediction.scorer:
        has_numbers = {"predict_proba", "decision_function", "amount"} & set(targets.offered)
        output = (
            Prediction(targets)
            if has_numbers
            else LabelChanges(targets, outputs.get(targets.first_of("predict")))
        )
        return [_scored(output, name, outputs)]
    if standard == D2Brier.scorer and not targets.multilabel:  # scikit-learn 1.6 lacks it
        return [_scored(D2Brier(targets), name, outputs)]
    scorer = get_scorer(wanted)
    if not recognise.is_from_make_scorer(scorer):
        return _callable(name, scorer, outputs)
    metric = _from_make_scorer(name, standard, scorer, outputs)
    metric.scorer, metric.sense = standard, "loss" if recognise.is_loss(wanted) else "score"
    return [metric]


def _from_make_scorer(name: str, standard: str, scorer: Scorer, outputs: Outputs) -> BoundMetric:
    """A scorer from ``make_scorer``, which needs nothing of the model but one response."""
    targets = outputs.targets
    replayed = Replayed(targets, scorer, wants_labels(standard) or recognise.reads_scores(scorer))
    form = vectorised_form(standard, scorer)
    if form and (fast := _vectorised(name, form, replayed, outputs)):
        return fast
    if targets.classes is None and not targets.multilabel and recognise.reads_scores(scorer):
        return _opaque(name, scorer, outputs)
    try:
        score = replayed.try_out(outputs.get)
    except ValueError:  # a metric that refuses a function's scores may want its labels
        if standard or "predict_label" not in targets.offered:
            raise
        replayed = Replayed(targets, scorer, labels=True)
        score = replayed.try_out(outputs.get)
    replayed.name, replayed.baseline = name, score
    replayed.examine(outputs)
    if standard == "neg_max_error":  # the jackknife fails for an extreme
        replayed.splits = None
        replayed.why_whole = "depends on a single row. Use a mean or a quantile of the errors"
    replayed.perfect = (
        perfect_score(standard) if standard else 0 if recognise.is_loss(scorer) else None
    )
    return replayed


def _vectorised(
    name: str, form: Callable[[Targets], BoundMetric], replayed: Replayed, outputs: Outputs
) -> BoundMetric | None:
    """The vectorised form, unless scikit-learn's scorer says something else on this data."""
    try:
        metric = _scored(form(outputs.targets), name, outputs)
    except Unsuited:
        return None
    try:
        theirs = replayed.try_out(outputs.get)
    except ValueError:  # it gives up on text labels and absent classes, where ours is still right
        return metric
    same = not math.isfinite(theirs) or math.isclose(
        metric.baseline, theirs, rel_tol=1e-5, abs_tol=1e-6
    )
    return metric if same else None


def _callable(name: str, scorer: Scorer, outputs: Outputs) -> list[BoundMetric]:
    rows = np.arange(outputs.table.n_rows)
    y, weights = outputs.targets.truth.at(rows)
    real = None
    if outputs.target is None:
        real = scorer(outputs.model.estimator, outputs.table.take(rows), y, **weights)
    else:
        with suppress(Exception):  # the whole model would score every output, not the target
            real = Replayed(outputs.targets, scorer).call(outputs.get, None)
    if isinstance(real, Mapping):
        parts = {str(key): partial(one_of, scorer, key) for key in real}
        return [each for key, part in parts.items() for each in _callable(key, part, outputs)]
    replayed = Replayed(
        outputs.targets, type(outputs.model.estimator).score if _is_own(scorer, outputs) else scorer
    )
    replayed.name = name
    try:
        score = replayed.try_out(outputs.get)
    except Exception:  # it looked at X, or at more of the model than its predictions
        return [_opaque(name, scorer, outputs, real)]
    if real is not None and not (replayed.methods and math.isclose(score, real, rel_tol=1e-12)):
        return [_opaque(name, scorer, outputs, real)]
    replayed.baseline = score
    replayed.examine(outputs)
    return [replayed]


def _is_own(scorer: Scorer, outputs: Outputs) -> bool:
    return scorer is own_score and hasattr(type(outputs.model.estimator), "score")


def _opaque(name: str, scorer: Scorer, outputs: Outputs, score: Any = None) -> BoundMetric:
    if outputs.target is not None:
        raise ValueError("it needs the whole model, so target= cannot apply; use a permview.Metric")
    metric = Opaque(outputs.targets, scorer)
    metric.name = name
    if score is None:
        X = outputs.table.take(np.arange(outputs.table.n_rows))
        score = metric.ask(outputs.model.estimator, X, None)
    metric.baseline = float(score)
    metric.examine(outputs)
    return metric


def _scored(metric: BoundMetric, name: str, outputs: Outputs) -> BoundMetric:
    metric.name = name
    metric.baseline = metric.score({method: outputs.get(method) for method in metric.methods})
    return metric
