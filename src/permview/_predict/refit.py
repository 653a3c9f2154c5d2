"""Predictions of a clone that was fitted without some columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor

from permview._adapters.data import Swap, Table, as_table
from permview._adapters.data.truth import Truth
from permview._adapters.models import Model
from permview._adapters.models.estimators import seeded_clone, to_refit
from permview._base.cancel import checkpoint
from permview._base.types import Columns, Predictions
from permview._metrics.base import BoundMetric
from permview._metrics.scorers import TABLES
from permview._predict.base import Evaluator, Request

_BY_COLUMN = (
    "cat_features",
    "categorical_feature",
    "categorical_features",
    "categories",
    "feature_types",
    "interaction_constraints",
    "interaction_cst",
    "monotone_constraints",
    "monotonic_cst",
    "text_features",
)
"""Parameters that can refer to columns by name or position."""


def refers_to_columns(estimator: Any) -> bool:
    """Whether its parameters name columns, so that it cannot be fitted without them."""
    return any(
        isinstance(value, ColumnTransformer)
        or (key.endswith(_BY_COLUMN) and not isinstance(value, str | None))
        for key, value in estimator.get_params().items()
    )


class Refit(Evaluator):
    """A request's columns are left out, and its donors ignored.

    A model whose parameters refer to columns would break without them, so it keeps them, held at
    one value. A constant column carries no information, so this equals dropping it.
    """

    name = "refit"

    def __init__(
        self,
        estimator: Any,
        train: tuple[Table, Truth],
        test: Table,
        methods: Sequence[str],
        scorers: Sequence[BoundMetric],
        seed: int,
    ) -> None:
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise TypeError(
                "DropColumn needs a scikit-learn estimator that it can clone and refit, not "
                f"{type(estimator).__name__}. Leave out method to shuffle instead."
            )
        (self._train, self._truth), self._test = train, test
        if (self._train.width, self._train.names) != (test.width, test.names):
            raise ValueError(
                f"DropColumn: X_train ({self._train.width:,} columns) must have the same columns "
                f"in the same order as X ({test.width:,})."
            )
        self._methods, self._scorers = methods, scorers
        self._template = seeded_clone(estimator, seed)
        self._hold = refers_to_columns(self._template)
        how = "held constant, as the model refers to it" if self._hold else "left out"
        self.reason = f"refit: a clone is fitted with each feature {how}"

    def needs_own_baseline(self, sampled: bool) -> bool:
        return True

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        for request in requests:
            checkpoint()
            yield {key: values[None] for key, values in self._without(request.columns).items()}

    def _without(self, columns: Columns) -> Predictions:
        nothing_left = len(columns) == self._test.width
        estimator = to_refit(self._template)
        if nothing_left:
            estimator = _Guess() if is_classifier(estimator) else DummyRegressor()
            columns = ()
        estimator.fit(self._cut(self._train, columns), self._truth.at(None)[0])
        answers = Model(estimator).predict(self._cut(self._test, columns), self._methods)
        if self._scorers:
            X = as_table(self._cut(self._test, columns))
            everything = np.arange(X.n_rows)
            answers[TABLES] = np.array(lambda kept: (estimator, X.take(everything[kept])))
        return answers

    def _cut(self, table: Table, columns: Columns) -> Any:
        rows = np.arange(table.n_rows)
        if not columns:
            return table.take(rows)
        if not self._hold:
            return table.keep(rows, tuple(sorted(set(range(table.width)) - set(columns))))
        # Each table uses a value of its own, preferably one that both have.
        swaps = [
            Swap(slice(0, len(rows)), (column,), np.full(len(rows), self._holder(table, column)))
            for column in columns
        ]
        return table.take(rows, swaps)

    def _holder(self, table: Table, column: int) -> int:
        """The row of `table` whose value stands for the whole column."""
        train, test = self._train.column(column), self._test.column(column)
        shared = test[test.notna() & test.isin(train)]
        own = train if table is self._train else test
        return int((own.isin(shared[:1]) if len(shared) else own.notna()).to_numpy().argmax())


class _Guess(DummyClassifier):  # type: ignore[misc]
    """The best classifier without features."""

    def decision_function(self, X: Any) -> Any:
        chances = self.predict_proba(X)
        return chances[:, 1] - chances[:, 0] if chances.shape[1] == 2 else chances
