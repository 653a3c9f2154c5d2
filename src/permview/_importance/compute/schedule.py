"""Cuts the work into slices, breadth first, and tells how much is left."""

import numpy as np

from permview._importance.compute.state import RunState
from permview._importance.methods import Plan, Slice
from permview._predict.base import Evaluator
from permview._run.job import Progress

LIVE_SECONDS = 0.1
BLOCKING_SECONDS = 1.0
SLICE_BYTES = 64 << 20
"""For the predictions of one slice."""


class Schedule:
    """A unit of work is one repeat of one feature. Its cost is learnt from the last slice."""

    def __init__(self, plan: Plan) -> None:
        inputs = plan.inputs
        self._plan, self._inputs = plan, inputs
        self._watched = inputs.settings.live or inputs.options.max_seconds is not None
        share = inputs.shuffler.n_scored / inputs.table.n_rows
        self.unit_seconds = max(inputs.scoring.seconds * share * plan.cost, 1e-6)
        self._measured = False
        self._fraction = 0.0
        row_bytes = sum(max(values[:1].nbytes, 8) for values in inputs.scoring.predictions.values())
        self._most_units = max(SLICE_BYTES // (inputs.shuffler.n_scored * max(row_bytes, 8)), 1)
        # Each feature of a slice also has a new tally, and flags, with an entry for each row.
        self._most_keys = max(
            SLICE_BYTES // (16 * inputs.shuffler.n_scored), inputs.settings.n_jobs
        )

    def next_slice(self, state: RunState, evaluator: Evaluator, seconds_left: float) -> Slice:
        """The next repeats of the features that have had the fewest."""
        unfinished = state.left > 0
        start = int(state.counts[unfinished].min())
        keys, depths = np.flatnonzero(unfinished & (state.counts == start)), state.depths
        keys = keys[depths[keys] == depths[keys[0]]]
        if self._plan.together:
            return Slice(keys.tolist(), range(start, start + 1), state.taken)
        units = 2 * self._most_units  # each further pass would cost nearly as much again
        if not evaluator.one_pass:
            units = min(self._most_units, self._units_in_time(seconds_left))
        # The metrics make several copies of one feature's repeats.
        room = min(int(state.left[keys].min()), max(self._most_units // 4, 1))
        if self._watched:  # 1, 1, 2, 4...: the first repeats are those that move the picture
            n_repeats = min(max(units // len(keys), 1), room, max(start, 1))
        else:  # nobody sees the order, and one feature's repeats share the most work
            n_repeats = min(units, room)
        repeats = range(start, start + n_repeats)
        keys = keys[: min(units // n_repeats, self._most_keys)]
        return Slice(keys.tolist(), repeats, state.taken, [each.feature for each in state.sets])

    def record(self, work: Slice, seconds: float) -> None:
        self.unit_seconds = max(seconds / (len(work.keys) * len(work.repeats)), 1e-7)
        self._measured = True

    def progress(self, state: RunState, note: str) -> Progress:
        # About a third of those that the stopping rule looks at get their repeats doubled.
        left = int(
            (state.looks + state.extra - state.counts).sum() + state.looks[state.due].sum() // 3
        )
        total = int(state.counts.sum()) + left
        if sizes := self._plan.step_sizes:
            repeats = int(state.looks[0]) + state.extra
            left += repeats * sum(sizes[len(state.taken) + 1 :])
            total = repeats * sum(sizes)
        # The stopping rule can add work. The bar then waits rather than goes back.
        held = self._fraction if self._fraction < 1 and state.counts.any() else 0.0
        self._fraction = max(1 - left / total, held)
        counts = (
            state.counts[state.left > 0] + 1
            if state.left.any()
            else state.counts.max(keepdims=True)
        )
        seconds = left * self.unit_seconds if self._measured else None
        is_exact = self._plan.description.exact
        done = f"{self._fraction:.0%}" if is_exact else f"repeat {counts.min():,}"
        if state.sets and len(state.due):
            done = "related features together"
        return Progress(self._fraction, seconds, note or done)

    def _units_in_time(self, seconds_left: float) -> int:
        n_jobs, guard = self._inputs.settings.n_jobs, self._inputs.guard
        seconds = LIVE_SECONDS if self._watched else BLOCKING_SECONDS
        if n_jobs > 1:  # handing work out takes some 20 ms
            seconds *= 2.5
        if guard and self._measured:
            seconds = max(seconds, 10 * guard.seconds)
        units = int(min(seconds, seconds_left) / self.unit_seconds)
        # A slice of one unit would pay a call's fixed cost in full and never learn better.
        return max(units // n_jobs, 1 if n_jobs > 1 else 2) * n_jobs
