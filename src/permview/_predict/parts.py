"""What the evaluators that are built from others have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from permview._base.types import Predictions
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.probe import Probed


class Parts(Protocol):
    """Gives the evaluators of parts, or raises `Unsupported` if a part needs whole tables."""

    def fast(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or `Unsupported` with the reason why there is none."""

    def best(self, baseline: Baseline, workload: Workload) -> Evaluator:
        """A fast path, or else batches."""

    def each(self, jobs: Sequence[tuple[Baseline, Workload]]) -> list[Evaluator]:
        """The best for each job, provided that one of them is fast."""

    def row_by_row(self, baseline: Baseline, workload: Workload) -> Probed:
        """What the probe found, once it has shown that a row's prediction is its own."""


def in_parts(
    predict: Callable[[Sequence[Request]], Iterator[Predictions]],
    requests: Sequence[Request],
    most_rows: int,
) -> Iterator[Predictions]:
    """Hand `predict` at most so many shuffled rows at a time, or else one repeat."""
    fits = sum(request.donors.size for request in requests) <= most_rows
    if not fits and len(requests) > 1:
        yield from in_parts(predict, requests[: len(requests) // 2], most_rows)
        yield from in_parts(predict, requests[len(requests) // 2 :], most_rows)
    elif not fits and len(requests[0].donors) > 1:
        halves = [next(in_parts(predict, [half], most_rows)) for half in _halves(requests[0])]
        yield {key: np.concatenate([half[key] for half in halves]) for key in halves[0]}
    elif requests:
        yield from predict(requests)


def _halves(request: Request) -> Iterator[Request]:
    middle = len(request.donors) // 2
    for part in (slice(middle), slice(middle, None)):
        rows = None if request.rows is None else request.rows[part]
        yield Request(request.columns, request.donors[part], rows)
