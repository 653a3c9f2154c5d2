"""Which rows count as one observation when the uncertainty is worked out."""

import numpy as np

from permview._base.draws import Draws, stratified_order
from permview._base.types import Array, Floats, Indices
from permview._metrics.base import binned

N_BLOCKS = 10


class Grouping:
    """Rows count singly, or in 10 blocks for the jackknife.

    A shuffled row is a pair: the recipient of a value, and its donor. A pair belongs to both.
    """

    def __init__(self, n_rows: int, strata: Indices | None, ordered: bool, seed: int) -> None:
        """Blocks keep `strata` in proportion. If `ordered`, they are runs of consecutive rows."""
        self.ordered, rows = ordered, np.arange(n_rows)
        self._blocks = rows * N_BLOCKS // n_rows
        if not ordered:
            order = stratified_order(n_rows, strata, np.random.default_rng(seed))
            self._blocks[order] = rows % N_BLOCKS

    def credit(self, values: Array, draws: Draws) -> Floats:
        """For each row of X, the sum of `values` over the pairs that it belongs to."""
        if draws.rows is None:
            sums = values.sum(axis=0)
        else:
            sums = np.bincount(draws.rows.ravel(), values.ravel(), draws.n_rows)
        if draws.paired:
            sums += np.bincount(draws.partners.ravel(), values.ravel(), draws.n_rows)
        return np.asarray(sums)

    def subsets(self, draws: Draws) -> Array:
        """Repeats x blocks x rows: the pairs that are kept when each block is left out."""
        return np.asarray(_KEPT[:, self._cells(draws)].swapaxes(0, 1))

    def subset_sums(self, values: Array, draws: Draws) -> Floats:
        """Repeats x blocks: the sum of `values` over each of `subsets`."""
        return np.asarray(binned(values, self._cells(draws), N_BLOCKS**2) @ _KEPT.T)

    def _cells(self, draws: Draws) -> Indices:
        """Each pair's two blocks as one number."""
        return np.asarray(draws.at_rows(self._blocks) * N_BLOCKS + self._blocks[draws.partners])


_OWN, _OTHER = np.divmod(np.arange(N_BLOCKS**2), N_BLOCKS)
_KEPT = np.array([(block != _OWN) & (block != _OTHER) for block in range(N_BLOCKS)])
"""Blocks x cells: whether neither row of the pair is in that block."""
