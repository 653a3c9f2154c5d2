"""Adapters for models: estimators, PyTorch modules, and anything else that predicts."""

import sys
from typing import Any

from permview._adapters.models.estimators import Model
from permview._adapters.models.functions import FunctionModel, TorchModel

__all__ = ["FunctionModel", "Model", "as_model"]


def as_model(model: Any) -> Model:
    """Wrap a fitted model. It is not copied."""
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return TorchModel(model)
    if Model(model).first_of(("score", "predict_proba", "decision_function")):
        return Model(model)
    if hasattr(model, "predict") or callable(model):
        return FunctionModel(model)
    raise TypeError(
        "model must be a fitted estimator, an object with predict, or a function of X, "
        f"not {type(model).__name__}. The order of the arguments is (model, X, y)."
    )
