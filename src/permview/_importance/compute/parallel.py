"""The predicting and scoring on workers, for ``n_jobs``."""

from collections.abc import Iterator, Sequence

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Columns
from permview._importance.algorithm import LossesByMetric, ShuffleScorer
from permview._importance.methods import Plan
from permview._predict.base import Evaluator
from permview._run.shuffles import SharedOut


class ParallelScorer(ShuffleScorer):
    def __init__(self, plan: Plan, evaluator: Evaluator) -> None:
        super().__init__(plan, evaluator)
        work = ShuffleScorer(plan, evaluator).losses
        self._shared = SharedOut(work, _joined, plan.inputs.settings)

    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[LossesByMetric]:
        return self._shared(column_sets, all_draws)

    def close(self) -> None:
        self._shared.close()


def _joined(parts: list[LossesByMetric]) -> LossesByMetric:
    by_metric = zip(*parts, strict=True)
    return [first.map(lambda *each: np.concatenate(each), *rest) for first, *rest in by_metric]
