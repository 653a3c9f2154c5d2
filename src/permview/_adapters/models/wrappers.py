"""Recognises a library's models, and finds the model inside a pipeline, search or other wrapper."""

from collections.abc import Iterable, Iterator
from typing import Any

from permview._base.errors import Unsupported

LIBRARIES = ("sklearn", "xgboost", "lightgbm", "catboost", "imblearn")
"""Their models are known to keep to scikit-learn's conventions."""
_METHODS = ("predict", "predict_proba", "decision_function", "transform")
_PIPELINES = ("sklearn.Pipeline", "imblearn.Pipeline")
_STOCK = """DecisionTreeClassifier ExtraTreesClassifier GaussianNB GradientBoostingClassifier
HistGradientBoostingClassifier LinearDiscriminantAnalysis LogisticRegression MLPClassifier
RandomForestClassifier"""
_LIKELIEST = ["lightgbm.LGBMClassifier", *(f"sklearn.{name}" for name in _STOCK.split())]
_INNER = {
    "FrozenEstimator": "estimator",
    "FixedThresholdClassifier": "estimator_",
    "RFE": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "TransformedTargetRegressor": "regressor_",
}


def is_a(model: Any, *class_names: str) -> bool:
    """`isinstance` by name, so that no library has to be imported to ask."""
    return any(cls.__name__ in class_names for cls in type(model).__mro__)


def is_from_library(model: Any) -> bool:
    return type(model).__module__.partition(".")[0] in LIBRARIES


def known_name(model: Any, names: Iterable[str]) -> str | None:
    """Which of `names`, such as "sklearn.Ridge", the model is. A subclass of one is refused."""
    lineage, known = [class_name(kind) for kind in type(model).__mro__], set(names)
    name = next((name for name in lineage if name in known), None)
    if name and (name != lineage[0] or is_patched(model)):
        raise Unsupported(f"this {type(model).__name__} may not predict as {name} does", "subclass")
    return name


def is_patched(model: Any) -> bool:
    return any(method in getattr(model, "__dict__", ()) for method in _METHODS)


def layers(model: Any) -> Iterator[Any]:
    """The model, the one inside it, and so on."""
    yield model
    inner = next((name for cls, name in _INNER.items() if is_a(model, cls)), "best_estimator_")
    if is_a(model, "Pipeline"):
        yield from layers(model.steps[-1][1])
    elif hasattr(model, inner):
        yield from layers(getattr(model, inner))


def unwrap(model: Any) -> Any:
    """The model behind any searches, and other wrappers that are sure only to pass calls on."""
    return next((layer for layer in layers(model) if not _passes_on(layer)), model)


def chain(model: Any) -> list[Any]:
    """The steps that are sure to act when the model predicts, with nested pipelines laid flat."""
    model = unwrap(model)
    if known_name(model, _PIPELINES) is None:
        return [model] if _is_step(model) else []
    return [each for step in (*_transformers(model), model.steps[-1][1]) for each in chain(step)]


def predicts_likeliest(model: Any) -> bool:
    """Whether its label is sure to be the first class with the highest ``predict_proba``."""
    try:
        return known_name(chain(model)[-1], _LIKELIEST) is not None
    except (IndexError, Unsupported):
        return False


def take_apart(model: Any) -> tuple[list[Any], Any]:
    """The transformers that X passes through, and the innermost model, whatever wraps it."""
    steps = []
    for layer in layers(model):
        if is_a(layer, "Pipeline"):
            steps += [step for _, step in layer.steps[:-1] if hasattr(step, "transform")]
        elif is_a(layer, "RFE"):
            steps.append(layer)
    return steps, layer


def _passes_on(model: Any) -> bool:
    kind = type(model)
    if is_patched(model):
        return False
    if kind.__module__.startswith("sklearn.model_selection."):
        return hasattr(model, "best_estimator_")
    if class_name(kind) in _PIPELINES:
        return not _transformers(model)
    return class_name(kind) == "sklearn.FrozenEstimator"


def _transformers(pipeline: Any) -> list[Any]:
    """imbalanced-learn's samplers act only while it fits."""
    samples = class_name(type(pipeline)) == "imblearn.Pipeline"
    steps = [step for _, step in pipeline.steps[:-1] if _is_step(step)]
    return [step for step in steps if not (samples and hasattr(step, "fit_resample"))]


def _is_step(step: Any) -> bool:
    return step is not None and not isinstance(step, str)


def class_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
