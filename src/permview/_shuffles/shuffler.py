"""Turns a shuffle and a seed into the draws of any repeats."""

import copy
from collections.abc import Iterator
from itertools import islice

import numpy as np

from permview._adapters.data import Table
from permview._base.draws import Draws, stratified_order
from permview._base.types import Columns, Indices
from permview._shuffles.base import Repeat, Shuffle


class Shuffler:
    """Draws any range of repeats. It holds only the last range, and replays to go back."""

    def __init__(
        self,
        shuffle: Shuffle,
        table: Table,
        rng: np.random.RandomState,
        sample_size: int | None = None,
        strata: Indices | None = None,
        folds: Indices | None = None,
    ) -> None:
        self._shuffle, self._table, self._rng = shuffle, table, rng
        self._sample_size, self.strata, self._folds = sample_size, strata, folds
        self.samples = sample_size is not None
        self.n_scored = sample_size or table.n_rows
        """The rows that a repeat scores."""
        self.seed = int(copy.deepcopy(rng).randint(2**31))
        self._source: Iterator[Repeat] | None = None
        self._held: list[Repeat] = []
        self._first = 0
        self._last: dict[range, Draws] = {}

    def fork(self) -> "Shuffler":
        """The same repeats, for another thread."""
        twin = copy.copy(self)
        twin._last = {}
        twin._source = None
        return twin

    def draw(self, span: range, features: list[Columns]) -> list[Draws]:
        """Each feature's repeats in `span`. Features with the same donors get the same object."""
        if span in self._last:
            return [self._last[span]] * len(features)
        held = self._advance(span)
        rows = np.stack([self._sample(number) for number in span]) if self._sample_size else None

        def stack(arrays: list[Indices]) -> Indices:
            return np.stack(arrays) if rows is None else np.stack(list(map(np.take, arrays, rows)))

        def draws_of(columns: Columns) -> Draws:
            draws = [draw(columns) for draw in held]
            donors = partners = stack([draw.donors for draw in draws])
            if any(draw.partners is not draw.donors for draw in draws):
                partners = stack([draw.partners for draw in draws])
            return Draws(donors, partners, rows, self._table.n_rows, span.start)

        if self._shuffle._shared:
            self._last = {span: draws_of(features[0])}
            return [self._last[span]] * len(features)
        return [draws_of(columns) for columns in features]

    def why_stuck(self, columns: Columns) -> str:
        """The cause, if shuffling changes these columns far less than a plain shuffle would."""
        codes = self._table.codes(columns)
        if not codes.any():
            is_empty = self._table.column(columns[0]).isna().all()
            return (
                f"it is {'missing in' if is_empty else 'the same in'} every test row. Check how "
                "the test rows were made, and measure it on rows where it varies"
            )
        [draws] = self.draw(range(3), [columns])
        moved = np.mean(codes[draws.donors] != draws.at_rows(codes))
        by_chance = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()
        return self._shuffle._stuck if moved < by_chance / 10 and not self._shuffle._uniform else ""

    def poor_fit(self, columns: Columns) -> bool:
        """Whether the shuffle models these columns, and does so badly."""
        return self._shuffle._fits_poorly(self._table, columns, self.draw(range(1), [columns])[0])

    def _advance(self, span: range) -> list[Repeat]:
        # The source is put back last, so that an interrupt in between forces a replay.
        source, self._source = self._source, None
        if source is None or span.start < self._first:
            source = self._shuffle._repeats(self._table, copy.deepcopy(self._rng))
            self._first, self._held = 0, []
        end = self._first + len(self._held)
        fresh = islice(source, max(span.start - end, 0), max(span.stop - end, 0))
        self._held = [*self._held[span.start - self._first :], *fresh]
        self._first, self._source = span.start, source
        return self._held[: len(span)]

    def _sample(self, number: int) -> Indices:
        """A systematic sample: classes keep their shares, and rows have equal chances.

        Each fold fills the same places in every repeat.
        """
        assert self._sample_size
        rng, n = np.random.default_rng([self.seed, number]), self._table.n_rows
        folds = np.zeros(n, dtype=np.intp) if self._folds is None else self._folds
        sizes = np.diff(np.cumsum(np.bincount(folds)) * self._sample_size // n, prepend=0)
        samples = []
        for fold in np.flatnonzero(sizes):
            rows, size = np.flatnonzero(folds == fold), sizes[fold]
            picks = (np.arange(size) * len(rows) + rng.integers(len(rows))) // size
            strata = None if self.strata is None else self.strata[rows]
            samples.append(np.sort(rows[stratified_order(len(rows), strata, rng)[picks]]))
        return np.concatenate(samples)
