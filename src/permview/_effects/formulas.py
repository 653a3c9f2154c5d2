"""Finds the columns that were worked out from others: sums, differences, products and ratios.

Each of these is a linear equation in the columns, or in their logarithms. Of the columns in an
equation, the last is taken to be the derived one, as new columns are added on the right.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats

_UNEXPLAINED = 1e-4
"""The share of a column's variance that rounding may explain."""
_SPARE_ROWS = 20
"""With so many more rows than columns, no equation holds by chance."""
_MOST_COLUMNS, _MOST_INPUTS = 300, 12
_POWER_SLACK = 0.06
"""How far an exponent may be from a multiple of a half."""

Transform = Callable[[Floats], Floats]


def _same(values: Floats) -> Floats:
    return values


def _log(values: Floats) -> Floats:
    return np.log(np.abs(values))


def _log_of_next(values: Floats) -> Floats:
    return np.log1p(np.abs(values))


_FORMS = (_same, _same), (_log, _log), (_log, _log_of_next), (_same, _log)
"""For the derived column and its inputs: ``a - b``, ``a / b``, ``a / (b + 1)``, ``log(a / b)``."""


class Formula(NamedTuple):
    """``outer(column) = constant + slopes @ inner(inputs)``."""

    inputs: Columns
    slopes: Floats
    constant: float
    outer: Transform
    inner: Transform
    sign: float = 1

    def derived(self, own: Floats, old: Floats, new: Floats) -> Floats:
        """The column's values when its inputs, a row for each, change from `old` to `new`.

        A row keeps what the equation does not explain, such as a factor of 0.
        """
        with np.errstate(all="ignore"):
            steps = np.where(new == old, 0, self.inner(new) - self.inner(old))
            anew = self.constant + self.slopes @ self.inner(new)
            value = self.outer(own) + self.slopes @ steps
            value = np.where(np.isfinite(self.inner(old)).all(axis=0), value, anew)
            return value if self.outer is _same else np.exp(value) * self.signs(new)

    def signs(self, inputs: Floats) -> Floats:
        is_odd = self.slopes.round() % 2 == 1
        return np.asarray(self.sign * np.where(inputs[is_odd] < 0, -1, 1).prod(axis=0))


def find_formulas(numbers: Mapping[int, Floats]) -> dict[int, Formula]:
    """For each derived column among these."""
    found: dict[int, Formula] = {}
    flags = {at for at, values in numbers.items() if len(np.unique(values[~np.isnan(values)])) < 3}
    for outer, inner in _FORMS:
        checkpoint()
        with np.errstate(all="ignore"):
            inputs = {
                at: inner(values)
                for at, values in numbers.items()
                if inner is _same or at not in flags
            }
            targets = {at: outer(values) for at, values in numbers.items() if at not in flags}
            for at, terms in _equations(inputs, targets):
                formula = _fitted(terms, at, numbers, outer, inner)
                if formula and (at not in found or len(terms) < len(found[at].inputs)):
                    found[at] = formula
    return found


def _equations(
    inputs: Mapping[int, Floats], targets: Mapping[int, Floats]
) -> Iterator[tuple[int, Columns]]:
    """Each target that the inputs before it explain, with those of them that it needs."""
    known = {at: np.isfinite(own) & np.isfinite(targets.get(at, own)) for at, own in inputs.items()}
    columns, rows = _complete(known)
    earlier: list[int] = []
    basis = np.empty((0, np.count_nonzero(rows)))

    def rest(values: Floats) -> Floats:
        return np.asarray(values - (basis @ values) @ basis)

    for at in columns:
        target = _standard(targets[at][rows]) if at in targets else None
        if target is not None and np.square(rest(target)).sum() < _UNEXPLAINED:
            terms = {each: _standard(inputs[each][rows]) for each in earlier}
            yield at, _needed(terms, target)
        new = rest(_standard(inputs[at][rows]))
        if np.square(new).sum() >= _UNEXPLAINED:
            earlier.append(at)
            basis = np.vstack([basis, new / np.linalg.norm(new)])


def _complete(known: Mapping[int, Array]) -> tuple[list[int], Array]:
    """As many columns as leave enough rows with a value in all of them, and those rows."""
    columns, rows = list[int](), np.ones(len(next(iter(known.values()), ())), dtype=bool)
    for at in sorted(known, key=lambda at: -np.count_nonzero(known[at]))[:_MOST_COLUMNS]:
        if np.count_nonzero(rows & known[at]) >= max(len(columns) + _SPARE_ROWS, len(rows) / 10):
            columns.append(at)
            rows = rows & known[at]
    return sorted(columns), rows


def _standard(values: Floats) -> Floats:
    """Centred, and of length 1. A constant gives NaN, which passes no test."""
    centred = values - values.mean() if np.ptp(values) else np.zeros(len(values))
    return np.asarray(centred / np.linalg.norm(centred))


def _needed(terms: Mapping[int, Floats], target: Floats) -> Columns:
    def fit(kept: list[int]) -> tuple[Array, float]:
        matrix = np.column_stack([terms[at] for at in kept])
        slopes = np.linalg.lstsq(matrix, target, rcond=None)[0]
        return slopes, float(np.square(target - matrix @ slopes).sum())

    sizes = dict(zip(terms, np.abs(fit(list(terms))[0]), strict=True))
    kept = sorted(sizes, key=sizes.__getitem__)[-_MOST_INPUTS:]
    allowed = min(max(4 * fit(kept)[1], 1e-10), _UNEXPLAINED)
    for weakest in list(kept):
        if (others := [at for at in kept if at != weakest]) and fit(others)[1] < allowed:
            kept = others
    return tuple(sorted(kept))


def _fitted(
    inputs: Columns, at: int, numbers: Mapping[int, Floats], outer: Transform, inner: Transform
) -> Formula | None:
    """None unless it holds in all the rows that have these columns."""
    given = np.array([numbers[each] for each in inputs])
    terms, target = inner(given), outer(numbers[at])
    rows = np.isfinite(terms).all(axis=0) & np.isfinite(target)
    terms, target, given = terms[:, rows].T, target[rows], given[:, rows]
    centred, scales = terms - terms.mean(axis=0), terms.std(axis=0)
    slopes = np.linalg.lstsq(centred / scales, target - target.mean(), rcond=None)[0] / scales
    if not np.var(target - centred @ slopes) < _UNEXPLAINED * target.var():
        return None
    formula = Formula(inputs, slopes, float(np.mean(target - terms @ slopes)), outer, inner)
    if outer is _same:
        return formula
    signs = np.unique(np.sign(numbers[at][rows]) * formula.signs(given))
    is_power = np.abs(slopes - (2 * slopes).round() / 2).max() < _POWER_SLACK
    return formula._replace(sign=signs[0]) if is_power and len(signs) == 1 else None
