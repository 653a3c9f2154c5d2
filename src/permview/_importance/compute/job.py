"""An importance run from start to end: fit the folds, if there are any, and then measure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from permview._base.types import Status
from permview._effects.source import Source
from permview._importance.compute import user_weights
from permview._importance.compute.engine import Engine
from permview._importance.compute.recorder import blank_record
from permview._importance.methods import Plan, check_for_folds
from permview._importance.record import Estimates, Record
from permview._inputs import Inputs
from permview._inputs.folds import Folds
from permview._run.job import Job, Progress


class ImportanceJob(Job[Record]):
    """A plan that only decides what to measure is followed by a second engine, which does."""

    def __init__(
        self, source: Inputs | Folds, weights: Any = None, models: Sequence[Any] = ()
    ) -> None:
        """`weights` are the user's own numbers for the panel. `models` are folds fitted so far."""
        rows = source.rows
        self._source, self._models = source, list(models)
        super().__init__(source.settings, rows.options.max_seconds)
        self.options, self.width = rows.options, rows.table.width
        self._weights = weights
        if weights is not None:
            self._weights = user_weights.by_name(weights, rows.header, source.features)
        self._engine: Engine | None = None
        self.extra = 0
        """The repeats that `more` added."""
        if isinstance(source, Folds):
            check_for_folds(source)
        else:
            self._start(source)
            self.seconds_left -= source.scoring.seconds

    def step(self, announce: Callable[[str], None]) -> None:
        if (engine := self._engine) is None:
            self._fit_next(announce)
        elif engine.plan.is_preliminary and engine.finished:
            engine.release()
            self._start(engine.inputs.with_options(**engine.plan.next_options(engine.means)))
        else:
            engine.extra = 0 if engine.plan.is_preliminary else self.extra
            engine.step(announce, self.seconds_left)

    def _start(self, inputs: Inputs) -> None:
        self.warnings.update(inputs.scoring.warnings)
        engine = Engine(inputs, self._weights, self.warnings)
        _ = engine.recorder  # made now, as another thread may ask for a record at any time
        self._engine = engine

    def _fit_next(self, announce: Callable[[str], None]) -> None:
        folds, number = self._source, len(self._models)
        assert isinstance(folds, Folds)
        try:
            if number == len(folds.splits):
                self._start(folds.inputs(self._models))
                return
            announce(f"fitting {_fold_name(number, folds)}")
            self._models.append(folds.fit(number))
        except Exception as error:
            if number < len(folds.splits):
                error.add_note(f"This happened in {_fold_name(number, folds)}.")
            for option in ("clusters", "by"):
                label = getattr(self.options, option)
                if isinstance(label, str) and label in folds.rows.header.labels:
                    error.add_note(
                        f"The model gets the column {label!r} as a feature. If it should not, "
                        f"drop it from X and pass its values as {option}."
                    )
            raise

    @property
    def finished(self) -> bool:
        engine = self._engine
        if engine is None or engine.plan.is_preliminary:
            return False
        return engine.extra == self.extra and engine.finished

    @property
    def progress(self) -> Progress:
        engine, folds = self._engine, self._source
        if engine and engine.plan.is_preliminary:
            return Progress(0.0, None, self.note or "choosing features")
        # Nothing tells beforehand how long the shuffles take, so the fits count as half the work.
        fits = 0.0 if isinstance(folds, Inputs) else len(self._models) / len(folds.splits) / 2
        if engine is None:
            return Progress(fits, None, self.note or "fitting the folds")
        progress = engine.progress(self.note)
        return progress._replace(fraction=fits + (1 - fits) * progress.fraction)

    def snapshot(self, status: Status) -> Record:
        if engine := self._engine:
            return engine.record(status)
        folds = self._source
        assert isinstance(folds, Folds)
        blank = blank_record(folds.rows, folds.features)
        estimates = tuple(Estimates.pending(name, len(blank.names)) for name in folds.metric_names)
        return replace(blank, estimates=estimates, status=status)

    def diagnose(self) -> None:
        if self._engine:
            self._engine.diagnose()

    def release(self) -> None:
        if self._engine:
            self._engine.release()

    def more(self, n_repeats: int) -> None:
        """Give every feature this many more repeats than it would have had."""
        if self._engine is None:
            raise ValueError("The folds are not fitted yet. Wait for the bars, then ask for more.")
        self._engine.check_more(n_repeats, self.extra)
        self.extra += n_repeats

    @property
    def plan(self) -> Plan | None:
        """What is being measured. None until the folds are fitted."""
        return self._engine.plan if self._engine else None

    @property
    def exact_seconds(self) -> float:
        """How long exact mode would take at the pace seen so far. Infinite if it cannot run."""
        return self._engine.exact_seconds if self._engine else math.inf

    @property
    def advice(self) -> str:
        """What the user could change to make the run faster."""
        return self._engine.advice if self._engine else ""

    def variant(self, **options: Any) -> "ImportanceJob":
        """A new job on the same copies of the model and data."""
        return ImportanceJob(self._source.with_options(**options), self._weights, self._models)

    def curve_source(self) -> Source | None:
        return self._engine.curve_source() if self._engine else None


def _fold_name(number: int, folds: Folds) -> str:
    return f"fold {number + 1} of {len(folds.splits)}"
