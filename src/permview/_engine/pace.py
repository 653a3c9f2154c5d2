"""Cuts the work into slices, breadth first, and tells how much is left."""

from typing import NamedTuple

import numpy as np

from permview._engine.state import State
from permview._evaluators.base import Evaluator
from permview._methods import Job, Plan

LIVE_SECONDS = 0.1
BLOCKING_SECONDS = 1.0
SLICE_BYTES = 64 << 20
"""For the predictions of one slice."""


class Progress(NamedTuple):
    fraction: float
    round: int
    """The round under way, from 1."""
    seconds_left: float | None
    note: str
    """A slow step under way, such as "compiling"."""


class Pace:
    """A unit of work is one round of one feature. Its cost is learnt from the last slice."""

    def __init__(self, plan: Plan) -> None:
        problem, source = plan.problem, plan.problem.source
        self._plan = plan
        self._watched = source.live or problem.options.max_seconds is not None
        share = problem.n_scored / source.table.n_rows
        self.unit_seconds = max(source.baseline.calls.seconds * share * plan.cost, 1e-6)
        self._measured = False
        self._fraction = 0.0
        row_bytes = sum(max(values[:1].nbytes, 8) for values in source.predictions.values())
        self._most_units = max(SLICE_BYTES // (problem.n_scored * max(row_bytes, 8)), 1)

    def next_job(self, state: State, evaluator: Evaluator, seconds_left: float) -> Job:
        open_ = state.left > 0
        start = int(state.counts[open_].min())
        features = np.flatnonzero(open_ & (state.counts == start))
        units = 2 * self._most_units  # each further pass would cost nearly as much again
        if not evaluator.one_pass:
            units = min(self._most_units, self._units_in_time(seconds_left))
        # The metrics make several copies of one feature's rounds.
        room = min(int(state.room[features].min()), max(self._most_units // 4, 1))
        n_rounds = min(max(units // len(features), 1), room)
        if self._watched:  # 1, 1, 2, 4...: the first rounds are those that move the picture
            n_rounds = min(n_rounds, max(start, 1))
        elif not self._plan.together:  # nobody sees the order, and rounds together share most
            n_rounds = min(units, room)
        if not self._plan.together:
            features = features[: units // n_rounds]
        return Job(features.tolist(), range(start, start + n_rounds), state.tallies, state.taken)

    def record(self, job: Job, seconds: float) -> None:
        self.unit_seconds = max(seconds / (len(job.features) * len(job.span)), 1e-7)
        self._measured = True

    def progress(self, state: State, note: str) -> Progress:
        n, steps = len(state.counts), self._plan.n_steps
        left = int((state.left + np.maximum(state.guesses - state.looks, 0)).sum())
        total = int(state.counts.sum()) + left
        if steps:
            rounds = int(state.looks[0]) + state.extra
            left += rounds * sum(n - step for step in range(len(state.taken) + 1, steps))
            total = rounds * sum(n - step for step in range(steps))
        # The stopping rule can add work. The bar then waits rather than goes back.
        held = self._fraction if self._fraction < 1 and state.counts.any() else 0.0
        self._fraction = max(1 - left / total, held)
        counts = state.counts[state.left > 0] + 1 if left else state.counts.max(keepdims=True)
        seconds = left * self.unit_seconds if self._measured else None
        return Progress(self._fraction, int(counts.min()), seconds, note)

    def _units_in_time(self, seconds_left: float) -> int:
        source = self._plan.problem.source
        seconds = LIVE_SECONDS if self._watched else BLOCKING_SECONDS
        if source.n_jobs > 1:  # handing work out takes some 20 ms
            seconds *= 2.5
        if source.guard and self._measured:
            seconds = max(seconds, 10 * source.guard.seconds)
        units = int(min(seconds, seconds_left) / self.unit_seconds)
        # A slice of one unit would pay a call's fixed cost in full and never learn better.
        return max(units // source.n_jobs, 1 if source.n_jobs > 1 else 2) * source.n_jobs
