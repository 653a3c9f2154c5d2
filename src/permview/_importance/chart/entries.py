"""A Result's first metric, one feature at a time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Floats
from permview._importance import words
from permview._importance.record import Record

_FEW_ROWS = 5


class Entry(NamedTuple):
    """NaN stands for "not yet", and for a weight that the model does not have."""

    label: str
    members: tuple[str, ...]
    folds: list[float]
    importance: float
    low: float
    high: float
    few_rows: bool
    """Whether a few rows drive the effect, so that the interval is not to be trusted."""
    overruled: bool
    """Whether the interval clears zero, and only the number of features keeps it unclear."""
    repeats: int
    verdict: str
    rank: int
    weight: float
    spread: float
    """Two standard deviations, as eli5 shows."""
    weight_rank: int
    gap: int
    """How far apart the two ranks are."""
    is_set: bool = False


def entries(record: Record) -> dict[str, Entry]:
    """By feature name, best first."""
    estimates = record.first
    frame = record.frame().iloc[: len(record.names)]
    names, labels = frame["feature"].tolist(), words.labels(record)
    positions = {name: position for position, name in enumerate(record.names)}
    order = [positions[name] for name in names]
    columns = {name: frame[name].to_numpy() for name in Entry._fields if name in frame}
    spread = np.full(len(names), np.nan) if record.weights.spread is None else record.weights.spread
    best, worst = _ranks(columns["importance"])
    best_by_weight, worst_by_weight = _ranks(np.abs(columns["weight"]))
    columns |= {
        "few_rows": estimates.row_wise & (estimates.df[order] < _FEW_ROWS),
        "overruled": words.are_overruled(record)[order],
        "spread": 2 * spread[order],
        "weight_rank": best_by_weight,
        "gap": np.maximum(best - worst_by_weight, best_by_weight - worst).clip(min=0),
    }
    numbers = zip(*(columns[name].tolist() for name in Entry._fields[3:-1]), strict=True)
    folds = np.reshape([fold.first.mean for fold in record.folds], (-1, len(names))).T
    return {
        name: Entry(labels[name], record.members[position], folds[position].tolist(), *values)
        for name, position, values in zip(names, order, numbers, strict=True)
    }


def set_entries(
    record: Record, sets: Mapping[str, tuple[str, ...]], features: Mapping[str, Entry]
) -> dict[str, Entry]:
    """Those of `sets` that the record has, best first. Each ranks as a feature of its size would.

    A set's weight is the sum of its members' weights, unless their signs differ.
    """
    if not (sets and record.sets):
        return {}
    names, found = {frozenset(members): name for name, members in sets.items()}, {}
    for entry in entries(record.sets).values():
        if name := names.get(frozenset(entry.members)):
            weights = [features[member].weight for member in entry.members]
            found[name] = entry._replace(
                label=name,
                rank=1 + int(np.count_nonzero(record.first.mean > entry.importance)),
                weight=math.nan if min(weights) < 0 < max(weights) else sum(weights),
                spread=math.nan,
                gap=0,
                is_set=True,
            )
    return found


def _ranks(values: Floats) -> tuple[Array, Array]:
    """Each value's best and worst rank, largest first. They differ in a tie, such as of zeros."""
    ordered = np.sort(-values)
    return np.searchsorted(ordered, -values) + 1, np.searchsorted(ordered, -values, side="right")
