"""Ridge regressions of any columns on all the others, from one factorisation of the table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from permview._adapters.data import Table
from permview._adapters.data.columns import ordered_values
from permview._base.cancel import checkpoint
from permview._base.types import Columns, Floats

FEW_VALUES = 10
"""A column of numbers with no more values than this is a category."""
MAX_LEVELS = 100
_MAX_TERMS = 1_500
_MAX_CELLS = 40_000_000
_PENALTIES = np.logspace(-6, 1, 8)
"""For each row."""


class Terms(NamedTuple):
    """The centred regressors that stand for one column."""

    values: Floats
    """For a number: itself, its normal scores, then hinges. For a category: its common levels."""
    number: Floats | None
    """The column standardised, with NaN where it is missing. None for a category."""


class Fit(NamedTuple):
    """Rows x the terms of the columns that were regressed."""

    actual: Floats
    fitted: Floats
    held_out: Floats
    """Each row's fit without that row."""


class Regressions:
    """With ``P = (Z'Z + penalty)⁻¹``, the residuals of some terms B are ``Z P[:, B] P[B, B]⁻¹``."""

    def __init__(self, table: Table) -> None:
        most = min(_MAX_TERMS, _MAX_CELLS // table.n_rows, table.n_rows // 4)
        self.terms = [_terms(table, at) for at in range(table.width)]
        sizes = np.array([each.values.shape[1] for each in self.terms])
        limit = max([2, *(n for n in range(2, MAX_LEVELS + 1) if sizes.clip(max=n).sum() <= most)])
        self.terms = [each._replace(values=each.values[:, :limit]) for each in self.terms]
        self._ends = np.cumsum([0, *sizes.clip(max=limit)])
        design = np.hstack([each.values for each in self.terms])
        checkpoint()
        eigenvalues, self._basis = np.linalg.eigh(design.T @ design)
        checkpoint()
        self._rotated = design @ self._basis
        self._inverses = 1 / (eigenvalues.clip(min=0) + table.n_rows * _PENALTIES[:, None])
        self._leverages = self._inverses @ np.square(self._rotated).T

    def fit(self, columns: Columns, n_targets: list[int]) -> Fit:
        """The first `n_targets` terms of each column, with the penalty that predicts them best."""
        spans = [np.arange(self._ends[at], self._ends[at + 1]) for at in columns]
        own, targets = np.concatenate(spans), np.concatenate(list(map(np.resize, spans, n_targets)))
        basis, picked = self._basis[own], np.isin(own, targets)
        actual = np.hstack([self.terms[at].values for at in columns])[:, picked]
        scaled = self._inverses[:, None] * basis
        products = np.split(self._rotated @ np.vstack(list(scaled)).T, len(scaled), axis=1)
        fits = []
        for product, own_scaled, leverage in zip(products, scaled, self._leverages, strict=True):
            checkpoint()
            residuals = product @ np.linalg.inv(own_scaled @ basis.T)
            leverage = (leverage - (residuals * product).sum(axis=1)).clip(0, 0.99)
            residuals = residuals[:, picked]
            fits.append(
                Fit(actual, actual - residuals, actual - residuals / (1 - leverage[:, None]))
            )
        return min(fits, key=lambda each: np.square(each.actual - each.held_out).sum())


def _terms(table: Table, position: int) -> Terms:
    checkpoint()
    number = _number(table.column(position))
    if number is None:
        codes = table.codes((position,))
        common = np.argsort(-np.bincount(codes), kind="stable")[:MAX_LEVELS]
        values = (codes[:, None] == common) * 2.0
    else:
        missing, ranks = np.isnan(number), pd.Series(number).rank().to_numpy()
        scores = np.nan_to_num(ndtri(ranks / (np.count_nonzero(~missing) + 1)))
        plain = np.nan_to_num(number)
        hinges = np.maximum(scores[:, None] - [0, -1, 1, -0.5, 0.5, -1.7, 1.7], 0)
        # Small hinges bear more of the ridge penalty, so that a straight line is tried first.
        values = np.column_stack(
            [plain, scores, *([missing] if missing.any() else []), hinges * 0.3]
        )
    return Terms(values - values.mean(axis=0), number)


def _number(column: pd.Series) -> Floats | None:
    if (values := ordered_values(column, times=True)) is None:
        return None
    values = np.where(np.isfinite(values), values, np.nan)
    if len(np.unique(values[~np.isnan(values)])) <= FEW_VALUES:
        return None
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values))
