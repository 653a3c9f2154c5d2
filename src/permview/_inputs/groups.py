"""The forms that ``groups=`` takes."""

from collections.abc import Mapping
from typing import Any

from permview._adapters.data import Table, as_array
from permview._adapters.data.arrays import ArrayTable
from permview._adapters.data.association import correlated_groups, onehot_groups
from permview._adapters.data.features import Header, is_mask, is_rule, masked_groups, named_groups
from permview._base.errors import some
from permview._base.types import Columns


def read_groups(groups: Any, table: Table, header: Header) -> Mapping[str, Columns]:
    """The columns of each group, by its name."""
    if groups is None:
        return {}
    if is_mask(groups):
        shape = table.row_shape if isinstance(table, ArrayTable) else (table.width,)
        has_dict = isinstance(groups, list | tuple) and any(isinstance(x, Mapping) for x in groups)
        mask = as_array(header.per_column(groups))
        if not has_dict and (mask.shape == shape or not set(mask.flat) <= set(header.labels)):
            return masked_groups(mask, shape)
    rules = list(groups) if isinstance(groups, list | tuple | set) else [groups]
    if not all(map(is_rule, rules)):
        raise ValueError(
            "groups must be a dict such as {'legs': ['left', 'right']}, 'correlated', 'onehot', a "
            f"list of those, or an array with a group id for each cell of a row, not {groups!r}."
        )
    return _by_rules(rules, table, header)


def _by_rules(rules: list[Any], table: Table, header: Header) -> Mapping[str, Columns]:
    """The user's own groups, and those that are found among the other columns."""
    own: dict[str, Columns] = {}
    for rule in rules:
        named = named_groups(rule, header) if isinstance(rule, Mapping) else {}
        if twice := sorted(named.keys() & own.keys()):
            raise ValueError(f"groups: two groups are named {some(twice)}. Rename one.")
        own |= named
    found = onehot_groups(table, header.labels, own) if "onehot" in rules else {}
    if "correlated" in rules:
        found = correlated_groups(table, header.labels, found, own)
    return own | found
