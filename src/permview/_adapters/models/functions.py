"""Models with a single method: functions, objects with only ``predict``, PyTorch modules."""

from typing import Any, Self

import numpy as np

from permview._adapters.data import as_array
from permview._adapters.models.estimators import Model


class FunctionModel(Model):
    """Its one output goes by the name ``"predict"``, whatever it holds."""

    @property
    def owner(self) -> Any:
        """The estimator, if the function is one of its methods, as ``model.predict`` is."""
        is_known = self.method_name in ("predict", "predict_proba", "decision_function")
        return getattr(self._function, "__self__", None) if is_known else None

    @property
    def method_name(self) -> str:
        return getattr(self._function, "__name__", "")

    def offers(self, method: str) -> bool:
        return method == "predict"

    def call(self, method: str, X: Any) -> Any:
        if hasattr(self.estimator, "predict_on_batch"):  # Keras prints a bar for each call
            return self._function(X, verbose=0)
        return self._function(X)

    @property
    def _function(self) -> Any:
        model = self.estimator
        return getattr(model, "inplace_predict", None) or getattr(model, "predict", model)


class TorchModel(FunctionModel):
    """Runs a module in evaluation mode without gradients, and puts each layer's mode back."""

    def frozen(self) -> Self:
        twin = super().frozen()
        if twin.is_copy:
            twin.estimator.eval()  # for good, so that threads can share it
        return twin

    def call(self, method: str, X: Any) -> Any:
        import torch

        module = self.estimator
        if not isinstance(X, torch.Tensor):
            X = torch.from_numpy(np.array(as_array(X)))
            like = next(module.parameters(), X)
            X = X.to(like.device, like.dtype if X.is_floating_point() else X.dtype)
        modes = [(layer, layer.training) for layer in module.modules()]
        module.eval()
        try:
            with torch.no_grad():
                return module(X)
        finally:
            for layer, training in modes:
                layer.training = training
