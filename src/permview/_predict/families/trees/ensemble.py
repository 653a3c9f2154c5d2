"""A tree model in one form, whichever library fitted it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._base.types import Array, Floats, Indices
from permview._predict.links import Link


class Nodes(NamedTuple):
    """The nodes of all trees, end to end. A value goes left if it is at most the threshold."""

    sizes: Indices
    """The number of nodes in each tree. Its root comes first."""
    left: Array
    """Counted from the tree's root; negative at a leaf."""
    right: Array
    column: Array
    threshold: Floats
    missing_left: Array
    values: Floats
    """Leaves, in the nodes' order, x the outputs that one tree adds to."""
    outputs: Indices
    """The first output that each tree adds to."""
    categories: dict[int, Array]
    """For each node that splits by category, those that go left."""

    @property
    def leaf_counts(self) -> Indices:
        """The number of leaves in each tree."""
        return np.add.reduceat(self.left < 0, np.cumsum(self.sizes) - self.sizes, dtype=np.intp)

    @property
    def n_outputs(self) -> int:
        return int(self.outputs.max() + self.values.shape[1])


@dataclass(frozen=True)
class Ensemble:
    """The model's margins are the sum of a row's leaves, plus a constant."""

    nodes: Nodes
    link: Link
    read: Callable[[int, pd.Series], Array]
    """A column of X, with its position, as the numbers that the trees compare."""
    margins: Callable[[Any], Array] | None = None
    """The model's own margins for some rows, which give the constant. None if that is zero."""
    precision: type[np.floating[Any]] = np.float64
    """The type in which the model adds up its leaves."""
    in_order: "InOrder | None" = None
    """Given if the model's own rounding can be repeated."""
    weights: Floats | None = None
    """Given if the margin is not a sum, but the median of the leaves with these trees' weights."""
    knows_categories: bool = False
    """Whether `read` already treats a category that the model does not know as the model does."""


class InOrder(NamedTuple):
    """The model adds these leaves to `start` in the order of its trees, and then divides."""

    values: Array
    """In the type in which it adds them."""
    link: Link
    divisor: float = 1.0
    start: Array | float = 0.0
    margin_error: float = 0.0
    """Not zero if the model's own order varies from call to call."""
