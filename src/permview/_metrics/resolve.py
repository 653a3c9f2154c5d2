"""From the user's ``scoring`` to measures, each in the fastest form that gives the same score."""

import inspect
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from permview._messages import nearest
from permview._metrics import stock
from permview._metrics.base import Measure, Unsuited
from permview._metrics.baseline import Baseline
from permview._metrics.catalogue import VECTORISED, perfect_score, wants_labels
from permview._metrics.custom import Metric
from permview._metrics.default import default_scoring, missing_y, own_score
from permview._metrics.output import Flips, Output
from permview._metrics.outputs import ModelError
from permview._metrics.scorers import Opaque, Replayed, Scorer

Scored = tuple[Measure, float]
"""A measure and its score on the untouched table."""


class _ScorerTypeError(TypeError, ValueError):
    """scikit-learn lets a scorer's TypeError through, and our other refusals are ValueErrors."""


def resolve(scoring: Any, baseline: Baseline) -> list[Scored]:
    """Raise, naming the metric, if it cannot score this model on this data."""
    scored = []
    for name, wanted in _named(default_scoring(baseline) if scoring is None else scoring).items():
        if not baseline.task.truth.known and _needs_y(wanted, baseline):
            raise missing_y()
        try:
            scored += _measures(name, wanted, baseline)
        except ModelError:
            raise
        except Exception as error:
            baseline.try_model()
            if not baseline.task.truth.known and stock.stock_name(wanted) != Output.scorer:
                raise missing_y() from error
            kind = _ScorerTypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"scoring={name!r} cannot be used here: {error}") from error
    for measure, score in scored:
        if not math.isfinite(score):
            raise ValueError(f"scoring={measure.name!r} is {score} on this data. Choose another.")
    return scored


def _needs_y(wanted: Any, baseline: Baseline) -> bool:
    """Whether the scorer compares with y. Comparing with None would raise no error of its own."""
    if name := stock.stock_name(wanted):
        return name != Output.scorer
    compared = []

    class Absent:
        __array_ufunc__ = None

        def __eq__(self, other: object) -> bool:
            compared.append(True)
            return False

    with suppress(Exception):
        table = baseline.table
        wanted(baseline.model.estimator, table.take(np.arange(table.n_rows)), Absent())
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
        names = [*get_scorer_names(), Output.scorer]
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
    own = stock.function_name(wanted)
    own = own if own.isidentifier() else "score"
    return stock.stock_name(wanted) or "neg_" * stock.is_loss(wanted) + own


def _measures(name: str, wanted: Any, baseline: Baseline) -> list[Scored]:
    standard, task = stock.stock_name(wanted), baseline.task
    if standard == Output.scorer:
        has_numbers = {"predict_proba", "decision_function", "amount"} & set(task.offered)
        output = (
            Output(task) if has_numbers else Flips(task, baseline.get(task.first_of("predict")))
        )
        return [_scored(output, name, baseline)]
    scorer = get_scorer(wanted)
    if not stock.is_made(scorer):
        return _callable(name, scorer, baseline)
    measure, score = _made(name, standard, scorer, baseline)
    measure.scorer, measure.sense = standard, "loss" if stock.is_loss(scorer) else "score"
    return [(measure, score)]


def _made(name: str, standard: str, scorer: Scorer, baseline: Baseline) -> Scored:
    """A scorer from ``make_scorer``, which needs nothing of the model but one response."""
    task = baseline.task
    replayed = Replayed(task, scorer, wants_labels(standard) or stock.reads_scores(scorer))
    if standard in VECTORISED and (fast := _vectorised(name, standard, replayed, baseline)):
        return fast
    if task.classes is None and not task.multilabel and stock.reads_scores(scorer):
        return _opaque(name, scorer, baseline)
    try:
        score = replayed.rehearse(baseline.get)
    except ValueError:  # a metric that refuses a function's scores may want its labels
        if standard or "predict_label" not in task.offered:
            raise
        replayed = Replayed(task, scorer, labels=True)
        score = replayed.rehearse(baseline.get)
    replayed.name = name
    replayed.try_subset(baseline.get)
    replayed.has_views &= standard != "neg_max_error"  # the jackknife fails for an extreme
    replayed.perfect = perfect_score(standard) if standard else 0 if stock.is_loss(scorer) else None
    return replayed, score


def _vectorised(name: str, standard: str, replayed: Replayed, baseline: Baseline) -> Scored | None:
    """The vectorised form, unless scikit-learn's scorer says something else on this data."""
    try:
        measure, score = _scored(VECTORISED[standard](baseline.task), name, baseline)
    except Unsuited:
        return None
    try:
        theirs = replayed.rehearse(baseline.get)
    except ValueError:  # it gives up on text labels and absent classes, where ours is still right
        return measure, score
    same = math.isnan(theirs) or math.isclose(score, theirs, rel_tol=1e-5, abs_tol=1e-6)
    return (measure, score) if same else None


def _callable(name: str, scorer: Scorer, baseline: Baseline) -> list[Scored]:
    rows = np.arange(baseline.table.n_rows)
    y, weights = baseline.task.truth.at(rows)
    real = None
    if baseline.target is None:
        real = scorer(baseline.model.estimator, baseline.table.take(rows), y, **weights)
    else:
        with suppress(Exception):  # the whole model would score every output, not the target
            real = Replayed(baseline.task, scorer).answer(baseline.get, None)
    if isinstance(real, Mapping):
        parts = {str(key): partial(_one_of, scorer, key) for key in real}
        return [each for key, part in parts.items() for each in _callable(key, part, baseline)]
    replayed = Replayed(
        baseline.task, type(baseline.model.estimator).score if _is_own(scorer, baseline) else scorer
    )
    replayed.name = name
    try:
        score = replayed.rehearse(baseline.get)
    except Exception:  # it looked at X, or at more of the model than its predictions
        return [_opaque(name, scorer, baseline, real)]
    if real is not None and not (replayed.methods and math.isclose(score, real, rel_tol=1e-12)):
        return [_opaque(name, scorer, baseline, real)]
    replayed.try_subset(baseline.get)
    return [(replayed, score)]


def _is_own(scorer: Scorer, baseline: Baseline) -> bool:
    return scorer is own_score and hasattr(type(baseline.model.estimator), "score")


def _one_of(scorer: Scorer, key: Any, *arguments: Any, **weights: Any) -> Any:
    return scorer(*arguments, **weights)[key]


def _opaque(name: str, scorer: Scorer, baseline: Baseline, score: Any = None) -> Scored:
    if baseline.target is not None:
        raise ValueError("it needs the whole model, so target= cannot apply; use a permview.Metric")
    measure = Opaque(baseline.task, scorer)
    measure.name = name
    if score is None:
        X = baseline.table.take(np.arange(baseline.table.n_rows))
        score = measure.ask(baseline.model.estimator, X, None)
    return measure, float(score)


def _scored(measure: Measure, name: str, baseline: Baseline) -> Scored:
    measure.name = name
    return measure, measure.score({method: baseline.get(method) for method in measure.methods})
