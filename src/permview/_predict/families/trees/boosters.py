"""Reads HistGradientBoosting and LightGBM, and how each turns a column into numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.frames import PandasTable
from permview._base.types import Array
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Ensemble, Nodes
from permview._predict.families.trees.from_treelite import import_nodes
from permview._predict.links import Link, booster_link
from permview._predict.recognise import numbers, numbers_or_codes

_LIGHTGBM_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything smaller as 0."""


def _histogram(model: Any, table: Table) -> Ensemble:
    known = _known_categories(model)
    if not (nodes := _histogram_nodes(model, known)):
        nodes, _ = import_nodes(lambda treelite: treelite.sklearn.import_model(model))

    def read(position: int, column: pd.Series) -> Array:
        values = numbers(column)
        if position not in known:
            return values
        levels = np.sort(numbers(known[position]))
        if not np.array_equal(levels, np.unique(levels.clip(0, 2**32 - 1).round())):
            raise Unsupported("treelite reads only categories that are whole numbers from 0 up")
        return np.where(column.isin(known[position]), values, np.nan)

    ensemble = partial(Ensemble, nodes, knows_categories=True)
    if hasattr(model, "classes_"):
        return ensemble(booster_link(model, "sigmoid"), read, model.decision_function)
    if model.loss in ("poisson", "gamma"):
        return ensemble(Link(np.exp), read, lambda X: np.log(model.predict(X)))
    return ensemble(Link(), read, model.predict)


def _histogram_nodes(model: Any, known: dict[int, pd.Series]) -> Nodes | None:
    """In a tenth of treelite's time, if they are in a known form."""
    try:
        predictors = [tree for iteration in model._predictors for tree in iteration]
        trees = [tree.nodes for tree in predictors]
        nodes = np.frombuffer(b"".join(tree.tobytes() for tree in trees), trees[0].dtype)
        is_leaf = nodes["is_leaf"] != 0
        # The model puts its columns of categories first.
        order = [*known, *(at for at in range(model.n_features_in_) if at not in known)]
        column = np.array(order)[nodes["feature_idx"]]
        return Nodes(
            sizes=np.array([len(tree) for tree in trees]),
            left=np.where(is_leaf, -1, nodes["left"].astype(np.intp)),
            right=nodes["right"].astype(np.intp),
            column=column,
            threshold=nodes["num_threshold"],
            missing_left=nodes["missing_go_to_left"] != 0,
            values=nodes["value"][is_leaf, None],
            outputs=np.arange(len(trees)) % model.n_trees_per_iteration_,
            categories=_left_categories(predictors, nodes, column, known) if known else {},
        )
    except (AttributeError, LookupError, Unsupported, ValueError):
        return None


def _left_categories(
    predictors: list[Any], nodes: Array, column: Array, known: dict[int, pd.Series]
) -> dict[int, Array]:
    """Each tree has a row of bits for each such split, with a bit for each known category."""
    bitsets = [tree.raw_left_cat_bitsets for tree in predictors]
    counts = np.array([len(each) for each in bitsets])
    firsts = np.repeat(counts.cumsum() - counts, [len(tree.nodes) for tree in predictors])
    splits = np.flatnonzero((nodes["is_categorical"] != 0) & (nodes["is_leaf"] == 0))
    words = np.concatenate(bitsets)[firsts[splits] + nodes["bitset_idx"][splits]].astype("<u4")
    bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(bool)
    levels = {at: numbers(each) for at, each in known.items()}
    owners = zip(splits.tolist(), column[splits].tolist(), bits, strict=True)
    return {split: levels[at][left[: len(levels[at])]] for split, at, left in owners}


def _known_categories(model: Any) -> dict[int, pd.Series]:
    """For each column of categories, those seen at fit. Any other counts as missing."""
    if model.is_categorical_ is None:
        return {}
    try:
        fitted = model._preprocessor.named_transformers_["encoder"].categories_  # no public way
    except (AttributeError, KeyError) as error:
        raise Unsupported("the booster keeps its categories in an unknown form") from error
    columns = np.flatnonzero(model.is_categorical_).tolist()
    return {at: pd.Series(levels).dropna() for at, levels in zip(columns, fitted, strict=True)}


def _lightgbm(model: Any, table: Table) -> Ensemble:
    booster = model.booster_
    options = booster.params | model.get_params()
    for option in ("linear_tree", "linear_trees", "zero_as_missing", "pred_early_stop"):
        if str(options.get(option)).lower() in ("true", "1", "+"):
            raise Unsupported(f"LightGBM's {option} is on")
    if callable(model.objective) or options.get("sigmoid", 1) != 1:
        raise Unsupported("the booster has a link of its own")
    nodes, inverse = import_nodes(lambda treelite: treelite.frontend.from_lightgbm(booster))
    levels = dict(zip(_category_columns(table), booster.pandas_categorical or (), strict=False))

    def read(position: int, column: pd.Series) -> Array:
        values = numbers_or_codes(column, levels.get(position))
        if table.names is None and column.dtype.kind in "iu":
            values = values.astype(np.float32)
        return np.where(np.abs(values) <= _LIGHTGBM_ZERO, 0, values)

    return Ensemble(
        nodes, booster_link(model, inverse), read, partial(model.predict, raw_score=True)
    )


def _category_columns(table: Table) -> list[int]:
    if not isinstance(table, PandasTable) or table.values is not None:
        return []
    return [at for at in range(table.width) if table.column(at).dtype == "category"]


READERS: dict[str, Callable[[Any, Table], Ensemble]] = {
    f"{family}{targets}": reader
    for family, reader in {
        "sklearn.HistGradientBoosting": _histogram,
        "lightgbm.LGBM": _lightgbm,
    }.items()
    for targets in ("Classifier", "Regressor")
}
