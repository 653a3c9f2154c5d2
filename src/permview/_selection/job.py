"""Drops the weakest fifth of the features, refits, and does so again.

Rows that chose the features would flatter their score, even on pure noise. So each fold follows a
path of its own, chosen on splits of its training rows, and only then meets its test rows. Those
scores are the curve. One more path is chosen on all rows, and gives the features that are shown.
"""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend

from permview._base.errors import error_text
from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._base.warnings import pass_on, summary
from permview._importance.compute.schedule import Progress
from permview._core.selection import curve
from permview._selection.trial import (
    Outcome,
    Score,
    Trial,
    attempt,
    attempt_in_worker,
    rank,
    score,
)
from permview._run.job import Steps
from permview._selection.candidates import Candidates, Kept
from permview._selection.record import Pruning

MEMORY = 0.5
"""How much the earlier steps count in a ranking. They held out other rows, so they cut noise."""


@dataclass(frozen=True)
class Path:
    kept: Kept
    evidence: Floats
    """For every feature, its importances so far, with the latest counting most."""

    def shortened(self, importances: Floats, size: int, protected: Kept, lots: Floats) -> "Path":
        """The path's next set, of `size` features. `lots` break ties."""
        kept, evidence = np.array(self.kept), MEMORY * self.evidence
        evidence[kept] += importances
        order = np.lexsort((lots[kept], evidence[kept], np.isin(kept, protected)))
        return Path(tuple(sorted(kept[order[-size:]].tolist())), evidence)


@dataclass(frozen=True)
class _State:
    """It is replaced whole after each slice, so an interrupt never leaves it half updated."""

    candidates: Candidates
    step: int
    final: Path
    by_fold: tuple[Path, ...]
    outcomes: dict[Trial, Outcome]
    """Of this step."""
    measured: tuple[tuple[Kept, Score], ...]
    pruning: Pruning


class Elimination(Steps):
    """A slice is one fit, or a few for each worker."""

    def __init__(self, candidates: Candidates, tolerance: float | None) -> None:
        folds, n = candidates.folds, len(candidates.features)
        self.options, self.width = folds.rows.options, folds.rows.table.width
        self.config = folds.settings.config
        self.seconds_left, self.warnings = self.options.max_seconds or math.inf, {}
        self._lots = np.random.default_rng(folds.seed).random(n)
        self._fit_seconds: float | None = None
        tested, clusters, [metric] = folds.tested.rows, folds.rows.clusters, folds.metric_names
        self._overlap = float(np.square(np.bincount(tested)).sum() / len(tested))
        blank = Pruning(
            names=tuple(each.name for each in candidates.features),
            members=tuple(each.columns for each in candidates.features),
            columns=tuple(candidates.columns),
            planned=tuple(_sizes(n, max(len(candidates.protected), 1))),
            metric=metric,
            is_loss=metric.startswith("neg_"),
            n_rows=len(np.unique(tested)),
            n_folds=len(folds.splits),
            n_clusters=0 if clusters is None else len(np.unique(clusters[tested])),
            confidence=float(self.options.confidence),
            tolerance=tolerance,
            findings=tuple(folds.rows.findings),
        )
        start = Path(tuple(range(n)), np.zeros(n))
        self._state = _State(candidates, 0, start, (start,) * blank.n_folds, {}, (), blank)

    def step(self, announce: Callable[[str], None]) -> None:
        state = self._state
        scored, is_scored = self._scored(state), len(state.measured) > state.step
        needed = dict.fromkeys(scored + self._ranked(state))
        if not is_scored and all(each in state.outcomes for each in scored):
            self._state = self._with_score(state)
        elif waiting := [each for each in needed if each not in state.outcomes]:
            self._state = self._with_fits(state, waiting)
        else:
            self._state = self._next_step(state)

    def _with_fits(self, state: _State, waiting: list[Trial]) -> _State:
        n_jobs = state.candidates.workers.n_jobs
        trials, started = waiting[: 1 if n_jobs == 1 else 3 * n_jobs], time.perf_counter()
        outcomes = _attempt(state.candidates, trials)
        seconds = (time.perf_counter() - started) / len(trials)
        self._fit_seconds = 0.8 * (self._fit_seconds or seconds) + 0.2 * seconds
        for outcome in outcomes:
            pass_on(outcome.warnings)
        if error := next((each.error for each in outcomes if each.error), None):
            return _after_failure(state, error)
        return replace(state, outcomes=state.outcomes | dict(zip(trials, outcomes, strict=True)))

    def _scored(self, state: _State) -> list[Trial]:
        return [Trial(path.kept, fold) for fold, path in enumerate(state.by_fold)]

    def _ranked(self, state: _State) -> list[Trial]:
        """One trial for each fold's own path, and then one in each fold for the final path."""
        if state.step + 1 == len(state.pruning.planned):
            return []
        inner, folds = state.candidates.inner, range(len(state.by_fold))
        own = [Trial(state.by_fold[at].kept, at, state.step % len(inner[at])) for at in folds]
        return own + [Trial(state.final.kept, at) for at in folds]

    def _with_score(self, state: _State) -> _State:
        fitted = [(each.kept, state.outcomes[each].model) for each in self._scored(state)]
        new = score(state.candidates, fitted)
        measured = (*state.measured, (state.final.kept, new))
        sizes, by_rows = curve.points(measured, self._overlap, state.pruning.confidence)
        pruning = replace(
            state.pruning,
            metric=new.metric,
            is_loss=new.is_loss,
            interval="folds" if not by_rows else "clusters" if state.pruning.n_clusters else "rows",
            sizes=sizes,
        )
        return replace(state, measured=measured, pruning=pruning)

    def _next_step(self, state: _State) -> _State:
        candidates, outcomes = state.candidates, [state.outcomes[t] for t in self._ranked(state)]
        own = [each.ranking for each in outcomes if each.ranking]
        pooled = rank(candidates, state.final.kept, [each.model for each in outcomes[len(own) :]])
        if all(each.is_batched for each in (*own, pooled)):
            # Fewer features will not find a fast path either, and looking takes time.
            candidates = candidates.changed(engine="batched")
        rule = state.pruning.planned[state.step + 1], candidates.protected, self._lots
        paths = zip(state.by_fold, own, strict=True)
        return replace(
            state,
            candidates=candidates,
            step=state.step + 1,
            final=state.final.shortened(pooled.importances, *rule),
            by_fold=tuple(path.shortened(ranking.importances, *rule) for path, ranking in paths),
            outcomes={},
        )

    @property
    def finished(self) -> bool:
        state = self._state
        return len(state.measured) == len(state.pruning.planned)

    @property
    def progress(self) -> Progress:
        state = self._state
        k, last = len(state.by_fold), len(state.pruning.planned) - 1
        total = 3 * k * last + k
        done = min(3 * k * state.step + len(state.outcomes), total)
        seconds = self._fit_seconds and (total - done) * self._fit_seconds
        size = state.pruning.planned[min(len(state.measured), last)]
        return Progress(done / total, 0, seconds, f"trying {size:,} feature{'s' * (size > 1)}")

    def record(self, status: Status) -> Pruning:  # type: ignore[override]
        state = self._state
        findings = (*state.pruning.findings, *self._findings(state), *summary(self.warnings))
        return replace(state.pruning, status=status, findings=findings)

    def _findings(self, state: _State) -> Iterator[Finding]:
        marked = state.pruning.marked
        if marked and len(state.measured) == len(state.pruning.planned):
            constant = state.measured[0][1].constant
            if constant is not None and np.fmin(marked.low, marked.score) <= constant:
                yield Finding(
                    "no_skill",
                    (),
                    "At the marked size the model is not clearly better than a constant guess, so "
                    "these features may be chance. Try another model or metric, or more rows.",
                )
        if state.candidates.holds and len(state.measured) > 1:
            yield Finding(
                "held_constant",
                (),
                "The model needs all of X's columns, so dropped ones were held at one value. To "
                "fit it on fewer columns, change the step or parameter that refers to them.",
            )

    @property
    def advice(self) -> str:
        return ""

    def diagnose(self) -> None:
        """The findings are cheap, so `record` makes them."""

    def release(self) -> None:
        """Workers keep nothing."""


def _attempt(candidates: Candidates, trials: list[Trial]) -> list[Outcome]:
    _, backend, n_jobs, _ = candidates.workers
    if n_jobs == 1:
        return [attempt(candidates, trial) for trial in trials]
    # A backend serves one call at a time, and all code in a `parallel_config` block shares it.
    backend = "threading" if isinstance(backend, ThreadingBackend) else copy.copy(backend)
    pool, sent = Parallel(n_jobs, backend=backend), candidates.for_worker()
    return list(pool(delayed(attempt_in_worker)(sent, trial) for trial in trials))


def _after_failure(state: _State, error: Exception) -> _State:
    """Try this size again with the dropped columns held. If that failed too, the curve ends."""
    if not state.candidates.holds:
        return replace(state, candidates=state.candidates.changed(holds=True), outcomes={})
    planned = state.pruning.planned[: len(state.measured)]
    message = f"The model could not be fitted on fewer than {planned[-1]:,} features. "
    findings = (
        *state.pruning.findings,
        Finding("fewest_features", (), message + error_text(error)),
    )
    return replace(state, pruning=replace(state.pruning, planned=planned, findings=findings))


def _sizes(n: int, fewest: int) -> Iterator[int]:
    while n > fewest:
        yield n
        n -= max(n // 5, 1)
    yield fewest
