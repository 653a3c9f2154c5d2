"""Columns that are tied to a feature, so that setting it alone makes rows that never occur."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.association import association, onehot_groups, sample_rows
from permview._adapters.data.columns import as_codes, ordered_values
from permview._base.cancel import checkpoint
from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Columns, Floats
from permview._effects.formulas import Formula, find_formulas

TIED = 0.7
MOST_COLUMNS = 1_000
"""Of a wider table, only this many are compared: the features' own come first."""
_ROWS = 1_000
_ROUGHNESS = 0.2
"""With the rows sorted by a column, another follows it if its ranks jump this much less."""
_MOST_SWEEPS = 4
"""A function of a column crosses its own range at most this often, as a sine does twice."""


class Derived(NamedTuple):
    column: int
    source: Formula | int
    """Its formula, or the one column that it is some function of."""


class Tie(NamedTuple):
    """What moves with one feature."""

    related: Columns
    """They are only associated with it, so they come from a row with about the same value."""
    derived: tuple[Derived, ...]
    """They are worked out again, in this order."""

    @property
    def columns(self) -> Columns:
        return (*(each.column for each in self.derived), *self.related)

    @property
    def is_donated(self) -> bool:
        """Whether one donor can give them all, so that an evaluator can do the work."""
        has_formula = any(isinstance(each.source, Formula) for each in self.derived)
        return bool(self.related) and not has_formula


def find_ties(table: Table, labels: Sequence[str], features: Sequence[Columns]) -> list[Tie]:
    if not features:
        return []
    own = [column for each in features for column in each]
    columns = sorted(list(dict.fromkeys([*own, *range(table.width)]))[:MOST_COLUMNS])
    return list(map(_Relations(table, labels, columns).tie, features))


def sort_keys(column: pd.Series) -> Floats:
    """Numbers and times as they are, and a code for each category."""
    numbers = ordered_values(column, times=True)
    return as_codes(column).astype(float) if numbers is None else numbers


def _common_keys(column: pd.Series) -> Floats:
    """Rare categories share a key. Else any two columns of ids would seem to follow each other."""
    if (numbers := ordered_values(column, times=True)) is not None:
        return numbers
    codes = as_codes(column)
    return np.where(np.bincount(codes)[codes] < FEWEST_ROWS, -1.0, codes)


def _blank_flags(
    cells: Mapping[int, pd.Series], numbers: Mapping[int, Floats]
) -> Iterator[tuple[int, int]]:
    """Each flag that says where a column is missing, or where it is not, with that column."""
    flags = {
        (values == on).tobytes(): at
        for at, values in numbers.items()
        if set(np.unique(values).tolist()) == {0, 1}
        for on in (0, 1)
    }
    for at, column in cells.items():
        if (blanks := column.isna().to_numpy().tobytes()) in flags:
            yield flags[blanks], at


class _Relations:
    """Between `columns`, on a sample of the rows."""

    def __init__(self, table: Table, labels: Sequence[str], columns: list[int]) -> None:
        self._columns, self._places = np.array(columns), {at: i for i, at in enumerate(columns)}
        self._strength = association(table, columns)
        sample = sample_rows(table, _ROWS)
        cells = {at: sample.column(at) for at in columns}
        numbers = {at: own for at in columns if (own := ordered_values(cells[at])) is not None}
        self._formulas = dict(sorted(find_formulas(numbers).items()))
        keys = pd.DataFrame({at: _common_keys(own) for at, own in cells.items()})
        # In random order, so that equal values do not stay in the table's.
        ranks = keys.rank(na_option="bottom").sample(frac=1, random_state=0)
        self._ranks = np.ascontiguousarray(ranks, dtype=np.float32)
        self._chance = np.abs(np.diff(self._ranks, axis=0)).sum(axis=0)
        self._ranges = np.ptp(self._ranks, axis=0)
        # Dummies of one category hardly correlate, yet two are never on together.
        for dummies in onehot_groups(table, labels).values() if table.width <= MOST_COLUMNS else ():
            varying = [at for at in dummies if self._ranges[at]]
            self._strength[np.ix_(varying, varying)] = 1
        for flag, column in _blank_flags(cells, numbers):
            self._strength[self._places[flag], self._places[column]] = 1
        self._followers = cache(self._find_followers)

    def tie(self, feature: Columns) -> Tie:
        checkpoint()
        known = [at for at in feature if at in self._places]
        derived = self._derived(set(feature))
        moved = {*feature, *(each.column for each in derived)}
        formulas = [each.source for each in derived if isinstance(each.source, Formula)]
        # The other inputs of a formula stay as they are, and so does whatever comes from them.
        held = {at for formula in formulas for at in formula.inputs} - moved
        held |= {each.column for each in self._derived(held)}
        strength = self._strength[[self._places[at] for at in known]].max(axis=0, initial=0)
        related = set(self._columns[strength >= TIED].tolist())
        related.update(*(self._followers(at)[0] for at in known))
        related -= held | set(self._formulas)
        related.update(*(self._formulas[at].inputs for at in feature if at in self._formulas))
        closest = sorted(related - moved, key=lambda at: -strength[self._places[at]])
        return Tie(tuple(closest), self._derived({*feature, *closest}))

    def _derived(self, given: set[int]) -> tuple[Derived, ...]:
        """Whatever changes when `given` do."""
        found: dict[int, Formula | int] = {}

        def add_functions(of: int) -> None:
            for at in self._followers(of)[1] if of in self._places else ():
                if at not in given:
                    found.setdefault(at, of)

        for at in sorted(given):
            add_functions(at)
        for at, formula in self._formulas.items():
            if at not in (moved := given | set(found)) and moved.intersection(formula.inputs):
                found[at] = formula
                add_functions(at)
        return tuple(Derived(*each) for each in found.items())

    def _find_followers(self, column: int) -> tuple[list[int], list[int]]:
        """The columns that follow this one, and those among them that are functions of it."""
        place = self._places[column]
        order = np.argsort(self._ranks[:, place], kind="stable")
        steps = np.abs(np.diff(self._ranks[order], axis=0))
        jumps, is_single = steps.sum(axis=0), ~steps[steps[:, place] == 0].any(axis=0)
        follows = (jumps < _ROUGHNESS * self._chance) & (self._columns != column)
        is_function = follows & is_single & (jumps <= _MOST_SWEEPS * self._ranges)
        return self._columns[follows].tolist(), self._columns[is_function].tolist()
