"""The model, data and metrics of a run, safe from later edits."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.utils import check_random_state

from permview._adapters.data import Table
from permview._adapters.data.features import Feature, Header, list_features
from permview._adapters.data.truth import Truth, head_names, read_truth, target_path
from permview._adapters.models import Model, as_model
from permview._adapters.models.checks import check_columns, check_offsets
from permview._adapters.models.estimators import head, tidy
from permview._base.errors import some
from permview._base.settings import Settings
from permview._base.types import Columns
from permview._base.warnings import Caught, catching
from permview._inputs.groups import read_groups
from permview._inputs.guard import Guard, private_copy
from permview._inputs.limits import check_per_row, check_size, classes_of_rows
from permview._inputs.options import Options, is_whole
from permview._inputs.rows import Rows, read_rows
from permview._inputs.scoring import Scoring
from permview._inputs.splits import Tested
from permview._metrics.outputs.folds import OutOfFold
from permview._metrics.outputs.responses import Outputs
from permview._shuffles.shuffler import Shuffler


def read_inputs(model: Any, X: Any, y: Any, options: Options, live: bool) -> "Inputs":
    """For one fitted model. With `live`, the model is copied as well as the data."""
    settings, wrapped = Settings.here(options.n_jobs, live), as_model(model)
    rows = read_rows(model, X, y, options)
    check_columns(model, rows.table)
    y = _gather_heads(y, options.target, rows.table.n_rows)
    truth = read_truth(y, options.sample_weight, rows.table.n_rows)
    features = find_features(rows.table, rows.header, options)
    if live or settings.n_jobs > 1:
        wrapped = private_copy(wrapped, rows.table)
    inputs = Inputs(rows, truth, [(wrapped, rows.table)], settings, features)
    if live and not wrapped.stands_alone:
        with catching(inputs.warnings):
            inputs.guard = Guard(wrapped, rows.table)
    return inputs


def find_features(table: Table, header: Header, options: Options) -> list[Feature]:
    return list_features(header, read_groups(options.groups, table, header), options.features)


def are_disjoint(features: Sequence[Feature]) -> bool:
    """Whether no column is in two features."""
    columns = [column for feature in features for column in feature.columns]
    return len(columns) == len(set(columns))


class Inputs:
    """Everything that a run starts from."""

    guard: Guard | None = None

    def __init__(
        self,
        rows: Rows,
        truth: Truth,
        models: Sequence[tuple[Model, Table]],
        settings: Settings,
        features: list[Feature],
        tested: Tested | None = None,
    ) -> None:
        """`models` has one model, or one for each fold of `tested`, with the table it takes."""
        self.rows, self.settings, self.tested = rows, settings, tested
        self.live, self.config = settings.live, settings.config
        self.backend, self.n_jobs = settings.backend, settings.n_jobs
        self.table, self.header, self.clusters = rows.table, rows.header, rows.clusters
        self.shuffle, options = rows.shuffle, rows.options
        self._rng = self.shuffle._seed(check_random_state(options.random_state))
        self.warnings: Caught = {}
        with catching(self.warnings):
            parts = [Outputs(model, table, truth, options.target) for model, table in models]
            self.outputs = parts[0] if tested is None else OutOfFold(parts, tested.folds)
            self.scoring = scoring = Scoring(self.outputs, rows)
            self.predictions = self.outputs.arrays(scoring.responses)
        self.model, self.metrics, self.segments = parts[0].model, scoring.metrics, scoring.segments
        if any(each.is_score for each in self.metrics):
            check_offsets(self.model.estimator)
        self.all_metrics = scoring.all_metrics
        self.predict_seconds = self.outputs.calls.seconds
        self.read = self.outputs.reader(scoring.responses)
        self.findings = [*rows.findings, *scoring.findings]
        self._choose_features(options, features)

    def _choose_features(self, options: Options, features: list[Feature]) -> None:
        """Apply the options that a widget's buttons can change."""
        self.options, n_rows = options, self.table.n_rows
        self.rows = self.rows._replace(options=options)
        self.features, self.columns = features, [feature.columns for feature in features]
        sample_size = _sample_size(options.max_samples, n_rows)
        self.n_scored, self.sampled = sample_size or n_rows, sample_size is not None
        check_size(len(features), options.n_repeats, n_rows, len(self.all_metrics))
        if options.per_row:
            check_per_row(self.metrics, self.sampled)
        self.strata = classes_of_rows(self.outputs.targets, self.metrics, self.n_scored)
        folds = self.tested and self.tested.folds
        self.shuffler = Shuffler(
            self.shuffle, self.table, self._rng, sample_size, self.strata, folds
        )

    def with_options(self, **changes: Any) -> Self:
        """The same copies of the model and data, with other features, groups or repeats."""
        twin, options = copy.copy(self), replace(self.options, **changes)
        table = self.tested.source if self.tested else self.table
        twin._choose_features(options, find_features(table, self.header, options))
        return twin

    def with_features(self, features: list[Feature]) -> Self:
        """The same, with entries that a method has made itself."""
        twin = copy.copy(self)
        twin._choose_features(self.options, features)
        return twin

    @property
    def expected_repeats(self) -> int:
        """For judging whether a shortcut pays."""
        return self.options.n_repeats if isinstance(self.options.n_repeats, int) else 10

    @property
    def disjoint(self) -> bool:
        return are_disjoint(self.features)

    def union(self, features: Iterable[int]) -> Columns:
        """The columns of these features."""
        return tuple(sorted(column for feature in features for column in self.columns[feature]))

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
