"""Predictions of a clone that was fitted without some columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from permview._adapters.data import Table, as_table
from permview._adapters.models import Model
from permview._base.cancel import checkpoint
from permview._base.types import Columns, Predictions
from permview._inputs.pruning import CannotPrune
from permview._inputs.refit import Refit, with_constant
from permview._metrics.scorers import TABLES
from permview._predict.base import Evaluator, Request


class Refitting(Evaluator):
    """A request's columns are left out, and its donors ignored.

    They are pruned from the model too. Where a step cannot be narrowed, they stay, held at one
    value. A constant column carries no information, so this equals dropping it.
    """

    name = "refit"

    def __init__(
        self,
        refit: Refit,
        train: Table,
        test: Table,
        features: Sequence[Columns],
        keys: Sequence[str],
        needs_model: bool,
    ) -> None:
        """`keys` are the model's arrays to give. A scorer that `needs_model` gets the clone too."""
        self._refit, self._train, self._test = refit, train, test
        if (self._train.width, self._train.names) != (test.width, test.names):
            raise ValueError(
                f"DropColumn: X_train ({self._train.width:,} columns) must have the same columns "
                f"in the same order as X ({test.width:,})."
            )
        self._keys, self._needs_model = keys, needs_model
        self._features = features

    @cached_property
    def reason(self) -> str:
        """For `Result.engine`. Finding it out may take a fit."""
        held = (
            ""
            if all(map(self._pruned, self._features))
            else ", or held constant if a step needs it"
        )
        return f"refit: a clone is fitted with each feature left out{held}"

    def needs_own_baseline(self, sampled: bool) -> bool:
        return True

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        for request in requests:
            yield {key: values[None] for key, values in self._without(request.columns).items()}

    def _pruned(self, columns: Columns) -> Refit | None:
        checkpoint()
        if len(columns) in (0, self._train.width):
            return self._refit
        try:
            return self._refit.without(self._train, columns)
        except CannotPrune:
            return None

    def _without(self, columns: Columns) -> Predictions:
        pruned = self._pruned(columns)
        cut = _left_out if pruned else self._held
        if len(columns) == self._test.width:
            guess = _Guess() if is_classifier(self._refit.template) else DummyRegressor()
            estimator, columns = self._refit.of_guess(guess), ()
        else:
            estimator = (pruned or self._refit).fit(as_table(cut(self._train, columns)))
        answers = Model(estimator).predict(cut(self._test, columns), self._keys)
        if self._needs_model:
            X = as_table(cut(self._test, columns))
            everything = np.arange(X.n_rows)
            answers[TABLES] = np.array(lambda kept: (estimator, X.take(everything[kept])))
        return answers

    def _held(self, table: Table, columns: Columns) -> Any:
        # Each table uses a value of its own, preferably one that both have.
        return with_constant(table, {column: self._holder(table, column) for column in columns})

    def _holder(self, table: Table, column: int) -> int:
        """The row of `table` whose value stands for the whole column."""
        train, test = self._train.column(column), self._test.column(column)
        shared = test[test.notna() & test.isin(train)]
        own = train if table is self._train else test
        return int((own.isin(shared[:1]) if len(shared) else own.notna()).to_numpy().argmax())


def _left_out(table: Table, columns: Columns) -> Any:
    rows, kept = np.arange(table.n_rows), sorted(set(range(table.width)) - set(columns))
    return table.keep(rows, tuple(kept)) if columns else table.take(rows)


class _Guess(DummyClassifier):  # type: ignore[misc]
    """The best classifier without features."""

    def decision_function(self, X: Any) -> Any:
        chances = self.predict_proba(X)
        return chances[:, 1] - chances[:, 0] if chances.shape[1] == 2 else chances
