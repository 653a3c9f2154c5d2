"""Naive Bayes. A class's log likelihood is a sum over the columns, like a linear model's margin."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from permview._base.types import Array, Floats
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.families.additive import Additive, Sums
from permview._predict.families.tiled import private
from permview._predict.links import Link
from permview._predict.recognise import check_columns, known_name, row_sizes, unwrap

_NAMES = [f"sklearn.{kind}NB" for kind in ("Complement", "Gaussian", "Multinomial")]


def bayes_path(baseline: Baseline, workload: Workload) -> Evaluator | None:
    model, table = unwrap(baseline.model.estimator), baseline.table
    if (name := known_name(model, _NAMES)) is None:
        return None
    check_columns(model, table)
    if workload.piles_up:
        raise Unsupported("with so many columns shuffled at once, the model is as fast")
    if len(model.classes_) < 2:
        raise Unsupported("the model knows only one class")
    own, is_gaussian = (
        model.predict_joint_log_proba(table.take(np.arange(table.n_rows))),
        "Gauss" in name,
    )
    if own.dtype != np.float64 or (is_gaussian and model.var_.dtype != np.float64):
        raise Unsupported("the model works in single precision")
    link = _Likelihoods(partial(_probabilities, _on_likelihoods(model)), np.asarray(model.classes_))
    if is_gaussian:  # its terms have one sign, so their sum tells their size
        base = np.abs(np.log(2 * np.pi * model.var_)).sum(axis=1).max() + 1
        sums = Sums.of(own, np.abs(own).max(axis=1), base, float)
        return _Gaussian(baseline, model, sums, link, workload.ranked)
    coefficients = model.feature_log_prob_.T
    sums = Sums.of(own, row_sizes(table, np.abs(coefficients).max(axis=1)), 1, float)
    return Additive(baseline, coefficients, sums, link, workload.ranked)


class _Gaussian(Additive):
    def __init__(
        self, baseline: Baseline, model: Any, sums: Sums, link: Link, ranked: bool
    ) -> None:
        self._means = model.theta_.T
        super().__init__(baseline, -0.5 / model.var_.T, sums, link, ranked)

    def _term(self, column: int) -> Floats:
        squares = (self._numbers(column) - self._means[column]) ** 2
        return np.asarray(squares * self._coefficients[column])


@dataclass(frozen=True)
class _Likelihoods(Link):
    def rounding(self, method: str, values: Array, margin_error: float) -> Array | None:
        """The model rounds a probability near 1 as coarsely as it does a log likelihood."""
        return None if self.gives_labels(method) else np.asarray(4 * margin_error * values)


def _on_likelihoods(model: Any) -> Any:
    """A copy that takes log likelihoods for X. Log loss shows how it rounds a chance near 1."""
    twin = copy.copy(model)
    for name in ("_check_X", "_joint_log_likelihood"):
        private(model, name)
        setattr(twin, name, np.asfortranarray)
    return twin


def _probabilities(twin: Any, margins: Floats) -> Floats:
    try:
        flat = twin.predict_proba(margins.reshape(-1, margins.shape[-1]))
    except (AttributeError, TypeError, ValueError) as error:
        raise Unsupported("the model makes its probabilities in an unknown way") from error
    return np.asarray(flat).reshape(margins.shape)
