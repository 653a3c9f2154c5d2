"""Margins that are sums over columns: a shuffle adds the donor's term less the row's own."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data.matrices import SparseTable
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats
from permview._predict.base import Baseline, Request
from permview._predict.families.margins import MarginEvaluator, Margins
from permview._predict.links import Link
from permview._predict.recognise import numbers
from permview._predict.rounding import check_margins, outliers, typical_size, without_outliers


class Sums(NamedTuple):
    """The margins of X, and how they round."""

    own: Floats
    """Rows x outputs."""
    is_outlier: Array
    error: float

    @classmethod
    def of(cls, own: Array, terms: Floats, base: float, precision: Any) -> "Sums":
        """`terms` is the size of each row's terms, and `base` that of what all rows share."""
        own = own.reshape(len(terms), -1).astype(float)
        largest = np.maximum(terms, np.abs(own).max(axis=1))
        is_outlier = outliers(largest, typical_size(own) + base, precision)
        own = without_outliers(own, is_outlier)
        size = np.abs(own).max() + base + terms[~is_outlier].max() / 2
        return cls(own, is_outlier, float(64 * np.finfo(precision).eps * size))


class Additive(MarginEvaluator):
    """A column's term is its value times its coefficients, unless a subclass says otherwise."""

    name = "linear"

    def __init__(
        self, baseline: Baseline, coefficients: Floats, sums: Sums, link: Link, ranked: bool
    ) -> None:
        """`coefficients` is columns x outputs."""
        super().__init__(baseline, link, sums.error, ranked)
        self._coefficients, self._is_used = coefficients, np.asarray(coefficients.any(axis=1))
        self._own, self._is_outlier, _ = sums
        self._is_identity = type(link) is Link and link.inverse is None
        self.outliers = sums.is_outlier if sums.is_outlier.any() else None
        some = np.flatnonzero(~sums.is_outlier)[:: baseline.table.n_rows // 256 + 1]
        theirs = {key: values[some] for key, values in baseline.predictions.items()}
        check_margins(self, sums.own[some], theirs)

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        for request in requests:
            checkpoint()
            yield self._margins(request)

    def _margins(self, request: Request) -> Margins:
        rows = slice(None) if request.rows is None else request.rows
        terms = self._terms(request.columns)
        change = terms.take(request.donors, axis=0)
        change -= terms[rows]
        if self._is_identity:  # `_own` is the baseline itself, and adding 0 keeps it
            return Margins(np.add(change, self._own[rows], out=change))
        return Margins(change + self._own[rows], lambda: _any_output(change))

    def terms(self, columns: Columns) -> Floats | None:
        is_sum = self._is_identity and self._own.shape[1] == 1 and self.outliers is None
        return self._terms(columns)[:, 0] if is_sum else None

    def _terms(self, columns: Columns) -> Floats:
        """Rows x outputs: what `columns` add to the margins."""
        table, used = self.baseline.table, [at for at in columns if self._is_used[at]]
        if isinstance(table, SparseTable) and len(used) > 1:  # such as the words of a text
            terms = table.keep(np.arange(table.n_rows), tuple(used)) @ self._coefficients[used]
            return without_outliers(terms, self._is_outlier)
        return reduce(np.add, map(self._term, used)) if used else np.zeros(self._own.shape)

    def _term(self, column: int) -> Floats:
        return np.asarray(self._numbers(column) * self._coefficients[column])

    def _numbers(self, column: int) -> Array:
        """Rows x 1."""
        table = self.baseline.table
        if table.values is not None and table.values.dtype.kind == "f":  # a Series is slow to make
            values = table.values[:, column]
        else:
            values = numbers(table.column(column))
        return without_outliers(values[:, None], self._is_outlier)


def _any_output(change: Floats) -> Array:
    """numpy's own `any` is slow along a short axis."""
    return np.asarray(reduce(np.logical_or, np.moveaxis(change != 0, 2, 0)))
