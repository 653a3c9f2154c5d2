"""What ``scoring="auto"`` and ``scoring=None`` mean for a given model."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import d2_tweedie_score, get_scorer, get_scorer_names, make_scorer

from permview._adapters.models.wrappers import LIBRARIES, layers, predicts_likeliest
from permview._base.types import Array, Indices
from permview._metrics.base import Unsuited
from permview._metrics.labels import Accuracy
from permview._metrics.outputs.functions import are_probabilities
from permview._metrics.outputs.responses import Outputs
from permview._metrics.probabilities import D2Brier


def prefers_brier(outputs: Outputs) -> bool:
    """Whether "auto" is D² Brier. If not, it is `default_scoring`."""
    keeps_scorer = outputs.target is None and _has_search_scorer(outputs.model.estimator)
    return not keeps_scorer and gives_probabilities(outputs)


def gives_probabilities(outputs: Outputs) -> bool:
    """Whether the model gives them, and D² Brier can score them against this y."""
    targets = outputs.targets
    if "predict_proba" not in targets.offered or not targets.truth.known:
        return False
    try:
        D2Brier(targets)
        return all(
            are_probabilities(part.calls, part.responses["predict_proba"]) for part in outputs.parts
        )
    except (Unsuited, ValueError):  # such as a y of one class, or of one that the model lacks
        return False


def expected_name(model: Any) -> str:
    """What "auto" will most likely be, before the model is fitted."""
    if not is_classifier(model):
        return "r2"
    is_brier = hasattr(model, "predict_proba") and not _has_search_scorer(model)
    return D2Brier.scorer if is_brier else "accuracy"


def unshuffled_own_score(outputs: Outputs, folds: Indices | None) -> tuple[str, float]:
    """The name and value of a classifier's `default_scoring`, from one more prediction at most."""
    wanted = default_scoring(outputs.parts[0])
    if wanted == "accuracy":
        metric = Accuracy(outputs.targets)
        return wanted, metric.score({name: _labels(outputs, name) for name in metric.methods})
    folds = np.zeros(outputs.table.n_rows, int) if folds is None else folds
    scores = []
    for number, part in enumerate(outputs.parts):
        rows = np.flatnonzero(folds == number)
        y, weights = part.given_truth.at(rows)
        scores.append(own_score(part.model.estimator, part.table.take(rows), y, **weights))
    name = wanted if isinstance(wanted, str) else "score"
    return name, float(np.average(scores, weights=np.bincount(folds)))


def _labels(outputs: Outputs, response: str) -> Array:
    """From the probabilities, which are there already, if they are sure to tell."""
    classes, models = outputs.targets.classes, (each.model.estimator for each in outputs.parts)
    if outputs.target is None and classes is not None and all(map(predicts_likeliest, models)):
        return np.asarray(classes[outputs.get("predict_proba").argmax(axis=1)])
    return outputs.get(response)


def _has_search_scorer(estimator: Any) -> bool:
    """Whether it is or holds a search that was told how to score."""
    return any(
        getattr(each, "scoring", None) is not None
        for each in layers(estimator)
        if hasattr(each, "best_estimator_") or hasattr(each, "error_score")
    )


def default_scoring(outputs: Outputs) -> Any:
    """A scorer's name where the model's own ``score`` is known to be that; else `own_score`."""
    estimator = outputs.model.estimator
    if outputs.target is not None or not outputs.model.offers("score"):
        return _infer(outputs)
    if not outputs.targets.truth.known:
        return own_score
    for inner in layers(estimator):
        if not (_library(inner) and (hasattr(inner, "steps") or hasattr(inner, "best_estimator_"))):
            break
        if getattr(inner, "scoring", None) is not None:  # a search scores as it was told to
            name, scorer = _search_scorer(inner)
            if inner is estimator or _agrees(outputs, scorer):
                return {name: scorer} if name else scorer
            return own_score
    score = inspect.getattr_static(inner, "score", None)
    if score is ClassifierMixin.score:
        return "accuracy"
    if score is RegressorMixin.score:
        return "r2"
    outputs.try_model()
    if _library(inner):
        powers = {"PoissonRegressor": 1, "GammaRegressor": 2}
        if (power := getattr(inner, "power", powers.get(type(inner).__name__))) is not None:
            explained = make_scorer(d2_tweedie_score, power=power)
            if _agrees(outputs, explained):
                return {"score": explained}
        told = getattr(inner, "scoring", None)
        named = [told] if isinstance(told, str) and told in get_scorer_names() else []
        for name in (*named, "r2" if outputs.targets.classes is None else "accuracy"):
            if _agrees(outputs, get_scorer(name)):
                return name
    return own_score


def own_score(model: Any, X: Any, y: Any, **weights: Any) -> Any:
    return model.score(X, **weights) if y is None else model.score(X, y, **weights)


def one_of(scorer: Any, key: Any, *arguments: Any, **weights: Any) -> Any:
    """One score of a scorer that returns a dict."""
    return scorer(*arguments, **weights)[key]


def _search_scorer(search: Any) -> tuple[str, Any]:
    """The scorer that chose the search's model, and a name for it if it has none of its own."""
    if not getattr(search, "multimetric_", False):
        return "", search.scorer_
    if not isinstance(search.refit, str):
        raise ValueError(
            "model is a search with several metrics, and its refit names none of them. Pass "
            "scoring= with the one to measure."
        )
    if isinstance(search.scorer_, dict):
        return "", search.scorer_[search.refit]
    return search.refit, partial(one_of, search.scorer_, search.refit)


def missing_y() -> TypeError:
    return TypeError(
        "y is missing. Pass the true labels, or scoring='prediction' to measure how far "
        "the predictions move."
    )


def _library(estimator: Any) -> bool:
    """Whether ``score`` is a library's, which a spot check can identify, and not the user's."""
    owner = next((kind for kind in type(estimator).__mro__ if "score" in vars(kind)), None)
    return owner is not None and owner.__module__.partition(".")[0] in LIBRARIES


def _agrees(outputs: Outputs, scorer: Any) -> bool:
    """Whether `scorer` equals the model's ``score`` on a small sample with some wrong labels."""
    estimator, table = outputs.model.estimator, outputs.table
    rng = np.random.default_rng(0)
    rows = rng.integers(table.n_rows, size=67)
    labelled = np.where(rng.random(len(rows)) < 0.5, rows, rng.permutation(rows))
    y, _ = outputs.targets.truth.at(labelled)
    try:
        own = estimator.score(table.take(rows), y)
        return bool(np.isclose(own, scorer(estimator, table.take(rows), y), rtol=1e-9))
    except Exception:  # then they are not the same metric; a real fault shows when it is used
        return False


def _infer(outputs: Outputs) -> str:
    targets = outputs.targets
    y = targets.truth.y
    if not targets.truth.known:
        raise missing_y()
    if y.dtype.names:
        raise ValueError(
            "y has several fields, as a survival target does, so no metric is the obvious one. "
            "Pass scoring=permview.Metric(fn), with a function of (y_true, y_pred)."
        )
    if targets.classes is not None or targets.multilabel or y.dtype.kind not in "fiu":
        return "accuracy"
    predicted = outputs.get(targets.first_of("predict"))
    if any(each.dtype.kind == "f" and (each != each.round()).any() for each in (y, predicted)):
        return "r2"
    if outputs.target is not None and outputs.model.offers("score"):
        return "accuracy" if hasattr(outputs.model.estimator, "classes_") else "r2"
    raise ValueError(
        "model has no score method, and whole numbers could be classes or amounts. "
        "Pass scoring='accuracy' or scoring='r2', or another metric."
    )
