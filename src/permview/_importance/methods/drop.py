"""Importance by refitting without a feature, and the selections built on that."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from permview._adapters.data import as_table
from permview._adapters.data.truth import index_order, read_truth
from permview._base.draws import Draws
from permview._base.types import Description
from permview._importance.methods.base import Comparison, Method, Plan, Slice
from permview._importance.methods.refitting import Refitting
from permview._importance.methods.stepwise import StepwisePlan, checked_steps
from permview._inputs import Inputs
from permview._inputs.features import Features
from permview._inputs.options import Options
from permview._inputs.refit import Refit, check_refittable
from permview._metrics.base import Losses
from permview._predict.choose import Choice
from permview._shuffles import Shuffle

_DROP = Description(
    "Drop-column importance",
    "when refitted without it",
    "The intervals cover the choice of test rows, not of training rows or seeds.",
    refits=True,
)
_FORWARD = Description(
    "Forward selection",
    "without it, given those above",
    "These rows chose the order, so the intervals are optimistic. Confirm on new rows.",
    refits=True,
)
_BACKWARD = replace(
    _FORWARD, title="Backward selection", action="when removed after those below", worst_first=True
)


class DropColumn(Method):
    """Refit a clone of the model without each feature, and score it on X and y.

    This asks whether you need the feature. A shuffle asks whether this model uses it.

    Parameters
    ----------
    X_train, y_train
        The rows to refit on, with the same columns as X.
    select : "forward" or "backward", default None
        Add the most useful feature at each step, or remove the least useful. None drops each
        feature once from the full model.
    steps : int, default None
        How many features to add or remove. None takes all.
    fit_params : dict, default None
        Keywords for the model's ``fit``, such as the training rows' ``sample_weight``.

    Examples
    --------
    >>> import permview
    >>> from sklearn.linear_model import Ridge
    >>> X, y = permview.datasets.make_limbs(correlation=1)
    >>> model, method = Ridge().fit(X[:500], y[:500]), permview.DropColumn(X[:500], y[:500])
    >>> result = permview.importance(model, X[500:], y[500:], method=method)
    >>> bool(abs(result.importances_mean).max() < 0.01)  # each limb has a twin
    True
    """

    __module__ = "permview"  # pickles then name it by its public path
    _why_not_cv = "it has training rows of its own. Leave out cv or method"
    _refits = True
    _fit_params: Mapping[str, Any] | None = None

    def __init__(
        self,
        X_train: Any,
        y_train: Any,
        *,
        select: Literal["forward", "backward"] | None = None,
        steps: int | None = None,
        fit_params: Mapping[str, Any] | None = None,
    ) -> None:
        if select not in (None, "forward", "backward"):
            raise ValueError(f"select must be 'forward', 'backward' or None, not {select!r}.")
        if steps is not None and select is None:
            raise ValueError("steps needs select='forward' or select='backward'.")
        self._select, self._steps = select, checked_steps(steps)
        self._fit_params = Options(fit_params=fit_params).fit_params
        self._table = as_table(X_train)
        self._truth = read_truth(y_train, None, self._table.n_rows)
        self._findings = tuple(index_order(X_train, {"y_train": y_train}, "X_train"))

    def __repr__(self) -> str:
        given = {"select": self._select, "steps": self._steps}
        options = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"DropColumn(X_train, y_train{options})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Store the rows in the user's own container, so that no private class is named."""
        rows = self._table.take(np.arange(self._table.n_rows)), self._truth.at(None)[0]
        state = {"_select": self._select, "_steps": self._steps, "_fit_params": self._fit_params}
        return DropColumn, rows, state

    def _check(self, features: Features, shuffle: Shuffle) -> None:
        if self._select:
            super()._check(features, shuffle)

    def _plan(self, inputs: Inputs) -> Plan:
        model = inputs.scoring.outputs.model.estimator
        check_refittable(model, "DropColumn", ", or leave out method to shuffle instead")
        for name in inputs.options.given().keys() & {"shuffle", "n_repeats", "max_samples"}:
            raise ValueError(f"DropColumn refits once and shuffles nothing. Leave out {name}.")
        plan: _RefitPlan
        if self._select is None:
            plan = _RefitPlan(inputs)
        else:
            plan = (_ForwardPlan if self._select == "forward" else _BackwardPlan)(
                inputs, self._steps
            )
        plan.description = {None: _DROP, "forward": _FORWARD, "backward": _BACKWARD}[self._select]
        plan.unshuffled = Draws.unshuffled(inputs.table.n_rows)
        fit_params = {**(inputs.options.fit_params or {}), **(self._fit_params or {})}
        refit = Refit(model, self._truth, seed=inputs.shuffler.seed, fit_params=fit_params)
        keys, needs_model = list(inputs.scoring.predictions), bool(inputs.scoring.model_scorers)
        features = [each.columns for each in inputs.features]
        plan.evaluator = Refitting(refit, self._table, inputs.table, features, keys, needs_model)
        return plan


class _RefitPlan(Plan):
    """A comparison's columns are left out of the model, and no row moves."""

    evaluator: Refitting
    unshuffled: Draws

    def shuffle(self, work: Slice, comparisons: list[Comparison]) -> list[Draws]:
        return [self.unshuffled] * len(comparisons)

    def choose_evaluator(self, announce: Callable[[str], None]) -> Choice:
        return Choice(self.evaluator, self.evaluator.reason)


class _BackwardPlan(StepwisePlan, _RefitPlan):
    pass


class _ForwardPlan(StepwisePlan, _RefitPlan):
    """Starts with every feature left out. Putting one back makes the loss fall."""

    def comparisons(self, work: Slice) -> list[Comparison]:
        union, out = (
            self.inputs.features.union,
            set(range(len(self.inputs.features))) - set(work.taken),
        )
        return [Comparison(key, union(out), union(out - {key})) for key in work.keys]

    def share(self, rise: Losses) -> Losses:
        return rise.map(lambda part: 0 - part)
