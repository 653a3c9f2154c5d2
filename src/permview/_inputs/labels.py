"""Reads the labels of rows: ``clusters=``, ``by=``, and a ranker's ``qid`` column."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_array, as_table
from permview._adapters.data.features import Header
from permview._base.types import Indices
from permview._inputs.options import Options
from permview._inputs.segments import Segments, read_segments


def read_labels(
    model: Any, is_ranker: bool, table: Table, options: Options
) -> tuple[Indices | None, Segments | None, Table, Options]:
    """Each row's cluster and segment, with the table and options that the model is to get.

    A column of labels is set aside if the model was fitted without it. A ranker's ``qid`` always
    is, unless the model was fitted on it.
    """
    header, given = Header(table, options.feature_names), options.clusters
    clusters, segments, aside = None, None, set()
    if is_ranker and "qid" in header.labels:
        given = "qid" if given is None else given
        if not _was_fitted_on(model, table, qid := header.labels.index("qid"), False):
            aside.add(qid)
    named: list[int] = []
    if given is not None:
        labels, named = labels_of_rows(given, table, header, "clusters")
        clusters = _cluster_codes(labels)
    if isinstance(options.by, Segments):  # one fold's
        segments = options.by
    elif options.by is not None:
        labels, columns = labels_of_rows(options.by, table, header, "by")
        segments, named = read_segments(labels), named + columns
    aside |= {at for at in named if not _was_fitted_on(model, table, at, True)}
    if aside:
        kept = tuple(at for at in range(table.width) if at not in aside)
        table = as_table(table.keep(np.arange(table.n_rows), kept))
        if options.feature_names is not None:
            options = replace(options, feature_names=[header.labels[at] for at in kept])
    return clusters, segments, table, options


def _cluster_codes(labels: pd.Series) -> Indices:
    codes = np.asarray(pd.factorize(labels)[0])
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(
            f"clusters is missing in {missing:,} of {len(codes):,} rows. Give each of those a "
            "label: one of its own, if it belongs to no cluster."
        )
    if not codes.any():
        raise ValueError("clusters has the same label in every row. It needs at least two.")
    return codes


def labels_of_rows(
    given: Any, table: Table, header: Header, argument: str
) -> tuple[pd.Series, list[int]]:
    """One label for each row, and the column of X that `given` names, if it names one."""
    if not isinstance(given, str | int | np.integer):
        values = np.array(given, dtype=object) if isinstance(given, list) else as_array(given)
        if values.shape not in ((table.n_rows,), (table.n_rows, 1)):
            raise ValueError(
                f"{argument} must be the name of a column or index level, or one label for each "
                f"of X's {table.n_rows:,} rows, but has shape {values.shape}."
            )
        is_pandas = isinstance(given, pd.Series | pd.Index | pd.Categorical)  # keeps its order
        return pd.Series(given if is_pandas else values.ravel()), []
    index = table.index
    level = None if index is None or given not in index.names else index.get_level_values(given)
    if level is not None and given not in [*header.labels, *(table.names or ())]:
        return pd.Series(level), []
    columns = header.find(given, argument)
    labels = table.column(columns[0])
    if len(columns) > 1 or not (level is None or np.array_equal(level, labels)):
        raise ValueError(f"{argument}: X has {given!r} twice. Pass the labels themselves.")
    return labels, columns


def _was_fitted_on(model: Any, table: Table, column: int, if_unknown: bool) -> bool:
    fitted = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    names: list[Hashable] = [] if fitted is None else list(fitted)
    if table.names is not None and set(names) & set(table.names):
        return str(table.names[column]).replace(" ", "_") in [
            str(n).replace(" ", "_") for n in names
        ]
    width = getattr(model, "n_features_in_", None) or len(names)
    return bool(width >= table.width) if width else if_unknown
