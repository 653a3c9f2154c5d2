"""The algorithm for ``n_repeats="exact"``: every row gets every row's value.

That is the mean of all shuffles. Rows that hold the same value are one donor, called a level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Columns, Indices
from permview._importance.algorithm import Algorithm
from permview._importance.methods import Slice
from permview._predict.base import Spans
from permview._stats.accumulators import Tallies
from permview._stats.exact import ExactSums

SLICE_ROWS = 1 << 18


class ExactAlgorithm(Algorithm):
    def measure(self, work: Slice, tallies: Sequence[Tallies]) -> dict[int, Tallies]:
        inputs, evaluator = self.plan.inputs, self.scorer.evaluator
        baseline = self.scorer.unshuffled(Draws.unshuffled(inputs.shuffler.n_scored))
        levels = {key: evaluator.levels(inputs.features[key].columns) for key in work.keys}
        pairs = {
            key: [
                ExactSums(accumulator, levels[key], own)
                for accumulator, own in zip(self.plan.accumulators, baseline, strict=True)
            ]
            for key in work.keys
        }
        swept = [key for key in work.keys if evaluator.can_sweep(inputs.features[key].columns)]
        swept = swept if inputs.features.are_disjoint else []
        for spans in (
            evaluator.sweep([inputs.features[key].columns for key in swept]) if swept else ()
        ):
            self._add_spans(spans, pairs[swept[spans.feature]])
        for key in set(work.keys).difference(swept):
            self._add_levels(inputs.features[key].columns, levels[key], pairs[key])
        return {key: tuple(each.tally() for each in pairs[key]) for key in work.keys}

    def _add_spans(self, spans: Spans, pairs: list[ExactSums]) -> None:
        inputs, rows = self.plan.inputs, spans.rows[None]
        responses, picked = inputs.scoring.read(spans.predictions), _Picked(rows, rows, None, 0)
        for metric, each in zip(self.metrics, pairs, strict=True):
            losses = metric.losses(responses, picked).rows[0]
            each.add_spans(spans.rows, spans.low, spans.high, losses)

    def _add_levels(self, columns: Columns, levels: Indices, pairs: list[ExactSums]) -> None:
        """One repeat for each level, in which a row that has it donates to all."""
        present, donors = np.unique(levels, return_index=True)
        size = max(SLICE_ROWS // len(levels), 1)
        for start in range(0, len(present), size) if len(present) > 1 else ():
            draws = Draws.from_single_donors(donors[start : start + size], len(levels))
            for each, losses in zip(
                pairs, next(self.scorer.losses([columns], [draws])), strict=True
            ):
                each.add_levels(present[start : start + size], losses.rows)


@dataclass(frozen=True, eq=False)
class _Picked(Draws):
    """The rows in `donors`, some many times. Unlike a sample, they are scored as part of all X."""

    def at_rows(self, values: Array) -> Array:
        return np.asarray(values[self.donors])
