"""Shuffles as row numbers: who is scored in each repeat, and who donates to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from permview._base.types import Array, Indices


@dataclass(frozen=True, eq=False)
class Draws:
    """Consecutive repeats of one shuffle. Arrays are repeats x scored rows, and point into X."""

    donors: Indices
    """The row whose value each scored row gets."""
    partners: Indices
    """The other row of each pair, for the interval. It is the donor, except under `Conditional`,
    where it is the row whose residual was used."""
    rows: Indices | None
    """The scored rows, or None for all rows in order."""
    n_rows: int
    """The number of rows in X."""
    start: int = 0
    """The number of the first of these repeats."""

    @classmethod
    def unshuffled(cls, n_rows: int) -> Self:
        """One repeat in which every row keeps its own values."""
        rows = np.arange(n_rows)[None]
        return cls(rows, rows, None, n_rows)

    @classmethod
    def from_single_donors(cls, donors: Indices, n_rows: int) -> Self:
        """One repeat for each of `donors`, in which that row donates to all rows."""
        given = np.repeat(donors[:, None], n_rows, axis=1)
        return cls(given, given, None, n_rows)

    def at_rows(self, values: Array) -> Array:
        """Per-row `values` for the scored rows. Axis 0 has length 1 if all repeats share them."""
        return values[None] if self.rows is None else values[self.rows]

    def split(self, n_parts: int) -> list["Draws"]:
        """These repeats in nearly equal, consecutive parts."""
        edges = np.arange(n_parts + 1) * len(self.donors) // n_parts
        parts = []
        for part in map(slice, edges[:-1], edges[1:]):
            donors, rows = self.donors[part], None if self.rows is None else self.rows[part]
            partners = donors if self.partners is self.donors else self.partners[part]
            parts.append(Draws(donors, partners, rows, self.n_rows, self.start + part.start))
        return parts

    @cached_property
    def paired(self) -> bool:
        """Whether rows have partners other than themselves."""
        return bool((self.partners != self.at_rows(np.arange(self.n_rows))).any())


def stratified_order(n_rows: int, strata: Indices | None, rng: np.random.Generator) -> Indices:
    """The rows in random order, with each stratum kept together."""
    order = rng.permutation(n_rows)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]
