"""Reads the weights of one fitted model, over the columns that it sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from permview._adapters.data import as_array
from permview._adapters.models.wrappers import is_a
from permview._base.types import Array, Floats

_FORESTS = (
    "BaseForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomTreesEmbedding",
)
"""Each undocumented base class is named only for other libraries' subclasses of it."""
_BOOSTERS = ("BaseGradientBoosting", "GradientBoostingClassifier", "GradientBoostingRegressor")


@dataclass(frozen=True)
class Own:
    values: Floats
    """Targets x columns. Only linear models have more than one row."""
    label: str
    members: Floats | None = None
    """An ensemble's trees x columns."""
    targets: tuple[Any, ...] = ()
    """What each row of a linear model's coefficients predicts."""
    bias: Floats | None = None
    names: list[str] | None = None
    """The column names, where a library keeps them outside ``feature_names_in_``."""


def read(model: Any) -> Own | None:
    """None if the model has no weights."""
    library = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    if "xgboost" in library:
        return _xgboost(model)
    if "lightgbm" in library:
        booster = model.booster_ if is_a(model, "LGBMModel") else model
        gain = booster.feature_importance(importance_type="gain")
        return Own(_shares(gain), "gain", names=booster.feature_name())
    if "catboost" in library:
        change = model.get_feature_importance(type="PredictionValuesChange")
        return Own(_shares(change), "prediction change", names=model.feature_names_)
    if is_forest(model):
        return _forest(model)
    if is_a(model, "OneVsRestClassifier"):
        return _one_vs_rest(model)
    if hasattr(model, "coef_"):
        return _linear(model)
    return _importances(model)


def is_forest(model: Any) -> bool:
    return is_a(model, *_FORESTS)


def _shares(values: Any) -> Floats:
    values = np.asarray(values, dtype=float)
    return np.atleast_2d(values / (values.sum() or 1))


def _xgboost(model: Any) -> Own | None:
    if getattr(model, "booster", None) == "gblinear":
        return _linear_booster(model)
    booster = model.get_booster() if is_a(model, "XGBModel") else model
    names = booster.feature_names or [f"f{column}" for column in range(booster.num_features())]
    gain = booster.get_score(importance_type="gain")
    return Own(_shares([gain.get(name, 0) for name in names]), "gain", names=list(names))


def _linear_booster(model: Any) -> Own:
    """Its ``coef_`` mixes up classes and columns, and its ``intercept_`` lacks the base score."""
    by_column = list(model.get_booster().get_score(importance_type="weight").values())
    origin = np.zeros((1, len(by_column)))
    bias = model.predict(origin, output_margin=True, validate_features=False)
    return _coefficients(model, np.transpose(by_column), bias)


def _forest(model: Any) -> Own:
    members = _by_tree(model.estimators_)
    return Own(_shares(members.sum(axis=0)), "impurity", members)


def _by_tree(trees: Any) -> Floats:
    """Each tree's ``feature_importances_``. The undocumented method is ten times faster."""
    if hasattr(trees[0].tree_, "compute_feature_importances"):
        return np.array([tree.tree_.compute_feature_importances() for tree in trees])
    return np.array([tree.feature_importances_ for tree in trees])


def _importances(model: Any) -> Own | None:
    values = getattr(model, "feature_importances_", None)
    if values is None:
        return None
    values = np.atleast_2d(np.asarray(values, dtype=float))
    if is_a(model, "PermutationImportance"):
        return Own(values, "permutation", np.array(model.results_))
    if is_a(model, *_BOOSTERS):
        return Own(values, "impurity", _by_tree(model.estimators_.ravel()))
    if is_a(model, "BaseWeightBoosting", "AdaBoostClassifier", "AdaBoostRegressor"):
        return Own(
            values, "impurity", np.array([m.feature_importances_ for m in model.estimators_])
        )
    return Own(values, "impurity" if hasattr(model, "tree_") else "feature_importances_")


def _linear(model: Any) -> Own | None:
    if is_a(model, "SVC", "NuSVC") and len(model.classes_) > 2:
        return None  # its rows belong to pairs of classes
    return _coefficients(model, as_array(model.coef_), getattr(model, "intercept_", 0))


def _one_vs_rest(model: Any) -> Own | None:
    if not all(hasattr(each, "coef_") for each in model.estimators_):
        return None
    rows = np.vstack([as_array(each.coef_) for each in model.estimators_])
    return _coefficients(model, rows, np.hstack([each.intercept_ for each in model.estimators_]))


def _coefficients(model: Any, coefficients: Array, intercept: Any) -> Own:
    values = np.atleast_2d(coefficients).astype(float)
    classes = getattr(model, "classes_", None)
    if classes is not None:
        targets = np.asarray(classes).tolist()[-len(values) :]  # one row: the positive class
    else:
        targets = ["y"] if len(values) == 1 else [f"y{row}" for row in range(len(values))]
    bias = np.broadcast_to(np.ravel(intercept), len(values)).astype(float)
    return Own(values, "coefficient", targets=tuple(targets), bias=bias)
