"""The arguments of `select`: the features that may go, and the rows that decide it."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from permview._adapters.data import Swap, as_table
from permview._adapters.data.features import is_mask, list_features
from permview._base.errors import nearest, some
from permview._base.types import Indices
from permview._base.warnings import catching
from permview._inputs.folds import Folds
from permview._inputs.options import Options, is_whole
from permview._shuffles import Conditional, Within

OPTIONS = (
    "scoring",
    "n_repeats",
    "random_state",
    "groups",
    "clusters",
    "sample_weight",
    "feature_names",
    "max_seconds",
    "confidence",
    "n_jobs",
    "shuffle",
    "target",
    "engine",
)
"""Those of `explain` that `select` takes too, beside ``cv``."""
REPEATS = 3
"""Only the order of the features matters, and it is pooled over folds or steps."""

Split = tuple[Indices, Indices]
Kept = tuple[int, ...]
"""Positions in `Candidates.features`, in order."""


class Candidates(Folds):
    """Folds whose model can be fitted on any set of the features."""

    def __init__(
        self, model: Any, X: Any, y: Any, given: dict[str, Any], keep: Any, live: bool
    ) -> None:
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise TypeError(
                "select needs a scikit-learn estimator that it can clone and fit, not "
                f"{model.__name__ if isinstance(model, type) else type(model).__name__}. Pass an "
                "instance such as Ridge()."
            )
        super().__init__(model, X, y, _options(y, given), live)
        if len(self.metric_names) > 1 or self.metric_names == ["prediction"]:
            raise ValueError(
                f"scoring must be one metric that compares with y, not {some(self.metric_names)}."
            )
        if sum(len(each.columns) for each in self.features) > self.table.width:
            raise ValueError("select needs groups that do not overlap. Give each column one group.")
        self.template, self.seed = self._model, self._seed
        self.backend, self.n_jobs = self._backend, self._n_jobs
        self.protected = self._protected(keep)
        self.inner = [self._inner_splits(number) for number in range(len(self.splits))]
        """For each fold, the ways to split its training rows again."""

    @property
    def columns(self) -> list[Hashable]:
        """What picks each column out of X: its name, or else its position."""
        given = self.options.feature_names
        names = self.table.names if given is None else given
        names = range(self.table.width) if names is None else names
        plain = [name.item() if isinstance(name, np.generic) else name for name in names]
        return [
            name if isinstance(name, str | int | float | tuple) else label
            for name, label in zip(plain, self.header.labels, strict=True)
        ]

    def for_worker(self) -> Self:
        """A copy that can be pickled, and starts no workers of its own."""
        twin = copy.copy(self)
        twin.options, twin.live = replace(self.options, cv=None, n_jobs=1), False
        twin.backend = twin._backend = None
        return twin

    def narrowed(self, kept: Kept, split: Split, hold: bool) -> Folds:
        """One fold, without the other features. With `hold` they stay, at one value each."""
        twin, rows = copy.copy(self), np.arange(self.table.n_rows)
        features = [self.features[at] for at in kept]
        columns = tuple(sorted(column for each in features for column in each.columns))
        twin.splits, twin._n_jobs, labels = [split], 1, self.header.labels
        twin.options = replace(self.options, features=[each.name for each in features])
        if self.options.n_jobs is not None:  # the fits are what runs side by side
            twin.options = replace(twin.options, n_jobs=1)
        if len(columns) == self.table.width:
            return twin
        if hold:
            swaps = [
                Swap(slice(0, len(rows)), (at,), np.full(len(rows), self._typical_row(at)))
                for at in sorted(set(range(self.table.width)) - set(columns))
            ]
            twin.table = as_table(self.table.take(rows, swaps), by_cell=is_mask(self._groups))
            return twin
        twin.table = as_table(self.table.keep(rows, columns))
        twin.options = replace(twin.options, feature_names=[labels[at] for at in columns])
        twin._groups = {each.name: [labels[at] for at in each.columns] for each in features}
        return twin

    def _split(self, cv: Any) -> Iterable[Any]:
        """A small table whose folds would be of one y each is sorted by y, and dealt like cards."""
        y, rows = self.truth.y, np.arange(self.table.n_rows)
        can_deal = is_whole(cv) and 2 <= cv <= len(rows) // 2 and y.ndim == 1
        if not can_deal or self.clusters is not None or self.shuffle._ordered:
            return super()._split(cv)
        if not self.is_classifier or pd.Series(y).value_counts().max() >= cv:
            splits = list(super()._split(cv))
            if all(self._varies(test) for _, test in splits):
                return splits
        folds = np.argsort(np.argsort(y, kind="stable")) % cv
        return [(rows[folds != at], rows[folds == at]) for at in range(cv)]

    def _typical_row(self, column: int) -> int:
        """The row with the column's median, or else with its first value that is not missing."""
        values = self.table.column(column).dropna()
        if pd.api.types.is_numeric_dtype(values):
            values = values.sort_values(kind="stable").iloc[len(values) // 2 :]
        return int(values.index[0]) if len(values) else 0

    def _protected(self, keep: Any) -> Kept:
        if keep is None or (hasattr(keep, "__len__") and not len(keep)):
            return ()
        groups = {each.name: each.columns for each in self.features}
        try:
            named = list_features(self.header, groups, keep)
        except ValueError as error:
            raise ValueError(str(error).replace("features", "keep", 1)) from None
        return tuple(at for at, each in enumerate(self.features) if each in named)

    def _inner_splits(self, number: int) -> list[Split]:
        """The other folds, cut down to these training rows, so that they follow the user's rule."""
        rows = self.splits[number][0]
        others = (self.splits[number + 1 :] + self.splits[:number])[:10]
        cut = [(train[np.isin(train, rows)], test[np.isin(test, rows)]) for train, test in others]
        return (
            [each for each in cut if self._is_usable(each, rows)]
            or [each for each in self._quarters(number) if self._is_usable(each, rows)]
            or [(rows, rows)]  # too few to split. The fold's test rows still play no part.
        )

    def _quarters(self, number: int) -> list[Split]:
        rows, test = self.splits[number]
        splitter, y = KFold(4, shuffle=True, random_state=self.seed), None
        if self.clusters is not None:
            splitter = GroupKFold(min(4, max(len(np.unique(self.clusters[rows])), 2)))
        elif self.shuffle._ordered or rows.max() < test.min():  # the past predicts the future
            return [(rows[: len(rows) * 3 // 4], rows[len(rows) * 3 // 4 :])]
        elif self.is_classifier and self.truth.y.ndim == 1:
            splitter, y = (
                StratifiedKFold(4, shuffle=True, random_state=self.seed),
                self.truth.y[rows],
            )
        units = None if self.clusters is None else self.clusters[rows]
        try:
            with catching({}):
                return [(rows[a], rows[b]) for a, b in splitter.split(rows, y, units)]
        except ValueError:  # fewer than four rows, in all or in every class
            return []

    def _is_usable(self, split: Split, rows: Indices) -> bool:
        (train, test), y, weights = split, self.truth.y, self.truth.weights
        if len(train) < 0.4 * len(rows) or len(test) < max(0.1 * len(rows), 2):
            return False
        if self.clusters is not None and len(np.unique(self.clusters[test])) < 2:
            return False
        if weights is not None and not (weights[train].any() and weights[test].any()):
            return False
        if (
            self.is_classifier
            and y.ndim == 1
            and len(pd.unique(y[train])) < len(pd.unique(y[rows]))
        ):
            return False
        return self._varies(test)

    def _varies(self, rows: Indices) -> bool:
        """Metrics such as R² and AUC cannot score rows that all have the same y."""
        return bool((self.truth.y[rows] != self.truth.y[rows[:1]]).any())


def checked_tolerance(tolerance: Any) -> float | None:
    if tolerance is None:
        return None
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not float(tolerance) >= 0:
        raise ValueError(
            "tolerance must be None, or how much of the score may be lost, such as 0.01, "
            f"not {tolerance!r}."
        )
    return float(tolerance)


def _options(y: Any, given: Mapping[str, Any]) -> Options:
    if y is None:
        raise TypeError("y is missing. select needs the true labels, to fit and score the model.")
    for name in given.keys() - {field.name for field in fields(Options)}:
        known = [*OPTIONS, "cv", "tolerance", "keep", "background"]
        raise TypeError(f"There is no option {name!r}. {nearest(name, known)}")
    options = Options(**given)
    for name in options.given().keys() - {*OPTIONS, "cv"}:
        why = (
            "Name the features that must stay with keep=, or pass X without the others"
            if name == "features"
            else "It ranks features by their plain drop in score, on all held-out rows"
        )
        raise TypeError(f"select takes no {name}=. {why}.")
    if options.cv is None:
        raise ValueError("select needs held-out rows. Give cv a number of folds, or a splitter.")
    if isinstance(options.shuffle, Within | Conditional):
        raise ValueError(
            f"select does not go with {options.shuffle!r}: it hides what features share, so "
            "related ones would be dropped together. Leave out shuffle, or use Blocks."
        )
    names = options.feature_names
    return replace(
        options,
        n_repeats=REPEATS if options.n_repeats == "auto" else options.n_repeats,
        feature_names=None if names is None else list(names),
    )
