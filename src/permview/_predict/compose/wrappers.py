"""Wrappers that only combine what their members predict, such as a vote or a calibration.

No wrapper's arithmetic is repeated here. A copy of the wrapper runs its own code, with each member
replaced by a stand-in that hands back predictions made elsewhere.
"""

import copy
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import joblib
import numpy as np

from permview._adapters.models import Model
from permview._adapters.models.wrappers import class_name
from permview._base.types import Array, Indices, Predictions
from permview._predict.families.linear import is_linear
from permview._predict.recognise import is_library_model, known_name

Answer = Callable[[int, str], Array]
"""What the member with this number returns from this method."""

_SEVERAL = """BaggingClassifier BaggingRegressor MultiOutputClassifier MultiOutputRegressor
OneVsRestClassifier StackingClassifier StackingRegressor VotingClassifier VotingRegressor"""
_MEMBERS = {
    **{f"sklearn.{name}": "estimators_" for name in _SEVERAL.split()},
    "sklearn.CalibratedClassifierCV": "calibrated_classifiers_",
    "sklearn.FixedThresholdClassifier": "estimator_",
    "sklearn.TransformedTargetRegressor": "regressor_",
    "sklearn.TunedThresholdClassifierCV": "estimator_",
}
"""Where each wrapper keeps its members."""
_SMOOTH_FUNCTIONS = (None, np.exp, np.exp2, np.expm1, np.sinh, np.square)
_SMOOTH_SCALERS = "MaxAbsScaler MinMaxScaler PowerTransformer RobustScaler StandardScaler"


def as_wrapper(model: Any) -> "Wrapper | None":
    name = known_name(model, _MEMBERS)
    return Wrapper(model, _MEMBERS[name]) if name else None


class Wrapper:
    def __init__(self, model: Any, attribute: str) -> None:
        self.model, self._attribute = model, attribute
        self.members: list[Any] = []
        self._with_members(self.members.append)
        self.subsets: list[Indices] | None = getattr(model, "estimators_features_", None)
        """The columns that bagging hands to each member."""
        self.reads_X = bool(getattr(model, "passthrough", False))
        self.is_stock, self.is_smooth = _nature(model)

    def combine(self, answer: Answer, X: Any, keys: Iterable[str]) -> Predictions:
        """The wrapper's own predictions. Unless it `reads_X`, any one column serves as X."""
        numbers = count()
        twin = self._with_members(lambda member: _StandIn(member, next(numbers), answer))
        if self.subsets is not None:
            twin.estimators_features_, twin.n_features_in_ = [[0]] * len(self.members), 1
            vars(twin).pop("feature_names_in_", None)
        with joblib.parallel_config(backend="threading"):  # there is nothing worth a process
            return Model(twin).predict(X, keys)

    def _with_members(self, replace: Callable[[Any], Any]) -> Any:
        held = getattr(self.model, self._attribute, None)
        if held is None:  # a fixed threshold on a model that was fitted before
            held = self.model.estimator
        if self._attribute == "calibrated_classifiers_":
            new = [_with(each, "estimator", replace(each.estimator)) for each in held]
        else:
            new = list(map(replace, held)) if isinstance(held, list) else replace(held)
        return _with(self.model, self._attribute, new)


class _StandIn:
    def __init__(self, member: Any, number: int, answer: Answer) -> None:
        self._member, self._number, self._answer = member, number, answer

    def __sklearn_tags__(self) -> Any:
        return self._member.__sklearn_tags__()

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        own = getattr(self._member, name)
        if name not in ("predict", "predict_proba", "decision_function"):
            return own

        def method(_: Any) -> Array:
            return self._answer(self._number, name)

        method.__name__ = name  # scikit-learn goes by it
        return method


def _with(model: Any, attribute: str, value: Any) -> Any:
    twin = copy.copy(model)
    setattr(twin, attribute, value)
    return twin


def _nature(model: Any) -> tuple[bool, bool]:
    """Whether combining is sure to work row by row, and whether its scores have no jumps."""
    if hasattr(model, "final_estimator_"):
        final = model.final_estimator_
        return is_library_model(final) and not model.passthrough, is_linear(final)
    if hasattr(model, "transformer_"):
        step, name = model.transformer_, class_name(type(model.transformer_))
        if name == "sklearn.FunctionTransformer":
            return (step.inverse_func in _SMOOTH_FUNCTIONS and not step.inv_kw_args,) * 2
        return (name in [f"sklearn.{each}" for each in _SMOOTH_SCALERS.split()],) * 2
    return True, getattr(model, "method", None) != "isotonic"
