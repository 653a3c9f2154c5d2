"""From the user's names and groups to features: labelled sets of columns."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data.table import Table
from permview._base.errors import nearest
from permview._base.types import Array, Columns


@dataclass(frozen=True)
class Feature:
    name: str
    columns: Columns


class Header:
    """The columns' labels, and the ways a user may refer to a column."""

    def __init__(self, table: Table, feature_names: Iterable[Hashable] | None = None) -> None:
        names = table.names if feature_names is None else list(feature_names)
        if names is None:
            names = [f"x{position}" for position in range(table.width)]
        if len(names) != table.width:
            raise ValueError(
                f"feature_names has {len(names)} names, but X has {table.width} columns."
            )
        self.labels = _unique_labels(names)
        self._positions: dict[Hashable, list[int]] = {}
        for spelling in (names, table.names or (), self.labels):
            known = set(self._positions)
            for position, name in enumerate(spelling):
                if name not in known:
                    self._positions.setdefault(name, []).append(position)

    def find(self, key: Any, argument: str) -> list[int]:
        """The columns of that name or, failing that, the one at that position."""
        if isinstance(key, Hashable) and key in self._positions:
            return self._positions[key]
        if isinstance(key, int | np.integer) and 0 <= key < len(self.labels):
            return [int(key)]
        raise ValueError(f"{argument}: X has no column {key!r}. {nearest(key, self.labels)}")


def named_groups(groups: Mapping[Any, Any], header: Header) -> dict[str, Columns]:
    """The columns of each group that the user spelled out."""
    found = {}
    for name, members in groups.items():
        keys = _listed(members)
        if not keys:
            raise ValueError(f"groups: {name!r} is empty. Give it at least one column.")
        columns = {column for key in keys for column in header.find(key, f"groups[{name!r}]")}
        found[str(name)] = tuple(sorted(columns))
    return found


def is_both(groups: Any) -> bool:
    """Whether `groups` asks for both kinds of automatic groups."""
    words = isinstance(groups, list | tuple | set) and all(isinstance(x, str) for x in groups)
    return words and sorted(groups) == ["correlated", "onehot"]


def is_mask(groups: Any) -> bool:
    """Whether `groups` is an array, or a list in place of one, with a group id for each cell."""
    listed = isinstance(groups, list | tuple) and not is_both(groups)
    return listed or hasattr(groups, "__array__")


def in_column_order(values: Any, header: Header) -> Any:
    """A Series that is indexed by the columns' names is matched by name, not by position."""
    if not isinstance(values, pd.Series) or sorted(map(str, values.index)) != sorted(header.labels):
        return values
    return values.rename(str)[header.labels]


def masked_groups(mask: Array, row_shape: tuple[int, ...]) -> dict[str, Columns]:
    """The cells that share each id in a mask laid over one row of X."""
    try:
        ids = np.broadcast_to(mask, (1, *row_shape)).ravel()
    except ValueError:
        raise ValueError(
            f"groups: a mask of shape {mask.shape} does not fit rows of shape {row_shape}. "
            "To name the columns of each group, groups must be a dict."
        ) from None
    return {str(key): tuple(np.flatnonzero(ids == key).tolist()) for key in np.unique(ids)}


def list_features(header: Header, groups: Mapping[str, Columns], wanted: Any) -> list[Feature]:
    """The groups and the other columns, in column order, cut down to those `wanted`."""
    grouped = {column for columns in groups.values() for column in columns}
    features = [Feature(name, columns) for name, columns in groups.items()]
    for column, label in enumerate(header.labels):
        if column in grouped:
            continue
        if label in groups:
            raise ValueError(f"groups: {label!r} is also the name of a column. Rename the group.")
        features.append(Feature(label, (column,)))
    features.sort(key=lambda feature: feature.columns[0])
    if wanted is None:
        return features
    keys = _listed(in_column_order(wanted, header))
    if not keys:
        raise ValueError("features is empty. Name at least one column, or leave it out.")
    if all(isinstance(key, bool | np.bool_) for key in keys) and len(keys) == len(header.labels):
        keys = [label for label, chosen in zip(header.labels, keys, strict=True) if chosen]
    names = {key for key in keys if isinstance(key, str) and key in groups}
    others = (key for key in keys if not (isinstance(key, str) and key in names))
    columns = {column for key in others for column in header.find(key, "features")}
    return [each for each in features if each.name in names or columns.intersection(each.columns)]


def _listed(keys: Any) -> list[Any]:
    if hasattr(keys, "to_pylist"):  # Arrow's own scalars do not equal Python's
        return list(keys.to_pylist())
    return [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)


def _unique_labels(names: Sequence[Hashable]) -> list[str]:
    """``1`` beside ``"1"`` become ``1`` and ``'1'``; a second ``a`` becomes ``a (2)``."""
    spellings = Counter(text for text, _ in {(str(name), isinstance(name, str)) for name in names})
    texts = [
        repr(str(name)) if isinstance(name, str) and spellings[name] > 1 else str(name)
        for name in names
    ]
    reserved = set(texts)
    labels: dict[str, None] = {}
    for text in texts:
        label, copy = text, 1
        while label in labels or (copy > 1 and label in reserved):
            copy += 1
            label = f"{text} ({copy})"
        labels[label] = None
    return list(labels)
