"""Linear models: a shuffle moves the margin by the donor's term less the row's own."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.models.wrappers import chain, class_name
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.families.affine import matrices
from permview._predict.families.margins import MarginEvaluator, Margins
from permview._predict.links import Link, logistic
from permview._predict.recognise import check_columns, known_name, numbers, row_sizes
from permview._predict.rounding import check_margins, outliers, typical_size, without_outliers

_PLAIN = """ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso
LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR MultiTaskElasticNet
MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
OrthogonalMatchingPursuitCV QuantileRegressor Ridge RidgeCV SGDRegressor TheilSenRegressor"""
_EXPONENTIAL = "GammaRegressor PoissonRegressor"
_LOGISTIC = "LinearDiscriminantAnalysis LogisticRegression LogisticRegressionCV"
_DECIDING = "LinearSVC Perceptron RidgeClassifier RidgeClassifierCV SGDClassifier"
_FAMILIES = {
    f"sklearn.{name}": family
    for family in (_PLAIN, _EXPONENTIAL, _LOGISTIC, _DECIDING)
    for name in family.split()
}


def linear_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    *steps, model = chain(baseline.model.estimator)
    if (name := known_name(model, _FAMILIES)) is None or (weights := matrices(steps)) is None:
        return None
    check_columns([*steps, model][0], baseline.table)
    if not workload.disjoint:
        raise Unsupported("with so many columns shuffled at once, the model is as fast")
    link = _link(model, _FAMILIES[name], baseline)
    return Linear(baseline, [*steps, model], weights, link, workload.ranked)


def is_linear(model: Any) -> bool:
    return class_name(type(model)) in _FAMILIES


def _link(model: Any, family: str, baseline: Baseline) -> Link:
    if family in (_PLAIN, _EXPONENTIAL):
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


class Linear(MarginEvaluator):
    name = "linear"

    def __init__(
        self, baseline: Baseline, steps: list[Any], weights: list[Any], link: Link, ranked: bool
    ) -> None:
        """The last of `steps` is the model. Those before it are affine, with these `weights`."""
        table, model = baseline.table, steps[-1]
        coefficients = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
        self._coefficients = np.array(np.atleast_2d(coefficients).T, dtype=float)
        sizes = np.abs(self._coefficients)
        for matrix in reversed(weights):
            self._coefficients, sizes = matrix @ self._coefficients, abs(matrix) @ sizes
        own, precision = _own_margins(baseline, steps, link)
        own = own.reshape(table.n_rows, -1).astype(float)
        terms = row_sizes(table, sizes.max(axis=1))
        # A probability or an exponential is rounded however small its margin is.
        base = np.abs(model.intercept_).max() + (link.inverse is not None)
        largest = np.maximum(terms, np.abs(own).max(axis=1))
        is_outlier = outliers(largest, typical_size(own) + base, precision)
        self._is_outlier, self._own = is_outlier, without_outliers(own, is_outlier)
        self.outliers = is_outlier if is_outlier.any() else None
        size = np.abs(self._own).max() + base + terms[~is_outlier].max() / 2
        super().__init__(baseline, link, float(64 * np.finfo(precision).eps * size), ranked)
        some = np.flatnonzero(~is_outlier)[:: table.n_rows // 256 + 1]
        check_margins(self, own[some], {key: v[some] for key, v in baseline.predictions.items()})

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        for request in requests:
            checkpoint()
            yield self._margins(request)

    def _margins(self, request: Request) -> Margins:
        rows = slice(None) if request.rows is None else request.rows
        terms = self._terms(request.columns)
        change = terms.take(request.donors, axis=0)
        change -= terms[rows]
        if self.link.inverse is None:  # `_own` is the baseline itself, and adding 0 keeps it
            return Margins(np.add(change, self._own[rows], out=change))
        return Margins(change + self._own[rows], lambda: np.asarray(change.any(axis=2)))

    def terms(self, columns: Columns) -> Floats | None:
        is_sum = self.link.inverse is None and self._own.shape[1] == 1 and self.outliers is None
        return self._terms(columns)[:, 0] if is_sum else None

    def _terms(self, columns: Columns) -> Floats:
        """Rows x outputs: what `columns` add to the margins."""
        used = [column for column in columns if self._coefficients[column].any()]
        each = (self._numbers(column) * self._coefficients[column] for column in used)
        return reduce(np.add, each) if used else np.zeros(self._own.shape)

    def _numbers(self, column: int) -> Array:
        """Rows x 1."""
        table = self.baseline.table
        if table.values is not None and table.values.dtype.kind == "f":  # a Series is slow to make
            values = table.values[:, column]
        else:
            values = numbers(table.column(column))
        return without_outliers(values[:, None], self._is_outlier)
