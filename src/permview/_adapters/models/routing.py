"""How an argument of ``fit`` reaches the model inside a pipeline or another wrapper."""

import inspect
from typing import Any

from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from permview._adapters.models.clones import fitted_member, members, parts
from permview._adapters.models.wrappers import is_a

WEIGHTS = "sample_weight"
_FORWARDING = {
    "BaseSearchCV": "estimator",
    "GridSearchCV": "estimator",
    "RandomizedSearchCV": "estimator",
    "HalvingGridSearchCV": "estimator",
    "HalvingRandomSearchCV": "estimator",
    "CalibratedClassifierCV": "estimator",
    "TransformedTargetRegressor": "regressor",
    "MultiOutputClassifier": "estimator",
    "MultiOutputRegressor": "estimator",
}
"""Wrappers that hand their ``fit``'s keywords to a member even without metadata routing."""
_ENSEMBLES = ("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor")


def receiver(model: Any) -> tuple[str, Any]:
    """The estimator that gets the keywords of ``model.fit``, and the prefix that they need."""
    if is_a(model, "Pipeline"):
        name, last = model.steps[-1]
        prefix, inner = receiver(last)
        return f"{name}__{prefix}", inner
    name = next((name for kind, name in _FORWARDING.items() if is_a(model, kind)), None)
    name = "estimator" if type(model).__name__ == "RFE" else name
    return receiver(fitted_member(model, name)) if name in members(model) else ("", model)


def weight_keywords(model: Any) -> list[str]:
    """The keywords under which ``model.fit`` takes weights, with metadata routing off."""
    prefix, inner = receiver(model)
    is_ensemble = is_a(inner, *_ENSEMBLES)
    if is_ensemble and not all(map(_takes_weights, members(inner).values())):
        return []
    is_default = is_a(inner, "TransformedTargetRegressor")  # it then makes a LinearRegression
    if not (is_ensemble or is_default or _takes_weights(inner)) or _resamples(model):
        return []
    calibrates = prefix and is_a(model, "CalibratedClassifierCV")
    return [prefix + WEIGHTS, *([WEIGHTS] if calibrates else [])]


def can_learn_weights(model: Any) -> bool:
    """Whether every predictor inside takes weights, and no step resamples the rows before it."""
    predictors = [part for part in parts(model) if hasattr(part, "predict") and not members(part)]
    return bool(predictors) and all(map(_takes_weights, predictors)) and not _resamples(model)


def request_weights(model: Any) -> None:
    """Have the predictors inside ask for weights, and no other step. Routing must be on."""
    for part in parts(model):
        for method in ("fit", "score"):
            setter = getattr(part, f"set_{method}_request", None)
            if setter and WEIGHTS in inspect.signature(setter).parameters:
                setter(sample_weight=hasattr(part, "predict"))


def is_router(model: Any) -> bool:
    """Whether it hands metadata on to other estimators when metadata routing is on."""
    return bool(members(model)) and isinstance(get_routing_for_object(model), MetadataRouter)


def wants_weights(model: Any) -> bool:
    """With metadata routing on: whether weights were asked for, or nothing was said of them.

    In the second case a wrapper's ``fit`` refuses them, and asks the user to say.
    """
    if is_router(model) and get_routing_for_object(model).consumes("fit", [WEIGHTS]):
        return True
    takers = [part for part in parts(model) if _takes_weights(part) and not members(part)]
    requests = (get_routing_for_object(part) for part in takers)
    return any(
        isinstance(each, MetadataRouter) or each.fit.requests.get(WEIGHTS) in (None, True)
        for each in requests
    )


def accepts(model: Any, keyword: str) -> bool:
    parameters = inspect.signature(model.fit).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _takes_weights(model: Any) -> bool:
    return bool(has_fit_parameter(model, WEIGHTS))


def _resamples(model: Any) -> bool:
    """After a sampler such as SMOTE, the rows no longer match their weights."""
    return any(hasattr(part, "fit_resample") and not members(part) for part in parts(model))
