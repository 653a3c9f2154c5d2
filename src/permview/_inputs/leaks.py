"""Whether a column seems to give the target away.

The caller names the suspects, which are the columns that a model relies on. Each is judged by how
well it predicts y on its own, which depends on neither the model nor the metric.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.columns import as_codes, ordered_values
from permview._base.finding import Finding, checked, it, listed
from permview._base.types import Array, Floats, Indices
from permview._metrics.base import binned

_FEWEST_ROWS, _MOST_ROWS = 40, 2_000
_FEWEST_IN_CLASS, _MOST_CLASSES = 10, 10
_MOST_COLUMNS = 200
_MOST_TWINS, _MOST_LAGS = 3, 100


class _Limits(NamedTuple):
    """On a column's own strength, where 1 is perfect."""

    name: str
    near_copy: float
    strong: float
    lead: float
    """How far a strong column must be ahead of the others."""
    very_strong: float
    informative: float
    """Unless it is very strong, another column must reach this. Else it is just the one cause."""


_AUC = _Limits("AUC", near_copy=0.995, strong=0.9, lead=0.2, very_strong=0.975, informative=0.6)
_R2 = _Limits("R²", near_copy=0.96, strong=0.8, lead=0.5, very_strong=0.96, informative=0.1)


def find_leak(
    table: Table,
    labels: Sequence[str],
    y: Array | None,
    is_classification: bool,
    suspects: Iterable[int],
) -> tuple[Finding, ...]:
    """At most one finding. It never raises.

    `labels` name the table's columns, and `suspects` are positions among them, likeliest first.
    """
    return checked("leak", lambda: _leak(table, labels, y, is_classification, suspects))


def warn_of_leak(findings: Iterable[Finding], stacklevel: int) -> None:
    """For an estimator, which has no chart to show it in. `stacklevel` counts from the caller."""
    for finding in findings:
        if finding.kind == "leak":
            warnings.warn(finding.message, UserWarning, stacklevel=stacklevel + 1)


def _leak(
    table: Table,
    labels: Sequence[str],
    y: Array | None,
    is_classification: bool,
    suspects: Iterable[int],
) -> Iterator[Finding]:
    if y is None or y.ndim != 1 or y.dtype.names or len(y) < _FEWEST_ROWS:
        return
    if not (is_classification or y.dtype.kind in "fiu"):
        return
    limits, strength = _AUC if is_classification else _R2, _Strength(table, y, is_classification)
    own = {at: strength.of(at) for at in islice(dict.fromkeys(suspects), _MOST_COLUMNS)}
    if not is_classification:
        own = {at: s for at, s in own.items() if s < limits.strong or not _is_lag(table, at, y)}
    if (best := max(own.values(), default=0)) < limits.strong:
        return
    rest = islice((at for at in range(table.width) if at not in own), _MOST_COLUMNS)
    every = own | {at: strength.of(at) for at in rest}
    equals = [at for at, each in every.items() if 1 - each <= 2 * (1 - best) + 0.004]
    others = [each for at, each in every.items() if at not in equals]
    if len(others) < 2:
        return
    is_ahead = best - max(others) >= limits.lead and len(equals) <= _MOST_TWINS
    is_odd = best >= limits.very_strong or max(others) >= max(limits.informative, strength.luck)
    if best >= limits.near_copy or (is_ahead and is_odd):
        names = tuple(labels[at] for at in equals if at in own)
        yield Finding(
            "leak",
            names,
            f"{listed(names)} {'predicts' if len(names) == 1 else 'each predict'} the target "
            f"alone ({limits.name} {best:.2f}), as a column that leaks it would. "
            f"Check that you know {it(names)} before the outcome.",
        )


def _is_lag(table: Table, position: int, y: Array) -> bool:
    """Whether a column is y from some rows earlier, which is known before the outcome."""
    if (values := ordered_values(table.column(position))) is None or np.array_equal(values, y):
        return False
    lags = np.flatnonzero(y[-2 : len(y) // 2 : -1] == values[-1])[:_MOST_LAGS] + 1
    return any(np.array_equal(values[lag:], y[:-lag]) for lag in lags)


class _Strength:
    """How well a column alone predicts y: the mean AUC of the classes, or the R² of ranks."""

    def __init__(self, table: Table, y: Array, is_classification: bool) -> None:
        self._table, self._score = table, _auc if is_classification else _r2
        rows = np.random.default_rng(0).permutation(len(y))
        if is_classification:
            self._rows, self._targets = _classes(pd.factorize(y)[0], rows)
            variance = self._targets.var(axis=1).sum() or 1
            self.luck = 0.5 + 3 / np.sqrt(12 * len(self._rows) * variance)
            """What a column of noise may reach: three standard errors."""
        else:
            self._rows = rows[:_MOST_ROWS]
            self._targets, self.luck = _ranks(y[self._rows])[None], 9 / len(self._rows)

    def of(self, position: int) -> float:
        if not len(targets := self._targets):
            return 0.0
        column = self._table.column(position).iloc[self._rows]
        numbers, scores = ordered_values(column, times=True), []
        if numbers is None:
            cells = as_codes(column)
        else:
            ranks = _ranks(numbers)
            cells = np.ceil(ranks / np.sqrt(len(ranks)) / 1.5).astype(int)
            cells[np.isnan(numbers)] = 0
            scores = [self._score(each[None], targets) for each in (ranks, len(ranks) + 1 - ranks)]
        guesses = _out_of_fold(cells, targets)
        is_auc = self._score is _auc
        scores.append(
            self._score(np.array([*map(_ranks, guesses)]) if is_auc else guesses, targets)
        )
        return float(np.max(scores, axis=0).mean())


def _classes(codes: Indices, rows: Indices) -> tuple[Indices, Floats]:
    """Some `rows` of every class, and for each common class a mask of its own among them."""
    counts = np.bincount(codes)
    if len(rows) > _MOST_ROWS:  # a rare class keeps all its rows
        place = pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy()
        rows = rows[np.sort(np.argsort(place, kind="stable")[:_MOST_ROWS])]
    common = np.argsort(-counts, kind="stable")[: _MOST_CLASSES if len(counts) > 2 else 1]
    common = common[np.minimum(counts[common], len(codes) - counts[common]) >= _FEWEST_IN_CLASS]
    return rows, (codes[rows] == common[:, None]) * 1.0


def _ranks(values: Array) -> Floats:
    """From 1 up. Ties share their mean, and missing values come last."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[codes])


def _out_of_fold(cells: Indices, targets: Floats) -> Floats:
    """Each row gets each target's mean over its cell in the other half of the rows."""
    half = np.arange(len(cells)) % 2
    own, other, size = 2 * cells + half, 2 * cells + 1 - half, 2 * int(cells.max()) + 2
    sums = binned(targets, own[None], size) + targets.mean(axis=1, keepdims=True) / 10
    return np.asarray((sums / (np.bincount(own, minlength=size) + 0.1))[:, other])


def _auc(ranks: Floats, targets: Floats) -> Floats:
    n_positive = targets.sum(axis=1)
    wins = (ranks * targets).sum(axis=1) - n_positive * (n_positive + 1) / 2
    return np.asarray(wins / (n_positive * (targets.shape[1] - n_positive)))


def _r2(guesses: Floats, targets: Floats) -> Floats:
    one, other = guesses[0] - guesses.mean(), targets[0] - targets.mean()
    return np.array([max(one @ other, 0) ** 2 / ((one @ one) * (other @ other) or 1)])
