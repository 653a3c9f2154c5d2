"""Reads the option ``pairs``."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from permview._adapters.data import Table
from permview._adapters.data.features import Feature, Header
from permview._effects.grid import plain
from permview._inputs.groups import read_groups


class Pair(NamedTuple):
    first: Feature
    second: Feature
    key: tuple[Any, ...] = ()
    """What the user called the two, if not by their names."""


def read_pairs(pairs: Any, table: Table, header: Header, groups: Any) -> list[Pair]:
    """Each side is a column or a group. One pair may come without a list around it."""
    named = read_groups(groups, table, header)

    def is_name(key: Any) -> bool:
        return isinstance(key, str) or not isinstance(key, Iterable) or key in header

    def feature(key: Any) -> Feature:
        if isinstance(key, str) and key in named:
            return Feature(key, named[key])
        column = header.find(key, "pairs")[0]
        return Feature(header.labels[column], (column,))

    given, found = header.listed(pairs), {}
    for pair in [given] if given and all(map(is_name, given)) else given:
        if len(keys := header.listed(pair)) != 2:
            raise ValueError(f"pairs must be a list of pairs, such as [('a', 'b')], not {pairs!r}.")
        first, second = map(feature, keys)
        if set(first.columns) & set(second.columns):
            raise ValueError(f"pairs: both sides of {tuple(keys)!r} have the same column.")
        key = tuple(tuple(map(plain, k)) if isinstance(k, tuple) else plain(k) for k in keys)
        found[key] = Pair(first, second, key)
    return list(found.values())
