"""A model's link: the function that turns what it predicts back into its margin."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from permview._adapters.models.wrappers import is_a, layers
from permview._base.types import Floats

Link = Callable[[Floats], Floats]
"""It takes and gives rows x outputs."""


def centred_logs(chances: Floats) -> Floats:
    """Undoes a softmax, up to what all classes share."""
    logs = np.log(chances)
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _logs_of_rate(rates: Floats) -> Floats:
    return np.asarray(np.log(np.expm1(rates)))


def _signed_root(amounts: Floats) -> Floats:
    return np.asarray(np.sign(amounts) * np.sqrt(np.abs(amounts)))


_OBJECTIVES: dict[Link, str] = {
    np.log: """poisson gamma tweedie count:poisson reg:gamma reg:tweedie survival:cox
        survival:aft""",
    logit: """binary cross_entropy multiclassova binary:logistic reg:logistic logloss crossentropy
        multiclassonevsall multilogloss multicrossentropy""",
    centred_logs: "multiclass multi:softprob",
    _logs_of_rate: "cross_entropy_lambda",
    _signed_root: "sqrt",
}
"""As LightGBM, XGBoost, CatBoost and scikit-learn name them."""


def links(model: Any, of_chances: bool) -> list[Link]:
    """What to apply, in turn, to its probabilities or else its predictions. Often nothing."""
    *outer, inner = layers(model)
    targets = [each for each in outer if is_a(each, "TransformedTargetRegressor")]
    found: list[Link] = [partial(_transformed, each.transformer_) for each in targets]
    if is_a(inner, "MultiOutputRegressor", "MultiOutputClassifier"):
        each = [links(one, of_chances) for one in inner.estimators_]
        return found + each[0] if all(own == each[0] for own in each) else found
    link = _of_classifier(inner) if of_chances else _of_regressor(inner)
    return [*found, link] if link else found


def _of_classifier(model: Any) -> Link | None:
    if is_a(model, "CalibratedClassifierCV"):  # a mean of several sigmoids has no margin
        [first, *others] = model.calibrated_classifiers_
        is_one = model.method == "sigmoid" and not others and len(model.classes_) == 2
        return logit if is_one and hasattr(first.estimator, "decision_function") else None
    if is_a(model, "OneVsRestClassifier"):
        is_each = model.multilabel_ or len(model.estimators_) == 1
        return logit if is_each and links(model.estimators_[0], True) else None
    if is_a(model, "MLPClassifier"):
        return centred_logs if model.out_activation_ == "softmax" else logit
    has_margin = hasattr(model, "decision_function") or hasattr(model, "predict_joint_log_proba")
    return _of_booster(model) or (centred_logs if has_margin or _is_booster(model) else None)


def _of_regressor(model: Any) -> Link | None:
    gives_margin = is_a(model, "CatBoost") and not is_a(model, "CatBoostRegressor")
    if gives_margin or hasattr(model, "predict_proba"):  # a classifier predicts labels
        return None
    if is_a(model, "PoissonRegressor", "GammaRegressor"):
        return np.log
    if is_a(model, "TweedieRegressor"):
        return np.log if model.link == "log" or (model.link == "auto" and model.power > 0) else None
    if is_a(model, "HistGradientBoostingRegressor", "MLPRegressor"):
        return _named(str(getattr(model, "loss", "")))
    if type(model).__module__.startswith("statsmodels."):
        design = getattr(model, "model", None)
        if is_a(design, "CountModel"):
            return np.log
        if is_a(design, "MNLogit"):
            return centred_logs
        return getattr(getattr(design, "family", design), "link", None)
    return _of_booster(model)


def _is_booster(model: Any) -> bool:
    return is_a(model, "LGBMModel", "XGBModel", "CatBoost")


def _of_booster(model: Any) -> Link | None:
    if is_a(model, "CatBoost"):
        return _named(model.get_all_params()["loss_function"].partition(":")[0])
    if is_a(model, "LGBMModel", "XGBModel"):
        model = model.get_booster() if is_a(model, "XGBModel") else model.booster_
    if not is_a(model, "Booster"):
        return None
    if hasattr(model, "save_config"):
        return _named(json.loads(model.save_config())["learner"]["objective"]["name"])
    return _named(*model.dump_model(num_iteration=1).get("objective", "").split())


def _named(*words: str) -> Link | None:
    said = {word.lower() for word in words}
    return next((link for link, names in _OBJECTIVES.items() if said & set(names.split())), None)


def _transformed(transformer: Any, amounts: Floats) -> Floats:
    return np.asarray(transformer.transform(amounts), dtype=float)
