"""Reads AdaBoost: a weighted vote of its trees' labels, or a weighted median of their numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.extmath import softmax

from permview._adapters.data import Table
from permview._base.types import Floats
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Ensemble, InOrder
from permview._predict.families.trees.forests import as_tree, nodes_of, single_precision
from permview._predict.links import Link


def _classifier(model: Any, _: Table) -> Ensemble:
    """A tree adds its weight to the class that it names, and takes as much from the rest."""
    members, weights = _members(model)
    classes, total = model.classes_, model.estimator_weights_.sum()
    if len(classes) < 2:
        raise Unsupported("the model knows only one class")

    def votes(member: Any, shares: Floats) -> Floats:
        named = member.classes_[shares.argmax(axis=1), None] == classes
        return np.where(named, 1, -1 / (len(classes) - 1))

    def probabilities(margins: Floats) -> Floats:
        if len(classes) == 2:
            margins = np.concatenate([-margins, margins], axis=-1)
        # By column, as the model has them: numpy adds up a long row in another order.
        scaled = np.asfortranarray(margins.reshape(-1, len(classes))) / max(len(classes) - 1, 2)
        return np.asarray(softmax(scaled, copy=False)).reshape(margins.shape)

    nodes = nodes_of(members, votes)
    values = nodes.values * np.repeat(weights, nodes.leaf_counts)[:, None]
    if len(classes) == 2:  # the margin is the second class's votes less the first's
        values, total = values[:, 1:], total / 2
    link = Link(probabilities, classes)
    order = InOrder(values, link, total)
    return Ensemble(nodes._replace(values=values / total), link, single_precision, in_order=order)


def _regressor(model: Any, _: Table) -> Ensemble:
    members, weights = _members(model)
    return Ensemble(nodes_of(members), Link(), single_precision, weights=weights)


def _members(model: Any) -> tuple[list[Any], Floats]:
    """Boosting can stop early, which leaves weights to spare."""
    members = [as_tree(member) for member in model.estimators_]
    weights = model.estimator_weights_[: len(members)]
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise Unsupported("the trees' weights are not all positive")
    return members, weights


READERS: dict[str, Callable[[Any, Table], Ensemble]] = {
    "sklearn.AdaBoostClassifier": _classifier,
    "sklearn.AdaBoostRegressor": _regressor,
    "imblearn.RUSBoostClassifier": _classifier,
}
