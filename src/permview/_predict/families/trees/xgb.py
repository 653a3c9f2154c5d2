"""Reads XGBoost from its saved model. treelite refuses those that were fitted on categories."""

import json
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.matrices import SparseTable
from permview._base.types import Array, Floats
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Ensemble, InOrder, Nodes
from permview._predict.jit.loading import load
from permview._predict.links import Link, booster_link
from permview._predict.recognise import numbers_or_codes

_INVERSES = {
    "binary:logistic": "sigmoid",
    "count:poisson": "exponential",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "reg:absoluteerror": "identity",
    "reg:gamma": "exponential",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:tweedie": "exponential",
}


def _xgboost(model: Any, table: Table) -> Ensemble:
    try:
        learner = json.loads(model.get_booster().save_raw("json"))["learner"]
        if (kind := learner["gradient_booster"]["name"]) != "gbtree":
            raise Unsupported(f"the booster is {kind}")
        saved, objective = learner["gradient_booster"]["model"], learner["objective"]["name"]
        if "weight_drop" in saved:  # newer versions call it gbtree
            raise Unsupported("the booster is dart")
        last = getattr(model, "best_iteration", None)
        nodes = _nodes(saved, saved["iteration_indptr"][-1 if last is None else last + 1])
        levels = [_levels(each) for each in saved.get("cats", {}).get("enc", ())]
    except (LookupError, ValueError) as error:
        raise Unsupported(f"XGBoost saved the model in an unknown form ({error!r})") from error
    link = booster_link(model, _INVERSES.get(objective, objective))
    if objective == "binary:logistic" and nodes.outputs.any():
        raise Unsupported("the model predicts several labels for a row")
    if objective == "reg:quantileerror" and nodes.outputs.any():
        raise Unsupported("newer versions of XGBoost sort a row's quantiles")
    absent = np.float32(np.nan if model.missing is None else model.missing)
    is_sparse = isinstance(table, SparseTable)
    if is_sparse and not table.take(np.arange(table.n_rows)).tocsr().data.astype("f4").all():
        raise Unsupported("X stores zeros, which XGBoost tells from absent values")

    def read(position: int, column: pd.Series) -> Array:
        known = levels[position] if levels else None
        values = numbers_or_codes(column, known).astype(np.float32)
        if known and np.isnan(values).sum() > column.isna().sum():  # it cuts non-ASCII names short
            raise Unsupported("the categories that XGBoost saved are not those of X")
        return np.where((values == absent) | (is_sparse & (values == 0)), np.nan, values)

    margins, order = partial(model.predict, output_margin=True), _in_order(learner, nodes, link)
    return Ensemble(nodes, link, read, margins, np.float32, order)


def _in_order(learner: dict[str, Any], nodes: Nodes, link: Link) -> InOrder | None:
    objective = learner["objective"]["name"]
    if link.classes is None or objective not in ("binary:logistic", "multi:softprob"):
        return None
    try:
        start = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32)
    except (LookupError, ValueError):
        return None
    if objective == "binary:logistic":
        start = -np.log(np.float32(1) / start - np.float32(1), dtype=float)
    values = nodes.values.astype(np.float32)
    return InOrder(values, _ByProbability(_probabilities, link.classes), start=start)


class _ByProbability(Link):
    """Margins that differ can round to equal probabilities, and the label follows those."""

    def apply(self, method: str, margins: Floats) -> Array:
        return Link(None, self.classes).apply(method, _probabilities(margins))


def _probabilities(margins: Floats) -> Array:
    """With each of XGBoost's own roundings."""
    is_binary, one = margins.shape[-1] == 1, np.float32(1)
    powers = margins.astype(np.float32, order="C")
    powers = (
        np.minimum(-powers, np.float32(88.7)) if is_binary else powers - powers.max(-1)[..., None]
    )
    load("families.trees.exp32").exp_in_place(powers.reshape(-1))
    if is_binary:
        chance = one / (powers + one)
        return np.concatenate([one - chance, chance], axis=-1)
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True, dtype=float).astype(np.float32))


def _nodes(saved: dict[str, Any], n_trees: int) -> Nodes:
    trees = saved["trees"][:n_trees]
    if int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        raise Unsupported("the booster has vectors for leaves")

    def joined(field: str, kind: type) -> Array:
        return np.concatenate([tree[field] for tree in trees]).astype(kind)

    conditions = joined("split_conditions", np.float32).astype(float)  # at a leaf, its value
    left = joined("left_children", int)
    nodes = Nodes(
        sizes=np.array([len(tree["left_children"]) for tree in trees]),
        left=left,
        right=joined("right_children", int),
        column=joined("split_indices", int),
        threshold=np.nextafter(conditions, -np.inf),  # a value goes left if it is less
        missing_left=joined("default_left", bool),
        values=conditions[left < 0, None],
        outputs=np.array(saved["tree_info"][:n_trees], dtype=int),
        categories={},
    )
    for tree, root in zip(trees, np.cumsum(nodes.sizes) - nodes.sizes, strict=True):
        parts = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
        for split, start, size in zip(*parts, strict=True):
            node = int(root + split)
            nodes.categories[node] = np.array(tree["categories"][start : start + size], dtype=int)
            # These go right, so the split is turned round.
            nodes.left[node], nodes.right[node] = nodes.right[node], nodes.left[node]
            nodes.missing_left[node] ^= True
    return nodes


def _levels(encoded: dict[str, Any]) -> list[Any] | None:
    """A column's categories at fit, to which XGBoost recodes a frame from version 3.1 on."""
    values = np.asarray(encoded["values"])
    if "offsets" not in encoded:
        return list(values.tolist())
    text = values.astype(np.uint8).tobytes()
    return [text[a:b].decode(errors="replace") for a, b in pairwise(encoded["offsets"])] or None


READERS = {
    f"xgboost.{family}{targets}": _xgboost
    for family in ("XGB", "XGBRF")
    for targets in ("Classifier", "Regressor")
}
