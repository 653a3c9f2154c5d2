"""The groups and orders that X shows. `dependence` tests whether they matter."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_table
from permview._adapters.data.columns import factorize, ordered_values
from permview._base.dependence import FEWEST_RUNS, NEIGHBOURS, Dependence, runs_of
from permview._base.finding import listed
from permview._base.types import Array, Floats, Indices

_WHO = "subject|patient|participant|person|customer|client|user|household|account|firm|cluster"
_ID = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|qid)|^id[\W_].*|^({_WHO})[\W_]?(id|no|nr|num|number|key|code)?)$"
    r"|[a-z](Id|ID)$"
)
_TIME = re.compile(
    r"(?i)^(t|ds|time|day|week|month|year|period)$|(^|[\W_])(date(time)?|timestamp)$"
)
_TIME_KINDS = {"datetime64", "datetime", "date", "period"}
_HEAD_ROWS, _HEAD_COLUMNS = 2_000, 64
"""Columns without a telling name are searched only this far."""
_MOST_NAMED, _MOST_PAIRED, _MOST_TRIED, _MOST_STRETCHES = 6, 10, 5, 12
_FEWEST_TIMES = 2 * FEWEST_RUNS
_FEWEST_UNNAMED_GROUPS = 25
"""Fewer are as likely to be the levels of a feature, such as the hours of a day."""


def candidates(table: Table, labels: list[str]) -> tuple[Dependence, ...]:
    """Each way in which the rows may depend on each other, by the look of X."""
    head, n = _head(table), table.n_rows
    numbers = {at: values for at, each in enumerate(head) if (values := _numbers(each)) is not None}
    found = [*_of_index(table.index), *_of_names(table, labels, head)]
    found += _repeating_together(table, labels, numbers)
    if not any(each.n_runs and np.array_equal(each.codes, np.arange(n)) for each in found):
        stretches = _sorted_stretches(table, head, numbers)
        found.append(Dependence(np.arange(n), NEIGHBOURS, FEWEST_RUNS, stretches))
    return tuple(found)


def _head(table: Table) -> list[pd.Series]:
    """The first rows of the first columns."""
    if len(getattr(table, "row_shape", ())) > 1:
        return []
    columns = tuple(range(min(table.width, _HEAD_COLUMNS)))
    if table.n_rows > _HEAD_ROWS:
        table = as_table(table.keep(np.arange(_HEAD_ROWS), columns))
    return [table.column(at) for at in columns]


def _numbers(column: pd.Series) -> Floats | None:
    is_text = column.dtype == object and isinstance(column.iat[0], str)
    return None if is_text else ordered_values(column)


def _of_index(index: pd.Index | None) -> Iterator[Dependence]:
    if index is None or isinstance(index, pd.RangeIndex):
        return
    for at, name in enumerate(index.names):
        level = pd.Series(index.get_level_values(at))
        if _holds_times(level) or _TIME.search(str(name)):
            yield Dependence(_ranks(level), "Rows that are close in time", FEWEST_RUNS)
        else:
            yield from _groups(level, "index label" if name is None else listed([str(name)]))


def _of_names(table: Table, labels: list[str], head: list[pd.Series]) -> Iterator[Dependence]:
    for at in [at for at, label in enumerate(labels) if _ID.search(label)][:_MOST_NAMED]:
        yield from _groups(table.column(at), listed([labels[at]]))
    timed = [at for at, label in enumerate(labels) if _TIME.search(label)]
    timed += [at for at, column in enumerate(head) if at not in timed and _holds_times(column)]
    for at in timed[:_MOST_NAMED]:
        if (times := _ranks(table.column(at))).max() >= _FEWEST_TIMES - 1:
            related = f"Rows that are close in {listed([labels[at]])}"
            yield Dependence(times, related, FEWEST_RUNS, _stretches(times))


def _holds_times(column: pd.Series) -> bool:
    if column.dtype.kind in "Mfiub":
        return bool(column.dtype.kind == "M")
    return pd.api.types.infer_dtype(column.array[:20]) in _TIME_KINDS


def _ranks(column: pd.Series) -> Indices:
    """Missing values come last."""
    codes, found = factorize(column, sort=True)
    return np.where(codes < 0, len(found), codes)


def _groups(labels: pd.Series, name: str) -> Iterator[Dependence]:
    """A row without a label is a group of its own."""
    codes, found = factorize(labels)
    if 1 < len(found) < len(codes):
        codes = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
        yield Dependence(codes, f"Rows with the same {name}")


def _repeating_together(
    table: Table, labels: list[str], numbers: dict[int, Floats]
) -> list[Dependence]:
    """Two unrelated measurements repeat together only if rows describe the same thing."""
    codes = {at: pd.factorize(each, use_na_sentinel=False)[0] for at, each in numbers.items()}
    levels = {at: int(each.max()) + 1 for at, each in codes.items()}
    share = min(_HEAD_ROWS / table.n_rows, 1)
    repeating = [at for at in codes if 12 <= levels[at] <= len(codes[at]) * (1 - share / 3)]
    repeating.sort(key=lambda at: -levels[at])
    pairs = combinations(repeating[:_MOST_PAIRED], 2)
    kept = {pair: _share_distinct(codes[pair[0]], codes[pair[1]]) for pair in pairs}
    for pair in sorted(
        (pair for pair in kept if kept[pair] <= 1 - share / 3), key=kept.__getitem__
    )[:_MOST_TRIED]:
        if _are_related(*(numbers[at] for at in pair)):
            continue
        first, second = (table.codes((at,)) for at in pair)
        joint = pd.factorize(first * len(first) + second)[0]
        if _share_distinct(first, second) > 2 / 3:
            break
        sizes = np.bincount(joint)  # one large group is a common value, such as two zeros
        if len(sizes) < _FEWEST_UNNAMED_GROUPS or sizes.max() > len(joint) / 8:
            continue
        names = listed([labels[at] for at in sorted(pair)])
        return [Dependence(joint, f"Rows with the same {names}")]
    return []


def _share_distinct(first: Indices, second: Indices) -> float:
    """The distinct pairs of values, over as many as there are when the rows are matched anew."""
    n = len(first)
    anew = second[np.arange(n) * 2_654_435_761 % n]  # a prime, so this is a permutation
    return len(pd.unique(first * n + second)) / len(pd.unique(first * n + anew))


def _are_related(first: Floats, second: Floats) -> bool:
    """Whether the pairs fill a grid, or one value changes smoothly with the other."""
    pairs = np.unique(np.nan_to_num(first) + 1j * np.nan_to_num(second))
    ranks = [np.unique(each, return_inverse=True)[1] for each in (pairs.real, pairs.imag)]
    cells = ranks[0] * (len(pairs) + 1) + ranks[1]
    if np.isin(cells + 1, cells).mean() > 0.5:
        return True
    for by, other in (ranks, ranks[::-1]):
        # Ties are in no order, and a function of both x and -x must count as smooth too.
        along = other[np.lexsort((other * 2_654_435_761 % 1_009, by))] - other.mean()
        if any(_lag_one(each) > 0.7 for each in (along, np.abs(along))):
            return True
    return False


def _lag_one(values: Floats) -> float:
    values = values - values.mean()
    return float(values[1:] @ values[:-1] / (values @ values or 1))


def _sorted_stretches(
    table: Table, head: list[pd.Series], numbers: dict[int, Floats]
) -> Indices | None:
    """If X is sorted by some columns, the stretches of rows within which they change little."""
    changes = np.zeros(table.n_rows, dtype=bool)
    starts = (numbers[at] if at in numbers else factorize(x)[0] for at, x in enumerate(head))
    for at in [at for at, start in enumerate(starts) if _is_sorted(start)][:_MOST_STRETCHES]:
        column = table.column(at)
        codes, values = factorize(column)[0], _numbers(column)
        if _is_sorted(codes if values is None else values):
            changes[1:] |= np.diff(codes) != 0
    return _stretches(np.cumsum(changes)) if changes.any() else None


def _is_sorted(steps: Array) -> bool:
    return bool((steps[1:] >= steps[:-1]).all() or (steps[1:] <= steps[:-1]).all())


def _stretches(ranks: Indices) -> Indices:
    if ranks.max() < _MOST_STRETCHES:
        return ranks
    return runs_of(ranks, int(np.clip(len(ranks) // 80, 2, _MOST_STRETCHES)))
