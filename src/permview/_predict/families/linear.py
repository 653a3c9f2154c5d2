"""Linear models, also after affine steps, and machines with a linear kernel."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.models.wrappers import chain, class_name
from permview._base.types import Array, Floats
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.additive import Additive, Sums
from permview._predict.families.affine import matrices
from permview._predict.families.rbf.votes import votes_of
from permview._predict.links import Link, logistic
from permview._predict.recognise import check_columns, known_name, row_sizes

_PLAIN = """ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso
LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR MultiTaskElasticNet
MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
OrthogonalMatchingPursuitCV QuantileRegressor Ridge RidgeCV SGDRegressor TheilSenRegressor"""
_EXPONENTIAL = "GammaRegressor PoissonRegressor"
_LOGISTIC = "LinearDiscriminantAnalysis LogisticRegression LogisticRegressionCV"
_DECIDING = "LinearSVC Perceptron RidgeClassifier RidgeClassifierCV SGDClassifier"
_MACHINES = "NuSVC NuSVR SVC SVR"
_FAMILIES = {
    f"sklearn.{name}": family
    for family in (_PLAIN, _EXPONENTIAL, _LOGISTIC, _DECIDING, _MACHINES)
    for name in family.split()
}


def linear_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    *steps, model = chain(baseline.model.estimator)
    name = known_name(model, _FAMILIES)
    is_curved = getattr(model, "kernel", "linear") != "linear"
    if name is None or is_curved or (weights := matrices(steps)) is None:
        return None
    check_columns([*steps, model][0], baseline.table)
    if workload.piles_up:
        raise Unsupported("with so many columns shuffled at once, the model is as fast")
    family = _FAMILIES[name]
    link = _link(model, family, baseline)
    coefficients = np.array(np.atleast_2d(_dense(model.coef_)).T, dtype=float)
    sizes = _vector_sizes(model) if family == _MACHINES else np.abs(coefficients)
    for matrix in reversed(weights):
        coefficients, sizes = matrix @ coefficients, abs(matrix) @ sizes
    own, precision = _own_margins(baseline, [*steps, model], link)
    # A probability or an exponential is rounded however small its margin is.
    base = np.abs(model.intercept_).max() + (link.inverse is not None)
    sums = Sums.of(own, row_sizes(baseline.table, sizes.max(axis=1)), base, precision)
    if family == _MACHINES and link.classes is not None:
        link = votes_of(model, sums.error, "predict_proba" in baseline.predictions)
    return Additive(baseline, coefficients, sums, link, workload.ranked)


def is_linear(model: Any) -> bool:
    """Whether it is one cheap, smooth sum. A machine is slow, and its votes have jumps."""
    return _FAMILIES.get(class_name(type(model))) not in (None, _MACHINES)


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _vector_sizes(machine: Any) -> Floats:
    """Columns x 1. A machine adds a term for each support vector, and most of those cancel."""
    weights = np.abs(_dense(machine.dual_coef_)).max(axis=0)
    vectors = machine.support_vectors_
    squares = vectors.power(2) if sparse.issparse(vectors) else vectors**2
    return np.asarray(np.sqrt(squares.T @ weights**2) + np.abs(_dense(machine.coef_)).max(axis=0))[
        :, None
    ]


def _link(model: Any, family: str, baseline: Baseline) -> Link:
    if not hasattr(model, "classes_"):
        return Link(np.exp if family == _EXPONENTIAL else None)
    if family == _DECIDING and "predict_proba" in baseline.predictions:
        raise Unsupported(f"{type(model).__name__} has its own way to probabilities")
    if "predict" in baseline.predictions and baseline.predictions["predict"].ndim > 1:
        raise Unsupported("the model predicts several labels for a row")
    return Link(logistic, np.asarray(model.classes_))


def _own_margins(baseline: Baseline, steps: list[Any], link: Link) -> tuple[Array, Any]:
    """The margins for X, and the precision of the coarsest step on the way to them."""
    *before, model = steps
    known = "predict" if link.classes is None and link.inverse is None else "decision_function"
    own, is_single = baseline.predictions.get(known), False
    if hasattr(model, "decision_function_shape") and len(getattr(model, "classes_", ())) > 2:
        own, model = None, copy.copy(model)
        model.decision_function_shape = "ovo"  # a margin for each two classes
    if own is None or before:
        X = baseline.table.take(np.arange(baseline.table.n_rows))
        for step in before:
            X = step.transform(X)
            is_single |= (X if sparse.issparse(X) else np.asarray(X)).dtype == np.float32
    if own is None and link.classes is None:
        means = model.predict(X)
        own = np.log(np.where(means >= np.finfo(means.dtype).tiny, means, np.nan))
    elif own is None:
        own = model.decision_function(X)
    return own, np.float32 if is_single else own.dtype
