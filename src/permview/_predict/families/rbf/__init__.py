"""Machines with an RBF kernel. It is a product over columns, and a shuffle changes one factor."""

from typing import Any, NamedTuple

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.tiled import check_size, dense, private
from permview._predict.jit.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap

_NAMES = [f"sklearn.{name}" for name in ("SVC", "NuSVC", "SVR", "NuSVR", "KernelRidge")]


class Machine(NamedTuple):
    """A margin is an intercept plus a sum of ``weight * exp(-gamma * |x - vector|²)``."""

    vectors: Floats
    gamma: float
    weights: Floats
    """Terms x vectors."""
    sizes: Indices
    """The vectors come in runs, one for each class."""
    outputs: Indices
    """Runs x terms: the margin that each term adds to."""
    intercepts: Floats


def rbf_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model = unwrap(baseline.model.estimator)
    if (name := known_name(model, _NAMES)) is None:
        return None
    if model.kernel != "rbf":
        raise Unsupported("only the RBF kernel has a faster path")
    check_columns(model, baseline.table)
    machine = _ridge(model) if name == "sklearn.KernelRidge" else _svm(model)
    check_size(baseline, workload, 15 * len(machine.vectors))
    evaluator: Evaluator = load("families.rbf.evaluator").Rbf(baseline, workload, model, machine)
    return evaluator


def _ridge(model: Any) -> Machine:
    vectors = dense(model.X_fit_)
    gamma = 1 / vectors.shape[1] if model.gamma is None else model.gamma
    weights = dense(model.dual_coef_.reshape(len(vectors), -1).T)
    outputs = np.arange(len(weights))[None]
    sizes = np.array([len(vectors)])
    return Machine(vectors, float(gamma), weights, sizes, outputs, np.zeros(len(weights)))


def _svm(model: Any) -> Machine:
    """A classifier has a margin for each two classes, to which the vectors of both add."""
    vectors, weights = dense(model.support_vectors_), dense(model.dual_coef_)
    sizes, outputs = np.array([len(vectors)]), np.zeros((1, 1), dtype=np.intp)
    if (k := len(getattr(model, "classes_", ()))) > 2:
        contests = np.zeros((k, k), dtype=np.intp)
        contests[np.triu_indices(k, 1)] = np.arange(k * (k - 1) // 2)
        sizes = model.n_support_
        outputs = (contests + contests.T)[~np.eye(k, dtype=bool)].reshape(k, k - 1)
    gamma = float(private(model, "_gamma"))
    return Machine(vectors, gamma, weights, sizes, outputs, dense(model.intercept_))
