"""``n_repeats="exact"``: every row gets every row's value, which is the mean of all shuffles."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from permview._evaluators.base import Evaluator, Runs
from permview._evaluators.choose import Choice
from permview._evaluators.plain import Plain as PlainEvaluator
from permview._evaluators.probe import probe
from permview._gauge import Gauge, Losses
from permview._methods.base import Job, Plan, Tallies
from permview._metrics.base import RowMeasure, untouched
from permview._problem import Problem
from permview._shuffles import Eli5Order, Plain
from permview._shuffles.rounds import Rounds
from permview._tally import Ledger, RowLedger, Tally
from permview._types import Array, Columns, Floats, Indices

MAX_ROWS = 100_000_000
"""The most rows that exact mode will have predicted."""
SLICE_ROWS = 1 << 18
_INSTEAD = "Use n_repeats='auto'"


class Exact(Plan):
    name = "exact"
    fixed_rounds = 1

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if why := objection(problem):
            raise ValueError(f"n_repeats='exact' {why}.")
        self._choice: Choice | None = None
        n, n_features = problem.n_scored, len(problem.features)
        self.cost = n
        if n * n * n_features <= MAX_ROWS:
            tables = tables_needed(problem, PlainEvaluator(self.subject))
        else:  # it takes a shortcut, or few distinct values, to be within the limit
            tables = tables_needed(problem, self.choose_evaluator(lambda _: None).evaluator)
        if tables * n > MAX_ROWS:
            raise ValueError(
                f"n_repeats='exact' would predict each of {n:,} rows with every distinct value of "
                f"every feature, which is past the limit of {MAX_ROWS:,} predictions. {_INSTEAD}, "
                "or pass fewer rows or features."
            )
        self.cost = -(-tables // n_features)

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        self._choice = self._choice or super().choose_evaluator(announce)
        findings = self._choice.findings
        if self.problem.options.engine == "plain":  # it was not probed
            findings = probe(self.subject, self.problem.columns).findings
        if any(finding.kind == "batch_dependent" for finding in findings):
            raise ValueError(
                "n_repeats='exact' needs a model that predicts each row on its own, and this one "
                f"depends on the other rows in the call. {_INSTEAD}."
            )
        return self._choice

    def measure(self, gauge: Gauge, job: Job) -> Iterator[Tallies]:
        evaluator, alone = gauge.evaluator, untouched(self.problem.n_scored)
        features = [self.problem.columns[feature] for feature in job.features]
        base, ledgers = gauge.untouched(alone), self.problem.ledgers
        levels = [evaluator.levels(columns) for columns in features]
        pairs = [[_Pairs(ledger, each) for ledger in ledgers] for each in levels]
        swept = [at for at, columns in enumerate(features) if evaluator.can_sweep(columns)]
        swept = swept if self.problem.disjoint else []
        for runs in evaluator.sweep([features[at] for at in swept]) if swept else ():
            self._add_runs(runs, base, pairs[swept[runs.feature]])
        for at, columns in enumerate(features):
            if at not in swept:
                self._add_levels(gauge, columns, levels[at], base, pairs[at])
            yield tuple(each.tally(own, alone) for each, own in zip(pairs[at], base, strict=True))

    def _add_runs(self, runs: Runs, base: Losses, pairs: Sequence["_Pairs"]) -> None:
        rows = runs.rows[None]
        picked = _Picked(rows, rows, None, self.dealer.blocks)
        predictions = self.problem.source.view(runs.predictions)
        for each, own in zip(pairs, base, strict=True):
            losses = each.ledger.measure.losses(predictions, picked)
            each.add_runs(runs, losses[0] - own[0, runs.rows])

    def _add_levels(
        self, gauge: Gauge, columns: Columns, levels: Indices, base: Losses, pairs: list["_Pairs"]
    ) -> None:
        """One round for each level, in which a row that has it donates to all."""
        present, donors = np.unique(levels, return_index=True)
        size = max(SLICE_ROWS // len(levels), 1)
        for start in range(0, len(present), size) if len(present) > 1 else ():
            given = np.repeat(donors[start : start + size, None], len(levels), axis=1)
            losses = next(gauge.losses([(columns, Rounds(given, given, None, self.dealer.blocks))]))
            for each, new, own in zip(pairs, losses, base, strict=True):
                each.add_levels(present[start : start + size], new - own)


def objection(problem: Problem) -> str:
    """Why these options have no exact form, if they have none."""
    if problem.options.method is not None:
        return f"measures one feature at a time. {_INSTEAD}, or leave out method"
    if problem.sampled:
        return f"uses every row. {_INSTEAD}, or leave out max_samples"
    if not isinstance(problem.source.shuffle, Plain | Eli5Order):
        return f"is the mean of plain shuffles. {_INSTEAD}, or leave out shuffle"
    for measure in problem.source.measures:
        if not isinstance(measure, RowMeasure):
            return (
                f"needs a mean of per-row losses, which {measure.name} is not. {_INSTEAD}, or "
                "scoring='accuracy', 'neg_log_loss', 'neg_brier_score', 'r2', "
                "'neg_mean_squared_error' or 'neg_mean_absolute_error'"
            )
    return ""


def tables_needed(problem: Problem, evaluator: Evaluator) -> int:
    """The work of exact mode, in rounds of one feature. Counting stops once it is too much."""
    tables = 0
    for columns in problem.columns:
        n_levels = int(evaluator.levels(columns).max()) + 1
        is_swept = problem.disjoint and evaluator.can_sweep(columns)
        tables += 8 + n_levels // 256 if is_swept else n_levels
        if tables * problem.n_scored > MAX_ROWS:
            break
    return tables


def tables_if_allowed(problem: Problem, evaluator: Evaluator) -> float:
    """`tables_needed`, or infinity where exact mode would refuse."""
    tables = np.inf if objection(problem) else tables_needed(problem, evaluator)
    return tables if tables * problem.n_scored <= MAX_ROWS else np.inf


@dataclass(frozen=True, eq=False)
class _Picked(Rounds):
    """The rows in `donors`, with repeats. Unlike a sample, they are judged as part of all X."""

    def at_rows(self, values: Array) -> Array:
        return np.asarray(values[self.donors])


class _Pairs:
    """The margins of the rows x donors table of changes in loss, which is never held whole."""

    def __init__(self, ledger: Ledger, levels: Indices) -> None:
        self.ledger, self._levels, self._counts = ledger, levels, np.bincount(levels)
        self._below = np.concatenate([[0], np.cumsum(self._counts)])
        weights = ledger.measure.weights
        self._weights = np.broadcast_to(1.0 if weights is None else weights, levels.shape)
        self._received = np.zeros(len(levels))
        self._given = np.zeros(len(self._counts))
        self._changed = False

    def add_levels(self, levels: Indices, change: Floats) -> None:
        self._received += self._counts[levels] @ change
        self._given[levels] += change @ self._weights
        self._changed = self._changed or bool((change * self._weights).any())

    def add_runs(self, runs: Runs, change: Floats) -> None:
        n_donors = self._below[runs.high] - self._below[runs.low]
        np.add.at(self._received, runs.rows, change * n_donors)
        weighted, size = change * self._weights[runs.rows], len(self._below)
        steps = np.bincount(runs.low, weighted, size) - np.bincount(runs.high, weighted, size)
        self._given += np.cumsum(steps[:-1])
        self._changed = self._changed or bool(weighted.any())

    def tally(self, base: Floats, alone: Rounds) -> Tally:
        n, ledger = len(self._levels), self.ledger
        change = self._received[None] / n
        tally = replace(ledger.add(Tally(), change, base, alone), changed=self._changed, sums=())
        if not isinstance(ledger, RowLedger):
            return tally
        given = self._given[self._levels] / n
        return replace(tally, spread=ledger.exact_spread(change, given, base, alone))
