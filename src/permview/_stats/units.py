"""Which rows count as one observation when the uncertainty is worked out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from permview._base.dependence import FEWEST_RUNS, Dependence, runs_of
from permview._base.draws import Draws, stratified_order
from permview._base.types import Array, Floats, Indices, Interval
from permview._metrics.base import binned

N_BLOCKS = 10
MIN_CLUSTERS = 6
MOST_SUMS = 250_000
"""Past this many units, each feature keeps sums for random sets of them, to bound the memory."""


class Units:
    """The independent units: single rows, or clusters. Each is in one of up to 10 blocks.

    A shuffled row is a pair: the recipient of a value, and its donor. A pair belongs to both.
    """

    def __init__(
        self,
        n_rows: int,
        seed: int,
        strata: Indices | None = None,
        clusters: Indices | None = None,
        ordered: bool = False,
        tested: tuple[Indices, Indices] | None = None,
        found: Dependence | None = None,
    ) -> None:
        """Blocks keep `strata` in proportion. If `ordered`, they are runs of consecutive rows.

        After cross-validation, `tested` has each entry's row in X, and its fold. A row that
        several folds test is one unit. The groups or runs that were `found` are units too.
        """
        self.found, self._arguments = found, (n_rows, seed, strata, None, ordered, tested)
        self.folds = None if tested is None else tested[1]
        self.n_folds = 0 if self.folds is None else int(self.folds.max()) + 1
        copies = (
            np.arange(n_rows) if tested is None else np.unique(tested[0], return_inverse=True)[1]
        )
        is_clustered = clusters is not None and clusters.max() < copies[-1]
        self.unit: Interval = "clusters" if is_clustered else "rows"
        clusters = clusters if clusters is not None and is_clustered else copies
        clusters = found.clusters if found else clusters
        self.n_units = int(clusters.max()) + 1
        self.clusters = clusters if self.n_units < n_rows else None
        self.ordered = ordered and not is_clustered
        self.n_blocks = min(N_BLOCKS, self.n_units)
        units = np.arange(self.n_units)
        blocks = units * self.n_blocks // self.n_units
        if not self.ordered:
            strata = strata if self.clusters is None else None
            order = stratified_order(self.n_units, strata, np.random.default_rng(seed))
            blocks[order] = units % self.n_blocks
        self.blocks = blocks if self.clusters is None else blocks[self.clusters]
        self._sums = self.clusters
        if self.n_units > MOST_SUMS:
            sets = random_sets(self.n_units, MOST_SUMS // 4)
            self._sums = sets if self.clusters is None else sets[self.clusters]
        own, other = np.divmod(np.arange(self.n_blocks**2), self.n_blocks)
        self._kept = np.array([(own != each) & (other != each) for each in range(self.n_blocks)])

    @property
    def own_share(self) -> float:
        """The chance that a plain shuffle picks a donor from the row's own cluster."""
        if self.clusters is None or (self.unit == "rows" and not self.found):
            return 0.0
        return float(np.square(np.bincount(self.clusters) / len(self.clusters)).sum())

    def for_segment(self, rows: Indices | None) -> "Units":
        """If these rows lie in few of the units that were found, finer ones.

        Runs are cut again. Within a few groups, such as one shop's rows, rows count singly.
        """
        if rows is None or self.found is None or self.count(rows) >= FEWEST_RUNS:
            return self
        if self.found.n_runs:
            own = runs_of(self.found.codes, FEWEST_RUNS, rows)
            finer = pd.factorize(self.found.clusters * FEWEST_RUNS + own)[0]
            if len(np.unique(finer[rows])) >= MIN_CLUSTERS:
                return Units(*self._arguments, replace(self.found, codes=finer, n_runs=0))
        elif self.count(rows) >= MIN_CLUSTERS:
            return self
        return self.without_found()

    def without_found(self) -> "Units":
        return Units(*self._arguments)

    def count(self, rows: Indices | None) -> int:
        """The units among these rows, or among all."""
        if rows is None:
            return self.n_units
        return len(rows if self.clusters is None else np.unique(self.clusters[rows]))

    def by_unit(self, values: Floats) -> Floats:
        """Per-row `values`, added up within each unit."""
        if self._sums is None:
            return values
        return np.asarray(np.bincount(self._sums, values), dtype=float)

    def credit(self, values: Array, draws: Draws) -> Floats:
        """For each unit, the sum of `values` over the pairs that it belongs to."""
        if draws.rows is None:
            sums = values.sum(axis=0)
        else:
            sums = np.bincount(draws.rows.ravel(), values.ravel(), draws.n_rows)
        if draws.paired:
            values = self.between_units(values, draws)  # a pair inside one cluster counts once
            sums += np.bincount(draws.partners.ravel(), values.ravel(), draws.n_rows)
        return self.by_unit(sums)

    def between_units(self, values: Array, draws: Draws) -> Array:
        """The pairs' `values`, with 0 for those inside one cluster."""
        if self.clusters is None:
            return values
        return np.asarray(values * (self.clusters[draws.partners] != draws.at_rows(self.clusters)))

    def in_each_fold(self, draws: Draws) -> Array:
        """Repeats x folds x rows: the pairs whose recipient is in the fold."""
        assert self.folds is not None
        folds = np.broadcast_to(draws.at_rows(self.folds), draws.donors.shape)
        return np.asarray(folds[:, None] == np.arange(self.n_folds)[:, None])

    def without_each_block(self, draws: Draws) -> Array:
        """Repeats x blocks x rows: the pairs that have no row in the block."""
        return np.asarray(self._kept[:, self._cells(draws)].swapaxes(0, 1))

    def sums_without_each_block(self, values: Array, draws: Draws) -> Floats:
        """Repeats x blocks: the sum of `values` over each mask of `without_each_block`."""
        return np.asarray(binned(values, self._cells(draws), self.n_blocks**2) @ self._kept.T)

    def in_each_block(self, draws: Draws) -> Array:
        """Repeats x (2 * blocks) x rows: each block's pairs as recipient, and then as donor."""
        own, other = np.broadcast_arrays(draws.at_rows(self.blocks), self.blocks[draws.partners])
        blocks = np.arange(self.n_blocks)[:, None]
        as_donor = (other[:, None] == blocks) & (own != other).any()
        return np.concatenate([own[:, None] == blocks, as_donor], axis=1)

    def _cells(self, draws: Draws) -> Indices:
        """Each pair's two blocks as one number."""
        return np.asarray(draws.at_rows(self.blocks) * self.n_blocks + self.blocks[draws.partners])


def random_sets(n_units: int, n_sets: int) -> Indices:
    """A set for each unit, always the same. Sums over such sets have the units' total variance."""
    return np.random.default_rng(0).permutation(n_units) % n_sets
