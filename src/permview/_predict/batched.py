"""Any model: many shuffled copies in one call, and no row predicted twice with the same value."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Swap
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request
from permview._predict.rounding import without_noise

BATCH_BYTES = 8 << 20
BATCH_ROWS = 1 << 14
"""Enough to hide the cost of a call. More would only swell the model's own arrays."""
BATCH_SECONDS = 0.05
"""Processor time for a batch's rows. A model's memory cannot be measured from outside, but it can
fill only a few hundred MB in this time. A batch may always be as large as X."""


class Work(NamedTuple):
    """The distinct new rows of one request, and where their predictions go."""

    columns: Columns
    rows: Indices
    donors: Indices
    own: Indices
    """Repeats x rows: the recipients."""
    moved: Array | None
    """Which of `own` got another value. None if every one is predicted."""
    copies: Indices | None
    """For each moved one, its place in `rows`. None if they are all distinct."""

    def spread(self, donors: Indices) -> Indices:
        """Repeats x rows, from one donor for each of `rows`. A row that is not moved is its own."""
        if self.moved is None or self.copies is None:
            return donors.reshape(self.own.shape)
        spread = self.own.copy()
        spread[self.moved] = donors[self.copies]
        return spread


class Batched(Evaluator):
    name = "batched"

    def __init__(
        self,
        baseline: Baseline,
        noise: float | None = 0.0,
        call_seconds: float = 0,
        read: Any = None,
    ) -> None:
        """`noise` is how far rounding was seen to move a prediction with its place in the batch.

        None says that it cannot, so that even a change in the last digit is real. `call_seconds`
        is the processor time of a call with hardly any rows. `read`, if known, is a sparse matrix
        by columns: the cells of X on which each row's prediction depends.
        """
        self.baseline, self._noise = baseline, noise
        self._call_seconds, self._read = call_seconds, read
        self._largest = max(1, min(BATCH_ROWS, BATCH_BYTES // max(baseline.table.row_bytes, 1)))
        self._size = self._smallest = min(baseline.table.n_rows, self._largest)
        self._codes: dict[int, Array | None] = {}

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        waiting: deque[tuple[Work, list[Predictions]]] = deque()
        batch: list[tuple[Work, slice, list[Predictions]]] = []
        room = self._size
        for work in map(self.plan, requests):
            parts: list[Predictions] = []
            start = 0
            while start < len(work.rows):
                stop = min(start + room, len(work.rows))
                batch.append((work, slice(start, stop), parts))
                start, room = stop, room - (stop - start)
                if not room:
                    self._call(batch)
                    batch, room = [], self._size
                    while waiting:
                        yield self._assemble(*waiting.popleft())
            waiting.append((work, parts))
        self._call(batch)
        while waiting:
            yield self._assemble(*waiting.popleft())

    def plan(self, request: Request) -> Work:
        own, donors = request.recipients, request.donors
        is_few = donors.size < min(self.baseline.table.n_rows, 64)
        codes = None if is_few else self._repeated_values(request.columns)
        if codes is None and self._read is None:
            return Work(request.columns, own.ravel(), donors.ravel(), own, None, None)
        codes = np.arange(self.baseline.table.n_rows) if codes is None else codes
        given = codes[donors]
        moved = given != codes[own]
        if self._read is not None:
            moved &= self._reading(request.columns)[own]
        rows, donors = own[moved], donors[moved]
        copies, distinct = pd.factorize(rows * len(codes) + given[moved])
        first = np.empty(len(distinct), dtype=np.intp)
        first[copies] = np.arange(len(copies))
        return Work(request.columns, rows[first], donors[first], own, moved, copies)

    def tables(self, work: Work) -> Iterator[tuple[slice, Any]]:
        """The new rows in batches, each after its place in `work.rows`."""
        for start in range(0, len(work.rows), self._largest):
            checkpoint()
            rows = work.rows[part := slice(start, start + self._largest)]
            swap = Swap(slice(0, len(rows)), work.columns, work.donors[part])
            yield part, self.baseline.table.take(rows, [swap])

    def _reading(self, columns: Columns) -> Array:
        """Which rows read any of these columns."""
        reading, read = np.zeros(self.baseline.table.n_rows, dtype=bool), self._read
        for column in columns:
            reading[read.indices[read.indptr[column] : read.indptr[column + 1]]] = True
        return reading

    def _repeated_values(self, columns: Columns) -> Array | None:
        """A code for each row's value, where values repeat enough for that to save work."""
        if not 0 < len(columns) <= 64:
            return None
        joint = self._column_codes(columns[0])
        for column in columns[1:]:
            if joint is None or (codes := self._column_codes(column)) is None:
                return None
            joint = _if_repeated(pd.factorize(joint.astype(np.intp) * len(codes) + codes)[0])
        return joint

    def _column_codes(self, column: int) -> Array | None:
        if column not in self._codes:
            self._codes[column] = _if_repeated(self.baseline.table.codes((column,)))
        return self._codes[column]

    def _call(self, batch: list[tuple[Work, slice, list[Predictions]]]) -> None:
        if not batch:
            return
        swaps, start = [], 0
        for work, part, _ in batch:
            stop = start + part.stop - part.start
            swaps.append(Swap(slice(start, stop), work.columns, work.donors[part]))
            start = stop
        rows = np.concatenate([work.rows[part] for work, part, _ in batch])
        if self._noise is None:  # BLAS rounds the rows at a ragged end in another way
            rows = np.pad(rows, (0, -len(rows) % 16), mode="edge")
        model, table = self.baseline.model, self.baseline.table
        X, started = table.take(rows, swaps), time.process_time()
        predictions = model.predict(X, self.baseline.predictions)
        if len(rows) >= self._size:
            self._resize(len(rows), time.process_time() - started)
        for swap, (_, _, parts) in zip(swaps, batch, strict=True):
            parts.append({key: values[swap.where].copy() for key, values in predictions.items()})

    def _resize(self, n_rows: int, seconds: float) -> None:
        """Grow at most fourfold at a time, since memory may grow faster than the rows."""
        allowed = max(BATCH_SECONDS, self._call_seconds)
        growth = allowed / max(seconds - self._call_seconds, allowed / 4)
        self._size = int(np.clip(n_rows * growth, self._smallest, self._largest))

    def _assemble(self, work: Work, parts: Iterable[Predictions]) -> Predictions:
        assembled = {}
        for method, baseline in self.baseline.predictions.items():
            new = np.concatenate([baseline[:0], *(part[method] for part in parts)])
            if work.moved is None or work.copies is None:
                whole = new.reshape(work.own.shape + baseline.shape[1:])
            else:
                whole = baseline.take(work.own, axis=0).astype(new.dtype, copy=False)
                whole[work.moved] = new.take(work.copies, axis=0)
            if self._noise is not None and whole.dtype.kind == "f":
                whole = without_noise(whole, baseline.take(work.own, axis=0), self._noise)
            assembled[method] = whole
        return assembled


def _if_repeated(codes: Indices) -> Array | None:
    chance = ((np.bincount(codes) / len(codes)) ** 2).sum()  # that two rows agree
    return codes.astype(np.min_scalar_type(codes.max())) if chance > 0.002 else None
