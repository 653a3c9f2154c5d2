"""The model, data and metrics of a run, safe from later edits."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pandas as pd
from sklearn.utils import check_random_state

from permview._adapters.data import Table
from permview._adapters.data.truth import Truth, head_names, read_truth, target_path
from permview._adapters.models import Model, as_model
from permview._adapters.models.checks import check_columns
from permview._adapters.models.estimators import head, tidy
from permview._base.dependence import Dependence
from permview._base.errors import some
from permview._base.settings import Settings
from permview._base.warnings import catching
from permview._inputs.features import Features
from permview._inputs.guard import Guard, private_copy
from permview._inputs.limits import check_per_row, check_size, classes_of_rows
from permview._inputs.options import Options, is_whole
from permview._inputs.rows import Rows, read_rows
from permview._inputs.scoring import Scoring
from permview._inputs.splits import Tested, dependence_of
from permview._shuffles.shuffler import Shuffler


def read_inputs(model: Any, X: Any, y: Any, options: Options, live: bool) -> "Inputs":
    """For one fitted model. With `live`, the model is copied as well as the data."""
    settings, wrapped = Settings.here(options.n_jobs, live), as_model(model)
    rows = read_rows(model, X, y, options)
    check_columns(model, rows.table)
    y = _gather_heads(y, options.target, rows.table.n_rows)
    truth = read_truth(y, options.sample_weight, rows.table.n_rows)
    features = Features.chosen(rows.table, rows.header, options)
    if live or settings.n_jobs > 1:
        wrapped = private_copy(wrapped, rows.table)
    inputs = Inputs(rows, truth, [(wrapped, rows.table)], settings, features)
    if live and not wrapped.stands_alone:
        with catching(inputs.scoring.warnings):
            inputs.guard = Guard(wrapped, rows.table)
    return inputs


class Inputs:
    """Everything that a run starts from."""

    guard: Guard | None = None

    def __init__(
        self,
        rows: Rows,
        truth: Truth,
        models: Sequence[tuple[Model, Table]],
        settings: Settings,
        features: Features,
        tested: Tested | None = None,
    ) -> None:
        """`models` is as for `Scoring`. After cross-validation, `rows` are those of `tested`."""
        self.rows, self.settings, self.tested = rows, settings, tested
        self._rng = rows.shuffle._seed(check_random_state(rows.options.random_state))
        self.scoring = Scoring(models, truth, rows, tested and tested.folds)
        self._choose_features(rows.options, features)

    def _choose_features(self, options: Options, features: Features) -> None:
        """Apply the options that a widget's buttons can change."""
        self.rows, self.features = self.rows._replace(options=options), features
        scoring, n_rows = self.scoring, self.table.n_rows
        size = _sample_size(options.max_samples, n_rows)
        check_size(len(features), options.n_repeats, n_rows, len(scoring.all_metrics))
        if options.per_row:
            check_per_row(scoring.metrics, size is not None)
        strata = classes_of_rows(scoring.outputs.targets, scoring.metrics, size or n_rows)
        folds = self.tested and self.tested.folds
        self.shuffler = Shuffler(self.rows.shuffle, self.table, self._rng, size, strata, folds)

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def options(self) -> Options:
        return self.rows.options

    @cached_property
    def seen_in_y(self) -> Dependence | None:
        """The same for every model of these rows, so that their scores can be paired."""
        return dependence_of(self.rows, self.scoring.outputs.targets.labels.y, self.tested)

    def with_options(self, **changes: Any) -> Self:
        """The same model and data, with other features, groups, repeats or scoring."""
        twin, options = copy.copy(self), replace(self.options, **changes)
        if "scoring" in changes:
            twin.scoring = self.scoring.with_options(self.rows._replace(options=options))
        table = self.tested.source if self.tested else self.table
        twin._choose_features(options, Features.chosen(table, self.rows.header, options))
        return twin

    def with_features(self, features: Features) -> Self:
        """The same, with entries that a method has made itself."""
        twin = copy.copy(self)
        twin._choose_features(self.options, features)
        return twin

    def check_model(self) -> None:
        """Raise if a model that could not be copied whole has been refitted."""
        if self.guard:
            self.guard.check()


def _gather_heads(y: Any, target: Any, n_rows: int) -> Any:
    """A model with several heads may be given y as a list or dict, with an array for each."""
    if not (names := head_names(y, n_rows)):
        return y
    parts = {name: tidy(head(y, at)) for at, name in enumerate(names)}
    if all(part.shape == (n_rows,) for part in parts.values()):
        return pd.DataFrame(parts)
    wanted: Any = next(iter(target_path(target, names)), None)
    if wanted not in parts and wanted not in range(len(names)):
        raise ValueError(f"y holds {len(names)} arrays. Choose one of {some(names)} with target=.")
    return parts[wanted if wanted in parts else names[wanted]]


def _sample_size(max_samples: float | None, n_rows: int) -> int | None:
    if max_samples is None:
        return None
    size = int(max_samples if is_whole(max_samples) else max_samples * n_rows)
    if size < 2:
        raise ValueError(f"max_samples={max_samples} leaves {size} of {n_rows:,} rows. Raise it.")
    return size if size < n_rows else None
