"""The features that a run measures."""

from collections.abc import Iterable

from permview._adapters.data import Table
from permview._adapters.data.features import Feature, Header, list_features
from permview._base.types import Columns
from permview._inputs.groups import read_groups
from permview._inputs.options import Options


class Features(tuple[Feature, ...]):
    @classmethod
    def chosen(cls, table: Table, header: Header, options: Options) -> "Features":
        """By the options ``groups`` and ``features``."""
        groups = read_groups(options.groups, table, header)
        return cls(list_features(header, groups, options.features))

    @property
    def columns(self) -> list[Columns]:
        return [feature.columns for feature in self]

    @property
    def are_disjoint(self) -> bool:
        """Whether no column is in two features."""
        columns = self.union(range(len(self)))
        return len(columns) == len(set(columns))

    def union(self, positions: Iterable[int]) -> Columns:
        """The columns of the features at these positions."""
        return tuple(sorted(column for at in positions for column in self[at].columns))
