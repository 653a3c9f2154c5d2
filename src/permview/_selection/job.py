"""Drops the weakest fifth of the features, refits, and does so again.

Rows that chose the features would flatter their score, even on pure noise. So each fold runs an
elimination of its own on splits of its training rows, and only then meets its test rows. Those
scores are the curve. One more elimination uses all rows, and gives the features that are shown.

Every size costs one fit in each fold. A ranking costs several times that, so the features are
ranked again only when most of them have gone.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from permview._base.errors import error_text
from permview._base.finding import Finding, one_of_each_kind
from permview._base.types import Floats, Status
from permview._base.warnings import summary
from permview._inputs.leaks import find_leak
from permview._inputs.pruning import column_arguments, schema_of
from permview._run.job import Job, Progress
from permview._run.workers import Workers
from permview._selection.candidates import Candidates, Kept
from permview._selection.record import SelectionRecord
from permview._selection.sizes import (
    Measured,
    allowed_loss,
    planned_sizes,
    points,
    reach,
    without_needless,
)
from permview._selection.trial import (
    Outcome,
    Trial,
    attempt,
    rank,
    score,
)

MEMORY = 0.5
"""How much the earlier rankings count in a new one. They held out other rows, so they cut noise."""
_SUSPECTS = 5


@dataclass(frozen=True)
class Elimination:
    """The features that are left of one order of dropping them."""

    kept: Kept
    evidence: Floats
    """For every feature, its importances so far, with the latest counting most."""
    share: float = 1.0
    """How much of the importance the kept features have."""

    def updated(self, importances: Floats) -> "Elimination":
        """With new `importances` of the kept features."""
        evidence = MEMORY * self.evidence
        evidence[list(self.kept)] += importances
        return replace(self, evidence=evidence)

    def shortened(self, size: int, protected: Kept, tie_breaks: Floats) -> "Elimination":
        """The next set, of `size` features."""
        kept = np.array(self.kept)
        order = np.lexsort((tie_breaks[kept], self.evidence[kept], np.isin(kept, protected)))
        # A negative importance counts too: where it is large, the rows cannot tell weak from none.
        left, gains = kept[order[-size:]], np.abs(self.evidence)
        share = gains[left].sum() / total if (total := gains[kept].sum()) else 1.0
        return Elimination(tuple(sorted(left.tolist())), self.evidence, self.share * share)


@dataclass(frozen=True)
class _Stage:
    """It is replaced whole after each slice, so an interrupt never leaves it half updated."""

    candidates: Candidates
    step: int
    final: Elimination
    by_fold: tuple[Elimination, ...]
    outcomes: dict[Trial, Outcome]
    """Of this step."""
    measured: tuple[Measured, ...]
    record: SelectionRecord
    rankings: tuple[int, ...] = ()
    """The sizes at which the features were ranked."""
    held: bool = False
    """Whether the model could not be pruned to a listed set."""


class SelectionJob(Job[SelectionRecord]):
    """A slice is one fit, or a few for each worker."""

    def __init__(self, candidates: Candidates, tolerance: float | None, size: Any = None) -> None:
        """`size` is the user's `n_features_to_select`."""
        size = candidates.checked_size(size)
        if size is not None and tolerance is not None:
            raise ValueError(
                "Give tolerance or n_features_to_select, not both: each sets the size."
            )
        folds, n = candidates.folds, len(candidates.features)
        super().__init__(candidates.settings, folds.rows.options.max_seconds)
        self._workers: tuple[Candidates, Workers[Trial, Outcome]] | None = None
        self._tie_breaks = np.random.default_rng(folds.seed).random(n)
        self._fit_seconds: float | None = None
        tested, clusters, [metric] = folds.tested.rows, folds.rows.clusters, folds.metric_names
        self._overlap = float(np.square(np.bincount(tested)).sum() / len(tested))
        blank = SelectionRecord(
            names=tuple(each.name for each in candidates.features),
            members=tuple(each.columns for each in candidates.features),
            columns=tuple(candidates.columns),
            planned=planned_sizes(n, max(len(candidates.protected), 1), size),
            metric=metric,
            is_loss=metric.startswith("neg_"),
            n_rows=len(np.unique(tested)),
            n_folds=len(folds.splits),
            n_clusters=0 if clusters is None else len(np.unique(clusters[tested])),
            confidence=float(folds.rows.options.confidence),
            tolerance=tolerance,
            findings=tuple(folds.rows.findings),
            picked=size,
            schema=schema_of(folds.rows.table),
            column_arguments=column_arguments(folds.rows.options.fit_params),
            provenance=folds.rows.provenance,
            assumed=folds.assumed,
        )
        start = Elimination(tuple(range(n)), np.zeros(n))
        self._state = _Stage(candidates, 0, start, (start,) * blank.n_folds, {}, (), blank)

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

    def _with_fits(self, state: _Stage, waiting: list[Trial]) -> _Stage:
        n_jobs = self.settings.n_jobs
        trials, started = waiting[: 1 if n_jobs == 1 else 3 * n_jobs], time.perf_counter()
        outcomes = self._workers_for(state.candidates).map(trials)
        seconds = (time.perf_counter() - started) / len(trials)
        self._fit_seconds = 0.8 * (self._fit_seconds or seconds) + 0.2 * seconds
        if error := next((each.error for each in outcomes if each.error), None):
            return _after_failure(state, error)
        return replace(state, outcomes=state.outcomes | dict(zip(trials, outcomes, strict=True)))

    def _workers_for(self, candidates: Candidates) -> Workers[Trial, Outcome]:
        if self._workers is None or self._workers[0] is not candidates:
            self.release()
            sent = candidates if self.settings.n_jobs == 1 else candidates.for_worker()
            self._workers = candidates, Workers(partial(attempt, sent), self.settings)
        return self._workers[1]

    def release(self) -> None:
        if self._workers:
            self._workers[1].close()

    def _scored(self, state: _Stage) -> list[Trial]:
        return [Trial(each.kept, fold) for fold, each in enumerate(state.by_fold)]

    def _ranked(self, state: _Stage) -> list[Trial]:
        """A trial for each fold's own elimination, then one in each fold for the final one."""
        if not _needs_ranking(state.record.planned, state.step, state.rankings):
            return []
        inner, folds = state.candidates.inner, range(len(state.by_fold))
        turn = len(state.rankings)
        own = [Trial(state.by_fold[at].kept, at, turn % len(inner[at])) for at in folds]
        return own + [Trial(state.final.kept, at) for at in folds]

    def _with_score(self, state: _Stage) -> _Stage:
        fitted = [(each.kept, state.outcomes[each].model) for each in self._scored(state)]
        new = score(state.candidates, fitted)
        measured = (*state.measured, Measured(state.final.kept, state.final.share, new))
        sizes, by_rows = points(measured, self._overlap, state.record.confidence)
        record = replace(
            state.record,
            metric=new.metric,
            is_loss=new.is_loss,
            interval="folds" if not by_rows else "clusters" if state.record.n_clusters else "rows",
            sizes=sizes,
            allowed_loss=allowed_loss(measured),
        )
        held = state.held or not state.candidates.pruned(state.final.kept)
        return replace(state, measured=measured, record=record, held=held)

    def _next_step(self, state: _Stage) -> _Stage:
        if trials := self._ranked(state):
            state = _with_rankings(state, [state.outcomes[each] for each in trials])
        rule = state.record.planned[state.step + 1], state.candidates.protected, self._tie_breaks
        return replace(
            state,
            step=state.step + 1,
            final=state.final.shortened(*rule),
            by_fold=tuple(each.shortened(*rule) for each in state.by_fold),
            outcomes={},
        )

    @property
    def finished(self) -> bool:
        state = self._state
        return len(state.measured) == len(state.record.planned)

    @property
    def progress(self) -> Progress:
        state = self._state
        planned, fits = state.record.planned, []
        rankings: tuple[int, ...] = ()
        for step, size in enumerate(planned):
            is_ranked = _needs_ranking(planned, step, rankings)
            rankings += (size,) * is_ranked
            fits.append(len(state.by_fold) * (3 if is_ranked else 1))
        total = sum(fits)
        done = min(sum(fits[: state.step]) + len(state.outcomes), total)
        seconds = self._fit_seconds and (total - done) * self._fit_seconds
        size = planned[min(len(state.measured), len(planned) - 1)]
        return Progress(done / total, seconds, f"trying {size:,} feature{'s' * (size > 1)}")

    def snapshot(self, status: Status) -> SelectionRecord:
        state = self._state
        findings = (*state.record.findings, *self._findings(state), *summary(self.warnings))
        return replace(state.record, status=status, findings=one_of_each_kind(findings))

    def _findings(self, state: _Stage) -> Iterator[Finding]:
        marked = state.record.marked
        if marked and len(state.measured) == len(state.record.planned):
            own = next(each.score for each in state.measured if each.kept == marked.kept)
            is_weak = own.constant is not None and np.fmin(marked.low, marked.score) <= own.constant
            if is_weak and not own.ranks_well:
                yield Finding(
                    "no_skill",
                    (),
                    "At the marked size the model is not clearly better than a constant guess, so "
                    "these features may be chance. Try another model, or more rows.",
                )
        if state.held:
            yield Finding(
                "held_constant",
                (),
                "A step of the model cannot do without some of the dropped columns, so they were "
                "held at one value. To fit it on fewer columns, that step has to be changed.",
            )


def _needs_ranking(planned: tuple[int, ...], step: int, rankings: tuple[int, ...]) -> bool:
    return step + 1 < len(planned) and (not rankings or planned[step + 1] < reach(rankings[-1]))


def _with_rankings(state: _Stage, outcomes: list[Outcome]) -> _Stage:
    """`outcomes` has those of the folds' own eliminations, and then those of the final one."""
    candidates, record, kept = state.candidates, state.record, state.final.kept
    own = [each.ranking for each in outcomes if each.ranking]
    pooled = rank(candidates, kept, [each.model for each in outcomes[len(own) :]])
    if all(each.is_batched for each in (*own, pooled)):
        # Fewer features will not find a fast path either, and looking takes time.
        candidates = candidates.changed(engine="batched")
    leak = () if state.rankings else _leak(candidates, pooled.values)
    planned = without_needless(record.planned, pooled.values, record.picked)
    return replace(
        state,
        candidates=candidates,
        record=replace(record, planned=planned, findings=(*leak, *record.findings)),
        rankings=(*state.rankings, len(kept)),
        final=state.final.updated(pooled.values),
        by_fold=tuple(
            each.updated(ranking.values) for each, ranking in zip(state.by_fold, own, strict=True)
        ),
    )


def _leak(candidates: Candidates, importances: Floats) -> tuple[Finding, ...]:
    """The suspects are the strongest features, which every small size will list."""
    folds, strongest = candidates.folds, np.argsort(-importances, kind="stable")[:_SUSPECTS]
    columns = [
        c for at in strongest if importances[at] > 0 for c in candidates.features[at].columns
    ]
    rows = folds.rows
    return find_leak(rows.table, rows.header.labels, folds.truth.y, folds.is_classifier, columns)


def _after_failure(state: _Stage, error: Exception) -> _Stage:
    """Try this size again with the dropped columns held. If that failed too, the curve ends."""
    if not state.candidates.holds:
        return replace(state, candidates=state.candidates.changed(holds=True), outcomes={})
    planned = state.record.planned[: len(state.measured)]
    message = f"The model could not be fitted on fewer than {planned[-1]:,} features. "
    findings = (
        *state.record.findings,
        Finding("fewest_features", (), message + error_text(error)),
    )
    return replace(state, record=replace(state.record, planned=planned, findings=findings))
