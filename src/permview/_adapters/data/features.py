"""From the user's names and groups to features: labelled sets of columns."""

import copy
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from permview._adapters.data.columns import factorize
from permview._adapters.data.table import Table
from permview._base.errors import nearest
from permview._base.types import Array, Columns


@dataclass(frozen=True)
class Feature:
    name: str
    columns: Columns


class Header:
    """The columns' labels, and the ways a user may refer to a column.

    A position that the user gives is one in X as it was passed, even if columns were set aside.
    """

    def __init__(self, table: Table, feature_names: Iterable[Hashable] | None = None) -> None:
        given = table.names if feature_names is None else list(feature_names)
        names = [f"x{position}" for position in range(table.width)] if given is None else given
        if len(names) != table.width:
            raise ValueError(
                f"feature_names has {len(names)} names, but X has {table.width} columns."
            )
        self.labels = self._all_labels = _unique_labels(names)
        self.positions = list(range(table.width))
        """Each column's position in X as it was passed."""
        self._keys: Sequence[Hashable] = self.positions if given is None else given
        self._by_name: dict[Hashable, list[int]] = {}
        for spelling in (names, table.names or (), self.labels):
            known = set(self._by_name)
            for position, name in enumerate(spelling):
                if name not in known:
                    self._by_name.setdefault(name, []).append(position)
        self._columns = {position: position for position in self.positions}

    def only(self, columns: Columns) -> Self:
        """The header of these columns, with the others set aside."""
        twin = copy.copy(self)
        twin.labels = [self.labels[at] for at in columns]
        twin.positions = [self.positions[at] for at in columns]
        twin._columns = {position: at for at, position in enumerate(twin.positions)}
        return twin

    def __iter__(self) -> Iterator[Hashable]:
        """What picks each column out of X as it was passed: its name, or else its position."""
        return (self._keys[position] for position in self.positions)

    def __contains__(self, key: Any) -> bool:
        """Whether X has a column of that name."""
        return bool(pd.api.types.is_hashable(key)) and key in self._by_name

    def find(self, key: Any, argument: str) -> list[int]:
        """The columns of that name or, failing that, the one at that position."""
        is_position = pd.api.types.is_integer(key) and 0 <= key < len(self._all_labels)
        if not (key in self or is_position):
            raise ValueError(f"{argument}: X has no column {key!r}. {nearest(key, self.labels)}")
        positions = self._by_name[key] if key in self else [int(key)]
        if not (columns := [self._columns[at] for at in positions if at in self._columns]):
            raise ValueError(
                f"{argument}: column {key!r} only labels the rows, and the model does not get it. "
                "Leave it out."
            )
        return columns

    def listed(self, keys: Any) -> list[Any]:
        """One key or several, as a list. A tuple that names a column is one key."""
        if hasattr(keys, "to_pylist"):  # Arrow's own scalars do not equal Python's
            return list(keys.to_pylist())
        is_one = isinstance(keys, str) or not isinstance(keys, Iterable) or keys in self
        return [keys] if is_one else list(keys)

    def per_column(self, values: Any) -> Any:
        """One value for each column of X, in the order of `labels`. Anything else is left alone.

        A Series that is indexed by the columns' names is matched by name, not by position.
        """
        if isinstance(values, pd.Series):
            names = list(map(str, values.index))
            if sorted(names) in (sorted(self.labels), sorted(self._all_labels)):
                return values.set_axis(names)[self.labels]
        width = len(self._all_labels)
        if len(self.labels) < width and np.shape(values) == (width,):
            return np.asarray(values)[self.positions]
        return values


def named_groups(groups: Mapping[Any, Any], header: Header) -> dict[str, Columns]:
    """The columns of each group that the user spelled out."""
    found = {}
    for name, members in groups.items():
        keys = header.listed(members)
        if not keys:
            raise ValueError(f"groups: {name!r} is empty. Give it at least one column.")
        columns = {column for key in keys for column in header.find(key, f"groups[{name!r}]")}
        found[str(name)] = tuple(sorted(columns))
    return found


def is_rule(groups: Any) -> bool:
    """Whether `groups` is a dict of groups, or a word that says how to find some."""
    is_word = isinstance(groups, str) and groups in ("correlated", "onehot")
    return is_word or isinstance(groups, Mapping)


def is_mask(groups: Any) -> bool:
    """Whether `groups` is an array, or a list in place of one, with a group id for each cell."""
    listed = isinstance(groups, list | tuple) and not all(map(is_rule, groups))
    return listed or hasattr(groups, "__array__")


def masked_groups(mask: Array, row_shape: tuple[int, ...]) -> dict[str, Columns]:
    """The cells that share each id in a mask laid over one row of X. A blank is no id."""
    try:
        ids = np.broadcast_to(mask, (1, *row_shape)).ravel()
    except ValueError:
        raise ValueError(
            f"groups: a mask of shape {mask.shape} does not fit rows of shape {row_shape}. "
            "To name the columns of each group, groups must be a dict."
        ) from None
    codes, keys = factorize(pd.Series(ids), sort=True)
    return {str(key): tuple(np.flatnonzero(codes == at).tolist()) for at, key in enumerate(keys)}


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
    keys = header.listed(wanted)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        flags = header.per_column(wanted if isinstance(wanted, pd.Series) else keys)
        if len(flags) == len(header.labels):
            keys = [label for label, chosen in zip(header.labels, flags, strict=True) if chosen]
    if not keys:
        raise ValueError("features is empty. Name at least one column, or leave it out.")
    names = {key for key in keys if isinstance(key, str) and key in groups}
    others = (key for key in keys if not (isinstance(key, str) and key in names))
    columns = {column for key in others for column in header.find(key, "features")}
    return [each for each in features if each.name in names or columns.intersection(each.columns)]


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
        label, count = text, 1
        while label in labels or (count > 1 and label in reserved):
            count += 1
            label = f"{text} ({count})"
        labels[label] = None
    return list(labels)
