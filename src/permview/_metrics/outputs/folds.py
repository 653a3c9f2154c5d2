"""The folds' models as one predictor: each row is predicted by the model that did not see it."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from permview._base.finding import Finding
from permview._base.types import Array, Indices, Predictions
from permview._metrics.outputs.responses import Outputs


class OutOfFold(Outputs):
    """Its arrays are the responses themselves, since each fold's model is read in its own way."""

    def __init__(self, parts: Sequence[Outputs], folds: Indices) -> None:
        """Each of `parts` is one fold's model on all rows, and `folds` has each row's fold."""
        self._parts, self.folds = _with_same_classes(parts), folds
        vars(self).update(vars(self.parts[0]))
        offered = [name for name in self.targets.offered if self._is_offered_by_all(name)]
        self.targets = replace(self.targets, offered=tuple(offered))
        for part in self.parts:
            part.targets = self.targets
        self._stitched: Predictions = {}

    @property
    def parts(self) -> Sequence[Outputs]:
        return self._parts

    def get(self, response: str) -> Array:
        if response not in self._stitched:
            places = [np.flatnonzero(self.folds == at) for at in range(len(self.parts))]
            own = [p.get(response)[None, rows] for p, rows in zip(self.parts, places, strict=True)]
            self._stitched[response] = stitch(own, places)[0]
        return self._stitched[response][self._rows]

    def arrays(self, responses: Sequence[str]) -> Predictions:
        return {name: self.get(name) for name in responses}

    def reader(self, responses: Iterable[str]) -> Callable[[Predictions], Predictions]:
        return dict

    def doubts(self, responses: Iterable[str]) -> list[Finding]:
        return self.parts[0].doubts(responses)

    def _is_offered_by_all(self, response: str) -> bool:
        return all(response in part.targets.offered for part in self.parts)


def stitch(pieces: Sequence[Array], places: Sequence[Indices]) -> Array:
    """One array, repeats x rows x ..., from a piece for each set of `places` among the rows."""
    shape = (len(pieces[0]), sum(map(len, places)), *pieces[0].shape[2:])
    whole = np.empty(shape, np.result_type(*{piece.dtype for piece in pieces}))
    for piece, own in zip(pieces, places, strict=True):
        whole[:, own] = piece
    return whole


def _with_same_classes(parts: Sequence[Outputs]) -> list[Outputs]:
    """A model that never saw a class gives it a probability of 0, and has no margin for it."""
    twins = [copy.copy(part) for part in parts]
    known = [part.targets.classes for part in parts if part.targets.classes is not None]
    if len(known) < len(parts) or all(np.array_equal(each, known[0]) for each in known):
        return twins
    classes = reduce(np.union1d, known)
    for twin, own in zip(twins, known, strict=True):
        responses = dict(twin.responses)
        if len(own) < len(classes):
            responses.pop("decision_function", None)
        if "predict_proba" in responses:
            widen = partial(_widened, np.searchsorted(classes, own), len(classes))
            responses["predict_proba"] = responses["predict_proba"].then(widen)
        twin.responses = responses
        twin.targets = replace(twin.targets, classes=classes, offered=tuple(responses))
    return twins


def _widened(columns: Indices, width: int, chances: Array) -> Array:
    widened = np.zeros((*chances.shape[:-1], width), chances.dtype)
    widened[..., columns] = chances
    return widened
