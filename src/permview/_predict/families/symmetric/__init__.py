"""CatBoost's symmetric trees. Each split is one bit of a leaf's index, which a shuffle may flip."""

from typing import Any

import numpy as np
from scipy import special

from permview._adapters.data import Table
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.symmetric.reader import read_trees
from permview._predict.families.tiled import check_size
from permview._predict.jit.loading import load
from permview._predict.links import Link, logistic
from permview._predict.recognise import known_name, unwrap

_NAMES = [f"catboost.CatBoost{kind}" for kind in ("Classifier", "Regressor", "Ranker")]


def symmetric_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model = unwrap(baseline.model.estimator)
    if (name := known_name(model, _NAMES)) is None:
        return None
    _check_columns(model, baseline.table)
    check_size(baseline, workload, 300 + 2 * model.tree_count_)
    link, trees = _link(model, name), read_trees(model)
    kind = load("families.symmetric.evaluator").SymmetricTrees
    evaluator: Evaluator = kind(baseline, workload, model, trees, link)
    return evaluator


def _check_columns(model: Any, table: Table) -> None:
    """CatBoost finds a frame's columns by name, and ignores any others."""
    fitted = model.feature_names_
    given = fitted if table.names is None else [str(name) for name in table.names]
    if table.width != len(fitted) or (given != fitted and not set(given).isdisjoint(fitted)):
        raise Unsupported(
            "the columns are not those that the model was fitted on, in that order", "other_columns"
        )


def _link(model: Any, name: str) -> Link:
    try:
        loss = str(model.get_all_params().get("loss_function")).partition(":")[0]
    except Exception as error:  # a model that was converted or added up has no such record
        raise Unsupported("the model does not say which loss it was fitted with") from error
    if name != "catboost.CatBoostClassifier":
        if loss == "RMSEWithUncertainty":
            raise Unsupported(f"CatBoost's {loss} has a link of its own")
        return Link(np.exp if loss in ("Poisson", "Tweedie") else None)
    classes = np.asarray(model.classes_)
    if loss == "MultiClass":
        return Link(logistic, classes)
    if loss in ("MultiClassOneVsAll", "MultiLogloss", "MultiCrossEntropy") or len(classes) != 2:
        raise Unsupported(f"CatBoost's {loss} has a link of its own")
    return Link(logistic, classes, float(special.logit(model.get_probability_threshold())))
