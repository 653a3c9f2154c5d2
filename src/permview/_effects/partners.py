"""Columns that are tied to a feature, so that setting it alone makes rows that never occur."""

from collections.abc import Sequence

import numpy as np

from permview._adapters.data import Table
from permview._adapters.data.association import association, onehot_groups
from permview._base.types import Columns

TIED = 0.7
MOST_COLUMNS = 1_000
"""Of a wider table, only this many are compared: the features' own come first."""


def partners(table: Table, labels: Sequence[str], features: Sequence[Columns]) -> list[str]:
    """For each feature, the label of the column outside it that it is most tied to, or ""."""
    own = [column for each in features for column in each]
    columns = list(dict.fromkeys([*own, *range(table.width)]))[:MOST_COLUMNS]
    places = {column: at for at, column in enumerate(columns)}
    strength = association(table, columns)
    # Dummies of one category hardly correlate, yet two are never on together.
    for dummies in onehot_groups(table, labels).values() if table.width <= MOST_COLUMNS else ():
        strength[np.ix_(*[[places[column] for column in dummies]] * 2)] = 1
    found = []
    for feature in features:
        inside = [places[column] for column in feature if column in places]
        ties = strength[inside].max(axis=0, initial=0)
        ties[inside] = 0
        found.append(labels[columns[ties.argmax()]] if ties.max() >= TIED else "")
    return found
