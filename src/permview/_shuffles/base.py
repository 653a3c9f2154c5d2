"""What a shuffle is."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._base.draws import Draws
from permview._base.types import Columns, Indices


class Draw(NamedTuple):
    """One feature's shuffle in one repeat, for every row."""

    donors: Indices
    """The row whose value each row gets."""
    partners: Indices
    """See `Draws.partners`."""


Repeat = Callable[[Columns], Draw]


class Shuffle:
    """A source of repeats. Its members are private because its subclasses are public."""

    _action = "when shuffled"
    _caveat = ""
    _shared = True
    """Whether all features get the same donors."""
    _strata: Any = None
    """A pandas Series that it was given, so that its index can be compared with X's."""
    _stuck = "the shuffle gives each row its own value back"
    """Why a column that varies might not move, and what to do."""
    _uniform = False
    """Whether every row is as likely to donate to every other."""
    _ordered = False
    """Whether neighbouring rows depend on each other."""

    def _with_labels(self, read: Callable[[Any, str], pd.Series]) -> "Shuffle":
        """The same shuffle, with any labels of rows that it was given looked up by `read`."""
        return self

    def _check(self, table: Table) -> None:
        """Raise if this shuffle cannot be applied to `table`."""

    def _for_rows(self, rows: Indices) -> "Shuffle":
        """The same shuffle, for a table of these rows of X."""
        return self

    def _fits_poorly(self, table: Table, columns: Columns, draws: Draws) -> bool:
        """Whether it claims to keep the dependence on other columns, and these draws do not."""
        return False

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
