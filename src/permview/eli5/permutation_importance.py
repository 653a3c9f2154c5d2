"""Stands in for ``eli5.permutation_importance``."""

import collections.abc as _abc
import typing as _typing

import numpy as _np
from sklearn.utils import check_random_state as _check_random_state

from permview._adapters import data as _data
from permview._base import types as _types

__all__ = ["get_score_importances", "iter_shuffled"]

_Columns = _abc.Iterable[int | slice | _abc.Sequence[int]] | None


def iter_shuffled(
    X: _typing.Any,
    columns_to_shuffle: _Columns = None,
    pre_shuffle: bool = False,
    random_state: int | _np.random.RandomState | None = None,
) -> _abc.Iterator[_typing.Any]:
    """Yield a copy of X for each column, with that column shuffled.

    Parameters
    ----------
    columns_to_shuffle : list, default all columns
        Positions. An entry that is a slice or a list moves its columns together.
    pre_shuffle : bool, default False
        Use the same order of rows for every column.
    random_state : int, RandomState or None

    Examples
    --------
    >>> [each for each in iter_shuffled([[1, 4], [2, 5], [3, 6]], random_state=0)]
    [[[3, 4], [2, 5], [1, 6]], [[1, 6], [2, 4], [3, 5]]]
    """
    table, rng = _data.as_table(X), _check_random_state(random_state)
    return _shuffled(table, _groups(columns_to_shuffle, table.width), rng, pre_shuffle)


def get_score_importances(
    score_func: _abc.Callable[[_typing.Any, _typing.Any], float],
    X: _typing.Any,
    y: _typing.Any,
    n_iter: int = 5,
    columns_to_shuffle: _Columns = None,
    random_state: int | _np.random.RandomState | None = None,
) -> tuple[float, list[_types.Floats]]:
    """``score_func(X, y)``, and for each of `n_iter` shuffles an array of each column's drop in it.

    `columns_to_shuffle` is as in `iter_shuffled`. For intervals and speed, use
    `permview.importance`.
    """
    # The function hides the model and its predictions, so the engine has nothing to work with.
    table, rng = _data.as_table(X), _check_random_state(random_state)
    groups = _groups(columns_to_shuffle, table.width)
    base = score_func(table.take(_np.arange(table.n_rows)), y)
    return base, [
        _np.array([base - score_func(each, y) for each in _shuffled(table, groups, rng)])
        for _ in range(n_iter)
    ]


def _groups(columns: _Columns, width: int) -> list[tuple[int, ...]]:
    positions = _np.arange(width)
    chosen = positions if columns is None else columns
    return [tuple(_np.ravel(positions[each,]).tolist()) for each in chosen]


def _shuffled(
    table: _data.Table,
    groups: list[tuple[int, ...]],
    rng: _np.random.RandomState,
    same_order: bool = False,
) -> _abc.Iterator[_typing.Any]:
    rows = _np.arange(table.n_rows)
    shared = rng.permutation(rows) if same_order else None
    for columns in groups:
        donors = rng.permutation(rows) if shared is None else shared
        yield table.take(rows, [_data.Swap(slice(0, len(rows)), columns, donors)])
