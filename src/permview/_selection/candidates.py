"""The arguments of `select`: the features that may go, and the rows that decide it."""

import copy
from collections.abc import Hashable, Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from permview._adapters.data import as_table
from permview._adapters.data.features import Feature, is_mask, list_features
from permview._base.errors import nearest, some
from permview._base.types import Indices
from permview._inputs.features import Features
from permview._inputs.folds import Folds
from permview._inputs.options import Options, is_whole
from permview._inputs.pruning import CannotPrune
from permview._inputs.refit import Refit, check_refittable, with_constant
from permview._inputs.rows import Rows
from permview._inputs.splits import Split, split_rows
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
    "fit_params",
)
"""Those of `explain` that `select` takes too, beside ``cv``."""
REPEATS = 3
"""Only the order of the features matters, and it is pooled over folds or steps."""

Kept = tuple[int, ...]
"""Positions in `Candidates.features`, in order."""


class Candidates:
    """Folds whose model can be fitted on any set of the features."""

    def __init__(
        self, model: Any, X: Any, y: Any, given: dict[str, Any], keep: Any, live: bool
    ) -> None:
        check_refittable(model, "select")
        self.folds = folds = Folds(model, X, y, _options(y, given), live)
        if len(folds.metric_names) > 1 or folds.metric_names == ["prediction"]:
            raise ValueError(
                f"scoring must be one metric that compares with y, not {some(folds.metric_names)}."
            )
        self.features, table = folds.features, folds.rows.table
        if not self.features.are_disjoint:
            raise ValueError("select needs groups that do not overlap. Give each column one group.")
        self.settings = folds.settings
        folds.settings = folds.settings._replace(backend=None, n_jobs=1)  # only fits run at once
        self.protected = self._protected(keep)
        self.inner = [self._inner_splits(number) for number in range(len(folds.splits))]
        """For each fold, the ways to split its training rows again."""
        self.holds = len(getattr(table, "row_shape", ())) > 1
        """Whether dropped columns always stay, at one value each. The cells of an image must."""
        self._pruned: dict[Kept, Refit | None] = {}

    @property
    def columns(self) -> list[Hashable]:
        """What picks each column out of X: its name, or else its position."""
        header = self.folds.rows.header
        plain = [name.item() if isinstance(name, np.generic) else name for name in header]
        return [
            name if isinstance(name, str | int | float | tuple) else label
            for name, label in zip(plain, header.labels, strict=True)
        ]

    def changed(self, *, holds: bool | None = None, **options: Any) -> Self:
        twin = copy.copy(self)
        twin.holds, twin.folds = self.holds or bool(holds), copy.copy(self.folds)
        twin.folds.rows = self.folds.rows._replace(
            options=replace(self.folds.rows.options, **options)
        )
        return twin

    def for_worker(self) -> Self:
        """A copy that can be pickled."""
        twin = self.changed(cv=None, n_jobs=1)
        twin.settings = twin.folds.settings = self.folds.settings._replace(live=False)
        return twin

    def pruned(self, kept: Kept) -> Refit | None:
        """The refit for only these features, or None if the others must be held at one value."""
        refit, table = self.folds.refit, self.folds.rows.table
        columns = set(self.features.union(set(kept)))
        if len(columns) == table.width:
            return refit
        if self.holds:
            return None
        known = self._pruned
        if kept not in known:
            dropped = tuple(at for at in range(table.width) if at not in columns)
            try:
                known[kept] = refit.without(table, dropped)
            except CannotPrune:
                known[kept] = None
            # Each may hold an eval set, so only those of about one size are kept.
            self._pruned = dict(list(known.items())[-len(self.inner) - 1 :])
        return known[kept]

    def narrowed(self, kept: Kept) -> tuple[Rows, Features]:
        """The rows without the other features, and the kept features' columns in those rows."""
        rows, features = self.folds.rows, Features(self.features[at] for at in kept)
        table, columns = rows.table, sorted(at for each in features for at in each.columns)
        if len(columns) == table.width:
            return rows, features
        if not self.pruned(kept):
            dropped = sorted(set(range(table.width)) - set(columns))
            held = with_constant(table, {at: self._typical_row(at) for at in dropped})
            return rows._replace(
                table=as_table(held, by_cell=is_mask(rows.options.groups))
            ), features
        place = {column: at for at, column in enumerate(columns)}
        narrow = as_table(table.keep(np.arange(table.n_rows), tuple(columns)))
        moved = (Feature(each.name, tuple(place[at] for at in each.columns)) for each in features)
        return rows._replace(table=narrow, header=rows.header.only(tuple(columns))), Features(moved)

    def may_lack_columns(self, error: Exception) -> bool:
        """A model may need so many columns, and a pipeline's step may name some in its code."""
        has_steps = any(key.endswith("steps") for key in self.folds.refit.template.get_params())
        return isinstance(error, ValueError) or (has_steps and not self.holds)

    def _typical_row(self, column: int) -> int:
        """The row with the column's median, or else with its first value that is not missing."""
        values = self.folds.rows.table.column(column).dropna()
        if pd.api.types.is_numeric_dtype(values):
            values = values.sort_values(kind="stable").iloc[len(values) // 2 :]
        return int(values.index[0]) if len(values) else 0

    def _protected(self, keep: Any) -> Kept:
        if keep is None or (hasattr(keep, "__len__") and not len(keep)):
            return ()
        groups = {each.name: each.columns for each in self.features}
        try:
            named = list_features(self.folds.rows.header, groups, keep)
        except ValueError as error:
            raise ValueError(str(error).replace("features", "keep", 1)) from None
        return tuple(at for at, each in enumerate(self.features) if each in named)

    def checked_size(self, size: Any) -> int | None:
        """The user's `n_features_to_select`. As in scikit-learn, a fraction is a share of them."""
        n, fewest = len(self.features), max(len(self.protected), 1)
        if isinstance(size, float) and 0 < size <= 1:
            return max(int(size * n), fewest)
        if size is not None and not (is_whole(size) and fewest <= size <= n):
            why = f", since keep names {fewest}" if fewest > 1 else ""
            raise ValueError(
                f"n_features_to_select must be a whole number from {fewest:,} to {n:,}{why}, or a "
                f"fraction such as 0.5, not {size!r}."
            )
        return None if size is None else int(size)

    def _inner_splits(self, number: int) -> list[Split]:
        """The other folds, cut down to these training rows, so that they follow the user's rule."""
        splits = self.folds.splits
        rows, others = splits[number].train, (splits[number + 1 :] + splits[:number])[:10]
        cut = [Split(*(part[np.isin(part, rows)] for part in split)) for split in others]
        return (
            [each for each in cut if self._is_usable(each, rows)]
            or [each for each in self._quarters(number) if self._is_usable(each, rows)]
            or [Split(rows, rows)]  # too few to split. The fold's test rows still play no part.
        )

    def _quarters(self, number: int) -> list[Split]:
        folds, (rows, test) = self.folds, self.folds.splits[number]
        is_ordered = folds.rows.shuffle._ordered or rows.max() < test.min()
        if is_ordered and folds.rows.clusters is None:  # the past predicts the future
            return [Split(rows[: len(rows) * 3 // 4], rows[len(rows) * 3 // 4 :])]
        own = folds.rows.within(rows)
        n_units = len(rows) if own.clusters is None else int(own.clusters.max()) + 1
        if n_units < 2:
            return []
        truth, n_parts = folds.truth.within(rows), min(n_units, 4)
        splits = split_rows(n_parts, own, truth, folds.is_classifier, folds.seed)
        return [Split(rows[train], rows[test]) for train, test in splits]

    def _is_usable(self, split: Split, rows: Indices) -> bool:
        (train, test), y, weights = split, self.folds.truth.y, self.folds.truth.weights
        if len(train) < 0.4 * len(rows) or len(test) < max(0.1 * len(rows), 2):
            return False
        clusters = self.folds.rows.clusters
        if clusters is not None and len(np.unique(clusters[test])) < 2:
            return False
        if weights is not None and not (weights[train].any() and weights[test].any()):
            return False
        has_classes = self.folds.is_classifier and y.ndim == 1
        if has_classes and len(pd.unique(y[train])) < len(pd.unique(y[rows])):
            return False
        return bool((y[test] != y[test[:1]]).any())  # R² and AUC cannot score just one value of y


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
        known = [*OPTIONS, "cv", "tolerance", "n_features_to_select", "keep", "background"]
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
