"""X, and the arguments that describe its rows."""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_table, rows_of
from permview._adapters.data.features import Header, is_mask
from permview._adapters.data.truth import head_names, index_order
from permview._adapters.models.checks import was_fitted_on
from permview._adapters.models.rankers import Ranking, ranking_of
from permview._adapters.models.wrappers import take_apart
from permview._base.dependence import Dependence
from permview._base.finding import Finding
from permview._base.provenance import Provenance
from permview._base.types import Array, Indices
from permview._inputs.labels import Labels, cluster_codes
from permview._inputs.options import Options
from permview._inputs.provenance import provenance_of
from permview._inputs.segments import Segments, read_segments
from permview._inputs.structure import candidates
from permview._shuffles import Shuffle, as_shuffle


class Rows(NamedTuple):
    table: Table
    """Without the columns that were set aside."""
    header: Header
    """Of `table`. The positions that it takes and gives are those in X as it was passed."""
    clusters: Indices | None
    """A code for each row's cluster."""
    cluster_labels: Array | None
    """Each row's cluster, as the user gave it."""
    segments: Segments | None
    shuffle: Shuffle
    options: Options
    findings: list[Finding]
    provenance: Provenance
    candidates: tuple[Dependence, ...] = ()
    """The groups and orders that X shows, unless the user has said how rows depend."""

    def within(self, rows: Indices) -> "Rows":
        """As if X had only these rows."""
        clusters, labels = self.clusters, self.cluster_labels
        return self._replace(
            table=rows_of(self.table, rows),
            clusters=None if clusters is None else pd.factorize(clusters[rows])[0],
            cluster_labels=None if labels is None else labels[rows],
            segments=self.segments and self.segments.for_rows(rows),
            shuffle=self.shuffle._for_rows(rows),
            candidates=tuple(each.within(rows) for each in self.candidates),
        )


def read_rows(model: Any, X: Any, y: Any, options: Options) -> Rows:
    """X, and the other arguments that describe its rows. The model need not be fitted.

    A column of labels is set aside if the model was fitted without it. A ranker's ``qid`` always
    is, unless the model was fitted on it.
    """
    table = _read_table(X, y, options)
    header = Header(table, options.feature_names)
    labels, given, aside = Labels(table, header), options.clusters, set()
    if "qid" in header.labels and model_ranking(model):
        given = "qid" if given is None or given is False else given
        if not was_fitted_on(model, table, qid := header.labels.index("qid")):
            aside.add(qid)
    clusters = cluster_labels = None
    if given is not None and given is not False:
        column = labels.read(given, "clusters")
        clusters, cluster_labels = cluster_codes(column), column.infer_objects().to_numpy()
    segments = None if options.by is None else read_segments(labels.read(options.by, "by"))
    shuffle = as_shuffle(options.shuffle)._with_labels(labels.read)
    is_open = given is None and not shuffle._ordered
    possible = candidates(table, header.labels) if is_open else ()
    if aside := aside | labels.unused_by(model):
        kept = tuple(at for at in range(table.width) if at not in aside)
        table, header = as_table(table.keep(np.arange(table.n_rows), kept)), header.only(kept)
    shuffle._check(table)
    if (
        options.fit_params
        and options.cv is None
        and not (options.method and options.method._refits)
    ):
        raise ValueError(
            "fit_params is for a model that is refitted. Pass cv too, or leave it out."
        )
    per_row = {"y": y, "sample_weight": options.sample_weight, "clusters": options.clusters}
    findings = index_order(X, per_row | {"by": options.by, "strata": shuffle._strata})
    findings += segments.findings if segments else ()
    findings += options.method._findings if options.method else ()
    return Rows(
        table,
        header,
        clusters,
        cluster_labels,
        segments,
        shuffle,
        options,
        findings,
        provenance_of(model, y, options, table),
        possible,
    )


def model_ranking(model: Any) -> Ranking | None:
    return ranking_of(take_apart(model)[1])


def _has_several_inputs(X: Any, y: Any) -> bool:
    """Whether X holds an array for each input of a network, and not one for each row."""
    if not isinstance(X, list | tuple) or not X or not getattr(X[0], "shape", None):
        return isinstance(X, Mapping)
    n_rows = X[0].shape[0]
    if not head_names(X, n_rows):
        return False
    fits_y = isinstance(y, Sized) and len(y) == n_rows != len(X)
    return fits_y or len({np.shape(each) for each in X}) > 1


def _read_table(X: Any, y: Any, options: Options) -> Table:
    if _has_several_inputs(X, y):
        raise TypeError(
            f"X is a {type(X).__name__} of arrays, and must be one table. For a model with several "
            "inputs, put them side by side in one frame or array, and pass a function that splits "
            "it again: lambda X: model.predict([X[:, :3], X[:, 3:]])."
        )
    table = as_table(X, by_cell=is_mask(options.groups))
    if table.n_rows < 2 or not table.width:
        raise ValueError(
            f"X is {table.n_rows:,} x {table.width:,}, and a shuffle needs at least 2 rows "
            "and 1 column."
        )
    return table
