"""X, and the arguments that describe its rows."""

from typing import Any, NamedTuple

from permview._adapters.data import Table, as_table
from permview._adapters.data.features import is_mask
from permview._adapters.data.truth import index_order
from permview._adapters.models.rankers import Ranking, ranking_of
from permview._adapters.models.wrappers import take_apart
from permview._base.finding import Finding
from permview._base.types import Indices
from permview._inputs.labels import read_labels
from permview._inputs.options import Options
from permview._inputs.segments import Segments
from permview._shuffles import Shuffle, as_shuffle


class Rows(NamedTuple):
    table: Table
    clusters: Indices | None
    """A code for each row's cluster."""
    segments: Segments | None
    shuffle: Shuffle
    options: Options
    """Without the name of a column that was set aside."""
    findings: list[Finding]


def read_rows(model: Any, X: Any, y: Any, options: Options) -> Rows:
    """X, and the other arguments that describe its rows. The model need not be fitted."""
    is_ranker = model_ranking(model) is not None
    clusters, segments, table, options = read_labels(
        model, is_ranker, _read_table(X, options), options
    )
    shuffle = as_shuffle(options.shuffle)
    shuffle._check(table)
    per_row = {"y": y, "sample_weight": options.sample_weight, "clusters": options.clusters}
    findings = index_order(X, per_row | {"by": options.by, "strata": shuffle._strata})
    findings += segments.findings if segments else ()
    findings += getattr(options.method, "_findings", ())
    return Rows(table, clusters, segments, shuffle, options, findings)


def model_ranking(model: Any) -> Ranking | None:
    return ranking_of(take_apart(model)[1])


def _read_table(X: Any, options: Options) -> Table:
    table = as_table(X, by_cell=is_mask(options.groups))
    if table.n_rows < 2 or not table.width:
        raise ValueError(
            f"X is {table.n_rows:,} x {table.width:,}, and a shuffle needs at least 2 rows "
            "and 1 column."
        )
    return table
