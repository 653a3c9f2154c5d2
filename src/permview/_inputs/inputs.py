"""The model, data and metrics of a run, safe from later edits."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
import sklearn
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state

from permview._adapters.data.features import Feature, is_mask, list_features
from permview._adapters.data.truth import Truth, head_names, read_truth, target_path
from permview._adapters.models import as_model
from permview._adapters.models.checks import check_columns, check_offsets
from permview._adapters.models.estimators import head, tidy
from permview._base.errors import some
from permview._base.finding import Finding
from permview._base.types import Columns, Indices
from permview._base.warnings import Caught, catching
from permview._inputs.groups import read_groups
from permview._inputs.guard import Guard, private_copy
from permview._inputs.limits import check_kind, check_per_row, check_size, classes_of_rows
from permview._inputs.options import Options, is_whole
from permview._inputs.rows import model_ranking, read_rows
from permview._inputs.segments import Segments
from permview._metrics.base import BoundMetric
from permview._metrics.default import default_scoring
from permview._metrics.outputs.responses import Outputs
from permview._metrics.resolve import is_several, per_query, resolve
from permview._metrics.segments import InSegment
from permview._shuffles.shuffler import Shuffler


class Inputs:
    """Everything that a run starts from.

    With `live`, other code may run between slices, so the model is copied as well as the data.
    """

    def __init__(self, model: Any, X: Any, y: Any, options: Options, live: bool) -> None:
        self.live = live
        # scikit-learn and joblib keep their settings per thread.
        self.config = sklearn.get_config()
        self.backend = get_active_backend()[0]
        self.n_jobs: int = effective_n_jobs(options.n_jobs)
        self.model = as_model(model)
        rows = read_rows(model, X, y, options)
        self.table, self.clusters, self.shuffle = rows.table, rows.clusters, rows.shuffle
        self.findings = rows.findings
        check_columns(model, self.table)
        self.header = rows.header
        y = _gather_heads(y, options.target, self.table.n_rows)
        truth = read_truth(y, options.sample_weight, self.table.n_rows)
        self._rng = self.shuffle._seed(check_random_state(options.random_state))
        if live or self.n_jobs > 1:
            self.model = private_copy(self.model, self.table)
        self._score_baseline(truth, rows.segments, options)
        self._choose_features(options)

    def _score_baseline(self, truth: Truth, segments: Segments | None, options: Options) -> None:
        """Predict X as it is, and bind the metrics."""
        self.warnings: Caught = {}
        with catching(self.warnings):
            self.outputs = outputs = Outputs(self.model, self.table, truth, options.target)
            self.metrics = self._bind(outputs, options, self.clusters)
            self.segments = self._bind_segments(segments, options) if segments else {}
            exposed = self.live and not self.model.stands_alone
            self.guard = Guard(self.model, self.table) if exposed else None
        if any(each.sense in ("score", "loss") for each in self.metrics):
            check_offsets(self.model.estimator)
        self.all_metrics = [*self.metrics, *chain(*self.segments.values())]
        """Those of all rows, and then those of each segment."""
        self.model_scorers = [each for each in self.all_metrics if each.needs_model]
        self.by_metric = is_several(options.scoring) or len(self.metrics) > 1
        responses = list(dict.fromkeys(name for each in self.all_metrics for name in each.methods))
        self.predictions = {key: outputs.calls.arrays[key] for key in outputs.keys(responses)}
        self.predict_seconds = outputs.calls.seconds
        self.read = outputs.reader(responses)
        self.findings += outputs.doubts(responses)

    def _bind(
        self, outputs: Outputs, options: Options, clusters: Indices | None
    ) -> list[BoundMetric]:
        if own := getattr(options.method, "_metric", None):
            return [own(outputs, options)]
        if options.scoring is None and (ranking := model_ranking(self.model.estimator)):
            if options.max_samples is not None:
                raise ValueError("A ranker's metric needs whole queries. Leave out max_samples.")
            return [per_query(ranking, clusters, outputs)]
        return resolve(
            default_scoring(self.outputs) if options.scoring is None else options.scoring, outputs
        )

    def _bind_segments(self, segments: Segments, options: Options) -> dict[Any, list[BoundMetric]]:
        """The same metrics within each segment that they can score."""
        if options.max_samples is not None:
            raise ValueError("by needs every row in every repeat. Leave out max_samples.")
        bound: dict[Any, list[BoundMetric]] = {}
        for code, label in enumerate(segments.labels):
            if not len(rows := np.flatnonzero(segments.codes == code)):
                continue
            clusters = None if self.clusters is None else pd.factorize(self.clusters[rows])[0]
            try:
                own = self._bind(
                    self.outputs.within(rows, is_mask(options.groups)), options, clusters
                )
                for metric in own:
                    check_kind(options.kind, metric)
            except (ValueError, ZeroDivisionError) as error:
                message = f"Segment {label!r} is left out, as it cannot be scored: {error}".rstrip(
                    "."
                )
                self.findings.append(Finding("segment_left_out", (), f"{message}."))
            else:
                bound[label] = [InSegment(each, rows, self.table.n_rows) for each in own]
        return bound

    def _choose_features(self, options: Options) -> None:
        """Apply the options that a widget's buttons can change."""
        self.options, n_rows = options, self.table.n_rows
        groups = read_groups(options.groups, self.table, self.header)
        self.features = list_features(self.header, groups, options.features)
        self.columns = [feature.columns for feature in self.features]
        sample_size = _sample_size(options.max_samples, n_rows)
        self.n_scored, self.sampled = sample_size or n_rows, sample_size is not None
        repeats = options.n_repeats if isinstance(options.n_repeats, int) else 1
        check_size(len(self.features), repeats, n_rows, len(self.all_metrics))
        for metric in self.metrics:
            check_kind(options.kind, metric)
        if options.per_row:
            check_per_row(self.metrics, self.sampled)
        self.strata = classes_of_rows(self.outputs.targets, self.metrics, self.n_scored)
        self.shuffler = Shuffler(self.shuffle, self.table, self._rng, sample_size, self.strata)

    def with_options(self, **changes: Any) -> Self:
        """The same copies of the model and data, with other features, groups or repeats."""
        twin = copy.copy(self)
        twin._choose_features(replace(self.options, **changes))
        return twin

    def with_features(self, features: list[Feature]) -> Self:
        """The same, with entries that a method has made itself."""
        twin = copy.copy(self)
        twin.features, twin.columns = features, [each.columns for each in features]
        check_size(len(features), self.expected_repeats, self.table.n_rows, len(self.all_metrics))
        return twin

    @property
    def expected_repeats(self) -> int:
        """For judging whether a shortcut pays."""
        return self.options.n_repeats if isinstance(self.options.n_repeats, int) else 10

    @property
    def disjoint(self) -> bool:
        """Whether no column is in two features."""
        return sum(map(len, self.columns)) == len(set().union(*self.columns))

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
