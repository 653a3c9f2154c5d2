"""What a shuffle is."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data import Table
from permview._base.types import Columns, Indices


class Draw(NamedTuple):
    """One feature's shuffle in one repeat, for every row."""

    donors: Indices
    """The row whose value each row gets."""
    partners: Indices
    """The row whose randomness each row shares, which the interval needs. Usually the donor."""


Repeat = Callable[[Columns], Draw]


class Shuffle:
    """A source of repeats. Its members are private because its subclasses are public."""

    _action = "when shuffled"
    _caveat = ""
    _shared = True
    """Whether all features get the same donors."""
    _strata: Any = None
    """Its per-row argument, if that came with an index."""
    _uniform = False
    """Whether every row is as likely to donate to every other."""
    _ordered = False
    """Whether neighbouring rows depend on each other."""

    def _check(self, table: Table) -> None:
        """Raise if this shuffle cannot be applied to `table`."""

    def _seed(self, rng: np.random.RandomState) -> np.random.RandomState:
        """The generator to draw repeats from, given the user's. This is scikit-learn's way."""
        return np.random.RandomState(rng.randint(2**31))

    def _repeats(self, table: Table, rng: np.random.RandomState) -> Iterator[Repeat]:
        """Repeats without end, the same ones for the same `rng`."""
        raise NotImplementedError


def for_all(donors: Indices) -> Repeat:
    """A repeat that gives every feature these donors."""
    draw = Draw(donors, donors)
    return lambda _: draw
