"""What the accumulators need to know of a run."""

from permview._inputs import Inputs
from permview._stats.accumulators import Design
from permview._stats.units import Units


def design_of(inputs: Inputs) -> Design:
    rows, shuffler, tested = inputs.rows, inputs.shuffler, inputs.tested
    units = Units(
        inputs.table.n_rows,
        shuffler.seed,
        shuffler.strata,
        rows.clusters,
        rows.shuffle._ordered,
        tested and (tested.rows, tested.folds),
    )
    options = inputs.options
    return Design(options.kind, options.per_row, units, shuffler.n_scored, rows.shuffle._shared)
