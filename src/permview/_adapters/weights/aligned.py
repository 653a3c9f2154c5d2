"""The model's weights lined up with the features of a run."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.data.features import Feature
from permview._adapters.models.origins import Origins, trace
from permview._adapters.models.wrappers import is_a, take_apart
from permview._adapters.weights.own import Own, is_forest, read
from permview._base.types import Floats, Weights

_UNMAPPED = (
    "The model's own weights belong to derived columns that cannot be traced to single "
    "features. permview.weights(model) lists them."
)
_OF_TARGET = "The weights are those for the target."
_OF_MODEL = "The weights are the whole model's: it has none for the target alone."


def aligned_weights(
    estimator: Any,
    names: Sequence[Hashable] | None,
    width: int,
    features: Sequence[Feature],
    output: int | None = None,
    label: Any = None,
) -> Weights:
    """One weight per feature, or a note saying why there is none. It never raises.

    Given the position of an `output` or the `label` of a class, a linear model gives that one's.
    """
    try:
        steps, final = take_apart(estimator)
        own = read(final)
    except Exception:  # the panel is an extra: no model's quirk may stop a run
        return Weights(note="The model's own weights could not be read.")
    if own is None or not np.isfinite(own.values).all():
        return Weights(note="This model has no weights of its own.")
    try:
        origins = trace(steps, _inputs(estimator, names, width))
    except Exception:
        return Weights(note=_UNMAPPED)
    owners = _owners(origins, features) if len(origins) == own.values.shape[1] else None
    if owners is None:
        return Weights(note=_UNMAPPED)
    note = ""
    if output is not None or label is not None:
        row = _target_row(own, output, label, getattr(final, "classes_", ()))
        note = _OF_MODEL if row is None else _OF_TARGET
        own = own if row is None else replace(own, values=row[None], targets=own.targets[:1])
    # Boosted trees each fit what the last left over, so their spread says nothing.
    return replace(_gathered(own, owners, with_spread=is_forest(final)), note=note)


def _target_row(own: Own, output: int | None, label: Any, classes: Any) -> Floats | None:
    """The coefficients for one output or class, if the model has any."""
    if output is not None:
        sign = -1 if label == 0 else 1  # class 0 of one of a multilabel model's labels
        return sign * own.values[output] if output < len(own.targets) else None
    if label in own.targets:
        return np.asarray(own.values[own.targets.index(label)])
    # With two classes, the one row is the second's.
    return -own.values[0] if len(own.targets) == 1 and len(classes) == 2 else None


def _inputs(estimator: Any, names: Sequence[Hashable] | None, width: int) -> Origins:
    """The columns of X in the order of the fit: a model that picks by name allows any."""
    steps, final = take_apart(estimator)
    fitted = list(getattr(estimator, "feature_names_in_", ()))
    position = {str(name): at for at, name in enumerate(names or ())}
    if not steps and is_a(final, "CatBoost") and position.keys() >= set(final.feature_names_):
        return [frozenset([position[name]]) for name in final.feature_names_]
    if any(is_a(step, "ColumnTransformer") for step in steps) and position and fitted:
        return [frozenset([position[name]] if name in position else []) for name in fitted]
    return [frozenset([column]) for column in range(width)]


def _owners(origins: Origins, features: Sequence[Feature]) -> Any:
    """A sparse features x outputs table of ones; None if an output straddles a feature's edge."""
    touching = defaultdict(set)
    for index, feature in enumerate(features):
        for column in feature.columns:
            touching[column].add(index)
    rows, outputs = [], []
    for origin, run in groupby(range(len(origins)), origins.__getitem__):
        own = list(run)
        for index in set().union(*(touching[column] for column in origin)):
            if len(origin) > 1 and not origin.issubset(features[index].columns):
                return None
            rows += [index] * len(own)
            outputs += own
    at = (np.array(rows, dtype=int), np.array(outputs, dtype=int))
    return sparse.csr_array((np.ones(len(rows)), at), shape=(len(features), len(origins)))


def _gathered(own: Own, owners: Any, *, with_spread: bool) -> Weights:
    if own.targets and (len(own.targets) > 1 or owners.sum(axis=1).max() > 1):
        # Signs of different classes or dummies would cancel, so add up sizes.
        return Weights(owners @ np.abs(own.values).mean(axis=0), label="coefficient size")
    spread = None
    if with_spread and own.members is not None:
        spread = (owners @ own.members.T).std(axis=1)
    return Weights(owners @ own.values[0], spread, own.label)
