"""Hands each row of a request to the evaluator of the fold that tests it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from permview._base.types import Array, Columns, Indices, Predictions
from permview._metrics.outputs.folds import stitch
from permview._metrics.scorers import TABLES
from permview._predict.base import Evaluator, Request, Spans


class Fold(NamedTuple):
    evaluator: Evaluator
    read: Callable[[Predictions], Predictions]
    """Adds the responses to its model's arrays."""


class ByFold(Evaluator):
    """It gives responses, not the models' own arrays: one fold's model may lack a class."""

    def __init__(self, parts: Sequence[Fold], folds: Indices, responses: Sequence[str]) -> None:
        """`folds` has each row's position in `parts`."""
        self._parts, self._folds, self._responses = parts, folds, responses
        evaluators = [part.evaluator for part in parts]
        self.name, self.baseline = evaluators[0].name, evaluators[0].baseline
        self.calls_model = any(each.calls_model for each in evaluators)
        self.one_pass = all(each.one_pass for each in evaluators)

    def needs_own_baseline(self, sampled: bool) -> bool:
        return any(part.evaluator.needs_own_baseline(True) for part in self._parts)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        if not requests:
            return
        rows, shape = requests[0].rows, requests[0].donors.shape
        rows = np.broadcast_to(np.arange(shape[1]), shape) if rows is None else rows
        folds = self._folds[rows[0]]  # a sample has each fold in the same places in every repeat
        present = np.unique(folds).tolist()
        places = [np.flatnonzero(folds == fold) for fold in present]
        streams = [
            map(part.read, part.evaluator.predict(_cut(requests, rows, own)))
            for part, own in zip((self._parts[at] for at in present), places, strict=True)
        ]
        for pieces in zip(*streams, strict=True):
            found = {name: stitch([p[name] for p in pieces], places) for name in self._responses}
            if TABLES in pieces[0]:
                by_repeat = zip(*(piece[TABLES] for piece in pieces), strict=True)
                found[TABLES] = np.array([partial(_of_fold, own, places) for own in by_repeat])
            yield found

    def levels(self, columns: Columns) -> Indices:
        return self._levels(columns)[1]

    def can_sweep(self, columns: Columns) -> bool:
        """Whether every model that tells these values apart can, and all put them in one order."""
        own, _ = self._levels(columns)
        return all(
            not np.ptp(levels) or (part.evaluator.can_sweep(columns) and min(np.diff(levels)) >= 0)
            for part, levels in zip(self._parts, own, strict=True)
        )

    def sweep(self, features: Sequence[Columns]) -> Iterator[Spans]:
        by_feature = [self._levels(columns)[0] for columns in features]
        for fold, part in enumerate(self._parts):
            used = [at for at, levels in enumerate(by_feature) if np.ptp(levels[fold])]
            for spans in part.evaluator.sweep([features[at] for at in used]) if used else ():
                levels, kept = (
                    by_feature[used[spans.feature]][fold],
                    self._folds[spans.rows] == fold,
                )
                low, high = (np.searchsorted(levels, end[kept]) for end in (spans.low, spans.high))
                read = part.read({key: each[:, kept] for key, each in spans.predictions.items()})
                yield Spans(used[spans.feature], spans.rows[kept], low, high, read)

    def _levels(self, columns: Columns) -> tuple[Array, Indices]:
        """Folds x joint levels of each model's own level, and each row's joint level."""
        own = np.array([part.evaluator.levels(columns) for part in self._parts])
        distinct, joint = np.unique(own, axis=1, return_inverse=True)
        return distinct, joint.ravel()


def _cut(requests: Sequence[Request], rows: Indices, places: Indices) -> list[Request]:
    """Requests that shared their donors still do, which the evaluators count on for speed."""
    donors = {id(each.donors): each.donors for each in requests}
    donors = {key: each.take(places, axis=1) for key, each in donors.items()}
    own = rows.take(places, axis=1)
    return [Request(each.columns, donors[id(each.donors)], own) for each in requests]


def _of_fold(tables: Sequence[Any], places: Sequence[Indices], kept: Indices) -> Any:
    """The model and the shuffled table for `kept`, which are rows of one fold."""
    fold = next(at for at, own in enumerate(places) if kept[0] in own)
    return tables[fold](np.searchsorted(places[fold], kept))
