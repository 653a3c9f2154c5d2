"""Machines with an RBF kernel. It is a product over columns, and a shuffle changes one factor."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.models.wrappers import class_name
from permview._base.types import Floats, Indices
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.tiled import check_size, dense, private
from permview._predict.jit.loading import load
from permview._predict.recognise import check_columns, known_name, unwrap

_NAMES = [f"sklearn.{name}" for name in ("SVC", "NuSVC", "SVR", "NuSVR", "KernelRidge")]
_PROCESS = "sklearn.GaussianProcessRegressor"
_ONLY_RBF = "only the linear and the RBF kernel have a faster path"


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
    scales: Floats | None = None
    """What the columns of x are first divided by, as those of `vectors` were."""


def rbf_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model = unwrap(baseline.model.estimator)
    if (name := known_name(model, [*_NAMES, _PROCESS])) is None:
        return None
    if name != _PROCESS and model.kernel != "rbf":
        raise Unsupported(_ONLY_RBF)
    check_columns(model, baseline.table)
    machine = {"sklearn.KernelRidge": _ridge, _PROCESS: _process}.get(name, _svm)(model)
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


def _process(model: Any) -> Machine:
    """Its mean prediction is that of a kernel ridge."""
    terms = _kernel_terms(getattr(model, "kernel_", None))
    if len(curved := [each for each in terms if each[1] is not None]) != 1:
        raise Unsupported(_ONLY_RBF)
    [(factor, scales)], n = curved, len(model.X_train_)
    constant = sum(each for each, own in terms if own is None)
    weights = dense(
        model.alpha_.reshape(n, -1).T * np.reshape(private(model, "_y_train_std"), (-1, 1))
    )
    means = np.ravel(private(model, "_y_train_mean"))
    sizes = (factor + constant) * np.abs(weights).sum(axis=1)
    if (sizes > 1e6 * np.abs(model.y_train_).max() * np.ravel(model._y_train_std)).any():
        raise Unsupported("the model's weights are so large that a shortcut would lose digits")
    intercepts, outputs = means + constant * weights.sum(axis=1), np.arange(len(weights))[None]
    vectors = dense(model.X_train_ / scales)
    return Machine(vectors, 0.5, factor * weights, np.array([n]), outputs, intercepts, scales)


def _kernel_terms(kernel: Any) -> list[tuple[float, Any]]:
    """A sum of terms, each a factor and the length scales of an RBF, or None for a constant."""
    match class_name(type(kernel)).removeprefix("sklearn."):
        case "RBF":
            return [(1.0, np.asarray(kernel.length_scale, dtype=float).ravel())]
        case "ConstantKernel":
            return [(float(kernel.constant_value), None)]
        case "WhiteKernel":  # it adds nothing between a new row and a training row
            return []
        case "Sum":
            return _kernel_terms(kernel.k1) + _kernel_terms(kernel.k2)
        case "Product":
            pairs = list(product(_kernel_terms(kernel.k1), _kernel_terms(kernel.k2)))
            if all(first is None or second is None for (_, first), (_, second) in pairs):
                return [
                    (a * b, second if first is None else first) for (a, first), (b, second) in pairs
                ]
    raise Unsupported(_ONLY_RBF)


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
