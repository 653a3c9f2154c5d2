"""A run whose first stage only decides what the second will measure."""

from collections.abc import Callable
from typing import Any

from permview._base.types import Status
from permview._core.curves import Source
from permview._core.detail import Detail
from permview._core.engine import Engine
from permview._core.schedule import Progress
from permview._core.steps import Steps
from permview._results.record import Record


def staged(engine: Engine) -> Steps:
    """`engine`, followed by its second stage if it has one."""
    return _TwoStages(engine) if engine.plan.is_preliminary else engine


class _TwoStages(Steps):
    def __init__(self, engine: Engine) -> None:
        self._first = self._engine = engine
        self.options, self.width, self.config = engine.options, engine.width, engine.config
        self.seconds_left, self.warnings = engine.seconds_left, engine.warnings
        self._extra = 0

    def step(self, announce: Callable[[str], None]) -> None:
        if self._engine is self._first and self._first.finished:
            self._first.release()
            means = self._first.record("done").first.mean
            engine = self._first.variant(**self._first.plan.next_options(means))
            engine.warnings = engine.report.warnings = self.warnings
            self._engine = engine
        if self._engine is not self._first:
            self._engine.extra = self._extra
        self._engine.seconds_left = self.seconds_left
        self._engine.step(announce)

    @property
    def finished(self) -> bool:
        engine = self._engine
        return engine is not self._first and engine.extra == self._extra and engine.finished

    @property
    def progress(self) -> Progress:
        if self._engine is self._first:
            return Progress(0.0, 0, None, self.note or "choosing features")
        progress = self._engine.progress
        return progress._replace(note=self.note or progress.note)

    def more(self, n_repeats: int) -> None:
        self._engine.check_more(n_repeats, self._extra)
        self._extra += n_repeats

    def variant(self, **options: Any) -> Steps:
        return staged(self._first.variant(**options))

    def diagnose(self) -> None:
        self._engine.diagnose()

    def record(self, status: Status) -> Record:
        return self._engine.record(status)

    def release(self) -> None:
        self._engine.release()

    @property
    def exact_seconds(self) -> float:
        return self._engine.exact_seconds

    @property
    def advice(self) -> str:
        return self._engine.advice

    def detail(self, feature: str, metric: str) -> Detail:
        return self._engine.detail(feature, metric)

    def curve_source(self) -> Source:
        return self._engine.curve_source()
