"""Reads the scikit-learn models that are made of decision trees."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from permview._adapters.data import Table
from permview._base.cancel import checkpoint
from permview._base.types import Array, Floats
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Ensemble, InOrder, Nodes
from permview._predict.links import Link, logistic
from permview._predict.recognise import known_name, numbers

TREES = [
    f"sklearn.{family}Tree{targets}"
    for family in ("Decision", "Extra")
    for targets in ("Classifier", "Regressor")
]


def _forest(model: Any, _: Table) -> Ensemble:
    if hasattr(model, "classes_") and model.n_outputs_ > 1:
        raise Unsupported("the model predicts several labels for a row")
    return _mean(model, nodes_of(getattr(model, "estimators_", [model])), in_order=True)


def _bagging(model: Any, _: Table) -> Ensemble:
    """Each tree has its own columns, and may have seen only some of the classes."""
    members = [as_tree(member) for member in model.estimators_]
    if len(members) != model.n_estimators or members[0].n_outputs_ > 1:
        raise Unsupported("the model has several targets, or n_estimators changed after fit")

    def all_classes(member: Any, values: Floats) -> Floats:
        wide = np.zeros((len(values), len(model.classes_)))
        wide[:, member.classes_] = values
        return wide

    nodes = nodes_of(members, all_classes if hasattr(model, "classes_") else None)
    subsets = zip(members, model.estimators_features_, strict=True)
    column = np.concatenate([own[member.tree_.feature.clip(0)] for member, own in subsets])
    # With workers, each adds up a share of the trees.
    return _mean(model, nodes._replace(column=column), effective_n_jobs(model.n_jobs) == 1)


def _mean(model: Any, nodes: Nodes, in_order: bool) -> Ensemble:
    count, values = len(nodes.sizes), nodes.values
    if not hasattr(model, "classes_"):
        return Ensemble(nodes, Link(lambda sums: sums / count), single_precision)
    if len(model.classes_) < 2:
        raise Unsupported("the model knows only one class")

    def shares(votes: Floats) -> Floats:
        both = votes if votes.shape[-1] > 1 else np.concatenate([count - votes, votes], axis=-1)
        return both / count

    if len(model.classes_) == 2:
        nodes = nodes._replace(values=values[:, 1:])
    link = Link(shares, model.classes_, boundary=count / 2, log_odds=False)
    if not (in_order and ((values > 0) & (values < 1)).any()):  # whole votes are never rounded
        return Ensemble(nodes, link, single_precision)
    margin_error = 0.0 if effective_n_jobs(getattr(model, "n_jobs", None)) == 1 else 1e-14
    order = InOrder(
        values, Link(None, model.classes_, log_odds=False), count, margin_error=margin_error
    )
    return Ensemble(nodes, link, single_precision, in_order=order)


def _gradient_boosting(model: Any, _: Table) -> Ensemble:
    if model.init not in (None, "zero"):
        raise Unsupported("the booster starts from another model's predictions")
    nodes = nodes_of(model.estimators_.ravel())
    outputs = np.arange(len(nodes.sizes)) % model.estimators_.shape[1]
    nodes = nodes._replace(values=nodes.values * model.learning_rate, outputs=outputs)
    if not hasattr(model, "classes_"):
        return Ensemble(nodes, Link(), single_precision, model.predict)
    scale = 2 if model.loss == "exponential" else 1
    link = Link(lambda margins: logistic(scale * margins), model.classes_)
    return Ensemble(nodes, link, single_precision, model.decision_function)


def as_tree(member: Any) -> Any:
    """A member of an ensemble, without imbalanced-learn's samplers, which act only at fit."""
    if known_name(member, ["imblearn.Pipeline"]):
        *steps, last = (step for _, step in member.steps)
        member = last if all(hasattr(step, "fit_resample") for step in steps) else member
    if known_name(member, TREES) is None:
        raise Unsupported(f"the model's members ({type(member).__name__}) are not single trees")
    return member


def nodes_of(
    members: Sequence[Any], change: Callable[[Any, Floats], Floats] | None = None
) -> Nodes:
    """`change` gives what a member's leaves add to the margins, from their own values."""
    trees = [member.tree_ for member in members]
    if any(np.any(getattr(member, "is_categorical_", None)) for member in members):
        raise Unsupported("the trees split by category in a way of their own")

    def joined(field: str) -> Array:
        checkpoint()
        return np.concatenate([getattr(tree, field) for tree in trees])

    def leaves(member: Any) -> Floats:
        checkpoint()
        values = member.tree_.value.compress(member.tree_.children_left < 0, axis=0)
        values = values.reshape(len(values), -1)
        return change(member, values) if change else np.asarray(values)

    return Nodes(
        sizes=np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        column=joined("feature"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left").astype(bool),
        values=np.concatenate([leaves(member) for member in members]),
        outputs=np.zeros(len(trees), dtype=np.intp),
        categories={},
    )


def single_precision(_: int, column: pd.Series) -> Array:
    return numbers(column).astype(np.float32)


READERS: dict[str, Callable[[Any, Table], Ensemble]] = {
    f"sklearn.{family}{targets}": reader
    for family, reader in {
        "DecisionTree": _forest,
        "ExtraTree": _forest,
        "RandomForest": _forest,
        "ExtraTrees": _forest,
        "Bagging": _bagging,
        "GradientBoosting": _gradient_boosting,
    }.items()
    for targets in ("Classifier", "Regressor")
} | {
    "imblearn.BalancedRandomForestClassifier": _forest,
    "imblearn.BalancedBaggingClassifier": _bagging,
}
