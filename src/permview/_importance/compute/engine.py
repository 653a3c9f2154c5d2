"""Calls the algorithm, slice after slice, until every feature has had enough repeats."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._base.warnings import Caught
from permview._effects.source import Source
from permview._importance.algorithm import Algorithm, ShuffleScorer
from permview._importance.compute import fused
from permview._importance.compute.exact import ExactAlgorithm
from permview._importance.compute.parallel import ParallelScorer
from permview._importance.compute.recorder import Recorder
from permview._importance.compute.schedule import Schedule
from permview._importance.compute.sets import SetChooser
from permview._importance.compute.state import RunState
from permview._importance.compute.warmup import WarmUp
from permview._importance.methods import exact, plan_for
from permview._importance.record import Record
from permview._inputs import Inputs
from permview._inputs.limits import MAX_VALUES
from permview._inputs.options import MAX_REPEATS, is_whole
from permview._predict.choose import Choice
from permview._run.job import Progress


class Engine:
    """Measures one fitted model, or the folds' models as one."""

    def __init__(self, inputs: Inputs, weights: Any = None, warnings: Caught | None = None) -> None:
        """`weights` and `warnings` are for the `Recorder`."""
        self.inputs, self.plan = inputs, plan_for(inputs)
        self.state = RunState.start(self.plan)
        self._weights, self._warnings = weights, {} if warnings is None else warnings
        self.extra = 0
        """Repeats asked for on top, by `more`."""
        self._schedule = Schedule(self.plan)
        self._warm_up = WarmUp(self.plan)
        self._sets = SetChooser(inputs)
        self._algorithm: Algorithm | None = None
        self._exact_tables: float | None = None
        self.choice: Choice | None = None

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.plan, self._weights, self._warnings)

    def step(self, announce: Callable[[str], None], seconds_left: float = math.inf) -> None:
        with self._warm_up.waiting(announce):
            if self._warm_up.is_over:
                self._algorithm, self.state = None, self._warm_up.restart(self.state)
            if (algorithm := self._algorithm) is None:
                with self._warm_up.choosing(announce):
                    algorithm = self._prepare(announce)
            self._measure(algorithm, seconds_left)

    def _measure(self, algorithm: Algorithm, seconds_left: float) -> None:
        state = self.state
        if (extra := self.extra) != state.extra:
            # More repeats could change which feature was taken first, so the steps start again.
            state = replace(
                RunState.start(self.plan) if self.plan.step_sizes else state, extra=extra
            )
        work = self._schedule.next_slice(state, algorithm.scorer.evaluator, seconds_left)
        started = time.perf_counter()
        tallies = algorithm.measure(work, state.tallies)
        self._schedule.record(work, time.perf_counter() - started)
        self.inputs.check_model()
        after = state.after(work, tallies, self.plan)
        self.state = self._with_sets(after) if len(state.due) and not len(after.due) else after

    def _with_sets(self, state: RunState) -> RunState:
        """All keys so far have stopped. A default run goes on to sets of related features."""
        options = self.inputs.options
        if options.method or not self.inputs.rows.shuffle._shared:
            return state
        state = replace(state, helps=(*state.helps, *self.recorder.helps(state)))
        sets = self._sets.next_sets(state.sets, state.means, np.array(state.helps))
        return state.with_sets(sets, self.plan)

    @property
    def shown(self) -> RunState:
        """The state that the user sees."""
        return self._warm_up.shown(self.state)

    def diagnose(self) -> None:
        self.recorder.diagnose(self.shown, self.choice)

    def _prepare(self, announce: Callable[[str], None]) -> Algorithm:
        """Choose the evaluator. That can take seconds, so it is part of the first slice."""
        plan, inputs = self.plan, self.inputs
        choice = plan.choose_evaluator(announce)
        inputs.check_model()
        parallel = (
            inputs.settings.n_jobs > 1 and choice.evaluator.calls_model and not self._warm_up.is_on
        )
        kind = ParallelScorer if parallel else ShuffleScorer
        scorer = kind(plan, choice.evaluator)
        algorithm = (ExactAlgorithm if plan.description.exact else Algorithm)(plan, scorer)
        if fused.applies(plan, choice.evaluator):
            algorithm, choice = fused.compile_or_keep(algorithm, choice, announce)
        self.choice, self._algorithm = choice, algorithm
        return algorithm

    @property
    def finished(self) -> bool:
        state = self.state
        return state.extra == self.extra and not state.left.any()

    @property
    def means(self) -> Floats:
        """Each feature's importance under the first metric."""
        return self.state.means

    @property
    def is_batched(self) -> bool:
        """Whether no fast path was found, nor is one being compiled."""
        return self.choice is not None and self.choice.kind == "batched" and not self._warm_up.is_on

    def progress(self, note: str) -> Progress:
        return self._schedule.progress(self.shown, note)

    def record(self, status: Status) -> Record:
        record = self.recorder.record(self.shown, status, self.choice)
        if self._sets.error is None:
            return record
        message = (
            f"The search for related features did not run ({type(self._sets.error).__name__}), so "
            "none were shuffled together. The other numbers are not affected."
        )
        return replace(record, findings=(*record.findings, Finding("check_failed", (), message)))

    def release(self) -> None:
        if self._algorithm:
            self._algorithm.scorer.close()

    def check_more(self, n_repeats: int, extra: int) -> None:
        """Raise unless `n_repeats` can come on top of the `extra` already asked for."""
        if not self.plan.description.has_repeats:
            raise ValueError(
                "This result has no shuffle noise, so more repeats would not change it."
            )
        most = min(MAX_REPEATS, MAX_VALUES // len(self.state.counts))
        room = most - int(self.state.looks.max()) - extra
        if not (is_whole(n_repeats) and 1 <= n_repeats <= room):
            raise ValueError(
                f"more takes a number of repeats from 1 to {room:,}, not {n_repeats!r}."
            )

    @property
    def exact_seconds(self) -> float:
        choice = self.choice
        if self.plan.description.exact or not choice or choice.findings:
            return math.inf
        if self._exact_tables is None:
            self._exact_tables = exact.tables_if_allowed(self.inputs, choice.evaluator)
        return (
            self._exact_tables * self._schedule.unit_seconds
            if self.state.counts.any()
            else math.inf
        )

    @property
    def advice(self) -> str:
        return getattr(self.choice, "advice", "")

    def curve_source(self) -> Source:
        return Source.of_run(self.inputs)
