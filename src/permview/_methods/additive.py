"""One feature at a time, for squared error. A linear model then needs no table of predictions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from permview._checkpoint import checkpoint
from permview._evaluators.base import Unsupported
from permview._evaluators.choose import Choice
from permview._evaluators.loading import load
from permview._gauge import Gauge
from permview._methods.base import Job, Plan, Tallies
from permview._metrics.regression import R2, SquaredError
from permview._problem import Problem
from permview._shuffles import Plain
from permview._shuffles.rounds import Rounds
from permview._tally import Moments, RowLedger, Tally
from permview._types import Floats

MIN_VALUES = 20_000_000
"""Rows x features x rounds. numpy does fewer in the time that numba takes to load."""


def is_additive(problem: Problem) -> bool:
    source, repeats = problem.source, problem.options.n_repeats
    size = problem.n_scored * len(problem.features) * (repeats if isinstance(repeats, int) else 10)
    return (
        size >= MIN_VALUES
        and isinstance(source.shuffle, Plain)
        and not (problem.sampled or problem.options.per_row)
        and all(type(measure) in (R2, SquaredError) for measure in source.measures)
        and all(isinstance(ledger, RowLedger) for ledger in problem.ledgers)
        and np.ndim(source.predictions.get("predict", 0)) == 1
    )


class Additive(Plan):
    _add_up: Callable[..., Any] | None = None

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        choice = super().choose_evaluator(announce)
        if choice.evaluator.terms(()) is not None:
            try:
                add_up, none = load("squares").add_up, np.empty(0)
                trial = (none, none, none, none, np.empty((0, 0), np.uint32))
                load("jit").first_call(lambda: add_up(*trial), announce)
                self._add_up = add_up
            except Unsupported as refusal:
                return choice._replace(reason=f"{choice.reason}; {refusal}")
        return choice

    def measure(self, gauge: Gauge, job: Job) -> Iterator[Tallies]:
        columns = [self.problem.columns[feature] for feature in job.features]
        if not self._add_up:
            yield from super().measure(gauge, job)
            return
        rounds = self.dealer.deal(job.span, columns)[0]
        bases = zip(self.problem.ledgers, self.reference(gauge, (), rounds), strict=True)
        talliers = [self._tallier(ledger, base, rounds) for ledger, base in bases]
        for feature, own in zip(job.features, columns, strict=True):
            checkpoint()
            terms = gauge.evaluator.terms(own)
            each_metric = zip(talliers, job.tallies[feature], strict=True)
            yield tuple(add(tally, terms) for add, tally in each_metric)

    def _tallier(self, ledger: Any, base: Floats, rounds: Rounds) -> Callable[[Tally, Any], Tally]:
        """A function that adds `rounds` to the tally of a feature with the given terms."""
        add_up, measure = self._add_up, ledger.measure
        assert add_up
        weights, scale = ledger.effects(np.full(base.shape, measure.unit), base, rounds)
        errors = self.problem.source.predictions["predict"] - measure.y
        donors = rounds.donors.astype(np.uint32).T.copy()
        return lambda tally, terms: ledger.add_moments(
            tally, Moments(*add_up(terms, errors, weights[0], scale[0], donors)), scale, rounds
        )
