"""Columns that belong together: those that move together, and the dummies of one category."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_table
from permview._adapters.data.columns import as_codes, ordered_values
from permview._base.types import Array, Columns, Floats

STRONG = 0.8
MAX_COLUMNS = 4_000
_MAX_LEVELS = 30
_MIN_COUNT = 5
"""Fewer rows than this can agree by chance."""
_known_bases: WeakKeyDictionary[Table, dict[tuple[int, int], dict[int, Array]]] = (
    WeakKeyDictionary()
)
"""A run asks twice: for its sets, and for its findings."""


def correlated_groups(
    table: Table,
    labels: Sequence[str],
    known: Mapping[str, Columns] | None = None,
    apart: Mapping[str, Columns] | None = None,
) -> dict[str, Columns]:
    """Sets of strongly associated columns, named after their members.

    `known` groups stay whole, and may grow. The columns of those in `apart` are left out.
    """
    if table.width > MAX_COLUMNS:
        raise ValueError(
            f"groups='correlated' compares up to {MAX_COLUMNS:,} columns, and X has "
            f"{table.width:,}. Spell out the groups instead."
        )
    groups, apart = dict(known or {}), dict(apart or {})
    grouped = {column for columns in (groups | apart).values() for column in columns}
    units = groups | {label: (at,) for at, label in enumerate(labels) if at not in grouped}
    if not (names := sorted(units, key=units.__getitem__)):
        return groups
    for members in similar_sets(between(table, [units[name] for name in names])):
        own = [names[at] for at in members]
        groups = {name: columns for name, columns in groups.items() if name not in own}
        rest = own[1] if len(own) == 2 else f"{len(own) - 1} more"
        columns = tuple(sorted(column for name in own for column in units[name]))
        groups[_unused(f"{own[0]} + {rest}", labels, groups | apart)] = columns
    return groups


def between(table: Table, features: Sequence[Columns], *, lenient: bool = False) -> Floats:
    """`association` for features. Two groups are as close as their closest columns."""
    columns = [column for each in features for column in each]
    strength = association(table, columns, lenient=lenient)
    if len(columns) > len(features):
        strength[np.equal.outer(columns, columns)] = 0  # groups may overlap on purpose
        starts = np.cumsum([0, *map(len, features[:-1])])
        strength = np.maximum.reduceat(np.maximum.reduceat(strength, starts), starts, axis=1)
        np.fill_diagonal(strength, 0)
    return strength


def association(table: Table, columns: Sequence[int], *, lenient: bool = False) -> Floats:
    """How well each pair of columns predict each other, from 0 to 1, on a sample of rows.

    Each column becomes a few orthonormal vectors: its ranks, or contrasts between its levels.
    Their overlap is then Spearman's correlation, the correlation ratio or Cramér's V, as the pair
    calls for. What chance could explain is set to 0: in the luckiest of all pairs,
    or if `lenient` in one pair.
    """
    n = min(table.n_rows, int(np.clip(1_000_000 // len(columns), 300, 1_000)))
    bases = _bases(table, columns, n, int(np.clip(2 * MAX_COLUMNS // len(columns), 2, _MAX_LEVELS)))
    sizes = np.array([len(basis) for basis in bases])
    strength = np.zeros((len(columns), len(columns)))
    usable = np.flatnonzero(sizes)
    if len(usable) < 2:
        return strength
    sizes, vectors = sizes[usable], np.concatenate(bases)
    overlap = np.square(vectors @ vectors.T)
    if sizes.max() > 1:
        starts = np.cumsum(sizes) - sizes
        overlap = np.add.reduceat(np.add.reduceat(overlap, starts), starts, axis=1)
        chance = (np.outer(sizes, sizes) - 1) / (n - 1)
        overlap = (overlap - chance) / (np.minimum.outer(sizes, sizes) - chance)
    # Fisher's z that the luckiest of all pairs would reach, with a margin for ranks' long tails.
    z = 2.5 if lenient else np.sqrt(3 * np.log(100 * len(usable) ** 2))
    luck = np.tanh(z / np.sqrt(n - 3))
    left, right = np.nonzero(overlap > luck**2)
    strength[usable[left], usable[right]] = np.sqrt(np.minimum(overlap[left, right], 1))
    np.fill_diagonal(strength, 0)
    return strength


def similar_sets(strength: Floats) -> list[Columns]:
    """Sets whose members are, on average, strongly associated with each other."""
    linked = np.flatnonzero((strength >= STRONG).any(axis=1))
    if not len(linked):
        return []
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    distances = squareform(1 - strength[np.ix_(linked, linked)], checks=False)
    ids = fcluster(linkage(distances, "average"), 1 - STRONG, "distance")
    found = (tuple(linked[ids == each].tolist()) for each in np.unique(ids))
    return sorted(members for members in found if len(members) > 1)


def onehot_groups(
    table: Table, labels: Sequence[str], apart: Mapping[str, Columns] | None = None
) -> dict[str, Columns]:
    """Sets of 0/1 columns of which at most one is on in a row.

    They share a prefix, as in ``city_Oslo`` and ``city_Rome``; or they are neighbours, and
    exactly one is on. The columns of the groups in `apart` are left out.
    """
    sample = sample_rows(table, np.clip(20_000_000 // table.width, 200, 20_000))
    others = sorted(set(range(table.width)).difference(*(apart or {}).values()))
    taken = [*labels, *(apart or ())]
    flags = {at: on for at in others if (on := _flag(sample.column(at))) is not None}
    groups: dict[str, Columns] = {}
    for prefix, columns in _by_prefix(list(flags), labels, flags, 0):
        groups[_unused(prefix, taken, groups)] = columns
    named = {column for columns in groups.values() for column in columns}
    for columns in _complete_runs({at: on for at, on in flags.items() if at not in named}):
        groups[_unused(f"{labels[columns[0]]} to {labels[columns[-1]]}", taken, groups)] = columns
    return groups


def sample_rows(table: Table, size: int) -> Table:
    if table.n_rows <= size:
        return table
    rows = table.take(np.sort(np.random.default_rng(0).choice(table.n_rows, size, replace=False)))
    sample = as_table(rows)
    return sample if sample.width == table.width else as_table(rows, by_cell=True)


def _unused(name: str, labels: Sequence[str], groups: dict[str, Columns]) -> str:
    while name in groups or name in labels:
        name += " (group)"
    return name


def _bases(table: Table, columns: Sequence[int], n_rows: int, levels: int) -> list[Array]:
    known = _known_bases.setdefault(table, {}).setdefault((n_rows, levels), {})
    if missing := [position for position in columns if position not in known]:
        sample = sample_rows(table, n_rows)
        known.update({position: _basis(sample.column(position), levels) for position in missing})
    return [known[position] for position in columns]


def _basis(column: pd.Series, levels: int) -> Array:
    """Centred orthonormal vectors x rows. There are none if the column hardly varies."""
    numbers = ordered_values(column, times=True)
    vectors = _contrasts(column, levels) if numbers is None else _ranks(numbers)
    return vectors.astype(np.float32)


def _ranks(numbers: Floats) -> Floats:
    known = ~np.isnan(numbers)
    _, codes, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    if len(codes) - counts.max(initial=0) < _MIN_COUNT:
        return np.empty((0, len(numbers)))
    ranks = np.zeros((1, len(numbers)))  # a missing value sits in the middle
    ranks[0, known] = (np.cumsum(counts) - (counts + len(codes)) / 2)[codes]
    return np.asarray(ranks / np.linalg.norm(ranks))


def _contrasts(column: pd.Series, levels: int) -> Floats:
    codes = as_codes(column)
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:levels]
    common = common[counts[common] >= _MIN_COUNT]
    if len(codes) - counts[common].sum() < _MIN_COUNT:  # else the rest count as one more level
        common = common[:-1]
    # Each level's centred indicators, made orthonormal over the rows. The last level is the rest.
    sizes = counts[common]
    centred = np.eye(len(common), len(common) + 1) - sizes[:, None] / len(codes)
    products = np.diag(sizes) - np.outer(sizes, sizes) / len(codes)
    places = np.full(len(counts), len(common))
    places[common] = np.arange(len(common))
    return np.asarray(np.linalg.solve(np.linalg.cholesky(products), centred)[:, places[codes]])


def _flag(column: pd.Series) -> Array | None:
    numbers = ordered_values(column)
    if numbers is None or not ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all():
        return None
    return np.asarray(numbers == 1)


def _by_prefix(
    columns: list[int], labels: Sequence[str], flags: dict[int, Array], start: int
) -> Iterator[tuple[str, Columns]]:
    """Split by the next word of the label, until a set is exclusive and shares no further word."""
    families = defaultdict(list)
    for column in columns:
        if word := re.compile(r".[^_=:.\[ ]*(?=[_=:.\[ ])").match(labels[column], start):
            families[labels[column][: word.end()]].append(column)
    for prefix, family in families.items():
        if len(family) < 2:
            continue
        longer = list(_by_prefix(family, labels, flags, len(prefix)))
        whole = len(longer) == 1 and len(longer[0][1]) == len(family)
        if not whole and _exclusive(family, flags):
            yield prefix, tuple(family)
            continue
        yield from longer
        # As ``Heating_Gas`` and ``Heating_Wall`` are, beside ``Heating_QC_Good`` and its kin.
        rest = sorted(set(family).difference(*(columns for _, columns in longer)))
        if 1 < len(rest) < len(family) and _exclusive(rest, flags):
            yield prefix, tuple(rest)


def _exclusive(columns: list[int], flags: dict[int, Array]) -> bool:
    return bool(np.sum([flags[column] for column in columns], axis=0).max() <= 1)


def _complete_runs(flags: dict[int, Array]) -> Iterator[Columns]:
    end = 0
    for first, on in flags.items():
        if first < end:
            continue
        covered, last = on, first
        while last + 1 in flags and not covered.all() and not (covered & flags[last + 1]).any():
            last += 1
            covered = covered | flags[last]
        if covered.all() and last > first:
            end = last + 1
            yield tuple(range(first, end))
