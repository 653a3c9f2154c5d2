"""Which sets of related features a default run shuffles, once the single features are measured.

It goes down the tree of sets, and into a set only if that helps. Each is tested at its share of
the error rate, by its size, which keeps the chance of any false verdict among the sets within that
rate (Meinshausen, 2008).
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.types import Array, Floats
from permview._importance.compute.related import Related, related_sets
from permview._inputs import Inputs

_FEWEST_SETS = 8
"""A run measures so many sets at most, or one for every three features if that is more."""
_LARGE_FAMILY = 16


class FeatureSet(NamedTuple):
    feature: Feature
    related: Related
    error_share: float
    depth: int
    """Counts the rounds of choosing sets, from 1. Sets of one depth do not overlap."""


class SetChooser:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.error: Exception | None = None
        """Why the search for sets failed. That must not cost the result."""

    def next_sets(
        self, measured: Sequence[FeatureSet], effects: Floats, helps: Array
    ) -> list[FeatureSet]:
        """`effects` and `helps` run over the features, and then over the `measured` sets."""
        n, depth = len(self._inputs.features), measured[-1].depth if measured else 0
        candidates = [
            child
            for each, passed in zip(measured, helps[n:], strict=True)
            if passed and each.depth == depth
            for child in each.related.children
        ]
        due = list(_worth_measuring(candidates if measured else self._roots, helps))
        # Those whose members do most on their own come first.
        due.sort(key=lambda each: -effects[list(each.members)].clip(min=0).sum())
        room = max(_FEWEST_SETS, n // 3) - len(measured)
        if any(each.children for each in due[:room]):  # keep some for the sets inside these
            room = max(2 * room // 3, min(room, 1))
        n_covered = sum(len(each.members) for each in self._roots)
        return [
            FeatureSet(self._feature(each, effects), each, len(each.members) / n_covered, depth + 1)
            for each in due[:room]
        ]

    @cached_property
    def _roots(self) -> list[Related]:
        inputs = self._inputs
        table = inputs.tested.source if inputs.tested else inputs.table
        try:
            return related_sets(table, inputs.rows.header.labels, inputs.features)
        except Exception as error:
            self.error = error.with_traceback(None)
            return []

    def _feature(self, related: Related, effects: Floats) -> Feature:
        """Correlated features are named after the strongest."""
        features, members = self._inputs.features, related.members
        first, second, *others = (
            features[members[at]].name for at in np.argsort(-effects[list(members)], kind="stable")
        )
        name = related.name or f"{first} + {f'{len(others) + 1} more' if others else second}"
        while name in (each.name for each in features):
            name += " (set)"
        return Feature(name, features.union(members))


def _worth_measuring(candidates: Sequence[Related], helps: Array) -> Iterator[Related]:
    """A loose set with a member that helps would only say that again, so its parts are tried."""
    for each in candidates:
        is_large_family = each.name and len(each.members) >= _LARGE_FAMILY
        if each.are_twins or is_large_family or not helps[list(each.members)].any():
            yield each
        else:
            yield from _worth_measuring(each.children, helps)
