"""The run's metrics, bound to the model's outputs for the unshuffled rows."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._adapters.data.truth import Truth
from permview._adapters.models import Model
from permview._adapters.models.checks import check_offsets
from permview._base.errors import some
from permview._base.finding import Finding, one_of_each_kind, with_tip
from permview._base.types import Indices
from permview._base.warnings import Caught, catching
from permview._inputs.limits import check_kind
from permview._inputs.rows import Rows, model_ranking
from permview._metrics.base import BoundMetric
from permview._metrics.default import default_scoring, prefers_brier, unshuffled_own_score
from permview._metrics.folds import WithinFolds, bind_to_folds
from permview._metrics.outputs.folds import OutOfFold
from permview._metrics.outputs.responses import Outputs
from permview._metrics.probabilities import D2Brier
from permview._metrics.resolve import is_several, per_query, resolve
from permview._metrics.segments import InSegment


class Scoring:
    """How a run's predictions are scored: for all rows, and within each segment."""

    def __init__(
        self, models: Sequence[tuple[Model, Table]], truth: Truth, rows: Rows, folds: Indices | None
    ) -> None:
        """`models` has one model with the table it takes, or one for each of the rows' `folds`."""
        self._folds = folds
        self.warnings: Caught = {}
        with catching(self.warnings):
            parts = [Outputs(model, table, truth, rows.options.target) for model, table in models]
            self.outputs = parts[0] if folds is None else OutOfFold(parts, folds)
        self._start(rows)
        self.seconds = self.outputs.calls.seconds
        """How long a model took to predict all rows."""

    def with_options(self, rows: Rows) -> Self:
        """The same predictions, with the metrics that the options of `rows` ask for."""
        twin = copy.copy(self)
        twin.warnings = dict(self.warnings)
        twin._start(rows)
        return twin

    def _start(self, rows: Rows) -> None:
        options = self._options = rows.options
        self._clusters = rows.clusters
        with catching(self.warnings):
            is_auto = options.names_no_metric and options.scoring is not None
            self._is_brier = is_auto and prefers_brier(self.outputs)
            self._bind_all(rows)
            self.predictions = self.outputs.arrays(self.responses)
        self.read = self.outputs.reader(self.responses)
        """Adds the responses to an evaluator's predictions."""
        if any(each.is_score for each in self.metrics):
            check_offsets(self.outputs.model.estimator)

    def _bind_all(self, rows: Rows) -> None:
        self.findings: list[Finding] = []
        self.metrics = self._bind(None)
        self.segments: dict[Any, list[InSegment]] = {}
        if rows.segments:
            self._bind_segments(rows.segments.labels, rows.segments.codes)
        self.all_metrics = [*self.metrics, *chain(*self.segments.values())]
        """Those of all rows, and then those of each segment."""
        self.responses = list(dict.fromkeys(chain(*(each.methods for each in self.all_metrics))))
        self.findings += [*self.outputs.doubts(self.responses), *self._folds_left_out()]
        self.findings += self._one_class()
        self.findings = list(one_of_each_kind(self.findings))

    @property
    def own_score(self) -> tuple[str, float] | None:
        """The name and value of the model's own ``score``, if the default metric is another."""
        if self._is_brier and self.metrics[0].is_score:
            with suppress(Exception), catching({}):  # the run does not need it
                return unshuffled_own_score(self.outputs, self._folds)
        return None

    @property
    def is_several(self) -> bool:
        """Whether the result is keyed by metric."""
        return is_several(self._options.scoring) or len(self.metrics) > 1

    @property
    def model_scorers(self) -> list[BoundMetric]:
        """The metrics that need the model itself, and whole tables."""
        return [each for each in self.all_metrics if each.needs_model]

    def _bind(self, rows: Indices | None) -> list[BoundMetric]:
        if isinstance(self.outputs, OutOfFold):
            metrics = bind_to_folds(self._for_one_model, self.outputs, rows)
        else:
            metrics = self._for_one_model(self.outputs, rows)
        for metric in metrics:
            check_kind(self._options.kind, metric)
        return metrics

    def _for_one_model(self, outputs: Outputs, rows: Indices | None) -> list[BoundMetric]:
        options, clusters = self._options, self._clusters
        own = outputs if rows is None else outputs.within(rows)
        if of_method := options.method and options.method._metric(own, options):
            return [of_method]
        if not options.names_no_metric:
            return resolve(options.scoring, own)
        if ranking := model_ranking(outputs.model.estimator):
            if options.max_samples is not None:
                raise ValueError("A ranker's metric needs whole queries. Leave out max_samples.")
            if clusters is not None and rows is not None:
                clusters = pd.factorize(clusters[rows])[0]
            return [per_query(ranking, clusters, own)]
        return resolve(D2Brier.scorer if self._is_brier else default_scoring(outputs), own)

    def _bind_segments(self, labels: list[Any], codes: Indices) -> None:
        """The same metrics within each segment that they can score."""
        if self._options.max_samples is not None:
            raise ValueError("by needs every row in every repeat. Leave out max_samples.")
        left_out: dict[str, list[Any]] = {}
        for code, label in enumerate(labels):
            if not len(rows := np.flatnonzero(codes == code)):
                continue
            try:
                own = self._bind(rows)
            except (ValueError, ZeroDivisionError) as error:
                left_out.setdefault(str(error).rstrip("."), []).append(label)
            else:
                self.segments[label] = [InSegment(each, rows, len(codes)) for each in own]
        for cause, names in left_out.items():
            which = f"Segments {some(names)} are" if names[1:] else f"Segment {names[0]!r} is"
            message = with_tip(f"{which} left out, as the metric fails there.", f"{cause}.")
            self.findings.append(Finding("segment_left_out", (), message))

    def _one_class(self) -> list[Finding]:
        """If every segment has one class, they all share a scale."""
        names = [
            label
            for label, own in self.segments.items()
            if any(isinstance(inner := each.inner, D2Brier) and inner.borrows_scale for each in own)
        ]
        message = (
            f"All rows of {some(names)} are of one class, so D² there takes the scale of the whole "
            "table. It cannot be set against that of the other segments."
        )
        return [Finding("one_class", (), message)] if 0 < len(names) < len(self.segments) else []

    def _folds_left_out(self) -> list[Finding]:
        return [
            Finding(
                "folds_left_out",
                (),
                f"{metric.name} is taken within each fold, and {metric.n_left_out:,} of "
                f"{len(metric.fold_scores):,} folds have too few rows or classes for it. "
                "Their rows are not scored. Use fewer folds, or a metric that scores each row.",
            )
            for metric in self.metrics
            if isinstance(metric, WithinFolds) and metric.n_left_out
        ][:1]
