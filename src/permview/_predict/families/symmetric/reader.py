"""Reads a CatBoost model from the bytes that it is pickled as, since its exports need a file.

Those are its "cbm" format. The field numbers are from the schemas in CatBoost's source, under
``catboost/libs/model/flatbuffers``.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

from permview._base.types import Array, Floats, Indices
from permview._predict.base import Unsupported
from permview._predict.families.symmetric.flatbuffers import Record

_HEADER_BYTES = 8
_CORE_TREES = 1
_SPLITS, _DEPTHS, _FLOAT_FEATURES, _COUNTERS, _STEP_NODES = 1, 2, 5, 7, 10
_HAS_NANS, _INDEX, _COLUMN, _BORDERS, _NAN_TREATMENT = 0, 1, 2, 3, 5
_NAN_IS_ABOVE = 2
_COMBINED_SPLITS = 1
_COMBINED_SPLIT = np.dtype([("index", "<i4"), ("border", "<f4")])


class NumericColumn(NamedTuple):
    """Its splits, in the order of their borders. A split sets its bit for a value above that."""

    position: int
    borders: Array
    trees: Indices
    bits: Indices
    combined: Array
    """The borders at which the column takes part in a combination with categories."""
    nan_is_above: bool


class Trees(NamedTuple):
    columns: list[NumericColumn]
    firsts: Indices
    """Where each tree's leaves start."""
    leaves: Floats
    """Outputs x leaves."""
    biases: Floats


def read_trees(model: Any) -> Trees:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsupported("the model reads text or embeddings")
    try:
        data = model.__getstate__()["__model"]
        if data[:4] != b"CBM1":
            raise ValueError("another format")
        return _read(model, Record(data, _HEADER_BYTES).record(_CORE_TREES))
    except (LookupError, ValueError, struct.error) as error:
        raise Unsupported("CatBoost keeps its trees in an unknown form") from error


def _read(model: Any, record: Record) -> Trees:
    if len(record.array(_STEP_NODES, "<u4")):
        raise Unsupported("the model's trees are not symmetric")
    # A split is a number among all borders of all numeric columns. Those of categories follow.
    splits, depths = record.array(_SPLITS, "<i4"), record.array(_DEPTHS, "<i4").astype(np.intp)
    trees = np.repeat(np.arange(len(depths)), depths)
    bits = 1 << np.arange(len(splits)) - (np.cumsum(depths) - depths)[trees]
    order = np.argsort(splits, kind="stable")
    splits, trees, bits = splits[order], trees[order], bits[order]

    combined, columns, first = _combined_splits(record), [], 0
    for feature in record.records(_FLOAT_FEATURES):
        borders = feature.array(_BORDERS, "<f4")
        own = slice(*splits.searchsorted([first, first + len(borders)]))
        used = borders[splits[own] - first]
        if (np.diff(used) < 0).any():
            raise ValueError("borders out of order")
        has_nans = feature.number(_HAS_NANS, "<B", 0)
        above = bool(has_nans) and feature.number(_NAN_TREATMENT, "<b", 0) == _NAN_IS_ABOVE
        shared = np.unique(
            combined["border"][combined["index"] == feature.number(_INDEX, "<i", -1)]
        )
        position = feature.number(_COLUMN, "<i", -1)
        columns.append(NumericColumn(position, used, trees[own], bits[own], shared, above))
        first += len(borders)

    sizes, (scale, bias) = 1 << depths, model.get_scale_and_bias()
    leaves = np.ascontiguousarray(scale * model.get_leaf_values().reshape(sizes.sum(), -1).T)
    biases = np.zeros(len(leaves)) + (bias if np.size(bias) else 0)
    return Trees(columns, np.cumsum(sizes) - sizes, leaves, biases)


def _combined_splits(record: Record) -> Array:
    """A counter holds its settings, those hold their base, and that holds the combination."""
    combinations = (each.record(0).record(0).record(0) for each in record.records(_COUNTERS))
    parts = [each.array(_COMBINED_SPLITS, _COMBINED_SPLIT) for each in combinations]
    return np.concatenate([np.empty(0, _COMBINED_SPLIT), *parts])
