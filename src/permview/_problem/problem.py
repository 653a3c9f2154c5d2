"""What to measure: the features, their shuffles and the statistics to keep."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from permview._association import correlated_groups, onehot_groups
from permview._data import as_array
from permview._data.arrays import ArrayTable
from permview._data.features import (
    in_column_order,
    is_mask,
    list_features,
    masked_groups,
    named_groups,
)
from permview._messages import some
from permview._metrics.base import RowMeasure
from permview._options import Options, is_whole
from permview._problem.refusals import check_kind, check_per_row, check_size
from permview._problem.source import Source
from permview._shuffles.rounds import Dealer
from permview._tally import choose_ledger
from permview._types import Columns, Indices


class Problem:
    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        table, measures = source.table, source.measures
        groups = _groups(source, options.groups)
        self.features = list_features(source.header, groups, options.features)
        self.columns = [feature.columns for feature in self.features]
        sample_size = _sample_size(options.max_samples, table.n_rows)
        self.n_scored = sample_size or table.n_rows
        """The number of rows scored in a round."""
        self.sampled = sample_size is not None

        repeats = options.n_repeats if isinstance(options.n_repeats, int) else 1
        check_size(len(self.features), repeats, table.n_rows, len(measures))
        for measure, score in zip(measures, source.scores, strict=True):
            check_kind(options.kind, measure, score)
        if options.per_row:
            check_per_row(measures, self.sampled)

        self.strata = self._strata()
        self.dealer = Dealer(source.shuffle, table, source.rng, sample_size, self.strata)
        self.ledgers = [
            choose_ledger(measure, options.kind, options.per_row, source.shuffle, self.n_scored)
            for measure in measures
        ]

    @property
    def disjoint(self) -> bool:
        """Whether no column is in two features."""
        return sum(map(len, self.columns)) == len(set().union(*self.columns))

    def union(self, features: Iterable[int]) -> Columns:
        """The columns of these features."""
        return tuple(sorted(column for feature in features for column in self.columns[feature]))

    def _strata(self) -> Indices | None:
        """The rows' classes, which samples and jackknife blocks keep in proportion."""
        task = self.source.baseline.task
        if task.classes is None or task.labels.y.ndim > 1:
            return None
        codes, labels = pd.factorize(task.labels.y)
        counts = np.bincount(codes)
        needed = math.ceil(len(codes) / counts.min())
        for measure in self.source.measures:
            if self.n_scored < needed and not isinstance(measure, RowMeasure):
                raise ValueError(
                    f"max_samples: only {counts.min():,} of {len(codes):,} rows are of class "
                    f"{some([labels[counts.argmin()]])}, and {measure.name} needs one in every "
                    f"sample. Use max_samples={needed} or more."
                )
        return np.asarray(codes)


def _groups(source: Source, groups: Any) -> Mapping[str, Columns]:
    table, header = source.table, source.header
    if groups is None:
        return {}
    if isinstance(groups, Mapping):
        return named_groups(groups, header)
    if is_mask(groups):
        shape = table.row_shape if isinstance(table, ArrayTable) else (table.width,)
        mask = as_array(in_column_order(groups, header))
        if not set(mask.ravel().tolist()) <= set(header.labels) or mask.shape == shape:
            return masked_groups(mask, shape)
    elif groups in ("correlated", "onehot"):
        find = correlated_groups if groups == "correlated" else onehot_groups
        return find(table, header.labels)
    raise ValueError(
        "groups must be a dict such as {'legs': ['left', 'right']}, 'correlated', 'onehot' or "
        f"an array with a group id for each cell of a row, not {groups!r}."
    )


def _sample_size(max_samples: float | None, n_rows: int) -> int | None:
    if max_samples is None:
        return None
    size = int(max_samples if is_whole(max_samples) else max_samples * n_rows)
    if size < 2:
        raise ValueError(f"max_samples={max_samples} leaves {size} of {n_rows:,} rows. Raise it.")
    return size if size < n_rows else None
