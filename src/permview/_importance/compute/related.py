"""Finds sets of related features: correlated ones, dummies and numbered families.

They depend on X alone, so choosing them says nothing about y. Two sets are disjoint, or one lies
inside the other.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from permview._adapters.data import Table
from permview._adapters.data.association import MAX_COLUMNS, STRONG, between, onehot_groups
from permview._inputs.features import Features

CUTS = (0.97, 0.9, STRONG, 0.65, 0.45, 0.25)
"""Mean correlations at which the tree is cut. A few cuts bound the depth, and so the work."""
_SMALLEST_FAMILY = 4
_NUMBERED = re.compile(r"(.*\D)\d+", re.DOTALL)


class Related(NamedTuple):
    members: tuple[int, ...]
    """Positions among the features."""
    children: tuple["Related", ...] = ()
    are_twins: bool = False
    """Whether its members say nearly the same, or are dummies of one category."""
    name: str = ""
    """That of dummies or a family. Correlated features are named once they are measured."""


def related_sets(table: Table, labels: Sequence[str], features: Features) -> list[Related]:
    """The largest sets, each holding the smaller ones inside it."""
    if len(features) < 2 or not features.are_disjoint:
        return []
    roots = [Related((at,)) for at in range(len(features))]
    if table.width <= MAX_COLUMNS:
        roots = _correlated(table, features, _with_dummies(table, labels, features))
    for family in _families([each.name for each in features]):
        inside = [each for each in roots if family.issuperset(each.members)]
        if len(inside) > 1 and len(members := _joined(inside).members) >= _SMALLEST_FAMILY:
            name = f"{features[members[0]].name} to {features[members[-1]].name}"
            roots = [each for each in roots if not family.issuperset(each.members)]
            roots.append(_joined(inside)._replace(name=name))
    return [each for each in roots if len(each.members) > 1]


def _with_dummies(table: Table, labels: Sequence[str], features: Features) -> list[Related]:
    """Each category's dummies as one set, and every other feature by itself."""
    singles = {each.columns[0]: at for at, each in enumerate(features) if len(each.columns) == 1}
    found = []
    for name, columns in onehot_groups(table, labels).items():
        if len(members := tuple(singles[at] for at in columns if at in singles)) > 1:
            found.append(Related(members, are_twins=True, name=name))
    taken = {at for each in found for at in each.members}
    return found + [Related((at,)) for at in range(len(features)) if at not in taken]


def _correlated(table: Table, features: Features, leaves: list[Related]) -> list[Related]:
    """Average linkage on the strength of association."""
    if len(leaves) < 2:
        return leaves
    strength = between(table, [features.union(each.members) for each in leaves], lenient=True)
    linked = np.flatnonzero((strength >= CUTS[-1]).any(axis=1))
    if not len(linked):
        return leaves
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    tree = linkage(squareform(1 - strength[np.ix_(linked, linked)], checks=False), "average")
    nodes = {at: leaves[leaf] for at, leaf in enumerate(linked)}  # each under its first leaf
    for cut in CUTS:
        ids, by_id = fcluster(tree, 1 - cut, "distance"), defaultdict(list)
        for first in nodes:
            by_id[ids[first]].append(first)
        nodes = {
            own[0]: _joined([nodes[at] for at in own], cut >= STRONG) if own[1:] else nodes[own[0]]
            for own in by_id.values()
        }
    alone = np.setdiff1d(np.arange(len(leaves)), linked)
    return [*nodes.values(), *(leaves[at] for at in alone)]


def _families(names: list[str]) -> Iterator[set[int]]:
    """Such as ``emb_0`` to ``emb_63``. If all names are numbered alike, that says nothing."""
    by_stem = defaultdict(set)
    for at, name in enumerate(names):
        if match := _NUMBERED.fullmatch(name):
            by_stem[match[1]].add(at)
    return (each for each in by_stem.values() if _SMALLEST_FAMILY <= len(each) < len(names))


def _joined(parts: list[Related], are_twins: bool = False) -> Related:
    members = tuple(sorted(at for each in parts for at in each.members))
    return Related(members, tuple(each for each in parts if len(each.members) > 1), are_twins)
