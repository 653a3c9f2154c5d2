"""The rows that "Watch one shuffle" shows, as columns of text and as a plot of pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data.association import between
from permview._base.types import Array, Columns, Indices
from permview._importance.compute.replay import Repeat
from permview._importance.widget.messages import ColumnRole, Donor, Pairs, StepName, WalkColumn
from permview._inputs import Inputs
from permview._view.labels import printable
from permview._view.numbers import column_format

MOST_COLUMNS = 3
"""Of those that are shuffled. A table with no more than this is shown whole."""
_MOST_CANDIDATES, _MOST_PAIRS, _MOST_OUTPUTS, _MOST_CHARS = 50, 150, 4, 40


class WalkTable:
    def __init__(self, inputs: Inputs, repeat: Repeat, columns: Columns, related: Columns) -> None:
        """`columns` are shuffled. The closest of the `related` ones is their twin."""
        self._inputs, self._repeat, self._columns = inputs, repeat, columns
        self._shown = repeat.examples()
        self._rows, self._donors = repeat.rows[self._shown], repeat.donors[self._shown]
        self._labels = [printable(label) for label in inputs.rows.header.labels]
        self._twin = None
        if related := related[:_MOST_CANDIDATES]:
            ties = between(inputs.table, [columns, *((each,) for each in related)])[0, 1:]
            self._twin = related[int(ties.argmax())]
        self.twin = "" if self._twin is None else self._labels[self._twin]
        self.n_shown = len(self._shown)

    def columns(self) -> list[WalkColumn]:
        labels = _column("Row", "", "label", "rows", self._row_labels(self._rows))
        return [labels, *self._features(), *self._results()]

    def donors(self) -> list[Donor]:
        places = {row: at for at, row in enumerate(self._rows.tolist())}
        pairs = zip(self._row_labels(self._donors), self._donors.tolist(), strict=True)
        return [{"label": label, "place": places.get(row)} for label, row in pairs]

    def pairs(self) -> Pairs | None:
        if self._twin is None or len(self._columns) > 1:
            return None
        both = [self._inputs.table.column(at) for at in (self._columns[0], self._twin)]
        if not all(map(pd.api.types.is_numeric_dtype, both)):
            return None
        own, twin = (each.to_numpy(float, na_value=np.nan) for each in both)
        kept = np.random.default_rng(0).permutation(len(self._repeat.rows))[:_MOST_PAIRS]
        rows, donors = self._repeat.rows[kept], self._repeat.donors[kept]
        return {
            "names": (self._labels[self._columns[0]], self.twin),
            "points": [
                {"x": x, "y": y, "shuffled": source is donors}
                for source in (rows, donors)
                for x, y in zip(own[source].tolist(), twin[rows].tolist(), strict=True)
                if np.isfinite([x, y]).all()
            ],
        }

    def _features(self) -> Iterator[WalkColumn]:
        moved = []
        for at in self._columns[:MOST_COLUMNS]:
            old, new = _alike(self._values(at, self._rows), self._values(at, self._donors))
            yield _column(self._labels[at], "", "source", "rows", old)
            moved.append(_column(self._labels[at], "shuffled", "moved", "shuffle", new))
        yield from moved
        width = self._inputs.table.width
        beside = [self._twin, *(range(width) if width <= MOST_COLUMNS else ())]
        for other in dict.fromkeys(beside):
            if other is not None and other not in self._columns:
                cells, note = texts(self._values(other, self._rows)), "twin" * (other == self._twin)
                yield _column(self._labels[other], note, "fixed", "rows", cells)

    def _results(self) -> Iterator[WalkColumn]:
        repeat = self._repeat
        if repeat.truth is not None:
            yield _column("Truth", "", "fixed", "rows", texts(repeat.truth[self._shown]))
        name, changed = printable(repeat.prediction_name), (repeat.moves[self._shown] > 0).tolist()
        old, new = _alike(*(each[self._shown] for each in repeat.predictions))
        yield _column(name, "before", "fixed", "rows", old)
        yield _column(name, "after", "result", "predict", new) | {"changed": changed}
        if sums := repeat.sums:
            (old, new), totals = _alike(*sums.by_row[:, self._shown]), texts(sums.totals)
            yield _column("Loss", "before", "result", "score", old) | {"total": totals[0]}
            yield _column("Loss", "after", "result", "score", new) | {"total": totals[1]}

    def _values(self, column: int, rows: Indices) -> Array:
        return np.asarray(self._inputs.table.column(column).iloc[rows].to_numpy(object))

    def _row_labels(self, rows: Indices) -> list[str]:
        tested = self._inputs.tested
        table, in_x = (tested.source, tested.rows[rows]) if tested else (self._inputs.table, rows)
        return [_text(table.row_label(row)) for row in in_x.tolist()]


def texts(values: Array) -> list[str]:
    """Decimal numbers share one format, with no zeros that all of them end in."""
    if values.ndim > 1:
        rest = ", …" if values[0].size > _MOST_OUTPUTS else ""
        return [", ".join(texts(row.ravel()[:_MOST_OUTPUTS])) + rest for row in values]
    is_decimal = [isinstance(each, float | np.floating) and np.isfinite(each) for each in values]
    text = column_format(values[is_decimal].tolist(), decimals=3)
    numbers = [text(each).replace("-", "−") for each in values[is_decimal].tolist()]
    while numbers and all("." in each and "e" not in each and each[-1] in "0." for each in numbers):
        numbers = [each[:-1] for each in numbers]
    pairs = zip(values, is_decimal, strict=True)
    return [numbers.pop(0) if is_number else _text(each) for each, is_number in pairs]


def _alike(old: Array, new: Array) -> tuple[list[str], list[str]]:
    both = texts(np.concatenate([old, new]))
    return both[: len(old)], both[len(old) :]


def _text(value: Any) -> str:
    if isinstance(value, bytes):  # how a table hands over cells that are arrays
        return "(array)"
    text = printable(str(value))
    return text if len(text) <= _MOST_CHARS else f"{text[: _MOST_CHARS - 1]}…"


def _column(head: str, note: str, role: ColumnRole, step: StepName, cells: list[str]) -> WalkColumn:
    return {
        "head": head,
        "note": note,
        "role": role,
        "step": step,
        "cells": cells,
        "changed": [],
        "total": "",
    }
