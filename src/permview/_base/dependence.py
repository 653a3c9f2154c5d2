"""A way in which rows depend on each other."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from permview._base.types import Indices

FEWEST_RUNS = 10
NEIGHBOURS = "Neighbouring rows"
"""The `related` of a series that only the order of the rows suggests."""


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows belong to groups, or are a series."""

    codes: Indices
    """From 0 up: each row's group, or the rank of its time."""
    related: str
    """Which rows, as in "Rows with the same index label"."""
    n_runs: int = 0
    """A series is cut into this many runs of consecutive rows. 0 for groups."""
    stretches: Indices | None = None
    """If a column follows the series' order: the stretch of that column that each row is in."""

    @property
    def clusters(self) -> Indices:
        """Each row's group or run."""
        return runs_of(self.codes, self.n_runs) if self.n_runs else self.codes

    def within(self, rows: Indices) -> Self:
        codes = pd.factorize(self.codes[rows], sort=bool(self.n_runs))[0]
        stretches = None if self.stretches is None else self.stretches[rows]
        return replace(self, codes=codes, stretches=stretches)

    def sentence(self, in_folds: bool = False) -> str:
        """What was assumed, for a caption. With `in_folds`, the folds keep such rows together."""
        also = " and kept together in folds" if in_folds else ""
        if self.n_runs:
            return f"{self.related} are alike, so they are counted in runs{also}."
        return f"{self.related} are alike, so they are counted as one{also}."


def runs_of(times: Indices, n_runs: int, among: Indices | None = None) -> Indices:
    """Each row's run, when the rows, or those `among`, are cut into equal runs. Ties stay whole."""
    counts = np.bincount(times if among is None else times[among], minlength=times.max() + 1)
    runs = np.minimum((np.cumsum(counts) - counts) * n_runs // counts.sum(), n_runs - 1)
    return np.asarray(np.cumsum(np.diff(runs, prepend=0) > 0)[times])
