"""Calls the algorithm, slice after slice, until the run is finished, paused or out of time."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import sklearn

from permview._base.cancel import Abandoned, stopping_when
from permview._base.types import Status
from permview._base.warnings import catching
from permview._core import fused
from permview._core.algorithm import Algorithm, ShuffleScorer
from permview._core.exact import ExactAlgorithm
from permview._core.parallel import ParallelScorer
from permview._core.report import Report
from permview._core.schedule import Progress, Schedule
from permview._core.state import State
from permview._core.warmup import WarmUp
from permview._inputs import Inputs
from permview._inputs.limits import MAX_VALUES
from permview._inputs.options import MAX_REPEATS, is_whole
from permview._methods import exact, plan_for
from permview._results.record import Record

CHEAP_SECONDS = 20


class Engine:
    """One thread may call `steps`. Any thread may call the rest."""

    def __init__(self, inputs: Inputs, weights: Any = None) -> None:
        """`weights` are the user's own numbers for the comparison panel."""
        self.inputs, self.plan = inputs, plan_for(inputs)
        self._report = Report(self.plan, weights)
        self._state = State.start(self.plan)
        self._schedule = Schedule(self.plan)
        self._warm_up = WarmUp(self.plan)
        self._algorithm: Algorithm | None = None
        self._exact_tables: float | None = None
        self._extra = 0
        self._note = ""
        self.seconds_left = (inputs.options.max_seconds or math.inf) - inputs.predict_seconds

    def steps(
        self, should_stop: Callable[[], bool] = bool, on_note: Callable[[], object] = bool
    ) -> Iterator[None]:
        """Yield after each slice, until the run is finished, out of time or told to stop."""

        def announce(note: str) -> None:
            self._note = note
            on_note()

        while not (self.finished or self.seconds_left <= 0 or should_stop()):
            deadline = time.perf_counter() + self.seconds_left
            try:
                with (
                    stopping_when(lambda: should_stop() or time.perf_counter() > deadline),  # noqa: B023
                    sklearn.config_context(**self.inputs.config),
                    catching(self._report.warnings),
                    self._warm_up.waiting(announce),
                ):
                    self._step(announce)
            except Abandoned:
                continue
            finally:
                self.seconds_left, self._note = deadline - time.perf_counter(), ""
            if not self.finished:
                yield
        if self.finished or self.seconds_left <= 0:
            self._report.diagnose(self._warm_up.shown(self._state))

    def _step(self, announce: Callable[[str], None]) -> None:
        if self._warm_up.is_over:
            self._algorithm, self._state = None, self._warm_up.restart(self._state)
        if (algorithm := self._algorithm) is None:
            with self._warm_up.choosing(announce):
                algorithm = self._prepare(announce)
        state = self._state
        if (extra := self._extra) != state.extra:
            # More repeats could change which feature was taken first, so the steps start again.
            state = replace(State.start(self.plan) if self.plan.step_sizes else state, extra=extra)
        work = self._schedule.next_slice(state, algorithm.scorer.evaluator, self.seconds_left)
        started = time.perf_counter()
        tallies = algorithm.measure(work, state.tallies)
        self._schedule.record(work, time.perf_counter() - started)
        self.inputs.check_model()
        self._state = state.after(work, tallies, self.plan)

    def _prepare(self, announce: Callable[[str], None]) -> Algorithm:
        """Choose the evaluator. That can take seconds, so it is part of the first slice."""
        plan, inputs = self.plan, self.inputs
        choice = plan.choose_evaluator(announce)
        inputs.check_model()
        parallel = inputs.n_jobs > 1 and choice.evaluator.calls_model and not self._warm_up.is_on
        kind = ParallelScorer if parallel else ShuffleScorer
        scorer = kind(inputs, choice.evaluator, plan.grouping)
        algorithm = (ExactAlgorithm if plan.description.exact else Algorithm)(plan, scorer)
        if fused.applies(plan, choice.evaluator):
            algorithm, choice = fused.compile_or_keep(algorithm, choice, announce)
        self._report.choice, self._algorithm = choice, algorithm
        return algorithm

    @property
    def finished(self) -> bool:
        state = self._state
        return state.extra == self._extra and not state.left.any()

    @property
    def progress(self) -> Progress:
        return self._schedule.progress(self._warm_up.shown(self._state), self._note)

    def record(self, status: Status) -> Record:
        """What has been found so far."""
        return self._report.record(self._warm_up.shown(self._state), status)

    def release(self) -> None:
        """Take back what was sent to workers. It is sent again if the run goes on."""
        if self._algorithm:
            self._algorithm.scorer.close()

    def more(self, n_repeats: int) -> None:
        """Give every feature this many more repeats than it would have had."""
        if not self.plan.description.has_repeats:
            raise ValueError(
                "This result has no shuffle noise, so more repeats would not change it."
            )
        most = min(MAX_REPEATS, MAX_VALUES // len(self._state.counts))
        room = most - int(self._state.looks.max()) - self._extra
        if not (is_whole(n_repeats) and 1 <= n_repeats <= room):
            raise ValueError(
                f"more takes a number of repeats from 1 to {room:,}, not {n_repeats!r}."
            )
        self._extra += n_repeats

    @property
    def exact_is_cheap(self) -> bool:
        """Whether exact mode is allowed, and would take only seconds at the pace seen so far."""
        choice = self._report.choice
        if self.plan.description.exact or not choice or choice.findings:
            return False
        if not self._state.counts.any():
            return False
        if self._exact_tables is None:
            self._exact_tables = exact.tables_if_allowed(self.inputs, choice.evaluator)
        return self._exact_tables * self._schedule.unit_seconds < CHEAP_SECONDS

    def variant(self, **options: Any) -> "Engine":
        """A new run on the same copies of the model and data, and with the same metrics."""
        return Engine(self.inputs.with_options(**options), self._report.user_weights)
