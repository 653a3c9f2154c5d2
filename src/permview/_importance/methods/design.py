"""What the accumulators need to know of a run."""

import numpy as np

from permview._base.dependence import Dependence
from permview._base.types import Floats
from permview._inputs import Inputs
from permview._inputs.splits import assumption, dependence_of
from permview._stats.accumulators import Design
from permview._stats.units import Units


def design_of(inputs: Inputs) -> Design:
    rows, shuffler, tested = inputs.rows, inputs.shuffler, inputs.tested
    found = inputs.seen_in_y or _seen_in_errors(inputs)
    units = Units(
        inputs.table.n_rows,
        shuffler.seed,
        shuffler.strata,
        rows.clusters,
        rows.shuffle._ordered,
        tested and (tested.rows, tested.folds),
        found,
    )
    options, shared, assumed = inputs.options, rows.shuffle._shared, assumption(found, tested)
    said = inputs.scoring.read(
        {key: each[None] for key, each in inputs.scoring.predictions.items()}
    )
    return Design(options.kind, options.per_row, units, shuffler.n_scored, shared, said, assumed)


def _seen_in_errors(inputs: Inputs) -> Dependence | None:
    """A strong feature that changes from row to row can hide the dependence in y."""
    errors, y = _errors(inputs), inputs.scoring.outputs.targets.labels.y
    return None if errors is None else dependence_of(inputs.rows, y, inputs.tested, errors)


def _errors(inputs: Inputs) -> Floats | None:
    """Of an amount, or of the chance of the last class. Without y, the predictions themselves."""
    targets, predictions = inputs.scoring.outputs.targets, inputs.scoring.predictions
    y, said = targets.labels.y, predictions.get("predict")
    if targets.classes is not None and y.ndim == 1 and "predict_proba" in predictions:
        y, said = y == targets.classes[-1], predictions["predict_proba"][..., -1]
    if said is None or said.shape != (len(y),) or y.ndim > 1:
        return None
    if not (y.dtype.kind in "fiub" and said.dtype.kind in "fiub" and np.isfinite(said).all()):
        return None
    return np.asarray(y.astype(float) - said)
