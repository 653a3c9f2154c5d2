"""The uncertainty of a baseline score, in a form that lets two models be compared on their rows.

A row's part of the error is its loss, which gives its label away. So a result keeps only rounded
sums over sets of rows. A digest of y, the `key`, decides which rows share a set: two runs on the
same rows get the same sets, and nobody without y can tell who is in them. The key is never kept.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Indices
from permview._metrics.base import BoundMetric, ScoresSubsets
from permview._metrics.outputs.responses import Outputs
from permview._stats.contributions import Contributions, Spread
from permview._stats.scarce import leverage
from permview._stats.units import N_BLOCKS, Units, random_sets

PRECISION = 2.0**-12
"""Of a kept sum. With all its digits, a search could find the labels that add up to it."""
_MOST_PARTS = 500
_MOST_SETS = 200
_FEWEST_UNITS = 6


class OfSets(Contributions):
    """Sums over sets of units. The heavier their tails, the fewer the degrees of freedom."""

    @property
    def spread(self) -> Spread:
        spread, k = super().spread, len(self.c) / self.overlap
        if self.shares is None or not spread.se > 0:
            return spread
        # 1 / df is the sum of the fourth powers, which is 3 / k for normal values.
        return spread._replace(df=max(1 / max(1 / spread.df - 2 / k, 1 / k) - 1, spread.df))


def score_parts(metric: BoundMetric, outputs: Outputs, units: Units) -> Contributions:
    """What each row, cluster or block adds to the error of the metric's baseline.

    These are for use in memory. A result keeps what `summed` makes of them.
    """
    if metric.splits == "subsets" or units.ordered:
        return _by_block(metric, outputs, units.blocks, units.n_units)
    return _by_unit(_added_up(_by_row(metric, outputs), units))


def parts_of_folds(
    metric: BoundMetric, outputs: Outputs, folds: Sequence[tuple[Indices, Units]]
) -> Contributions:
    """`score_parts` of rows that several models predict, in the order of the folds."""
    if metric.splits == "subsets":  # a block has rows of every fold
        blocks = np.zeros(len(metric.y), dtype=np.intp)
        for rows, units in folds:
            blocks[rows] = units.blocks
        return _by_block(metric, outputs, blocks, sum(each.n_units for _, each in folds))
    c = _by_row(metric, outputs)
    parts = np.concatenate([_added_up(c[rows], units) for rows, units in folds])
    if any(units.ordered for _, units in folds):
        return Contributions(parts * np.sqrt(len(parts) / (len(parts) - 1)), n=len(parts))
    return _by_unit(parts)


def summed(parts: Contributions, n_units: int, key: str) -> Contributions | None:
    """Rounded sums over sets of at least 5 units, or of 2 or 3 where there are under 50."""
    if n_units < _FEWEST_UNITS or len(parts.c) < 2:
        return None
    n_sets = min(max(n_units // 5, min(n_units // 3, N_BLOCKS), 3), _MOST_SETS)
    if (n := len(parts.c)) > n_sets:
        draws = np.random.PCG64(int(digest("sets", key), 16)).random_raw(n)
        c = np.bincount(np.argsort(draws, kind="stable") % n_sets, parts.c).astype(float)
        c *= np.sqrt((1 - 1 / n) / (1 - 1 / n_sets))
        if parts.shares is None:
            parts = Contributions(c, n=n_sets, overlap=parts.overlap)
        else:  # `n` still counts the units, though an interval may clip up to a fifth of n entries
            shares, n = np.array([1 / n_sets]), min(n, 4 * n_sets)
            parts = Contributions(c, shares=shares, n=n, overlap=parts.overlap)
    digits, exponents = np.frexp(parts.c)
    return replace(parts, c=np.ldexp(np.round(digits / PRECISION) * PRECISION, exponents))


def key_of(*arrays: Array | None) -> str:
    """The same for the same values, whichever container or type of number held them."""
    digest = sha256()
    for values in arrays:
        values = np.empty(0) if values is None else np.asarray(values)
        if values.dtype.kind in "OUS":
            values = pd.factorize(values.ravel(), sort=True)[0]
        digest.update((values if values.dtype.names else values.astype(float)).tobytes() + b"|")
    return digest.hexdigest()[:32]


def fingerprint(*arrays: Array | None) -> str:
    return shortened(key_of(*arrays))


def shortened(key: str) -> str:
    """16 bits: enough to tell two tables apart, and too few to find the labels by trying them."""
    return digest("fingerprint", key)[:4]


def digest(*texts: str) -> str:
    return sha256("|".join(texts).encode(errors="replace")).hexdigest()


def _by_row(metric: BoundMetric, outputs: Outputs) -> Floats:
    draws = Draws.unshuffled(len(metric.y))
    losses = metric.losses({name: outputs.get(name)[None] for name in metric.methods}, draws)
    scale = metric.scale(draws)
    gaps = losses.whole / scale.whole * scale.rows - losses.rows
    c, factors = metric.weighted(gaps, draws)[0] / scale.whole, leverage(metric.weights)
    return np.asarray(c if factors is None else c * factors)


def _added_up(c: Floats, units: Units) -> Floats:
    if units.ordered:
        return np.asarray(np.bincount(units.blocks, c), dtype=float)
    c = units.by_unit(c)
    if len(c) > _MOST_PARTS:
        return np.asarray(np.bincount(random_sets(len(c), _MOST_PARTS), c), dtype=float)
    return c


def _by_unit(c: Floats) -> Contributions:
    return Contributions(c, shares=np.array([1 / len(c)]), n=len(c))


def _by_block(
    metric: BoundMetric, outputs: Outputs, blocks: Indices, n_units: int
) -> Contributions:
    """From each block alone where that is sound, as it is cheaper. Otherwise the jackknife."""
    k, alone = int(blocks.max()) + 1, metric.holds_on_blocks and n_units >= 300
    alone = alone and leverage(metric.weights) is None
    if k < 2:
        return Contributions(np.zeros(1), n=1)
    if metric.splits == "rows":
        sums = np.bincount(blocks, _by_row(metric, outputs))
        return Contributions(sums * np.sqrt(k / (k - 1)), n=k)
    assert isinstance(metric, ScoresSubsets)
    c = np.zeros(k)
    for block in range(k):
        inside = blocks == block
        with suppress(ValueError):  # the rows lack a class
            gap = metric.score_rows(outputs, np.flatnonzero(inside == alone)) - metric.baseline
            c[block] = gap * (
                inside.mean() * np.sqrt(k / (k - 1)) if alone else -np.sqrt(1 - 1 / k)
            )
    return Contributions(np.nan_to_num(c), n=k)
