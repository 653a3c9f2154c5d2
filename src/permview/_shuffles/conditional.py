"""Shuffle only what the other columns do not already tell."""

from collections.abc import Callable, Iterator
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.types import Columns, Floats, Indices
from permview._shuffles.base import Draw, Repeat, Shuffle
from permview._shuffles.regressions import Fit, Regressions

_MAX_COLUMNS = 500
_MAX_DIRECTIONS = 8
_CHECKED_ROWS = 2_000

_Sampler = Callable[[np.random.RandomState], Draw]


class Conditional(Shuffle):
    """Replace a feature by values that are plausible given the other columns.

    This measures what a feature adds to the others, so a redundant twin comes out near zero.
    The feature is regressed on the other columns, and shuffled among rows with a similar fit.
    Every value that the model sees occurs somewhere in the column. It is approximate: dependence
    through interactions of other columns is missed, and a finding says when that seems to matter.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_limbs()
    >>> model = lambda X: 0.75 * (X.left_leg + X.right_leg) + 50
    >>> result = permview.importance(model, X, y, shuffle=permview.Conditional())
    >>> bool(result.importances_mean.max() < 0.05)  # each leg adds little to the other
    True
    """

    __module__ = "permview"  # pickles then name it by its public path
    _action = "when shuffled given the other columns"
    _caveat = "Approximate: dependence through interactions of other columns is not modelled."
    _stuck = "the other columns determine it, so it adds nothing to them. That is the answer"
    _shared = False

    def __repr__(self) -> str:
        return "Conditional()"

    def _check(self, table: Table) -> None:
        if not 2 <= table.width <= _MAX_COLUMNS or table.n_rows < 20:
            raise ValueError(
                f"Conditional() needs 20 rows and 2 to {_MAX_COLUMNS} columns, but X is "
                f"{table.n_rows:,} x {table.width:,}. Use groups='correlated' instead."
            )

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        def draw(seed: int, columns: Columns) -> Draw:
            return _sampler(table, columns)(np.random.RandomState(seed))

        while True:
            yield partial(draw, rng.randint(2**31))

    def _fits_poorly(self, table: Table, columns: Columns, draws: Draws) -> bool:
        """Whether a forest on the other columns tells the real values from the drawn ones."""
        from sklearn.ensemble import ExtraTreesRegressor

        regressions = _regressions(table)
        rows = draws.at_rows(np.arange(table.n_rows))[0]
        picks = np.random.default_rng(0).permutation(len(rows))[:_CHECKED_ROWS]
        rows, donors = rows[picks], draws.donors[0, picks]
        sizes = _n_targets(regressions, columns)
        actual, fitted, _ = regressions.fit(columns, sizes)
        others = [_plain(regressions, at) for at in range(table.width) if at not in columns]
        if not others or len(rows) < 100:
            return False
        given, residuals = np.column_stack([fitted, *others])[rows], (actual - fitted)[rows]
        # Two halves, so that no row's guess has seen that row.
        guesses, first = np.empty(residuals.shape), np.arange(len(rows)) % 2 == 0
        for half in (first, ~first):
            share = min(1.0, 20 / given.shape[1])
            forest = ExtraTreesRegressor(20, min_samples_leaf=5, max_features=share, random_state=0)
            forest.fit(
                given[half], residuals[half] if residuals.shape[1] > 1 else residuals[half, 0]
            )
            guesses[~half] = forest.predict(given[~half]).reshape(-1, residuals.shape[1])
        moves = actual[rows] - actual[donors]
        edge = (guesses * moves).sum(axis=1)
        is_clear = edge.mean() > 4 * edge.std() / np.sqrt(len(edge))
        return bool(is_clear and 2 * edge.sum() > 0.05 * np.square(moves).sum())


_FITS: WeakKeyDictionary[Table, tuple[Regressions, dict[Columns, _Sampler]]] = WeakKeyDictionary()
"""Kept for as long as the table is, so that a pause or a replay does not fit again."""


def _regressions(table: Table) -> Regressions:
    if table not in _FITS:
        _FITS[table] = Regressions(table), {}
    return _FITS[table][0]


def _sampler(table: Table, columns: Columns) -> _Sampler:
    regressions, known = _regressions(table), _FITS[table][1]
    if columns not in known:
        known[columns] = _fit_sampler(regressions, columns)
    return known[columns]


def _n_targets(regressions: Regressions, columns: Columns) -> list[int]:
    """A number is fitted as itself and as its normal scores. A category has all its levels."""
    terms = (regressions.terms[at] for at in columns)
    return [each.values.shape[1] if each.number is None else 2 for each in terms]


def _plain(regressions: Regressions, column: int) -> Floats:
    terms = regressions.terms[column]
    return terms.values[:, :8] if terms.number is None else terms.values[:, 1]


def _fit_sampler(regressions: Regressions, columns: Columns) -> _Sampler:
    checkpoint()
    numbers = [regressions.terms[at].number for at in columns]
    fit = regressions.fit(columns, sizes := _n_targets(regressions, columns))
    n_rows = len(fit.actual)
    # A missing number stays missing: only the rows that have one take part.
    gaps = np.array([np.isnan(each) for each in numbers if each is not None]).reshape(-1, n_rows)
    known = np.flatnonzero(~gaps.any(axis=0))
    if len(known) < 2:
        raise ValueError("Conditional() found a group with no complete rows. Impute it first.")
    fit = Fit(*(part[known] - part[known].mean(axis=0) for part in fit))
    kept: list[int] = []
    for number, start, size in zip(numbers, np.cumsum(sizes) - sizes, sizes, strict=True):
        own = range(start, start + size)
        kept += own if number is None else [max(own, key=partial(_agreement, fit))]
    fit = Fit(*(part[:, kept] for part in fit))
    has_number = len(gaps) > 0
    cells = _cells(fit, smallest=25 if has_number else 1)
    exchange = _residual_exchange(fit) if has_number and cells is not None else None
    codes = np.zeros(len(known), dtype=np.intp) if cells is None else cells

    def sample(rng: np.random.RandomState) -> Draw:
        partners, order = np.arange(n_rows), _cycle_within(codes, rng)
        partners[known] = known[order]
        if exchange is None:
            return Draw(partners, partners)
        donors = np.arange(n_rows)
        donors[known] = known[exchange(order)]
        return Draw(donors, partners)

    return sample


def _agreement(fit: Fit, target: int) -> float:
    """In ranks, so that a number and its normal scores can be compared."""
    actual, guess = (pd.Series(part[:, target]).rank() for part in (fit.actual, fit.held_out))
    return -float(np.square(actual - guess).sum())


def _cells(fit: Fit, smallest: int) -> Indices | None:
    """Small sets of rows with a similar fit. None if the other columns tell nothing."""
    from sklearn.tree import DecisionTreeRegressor

    n_rows = len(fit.actual)
    variances, axes = np.linalg.eigh(fit.actual.T @ fit.actual)
    real = variances > 1e-9 * max(variances[-1], 1e-9)
    whiten = axes[:, real] / np.sqrt(variances[real])
    errors = (fit.actual - fit.held_out) @ whiten
    # The directions in which the feature can be predicted, and the share that is left in each.
    left, directions = np.linalg.eigh(errors.T @ errors)
    useful = np.flatnonzero(left < 1 - (4 + 2 * len(left)) / n_rows)[:_MAX_DIRECTIONS]
    if not len(useful):
        return None
    places = fit.fitted @ whiten @ directions[:, useful] * np.sqrt(n_rows / left[useful].clip(1e-4))
    tree = DecisionTreeRegressor(min_samples_leaf=smallest, min_samples_split=8, random_state=0)
    places = places.round(3)  # so that rounding errors do not split rows with the same fit
    return np.asarray(tree.fit(places, places).apply(places))


def _residual_exchange(fit: Fit) -> Callable[[Indices], Indices]:
    """From each row's partner, the row nearest to the row's own fit plus the partner's residual."""
    from scipy.spatial import KDTree

    # Gaps and the penalty flatten the fit. Held-out fits tell by how much.
    squares = np.square(fit.held_out).sum(axis=0).clip(1e-300)
    slopes = ((fit.held_out * fit.actual).sum(axis=0) / squares).clip(min=0)
    expected, observed = fit.fitted * slopes, KDTree(fit.actual)
    residuals = fit.actual - expected
    return lambda partners: np.asarray(observed.query(expected + residuals[partners])[1])


def _cycle_within(cells: Indices, rng: np.random.RandomState) -> Indices:
    """Put each cell's rows in a random ring, and give each row the next. None gets itself."""
    ring = np.lexsort((rng.random_sample(len(cells)), cells))
    firsts = np.flatnonzero(np.diff(cells[ring], prepend=-1))
    following = np.arange(1, len(cells) + 1)
    following[np.append(firsts[1:], len(cells)) - 1] = firsts
    partners = np.empty(len(cells), dtype=np.intp)
    partners[ring] = ring[following]
    return partners
