"""k-NN. A shuffle changes a few terms of each distance, and the others bound it from below."""

from typing import Any

import numpy as np

from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.tiled import MAX_COPY_BYTES, check_size, private
from permview._predict.jit.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap

_NAMES = ["sklearn.KNeighborsClassifier", "sklearn.KNeighborsRegressor"]
_SQUARED = {"euclidean": True, "l2": True, "manhattan": False, "cityblock": False, "l1": False}
"""Whether a distance adds up the squares of the differences, or their sizes."""


def neighbours_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model = unwrap(baseline.model.estimator)
    if known_name(model, _NAMES) is None:
        return None
    if model.effective_metric_ not in _SQUARED or model.metric_params:
        raise Unsupported("only Euclidean and Manhattan distances have a faster path")
    if model.weights not in (None, "uniform", "distance"):
        raise Unsupported("the model weights its neighbours by a function of its own")
    if model.weights == "distance" and is_single_precision(model):
        raise Unsupported("the model may round its weights to single precision")
    if hasattr(model, "classes_") and (model.outputs_2d_ or len(model.classes_) < 2):
        raise Unsupported("the model does not choose one of several classes")
    check_columns(model, baseline.table)
    if 8 * model.n_samples_fit_ * baseline.table.width > MAX_COPY_BYTES:
        raise Unsupported("the training rows are too many to copy")
    check_size(baseline, workload, 1000 + 2 * model.n_samples_fit_)
    _check_pays(model, baseline, workload)
    squared = _SQUARED[model.effective_metric_]
    kind = load("families.neighbours.evaluator").Neighbours
    evaluator: Evaluator = kind(baseline, workload, model, squared)
    return evaluator


def is_single_precision(model: Any) -> bool:
    """A search tree always works in double precision."""
    is_brute = private(model, "_fit_method") == "brute"
    return bool(is_brute and private(model, "_fit_X").dtype == np.float32)


def _check_pays(model: Any, baseline: Baseline, workload: Workload) -> None:
    """The kernel visits every training row once for all repeats. A search tree visits few."""
    seconds = 2e-9 * model.n_samples_fit_ * baseline.table.n_rows
    has_tree = private(model, "_fit_method") != "brute"
    if has_tree and 0 < workload.predict_seconds * workload.n_repeats < seconds:
        raise Unsupported("with so many training rows, the model's search tree is faster")
