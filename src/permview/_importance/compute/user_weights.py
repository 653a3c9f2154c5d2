"""The user's own numbers for the comparison panel."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data.features import Feature, Header
from permview._base.errors import nearest
from permview._base.types import Weights
from permview._importance.record import Record


class _Checked(dict[str, float]):
    """Weights by label that were checked once. A regrouped run may lack some of the labels."""


def by_name(weights: Any, header: Header, features: Sequence[Feature]) -> _Checked:
    if isinstance(weights, _Checked):
        return weights
    names = [feature.name for feature in features]
    if not isinstance(weights, Mapping | pd.Series):
        weights = header.per_column(weights)
        labels = header.labels if np.size(weights) == len(header.labels) else names
        if np.ndim(weights) != 1 or len(weights) != len(labels):
            raise ValueError(
                f"weights must be a dict by feature name, or one number for each of X's "
                f"{len(header.labels):,} columns, but has shape {np.shape(weights)}."
            )
        weights = dict(zip(labels, weights, strict=True))
    elif isinstance(weights, pd.Series) and not set(map(str, weights.index)) & set(header.labels):
        return by_name(weights.to_numpy(), header, features)
    known = dict.fromkeys([*header.labels, *names])
    for key, value in weights.items():
        if str(key) not in known:
            raise ValueError(f"weights: there is no feature {key!r}. {nearest(key, known)}")
        if not pd.api.types.is_number(value) or np.isinf(value):
            raise ValueError(f"weights: {key!r} has {value!r}, which is not a finite number.")
    return _Checked({str(key): float(value) for key, value in weights.items()})


def gathered(weights: Mapping[str, float], record: Record) -> Weights:
    """A group without a number of its own gets the sum of its members'."""
    values = [
        weights.get(name, sum(weights.get(member, np.nan) for member in members))
        for name, members in zip(record.names, record.members, strict=True)
    ]
    return Weights(np.array(values), label="given")
