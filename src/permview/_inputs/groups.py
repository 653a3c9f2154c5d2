"""The forms that ``groups=`` takes."""

from collections.abc import Mapping
from typing import Any

from permview._adapters.data import Table, as_array
from permview._adapters.data.arrays import ArrayTable
from permview._adapters.data.association import correlated_groups, onehot_groups
from permview._adapters.data.features import (
    Header,
    in_column_order,
    is_both,
    is_mask,
    masked_groups,
    named_groups,
)
from permview._base.types import Columns


def read_groups(groups: Any, table: Table, header: Header) -> Mapping[str, Columns]:
    """The columns of each group, by its name."""
    if groups is None:
        return {}
    if isinstance(groups, Mapping):
        return named_groups(groups, header)
    if is_both(groups):
        dummies = onehot_groups(table, header.labels)
        return correlated_groups(table, header.labels, dummies)
    if is_mask(groups):
        shape = table.row_shape if isinstance(table, ArrayTable) else (table.width,)
        mask = as_array(in_column_order(groups, header))
        if not set(mask.ravel().tolist()) <= set(header.labels) or mask.shape == shape:
            return masked_groups(mask, shape)
    elif groups in ("correlated", "onehot"):
        find = correlated_groups if groups == "correlated" else onehot_groups
        return find(table, header.labels)
    raise ValueError(
        "groups must be a dict such as {'legs': ['left', 'right']}, 'correlated', 'onehot', a list "
        f"of those two, or an array with a group id for each cell of a row, not {groups!r}."
    )
