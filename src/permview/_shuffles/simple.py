"""Shuffles that do not look at the values in X."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_column
from permview._adapters.data.columns import as_codes
from permview._base.types import Columns, Indices
from permview._shuffles.base import Draw, Repeat, Shuffle, for_all


class SklearnOrder(Shuffle):
    """scikit-learn's shuffles: each repeat's order is applied on top of the last one's."""

    _uniform = True

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        order = donors = np.arange(table.n_rows)
        order = order.copy()
        while True:
            rng.shuffle(order)
            donors = donors[order]
            yield for_all(donors)


class Eli5Order(Shuffle):
    """eli5's shuffles: a fresh permutation for each repeat and column, from the user's seed."""

    _shared = False
    _uniform = True

    def _seed(self, rng: np.random.RandomState) -> np.random.RandomState:
        return copy.deepcopy(rng)

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        while True:
            orders = [rng.permutation(table.n_rows).astype(np.int32) for _ in range(table.width)]

            def draw(columns: Columns, orders: list[Any] = orders) -> Draw:
                donors = orders[columns[0]].astype(np.intp)
                return Draw(donors, donors)

            yield draw


class Within(Shuffle):
    """Shuffle only among rows of the same stratum.

    Parameters
    ----------
    strata : array, or the name of a column or index level
        One label for each row. Rows whose label is missing form one stratum.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> result = permview.importance(lambda X: X.a & X.b, X, y, shuffle=permview.Within("a"))
    >>> result.to_frame().verdict.tolist()  # "a" is the same within each stratum
    ['helps', 'no effect']
    """

    __module__ = "permview"  # pickles then name it by its public path
    _action = "when shuffled within strata"
    _stuck = "it hardly varies within a stratum of Within. Use wider strata, or a plain shuffle"

    def __init__(self, strata: Any) -> None:
        is_key = isinstance(strata, str | tuple) or not isinstance(strata, Iterable)
        self._column = strata if is_key else None
        labels = None if is_key else as_column(strata)
        self._labels = np.array(strata, dtype=object) if labels is None else as_codes(labels)
        self._strata = strata.copy() if isinstance(strata, pd.Series) else None

    def __repr__(self) -> str:
        if self._column is None:
            return f"Within(<{self._labels.size} labels>)"
        return f"Within({self._column!r})"

    def _with_labels(self, read: Callable[[Any, str], pd.Series]) -> Shuffle:
        twin, given = copy.copy(self), self._labels if self._column is None else self._column
        twin._labels = as_codes(read(given, "Within: strata"))
        return twin

    def _for_rows(self, rows: Indices) -> Shuffle:
        return Within(self._labels[rows])

    def _check(self, table: Table) -> None:
        if self._labels.max() == table.n_rows - 1:
            raise ValueError(
                "Within: every row is alone in its stratum, so nothing would move. "
                "Bin the values first, for example with pandas.qcut."
            )

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        codes = self._labels
        in_order = np.argsort(codes, kind="stable")
        while True:
            donors = np.empty(table.n_rows, dtype=np.intp)
            donors[in_order] = np.lexsort((rng.random_sample(table.n_rows), codes))
            yield for_all(donors)


class Blocks(Shuffle):
    """Shuffle whole runs of `size` consecutive rows, for time series and other ordered rows.

    The interval leaves out long stretches of rows at a time, so it allows for neighbours that
    resemble each other.

    Parameters
    ----------
    size : int
        The rows in a run. Choose it longer than the time for which a feature stays alike.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> result = permview.importance(lambda X: X.a & X.b, X, y, shuffle=permview.Blocks(20))
    >>> result.to_frame().verdict.tolist()
    ['helps', 'helps']
    """

    __module__ = "permview"  # pickles then name it by its public path
    _action = "when shuffled in blocks"
    _caveat = "The intervals run narrow on few rows, or if rows stay alike for long stretches."
    _stuck = (
        "its pattern repeats in every block, so Blocks puts the same values back. Use a size that "
        "is no multiple of its period"
    )
    _ordered = True

    def __init__(self, size: int) -> None:
        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"Blocks: size must be a positive whole number, not {size!r}.")
        self._size = size

    def __repr__(self) -> str:
        return f"Blocks({self._size})"

    def _check(self, table: Table) -> None:
        if 2 * self._size > table.n_rows:
            raise ValueError(
                f"Blocks({self._size}) needs two whole blocks, but X has {table.n_rows:,} rows. "
                f"Use a size of at most {table.n_rows // 2:,}."
            )

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        """Rows keep their place within a block, though the last block may be short."""
        block, place = np.divmod(np.arange(table.n_rows), self._size)
        while True:
            order = np.argsort(rng.permutation(block[-1] + 1))
            donors = order[block] * self._size + place
            beyond = donors >= table.n_rows  # these take what the short block leaves of its donor
            donors[beyond] = order[-1] * self._size + place[beyond]
            yield for_all(donors)


class Custom(Shuffle):
    """The user's own ``(n_rows, rng) -> donor indices``."""

    def __init__(self, donors: Callable[[int, np.random.RandomState], Any]) -> None:
        self._donors = donors

    def _check(self, table: Table) -> None:
        next(self._repeats(table, np.random.RandomState(0)))

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        n = table.n_rows
        while True:
            donors = np.asarray(self._donors(n, rng))
            valid = donors.shape == (n,) and donors.dtype.kind in "iu"
            if not valid or donors.min() < 0 or donors.max() >= n:
                raise ValueError(
                    f"shuffle must return {n:,} row positions from 0 to {n - 1:,}, but gave "
                    f"{donors.dtype} values of shape {donors.shape}: {donors.ravel()[:5]}..."
                )
            yield for_all(donors.astype(np.intp))
