"""Unfitted copies of a model that will train as the model itself did.

scikit-learn's `clone` keeps only the constructor's parameters. A fitted booster also remembers
what its ``fit`` was told: which columns are categories, and where early stopping ended.
"""

import copy
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone

from permview._adapters.models.wrappers import is_a

_LIGHTGBM_STOPS = (
    "early_stopping",
    "early_stopping_round",
    "early_stopping_rounds",
    "n_iter_no_change",
)
_LIGHTGBM_ROUNDS = (
    "max_iter",
    "n_iter",
    "nrounds",
    "num_boost_round",
    "num_iteration",
    "num_iterations",
    "num_round",
    "num_rounds",
    "num_tree",
    "num_trees",
)
_CATBOOST_STOPS = ("early_stopping_rounds", "od_pval", "od_type", "od_wait", "use_best_model")
_CATBOOST_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")


def unfitted(model: Any) -> Any:
    """A copy with the same parameters."""
    try:
        return clone(model)
    except RuntimeError:  # CatBoost copies its `cat_features`, which `clone` takes for a fault
        boosters = [part for part in parts(model) if is_a(part, "CatBoost")]
        if not boosters:
            raise
        # A copy of a fitted one can crash or hang once it is refitted, so each is made anew.
        return copy.deepcopy(model, {id(b): type(b)(**b.get_params()) for b in boosters})


def as_trained(model: Any, seed: int | None, has_eval_set: bool) -> Any:
    """`unfitted`, with what the boosters in `model` remember as their parameters.

    `seed` goes wherever a ``random_state`` is not set, so that fits repeat. Without an eval set, a
    booster that stopped early gets that number of rounds.
    """
    template = _with_memory(unfitted(model), model, has_eval_set)
    params = template.get_params()
    unseeded = [key for key in params if key.endswith("random_state") and params[key] is None]
    return template.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else template


def remembered_arguments(model: Any) -> dict[str, Any]:
    """What a fitted LightGBM model's ``fit`` was told, as it has no parameter for that."""
    if not (is_a(model, "LGBMModel") and model.__sklearn_is_fitted__()):
        return {}
    columns = model.booster_.params.get("categorical_column") or []
    is_automatic = len(columns) <= len(model.booster_.pandas_categorical or ())
    return {} if is_automatic else {"categorical_feature": list(columns)}


def is_fitted(model: Any) -> bool:
    """By scikit-learn's convention, which a model need not inherit from it to follow."""
    for method in ("is_fitted", "__sklearn_is_fitted__"):
        if callable(ask := getattr(model, method, None)):
            return bool(ask())
    return any(key.endswith("_") and key[0] != "_" for key in getattr(model, "__dict__", ()))


def members(model: Any) -> dict[str, Any]:
    """The estimators directly inside `model`, by their names in ``get_params``."""
    if is_a(model, "FrozenEstimator") or not hasattr(model, "get_params"):
        return {}
    return {
        name: value
        for name, value in model.get_params().items()
        if "__" not in name and hasattr(value, "fit") and not isinstance(value, type)
    }


def parts(model: Any) -> Iterator[Any]:
    """The model, and every estimator inside it."""
    yield model
    for member in members(model).values():
        yield from parts(member)


def fitted_member(model: Any, name: str) -> Any:
    """A wrapper fits copies of its members. This is one of those, or else the member itself."""
    if calibrated := getattr(model, "calibrated_classifiers_", None):
        return calibrated[0].estimator
    if name in getattr(model, "named_estimators_", ()):
        return model.named_estimators_[name]
    if not is_a(model, "Pipeline"):
        for attribute in (f"{name}_", f"best_{name}_"):
            if hasattr(model, attribute):
                return getattr(model, attribute)
        if name == "estimator" and len(getattr(model, "estimators_", ())):
            return model.estimators_[0]
    return members(model)[name]


def _with_memory(template: Any, fitted: Any, has_eval_set: bool) -> Any:
    if type(template) is not type(fitted):  # a search chose another model for this step
        fitted = template
    if is_a(template, "CatBoost"):
        return _catboost(fitted, has_eval_set)
    if not has_eval_set and is_a(template, "XGBModel"):
        return _xgboost(template, fitted)
    if not has_eval_set and is_a(template, "LGBMModel"):
        return _lightgbm(template, fitted)
    for name, member in members(template).items():
        if (new := _with_memory(member, fitted_member(fitted, name), has_eval_set)) is not member:
            template.set_params(**{name: new})
    return template


def _xgboost(template: Any, fitted: Any) -> Any:
    callbacks = template.callbacks or []
    others = [each for each in callbacks if not is_a(each, "EarlyStopping")]
    if not template.early_stopping_rounds and len(others) == len(callbacks):
        return template
    if not fitted.__sklearn_is_fitted__():
        raise _no_eval_set(template)
    last = getattr(fitted, "best_iteration", fitted.get_booster().num_boosted_rounds() - 1)
    return template.set_params(
        early_stopping_rounds=None, callbacks=others or None, n_estimators=last + 1
    )


def _lightgbm(template: Any, fitted: Any) -> Any:
    params = template.get_params()
    stops = {name: 0 for name in _LIGHTGBM_STOPS if params.get(name)}
    if not fitted.__sklearn_is_fitted__():
        if stops:
            raise _no_eval_set(template)
        return template
    if not (stops or fitted.best_iteration_):
        return template
    rounds = fitted.best_iteration_ or fitted.booster_.current_iteration()
    names = ["n_estimators", *(name for name in _LIGHTGBM_ROUNDS if name in params)]
    return template.set_params(**stops, **dict.fromkeys(names, rounds))


def _catboost(fitted: Any, has_eval_set: bool) -> Any:
    params = fitted.get_params()
    if not fitted.is_fitted():
        if params.get("use_best_model") and not has_eval_set:
            raise _no_eval_set(fitted)
        return type(fitted)(**params)
    for kind in ("cat", "text", "embedding"):
        if columns := getattr(fitted, f"get_{kind}_feature_indices")():
            params.setdefault(f"{kind}_features", columns)
    if fitted.get_best_iteration() is not None and not has_eval_set:
        # Left to itself, CatBoost would choose another learning rate for fewer rounds.
        dropped = (*_CATBOOST_STOPS, *_CATBOOST_ROUNDS, "eta")
        params = {name: value for name, value in params.items() if name not in dropped}
        params |= {"iterations": fitted.tree_count_, "learning_rate": fitted.learning_rate_}
    return type(fitted)(**params)


def _no_eval_set(model: Any) -> ValueError:
    return ValueError(
        f"This {type(model).__name__} stops early, so it cannot be refitted without an eval set. "
        "Pass it fitted, and its number of rounds is kept; or pass "
        "fit_params={'eval_set': [(X_valid, y_valid)]}."
    )
