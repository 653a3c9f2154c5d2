"""Importance by refitting without a feature, and the selections built on that."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from permview._data import as_table
from permview._data.truth import index_order, read_truth
from permview._evaluators.choose import Choice
from permview._evaluators.refit import Refit
from permview._gauge import Losses
from permview._methods.base import Method, Plan, rise
from permview._methods.stepwise import Stepwise, checked_steps
from permview._problem import Problem
from permview._shuffles import Custom
from permview._shuffles.rounds import Dealer
from permview._types import Columns, Floats


class DropColumn(Method):
    """Refit a clone of the model without each feature, and score it on X and y.

    This asks whether you need the feature. A shuffle asks whether this model uses it.

    Parameters
    ----------
    X_train, y_train
        The rows to refit on, with the same columns as X.
    select : "forward" or "backward", optional
        Add the most useful feature at each step, or remove the least useful.
    steps : int, optional
        How many features to add or remove. By default, all.
    """

    def __init__(
        self,
        X_train: Any,
        y_train: Any,
        *,
        select: Literal["forward", "backward"] | None = None,
        steps: int | None = None,
    ) -> None:
        if select not in _PLANS:
            raise ValueError(f"select must be 'forward', 'backward' or None, not {select!r}.")
        if steps is not None and select is None:
            raise ValueError("steps needs select='forward' or select='backward'.")
        self._select, self._steps = select, checked_steps(steps)
        self._table = as_table(X_train)
        self._truth = read_truth(y_train, None, self._table.n_rows)
        self._findings = index_order(X_train, {"y_train": y_train}, "X_train")

    def __repr__(self) -> str:
        given = {"select": self._select, "steps": self._steps}
        options = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"DropColumn(X_train, y_train{options})"

    def _plan(self, problem: Problem) -> Plan:
        if self._select:
            self._check_sets(problem)
        given = problem.options.given()
        for name in given.keys() & {"shuffle", "n_repeats", "max_samples"}:
            raise ValueError(f"DropColumn refits once and shuffles nothing. Leave out {name}.")
        source = problem.source
        refit = Refit(
            source.model.estimator,
            (self._table, self._truth),
            source.table,
            list(source.predictions),
            source.scorers,
            problem.dealer.seed,
        )
        return _PLANS[self._select](problem, refit, self._steps)


class _Drop(Stepwise):
    name = "drop"
    fixed_rounds = 1
    _action = "when refitted without it"
    _caveat = "The intervals cover the choice of test rows, not of training rows or seeds."

    def __init__(self, problem: Problem, refit: Refit, steps: int | None) -> None:
        super().__init__(problem, 1 if self.name == "drop" else steps)
        self._refit = refit
        self.action, self.caveat = self._action, self._caveat
        self.n_steps *= self.name != "drop"
        unmoved = Custom(lambda n_rows, _: np.arange(n_rows))
        self.dealer = Dealer(
            unmoved, problem.source.table, problem.source.rng, None, problem.strata
        )

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        return Choice(self._refit, self._refit.reason)


class _Backward(_Drop):
    name = "backward"
    _action = "when removed after those below"
    _caveat = "These rows chose the order, so the intervals are optimistic. Confirm on new rows."

    def pick(self, effects: Floats) -> int:
        return int(np.nanargmin(effects))


class _Forward(_Drop):
    name = "forward"
    _action = "without it, given those above"
    _caveat = _Backward._caveat

    def hidden(self, taken: Sequence[int]) -> Columns:
        return self.problem.union(set(range(len(self.problem.features))) - set(taken))

    def effect(self, after: Losses, before: Losses) -> Losses:
        return rise(before, after)


_PLANS = {None: _Drop, "backward": _Backward, "forward": _Forward}
