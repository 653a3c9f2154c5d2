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

from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._base.warnings import summary
from permview._core.schedule import Progress
from permview._core.selection import curve
from permview._core.selection.trial import Outcome, Score, Trial, attempt, attempt_in_worker
from permview._core.steps import Steps
from permview._inputs.candidates import Candidates, Kept
from permview._results.pruning import Pruning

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

    step: int
    final: Path
    by_fold: tuple[Path, ...]
    outcomes: dict[Trial, Outcome]
    """Of this step."""
    measured: tuple[tuple[Kept, list[Score]], ...]
    pruning: Pruning
    batched: bool = False
    """Whether a step found no fast path. The later ones, with fewer features, need not look."""


class Elimination(Steps):
    """A slice is one fit, or a few for each worker."""

    def __init__(self, candidates: Candidates, tolerance: float | None) -> None:
        self._candidates, options, n = candidates, candidates.options, len(candidates.features)
        self.options, self.width, self.config = options, candidates.table.width, candidates.config
        self.seconds_left, self.warnings = options.max_seconds or math.inf, {}
        self._planned = tuple(_sizes(n, max(len(candidates.protected), 1)))
        self._lots = np.random.default_rng(candidates.seed).random(n)
        self._held = False
        self._fit_seconds: float | None = None
        tested = np.concatenate([test for _, test in candidates.splits])
        self._overlap = float(np.square(np.bincount(tested)).sum() / len(tested))
        clusters, [metric] = candidates.clusters, candidates.metric_names
        blank = Pruning(
            names=tuple(each.name for each in candidates.features),
            members=tuple(each.columns for each in candidates.features),
            columns=tuple(candidates.columns),
            planned=self._planned,
            metric=metric,
            is_loss=metric.startswith("neg_"),
            n_rows=len(np.unique(tested)),
            n_folds=len(candidates.splits),
            n_clusters=0 if clusters is None else len(np.unique(clusters[tested])),
            confidence=float(options.confidence),
            tolerance=tolerance,
        )
        start = Path(tuple(range(n)), np.zeros(n))
        self._state = _State(0, start, (start,) * blank.n_folds, {}, (), blank)

    def step(self, announce: Callable[[str], None]) -> None:
        state, n_jobs = self._state, self._candidates.n_jobs
        scored, ranked = self._scored(state), self._ranked(state)
        waiting = [each for each in dict.fromkeys(scored + ranked) if each not in state.outcomes]
        trials = waiting[: 1 if n_jobs == 1 else 3 * n_jobs]
        started = time.perf_counter()
        outcomes = self._attempt(
            [(each, each in scored, each in ranked, state.batched) for each in trials]
        )
        seconds = (time.perf_counter() - started) / len(trials)
        self._fit_seconds = 0.8 * (self._fit_seconds or seconds) + 0.2 * seconds
        for outcome in outcomes:
            self.warnings.update(outcome.warnings if len(self.warnings) < 20 else {})
            self._held |= outcome.held
        state = replace(state, outcomes=state.outcomes | dict(zip(trials, outcomes, strict=True)))
        if len(state.measured) == state.step and all(each in state.outcomes for each in scored):
            state = self._with_score(state)
        self._state = self._next_step(state) if ranked and trials == waiting else state

    def _scored(self, state: _State) -> list[Trial]:
        return [Trial(path.kept, fold) for fold, path in enumerate(state.by_fold)]

    def _ranked(self, state: _State) -> list[Trial]:
        """One trial for each fold's own path, and then one in each fold for the final path."""
        if state.step + 1 == len(self._planned):
            return []
        inner, folds = self._candidates.inner, range(len(state.by_fold))
        own = [Trial(state.by_fold[at].kept, at, state.step % len(inner[at])) for at in folds]
        return own + [Trial(state.final.kept, at) for at in folds]

    def _attempt(self, tasks: list[tuple[Trial, bool, bool, bool]]) -> list[Outcome]:
        candidates = self._candidates
        if candidates.n_jobs == 1:
            return [attempt(candidates, *task) for task in tasks]
        # A backend serves one call at a time, and all code in a `parallel_config` block shares it.
        is_threads = isinstance(candidates.backend, ThreadingBackend)
        backend = "threading" if is_threads else copy.copy(candidates.backend)
        pool, sent = Parallel(candidates.n_jobs, backend=backend), candidates.for_worker()
        return list(pool(delayed(attempt_in_worker)(sent, *task) for task in tasks))

    def _with_score(self, state: _State) -> _State:
        scores = [score for each in self._scored(state) if (score := state.outcomes[each].score)]
        measured = (*state.measured, (state.final.kept, scores))
        sizes, by_rows = curve.points(measured, self._overlap, state.pruning.confidence)
        pruning = replace(
            state.pruning,
            metric=scores[0].metric,
            is_loss=scores[0].is_loss,
            interval="folds" if not by_rows else "clusters" if state.pruning.n_clusters else "rows",
            sizes=sizes,
        )
        return replace(state, measured=measured, pruning=pruning)

    def _next_step(self, state: _State) -> _State:
        found = np.array([state.outcomes[each].importances for each in self._ranked(state)])
        own, pooled = np.split(found, 2)
        rule = self._planned[state.step + 1], self._candidates.protected, self._lots
        return replace(
            state,
            step=state.step + 1,
            final=state.final.shortened(pooled.mean(axis=0), *rule),
            by_fold=tuple(path.shortened(own[at], *rule) for at, path in enumerate(state.by_fold)),
            outcomes={},
            batched=all(state.outcomes[each].batched for each in self._ranked(state)),
        )

    @property
    def finished(self) -> bool:
        return len(self._state.measured) == len(self._planned)

    @property
    def progress(self) -> Progress:
        state, last = self._state, len(self._planned) - 1
        k = len(state.by_fold)
        total, done = 3 * k * last + k, 3 * k * state.step + len(state.outcomes)
        seconds = self._fit_seconds and (total - done) * self._fit_seconds
        size = self._planned[min(len(state.measured), last)]
        return Progress(done / total, 0, seconds, f"trying {size:,} feature{'s' * (size > 1)}")

    def record(self, status: Status) -> Pruning:  # type: ignore[override]
        state = self._state
        findings = (*self._candidates.findings, *self._findings(state), *summary(self.warnings))
        return replace(state.pruning, status=status, findings=findings)

    def _findings(self, state: _State) -> Iterator[Finding]:
        marked = state.pruning.marked
        if marked and len(state.measured) == len(self._planned):
            constants = np.array([each.constant for each in state.measured[0][1]], dtype=float)
            if np.fmin(marked.low, marked.score) <= constants.mean():
                yield Finding(
                    "no_skill",
                    (),
                    "At the marked size the model is not clearly better than a constant guess, so "
                    "these features may be chance. Try another model or metric, or more rows.",
                )
        if self._held:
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


def _sizes(n: int, fewest: int) -> Iterator[int]:
    while n > fewest:
        yield n
        n -= max(n // 5, 1)
    yield fewest
