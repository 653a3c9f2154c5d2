"""The algorithm's last three steps in one compiled loop, for a linear model's squared error.

No table of predictions is made, which is most of the work on a large table.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from permview._base.cancel import checkpoint
from permview._importance.algorithm import Algorithm
from permview._importance.methods import Plan, Slice
from permview._predict.base import Evaluator, Unsupported
from permview._predict.choose import Choice
from permview._predict.jit.loading import load
from permview._stats.accumulators import Moments, Tallies

MIN_VALUES = 20_000_000
"""Rows x features x repeats. numpy does fewer in the time that numba takes to load."""


def applies(plan: Plan, evaluator: Evaluator) -> bool:
    inputs, options = plan.inputs, plan.inputs.options
    return (
        inputs.shuffler.n_scored * len(inputs.features) * inputs.options.expected_repeats
        >= MIN_VALUES
        and (options.method, options.shuffle) == (None, None)
        and plan.units.clusters is None
        and not (inputs.shuffler.samples or options.per_row or plan.description.exact)
        and all(each.row_wise and each.metric.squared_unit for each in plan.accumulators)
        and np.ndim(inputs.scoring.predictions.get("predict", 0)) == 1
        and evaluator.terms(()) is not None
    )


def compile_or_keep(
    algorithm: Algorithm, choice: Choice, announce: Callable[[str], None]
) -> tuple[Algorithm, Choice]:
    """The fused algorithm, or else the given one and the reason."""
    try:
        add_up, empty = load("families.squared_error").add_up, np.empty(0)
        trial = (empty, empty, empty, empty, np.empty((0, 0), np.uint32))
        load("jit.compiler").first_call(lambda: add_up(*trial), announce)
    except Unsupported as refusal:
        return algorithm, choice._replace(reason=f"{choice.reason}; {refusal}")
    return _Fused(algorithm, add_up), choice


class _Fused(Algorithm):
    def __init__(self, algorithm: Algorithm, add_up: Callable[..., Any]) -> None:
        super().__init__(algorithm.plan, algorithm.scorer)
        self._add_up = add_up

    def measure(self, work: Slice, tallies: Sequence[Tallies]) -> dict[int, Tallies]:
        inputs = self.plan.inputs
        [draws] = inputs.shuffler.draw(work.repeats, [()])
        donors = draws.donors.astype(np.uint32).T.copy()
        errors = inputs.scoring.predictions["predict"] - self.metrics[0].y
        by_metric = []
        for each, baseline in zip(self.plan.accumulators, self.reference((), draws), strict=True):
            metric, scale = each.metric, each.scale(baseline, draws)
            weights = metric.weighted(np.full(scale.rows.shape, metric.squared_unit), draws)
            by_metric.append((each, weights[0], scale, metric.weighted(scale.rows, draws)[0]))
        updated = {}
        for key, _, columns in self.plan.comparisons(work):
            checkpoint()
            terms, new = self.scorer.evaluator.terms(columns), []
            for tally, (each, weights, scale, v) in zip(tallies[key], by_metric, strict=True):
                rise, by_row, *squares = self._add_up(terms, errors, weights, v, donors)
                moments = Moments(self.plan.units.by_unit(by_row), *squares)
                new.append(each.add_moments(tally, rise, moments, scale, draws))
            updated[key] = tuple(new)
        return updated
