"""What the user could change so that a long run takes a faster path."""

from typing import Any

from permview._adapters.models import FunctionModel, Model
from permview._base.errors import Obstacle
from permview._predict.base import Workload

LONG_SECONDS = 10
"""A shorter run is not worth a change."""

_REMEDIES: dict[Obstacle, str] = {
    "scorer": "The score comes from code that takes the model and X, so each shuffle "
    "needs a whole table. If it uses only predictions, pass a metric's name as scoring=, or "
    "permview.Metric(fn) with a function of (y_true, y_pred).",
    "numba": "The fast path for this model needs numba, which could not be "
    "loaded. Run pip install --upgrade numba, and restart Python.",
    "column_order": "The fast path needs the columns of X in the order of the fit. "
    "Pass X[model.feature_names_in_].",
    "other_columns": "The fast path needs just the columns of the fit, "
    "in their order. Drop any others from X, and reorder the rest.",
    "subclass": "A subclass, or a model with a replaced method, cannot take its "
    "library's fast path. If it predicts as the library's own class does, use that class.",
}
_FUNCTION = (
    "A function hides the model inside it, so no fast path can run. If it only calls a fitted "
    "estimator, pass the estimator itself, and choose its output with scoring= or target=."
)


def advise(model: Model, workload: Workload, kind: str, obstacles: frozenset[Obstacle]) -> str:
    """One or two sentences, or none if the run is short or the user can do nothing."""
    if workload.predict_seconds * len(workload.features) * workload.n_repeats < LONG_SECONDS:
        return ""
    if found := next((advice for cause, advice in _REMEDIES.items() if cause in obstacles), ""):
        return found
    is_function = isinstance(model, FunctionModel) and kind == "batched"
    return _FUNCTION if is_function and _calls_an_estimator(model.estimator, model.owner) else ""


def _calls_an_estimator(function: Any, owner: Any) -> bool:
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    calls = not {"predict", "predict_proba", "decision_function"}.isdisjoint(names)
    return hasattr(owner, "get_params") if owner is not None else calls
