"""From a pipeline, search or other wrapper to the model inside it."""

from typing import Any

_INNER = {
    "FrozenEstimator": "estimator",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "TransformedTargetRegressor": "regressor_",
}


def is_a(model: Any, *class_names: str) -> bool:
    """`isinstance` by name, so that no library has to be imported to ask."""
    return any(cls.__name__ in class_names for cls in type(model).__mro__)


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The transformers that X passes through, and the model that then sees it."""
    if is_a(model, "Pipeline"):
        *first, last = (step for _, step in model.steps)
        steps, final = unwrap(last)
        return [step for step in first if transforms(step)] + steps, final
    if is_a(model, "RFE"):
        steps, final = unwrap(model.estimator_)
        return [model, *steps], final
    inner = next((name for cls, name in _INNER.items() if is_a(model, cls)), "best_estimator_")
    return unwrap(getattr(model, inner)) if hasattr(model, inner) else ([], model)


def transforms(step: Any) -> bool:
    """False for "passthrough", None, and samplers, which act only while fitting."""
    return hasattr(step, "transform")
