"""Reads the scikit-learn models that are made of decision trees."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._base.types import Array, Floats
from permview._predict.base import Unsupported
from permview._predict.links import Link, logistic
from permview._predict.recognise import numbers
from permview._predict.trees.ensemble import Ensemble, Nodes


def _forest(model: Any, _: Table) -> Ensemble:
    members = getattr(model, "estimators_", [model])
    count, nodes = len(members), _nodes(members, n_outputs=1)
    if not hasattr(model, "classes_"):
        return Ensemble(nodes, Link(lambda sums: sums / count), _single_precision)
    if model.n_outputs_ > 1 or len(model.classes_) < 2:
        raise Unsupported("the model predicts several labels for a row, or knows only one class")

    def shares(votes: Floats) -> Floats:
        both = votes if votes.shape[-1] > 1 else np.concatenate([count - votes, votes], axis=-1)
        return both / count

    if len(model.classes_) == 2:
        nodes = nodes._replace(values=nodes.values[:, 1:])
    link = Link(shares, model.classes_, boundary=count / 2, log_odds=False)
    return Ensemble(nodes, link, _single_precision)


def _gradient_boosting(model: Any, _: Table) -> Ensemble:
    if model.init not in (None, "zero"):
        raise Unsupported("the booster starts from another model's predictions")
    nodes = _nodes(model.estimators_.ravel(), n_outputs=model.estimators_.shape[1])
    nodes = nodes._replace(values=nodes.values * model.learning_rate)
    if not hasattr(model, "classes_"):
        return Ensemble(nodes, Link(), _single_precision, model.predict)
    scale = 2 if model.loss == "exponential" else 1
    link = Link(lambda margins: logistic(scale * margins), model.classes_)
    return Ensemble(nodes, link, _single_precision, model.decision_function)


def _nodes(members: Sequence[Any], n_outputs: int) -> Nodes:
    trees = [member.tree_ for member in members]
    if any(np.any(getattr(member, "is_categorical_", None)) for member in members):
        raise Unsupported("the trees split by category in a way of their own")

    def joined(field: str) -> Array:
        return np.concatenate([getattr(tree, field) for tree in trees])

    values = joined("value")
    return Nodes(
        sizes=np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        column=joined("feature"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left").astype(bool),
        values=values.reshape(len(values), -1),
        outputs=np.arange(len(trees)) % n_outputs,
        categories={},
    )


def _single_precision(_: int, column: pd.Series) -> Array:
    return numbers(column).astype(np.float32)


READERS: dict[str, Callable[[Any, Table], Ensemble]] = {
    f"sklearn.{family}{targets}": _gradient_boosting if family == "GradientBoosting" else _forest
    for family in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "GradientBoosting")
    for targets in ("Classifier", "Regressor")
}
