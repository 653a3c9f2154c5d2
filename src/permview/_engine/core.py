"""The loop at the heart of every run."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sklearn

from permview._checkpoint import Abandoned, stopping_when
from permview._engine.detail import Detail, describe
from permview._engine.pace import Pace, Progress
from permview._engine.report import Report
from permview._engine.state import State
from permview._gauge import Gauge
from permview._methods import exact, plan_for
from permview._options import MAX_REPEATS, Options, is_whole
from permview._problem import Problem, Source
from permview._problem.refusals import MAX_VALUES
from permview._result import Result
from permview._types import Status
from permview._warnings import listening
from permview._workers import Workers

CHEAP_SECONDS = 20


class Engine:
    """Measures a slice at a time. One thread may call `steps`; any thread may call the rest."""

    def __init__(self, source: Source, options: Options, weights: Any = None) -> None:
        """`weights` are the user's own numbers for the comparison panel."""
        self.options, self._source = options, source
        self._plan = plan_for(Problem(source, options))
        self._report = Report(self._plan, weights)
        self._state = State.start(self._plan)
        self._pace = Pace(self._plan)
        self._gauge: Gauge | None = None
        self._exact_tables: float | None = None
        self._extra = 0
        self._note = ""
        self.seconds_left = (options.max_seconds or math.inf) - source.baseline.calls.seconds

    def steps(
        self, should_stop: Callable[[], bool] = bool, on_note: Callable[[], object] = bool
    ) -> Iterator[None]:
        """Yield after each slice, until the run is finished, out of time or told to stop."""
        while not (self.finished or self.seconds_left <= 0 or should_stop()):
            deadline = time.perf_counter() + self.seconds_left
            try:
                with (
                    stopping_when(lambda: should_stop() or time.perf_counter() > deadline),  # noqa: B023
                    sklearn.config_context(**self._source.config),
                    listening(self._report.warnings),
                ):
                    self._step(on_note)
            except Abandoned:
                continue
            finally:
                self.seconds_left, self._note = deadline - time.perf_counter(), ""
            if not self.finished:
                yield
        if self.finished or self.seconds_left <= 0:
            self._report.diagnose(self._state)

    def _step(self, on_note: Callable[[], object]) -> None:
        state, gauge = self._state, self._gauge or self._prepare(on_note)
        if (extra := self._extra) != state.extra:
            # More rounds could change a stepwise method's first choice, so it starts again.
            state = State.start(self._plan) if self._plan.n_steps else state
            state = replace(state, extra=extra)
        job = self._pace.next_job(state, gauge.evaluator, self.seconds_left)
        started = time.perf_counter()
        tallies = list(self._plan.measure(gauge, job))
        self._pace.record(job, time.perf_counter() - started)
        if self._source.guard:
            self._source.guard.check()
        self._state = state.after(job, tallies, self._plan)

    def _prepare(self, on_note: Callable[[], object]) -> Gauge:
        def announce(note: str) -> None:
            self._note = note
            on_note()

        choice = self._plan.choose_evaluator(announce)
        if self._source.guard:
            self._source.guard.check()
        self._report.choice = choice
        parallel = self._source.n_jobs > 1 and choice.evaluator.calls_model
        self._gauge = (Workers if parallel else Gauge)(self._source, choice.evaluator)
        return self._gauge

    @property
    def finished(self) -> bool:
        state = self._state
        return state.extra == self._extra and not state.left.any()

    @property
    def progress(self) -> Progress:
        return self._pace.progress(self._state, self._note)

    def result(self, status: Status) -> Result:
        return self._report.result(self._state, status)

    def release(self) -> None:
        """Take back what was sent to workers. It is sent again if the run goes on."""
        if self._gauge:
            self._gauge.close()

    @property
    def can_continue(self) -> bool:
        return self._plan.fixed_rounds is None

    def more(self, n_rounds: int) -> None:
        """Give every feature this many more rounds than it would have had."""
        if not self.can_continue:
            raise ValueError(
                "This result has no shuffle noise, so more rounds would not change it."
            )
        most = min(MAX_REPEATS, MAX_VALUES // len(self._state.counts))
        room = most - int(self._state.looks.max()) - self._extra
        if not (is_whole(n_rounds) and 1 <= n_rounds <= room):
            raise ValueError(f"more takes a number of rounds from 1 to {room:,}, not {n_rounds!r}.")
        self._extra += n_rounds

    @property
    def exact_is_cheap(self) -> bool:
        """Whether exact mode is allowed, and would take only seconds at the pace seen so far."""
        problem, choice = self._plan.problem, self._report.choice
        if not (choice and self._state.counts.any()) or choice.findings:
            return False
        if self._exact_tables is None:
            self._exact_tables = exact.tables_if_allowed(problem, choice.evaluator)
        return self._exact_tables * self._pace.unit_seconds < CHEAP_SECONDS

    @property
    def can_regroup(self) -> bool:
        return self._source.table.width > 1

    def variant(self, **options: Any) -> "Engine":
        """A new run on the same copies of the model and data, and with the same metrics."""
        return Engine(self._source, replace(self.options, **options), self._report.given_weights)

    def regrouped(self, groups: Mapping[str, Sequence[str]]) -> "Engine":
        """A variant that measures the same columns in these groups."""
        features = self.options.features
        if features is not None:  # it may name groups that are now gone
            labels = self._source.header.labels
            features = [
                labels[column] for columns in self._plan.problem.columns for column in columns
            ]
        return self.variant(groups=dict(groups) or None, features=features)

    def detail(self, feature: str, metric: str) -> Detail:
        with sklearn.config_context(**self._source.config), listening({}):
            return describe(self._plan, feature, metric)
