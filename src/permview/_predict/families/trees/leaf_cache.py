"""Remembers each row's leaves, so that a table too large for one pass is still walked only once.

A later pass climbs from those leaves, and stops only at the splits that it shuffles.
"""

from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Indices
from permview._predict.families.trees.layout import Trees

MOST_BYTES = 64 << 20
"""Or a quarter of X, if that is more. The rows that do not fit are walked each time."""
NO_ANCESTOR = 2**32 - 1


class LeafCache(NamedTuple):
    leaves: Array
    """Rows x bytes x trees: a leaf's number within its tree, lowest byte first."""
    known: Array
    """Whether each row of `leaves` is filled in."""
    firsts: Array
    """Each tree's first leaf."""
    ancestors: Array
    """For each node, the nearest shuffled split above it: twice its number, plus the side taken."""


def empty_leaf_cache(
    trees: Trees, leaf_counts: Indices, n_rows: int, table_bytes: int
) -> LeafCache:
    shape = (int(leaf_counts.max() - 1).bit_length() + 7) // 8 or 1, len(leaf_counts)
    n_rows = min(n_rows, max(MOST_BYTES, table_bytes // 4) // (shape[0] * shape[1]))
    firsts = (len(trees.splits) + np.cumsum(leaf_counts) - leaf_counts).astype(np.uint32)
    leaves = np.empty((n_rows, *shape), np.uint8)
    return LeafCache(leaves, np.zeros(n_rows, bool), firsts, firsts[:0])
