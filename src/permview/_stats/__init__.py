"""From rises in loss to importances, intervals and verdicts."""

from permview._metrics.base import BoundMetric
from permview._stats.accumulators import Accumulator, Design, RowAccumulator, SizeAccumulator
from permview._stats.blocks import DisjointAccumulator, JackknifeAccumulator
from permview._stats.scarce import leverage

MIN_DISJOINT = 300
"""With fewer rows or clusters, a tenth of them is too few to score on their own."""


def accumulator_for(metric: BoundMetric, design: Design) -> Accumulator:
    """The one with the best interval that this metric allows."""
    design = design._replace(units=design.units.for_segment(metric.rows))
    if metric.is_size:
        return SizeAccumulator(metric, design)
    if metric.splits is None:
        return Accumulator(metric, design)
    if metric.splits == "rows":
        return (JackknifeAccumulator if design.units.ordered else RowAccumulator)(metric, design)
    # scikit-learn's own scorers are quick. A user's may not be.
    large = min(design.units.n_units, design.n_scored) >= MIN_DISJOINT
    disjoint = (
        large and leverage(metric.weights) is None and metric.holds_on_blocks and not metric.scorer
    )
    return (DisjointAccumulator if disjoint else JackknifeAccumulator)(metric, design)
