"""How an evaluator that is built from others gets them."""

from collections.abc import Sequence
from typing import Protocol

from permview._predict.base import Baseline, Evaluator, Workload
from permview._predict.probe import Probed


class Parts(Protocol):
    """Each method raises `Unsupported` where a part needs whole tables."""

    def fast(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or `Unsupported` with the reason why there is none."""

    def best(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or else batches."""

    def each(self, jobs: Sequence[tuple[Baseline, Workload]]) -> list[Evaluator]:
        """The best for each job, provided that one of them is fast."""

    def row_by_row(self, baseline: Baseline, workload: Workload) -> Probed:
        """What the probe found, once it has shown that a row's prediction is its own."""
