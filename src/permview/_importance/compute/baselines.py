"""What a record keeps of a baseline score, so that it can be compared with another."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from permview._base.types import Floats, Indices
from permview._base.warnings import catching
from permview._importance.record import Subject
from permview._inputs import Inputs
from permview._metrics.base import BoundMetric
from permview._metrics.identity import identity
from permview._metrics.outputs.responses import Outputs
from permview._metrics.segments import InSegment
from permview._stats.accumulators import Accumulator
from permview._stats.contributions import Contributions
from permview._stats.scales import scales
from permview._stats.scores import (
    fingerprint,
    key_of,
    parts_of_folds,
    score_parts,
    shortened,
    summed,
)
from permview._stats.units import Units

_MARKED_COLUMNS, _MARKED_ROWS = 8, 200


class Baselines:
    """For a run's metrics, of all rows or of a segment. Nothing here depends on the seed."""

    def __init__(self, inputs: Inputs, units: Units) -> None:
        if units.found and not inputs.seen_in_y:  # another model's errors might not show it
            units = units.without_found()
        self._inputs, self._units, self._source = inputs, units, inputs.tested
        self._found = units.found

    def parts(self, metric: BoundMetric) -> Contributions | None:
        """What each row, cluster or block adds to the error of the score. Never for a record."""
        if not metric.is_score or metric.splits is None:
            return None
        units = self._units_of(metric, np.arange(len(metric.y)))
        with catching({}):
            return score_parts(metric, self._inputs.scoring.outputs, units)

    def fields(self, accumulator: Accumulator, at: int) -> dict[str, Any]:
        """Those of `Estimates`. `at` is the metric's position in ``scoring``."""
        inputs, metric = self._inputs, accumulator.metric
        outputs, rows = inputs.scoring.outputs, np.arange(len(metric.y))
        fields: dict[str, Any] = {}
        with catching({}):
            if isinstance(metric, InSegment):
                rows, metric = metric.rows, metric.inner
                outputs = outputs.within(rows)
                fields["scales"] = scales(metric, outputs, inputs.options.kind)
            if metric.is_score and metric.splits is not None:
                parts, key = self._keyed(metric, outputs, rows)
                named = identity(
                    inputs.scoring.metrics[at], inputs.options.scoring, inputs.scoring.outputs
                )
                fields["score_parts"] = summed(parts, self._n_units(rows), key)
                fields["fingerprint"] = shortened(key)
                fields["subject"] = replace(self._subject, metric=named)
        return fields

    def _keyed(
        self, metric: BoundMetric, outputs: Outputs, rows: Indices
    ) -> tuple[Contributions, str]:
        """Stored results are paired by this key and this order of the parts, so neither changes."""
        if self._source is None or self._found:  # a group that was found may span folds
            units = self._units_of(metric, rows)
            key = self._key(metric, rows, units)
            if self._source is not None:
                key += key_of(self._source.rows[rows], self._source.folds[rows])
            return score_parts(metric, outputs, units), key
        numbers, positions = self._source.folds[rows], self._source.rows[rows]
        tests = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
        folds = [(test, self._units_of(metric, rows[test])) for test in tests]
        key = key_of(*(positions[test] for test in tests))
        key += "".join(self._key(metric, rows[test], units)[:8] for test, units in folds)
        times = np.bincount(positions)
        overlap = float(times @ times / times.sum())
        return replace(parts_of_folds(metric, outputs, folds), overlap=overlap), key

    def _key(self, metric: BoundMetric, rows: Indices, units: Units) -> str:
        truth = self._inputs.scoring.outputs.targets.labels.within(rows)
        kind = np.array([units.ordered, metric.splits == "subsets"])
        return key_of(truth.y, truth.weights, units.clusters, kind)

    def _units_of(self, metric: BoundMetric, rows: Indices) -> Units:
        whole, inputs = self._units, self._inputs
        is_whole = len(rows) == inputs.table.n_rows
        if is_whole and metric.splits != "subsets":
            return whole
        strata = None if inputs.shuffler.strata is None else inputs.shuffler.strata[rows]
        clusters = whole.for_segment(rows).clusters if self._found else inputs.rows.clusters
        if clusters is not None and not is_whole:
            clusters = pd.factorize(clusters[rows])[0]
        return Units(len(rows), 0, strata, clusters, whole.ordered)

    def _n_units(self, rows: Indices) -> int:
        """A run counts as its rows, as its sum hides each of them."""
        if self._units.unit == "clusters" or (self._found and not self._found.n_runs):
            return self._units.for_segment(rows).count(rows)
        return len(rows if self._source is None else np.unique(self._source.rows[rows]))

    @cached_property
    def _subject(self) -> Subject:
        """Of all rows, so that the segments of one y are known to share it."""
        table, targets = self._inputs.table, self._inputs.scoring.outputs.targets
        rows = np.arange(table.n_rows)
        if self._source is not None:
            rows = np.unique(self._source.rows, return_index=True)[1]
        truth, first = targets.labels.within(rows), rows[:_MARKED_ROWS]
        columns = (table.column(at).iloc[first] for at in range(min(table.width, _MARKED_COLUMNS)))
        is_amount = targets.classes is None and truth.y.dtype.kind in "fiu"
        return Subject(
            "",
            y=fingerprint(truth.y),
            weights=fingerprint(_shares(truth.weights)),
            y_order=_order(truth.y[:_MARKED_ROWS].ravel(), len(rows)),
            column_orders=tuple(filter(None, (_order(each, len(rows)) for each in columns))),
            y_size=_size(truth.y.astype(float)) if is_amount else None,
        )


def _shares(weights: Floats | None) -> Floats | None:
    """None if all rows weigh the same."""
    if weights is None or not np.ptp(weights):
        return None
    return np.asarray((weights / weights.max()).round(6))


def _order(values: Any, n_rows: int) -> str:
    """A fingerprint of the ranks, or nothing if they are sorted, as any rows' might be."""
    with suppress(TypeError, ValueError, NotImplementedError):  # cells such as lists have no ranks
        ranks = pd.factorize(values, sort=True)[0]
        if (np.diff(ranks) < 0).any() and (np.diff(ranks) > 0).any():
            return fingerprint(ranks, np.array([n_rows]))
    return ""


def _size(y: Floats) -> tuple[float, float]:
    """The mean, and the mean distance from it, both rounded to about a tenth of the latter."""
    spread = float(np.abs(y - y.mean()).mean())
    digits = 1 - int(np.floor(np.log10(spread))) if 0 < spread < np.inf else 0
    return round(float(y.mean()), digits), round(spread, digits)
