"""What the evaluators that are built from others share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from permview._base.types import Predictions
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.probe import Probed


class Chooser(Protocol):
    """Picks evaluators for inner models. It raises `Unsupported` if one needs whole tables."""

    def fast(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or `Unsupported` with the reason why there is none."""

    def best(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or else batches."""

    def each(self, jobs: Sequence[tuple[Baseline, Workload]]) -> list[Evaluator]:
        """The best for each job, provided that one of them is fast."""

    def row_by_row(self, baseline: Baseline, workload: Workload) -> Probed:
        """What the probe found, once it has shown that a row's prediction is its own."""


class Composed(Evaluator):
    """Reports what its `inner` evaluators report."""

    def __init__(self, baseline: Baseline, inner: Sequence[Evaluator]) -> None:
        self.baseline, self._inner = baseline, inner
        self.remark = "; ".join(dict.fromkeys(each.remark for each in inner if each.remark))
        self.obstacles = frozenset(found for each in inner for found in each.obstacles)
        self.findings = tuple(dict.fromkeys(found for each in inner for found in each.findings))
        self.calls_model = all(each.calls_model for each in inner)
        self.one_pass = all(each.one_pass for each in inner)

    @property
    def family(self) -> str:
        return self._inner[0].family if self.has_steps else self.name


def in_chunks(
    predict: Callable[[Sequence[Request]], Iterator[Predictions]],
    requests: Sequence[Request],
    most_rows: int,
) -> Iterator[Predictions]:
    """Hand `predict` at most so many shuffled rows at a time, or else one repeat."""
    fits = sum(request.donors.size for request in requests) <= most_rows
    if not fits and len(requests) > 1:
        yield from in_chunks(predict, requests[: len(requests) // 2], most_rows)
        yield from in_chunks(predict, requests[len(requests) // 2 :], most_rows)
    elif not fits and len(requests[0].donors) > 1:
        halves = [next(in_chunks(predict, [half], most_rows)) for half in _halves(requests[0])]
        yield {key: np.concatenate([half[key] for half in halves]) for key in halves[0]}
    elif requests:
        yield from predict(requests)


def _halves(request: Request) -> Iterator[Request]:
    middle = len(request.donors) // 2
    for part in (slice(middle), slice(middle, None)):
        rows = None if request.rows is None else request.rows[part]
        yield Request(request.columns, request.donors[part], rows)
