"""Shuffle only what the other columns do not already tell."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._base.types import Columns, Floats, Indices
from permview._shuffles.base import Draw, Repeat, Shuffle

_MAX_COLUMNS = 500
_MAX_LEVELS = 30
_FEW_VALUES = 10

_Sampler = Callable[[np.random.RandomState], Draw]


class Conditional(Shuffle):
    """Replace a feature by values that are plausible given the other columns.

    This measures what a feature adds to the others, so a redundant twin comes out near zero.
    A number is regressed on the other columns and its residuals are shuffled; a category is drawn
    from a logistic model. Every value that the model sees occurs somewhere in the column. It is
    approximate: dependence that is purely an interaction of other columns is missed.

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
        terms = [_terms(table, position) for position in range(table.width)]
        sampler = cache(partial(_fit, table, terms))

        def draw(seed: int, columns: Columns) -> Draw:
            return sampler(columns)(np.random.RandomState(seed))

        while True:
            yield partial(draw, rng.randint(2**31))


def _numbers(table: Table, position: int) -> Floats | None:
    """The column standardised, with NaN where it is missing; None unless it is a quantity."""
    column = table.column(position).infer_objects()
    if column.dtype.kind in "mM":
        column = (column - column.min()).dt.total_seconds()
    if column.dtype.kind not in "fiu" or column.nunique() <= _FEW_VALUES:
        return None
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values))


def _terms(table: Table, position: int) -> Floats:
    """Regressors that stand for one column: itself and three hinges, or its common levels."""
    values = _numbers(table, position)
    if values is None:
        codes = table.codes((position,))
        common = pd.Series(codes).value_counts().index[:_MAX_LEVELS]
        return np.asarray(codes[:, None] == common.to_numpy(), dtype=float)
    missing = np.isnan(values)
    values = np.nan_to_num(values)
    hinges = np.maximum(values[:, None] - np.quantile(values, [0.25, 0.5, 0.75]), 0)
    # Small hinges bear more of the ridge penalty, so that a straight line is tried first.
    return np.column_stack([values, hinges * 0.3, *([missing] if missing.any() else [])])


def _fit(table: Table, terms: list[Floats], columns: Columns) -> _Sampler:
    others = [term for position, term in enumerate(terms) if position not in columns]
    given = np.hstack(others) if others else np.zeros((table.n_rows, 1))
    codes = table.codes(columns)
    numbers = [_numbers(table, position) for position in columns]
    if all(each is None for each in numbers) and codes.max() < _MAX_LEVELS:
        return _category_sampler(given, codes)
    parts = [terms[at] if each is None else each for at, each in zip(columns, numbers, strict=True)]
    return _residual_sampler(given, np.column_stack(parts))


def _residual_sampler(given: Floats, values: Floats) -> _Sampler:
    from scipy.spatial import KDTree
    from sklearn.linear_model import RidgeCV

    # A missing value stays missing: only the rows that have one take part.
    known = np.flatnonzero(~np.isnan(values).any(axis=1))
    if len(known) < 2:
        raise ValueError("Conditional() found a group with no complete rows. Impute it first.")
    ridge = RidgeCV(alphas=np.logspace(-3, 4, 8)).fit(given[known], values[known])
    expected = ridge.predict(given[known]).reshape(len(known), -1)
    residuals, observed = values[known] - expected, KDTree(values[known])

    def sample(rng: np.random.RandomState) -> Draw:
        order = rng.permutation(len(known))
        donors, partners = np.arange(len(values)), np.arange(len(values))
        donors[known] = known[observed.query(expected + residuals[order])[1]]
        partners[known] = known[order]
        return Draw(donors, partners)

    return sample


def _category_sampler(given: Floats, codes: Indices) -> _Sampler:
    from sklearn.linear_model import LogisticRegression

    rows = np.arange(len(codes))
    if not codes.any():
        return lambda _: Draw(rows, rows)
    given = given * np.sqrt(10)  # a tenth of the usual penalty, whose name differs by version
    chances = LogisticRegression(max_iter=1000).fit(given, codes).predict_proba(given)
    edges = chances.cumsum(axis=1)[:, :-1]
    example = np.unique(codes, return_index=True)[1]

    def sample(rng: np.random.RandomState) -> Draw:
        return Draw(example[(rng.random_sample((len(rows), 1)) > edges).sum(axis=1)], rows)

    return sample
