"""The model, data and metrics of a run, safe from later edits."""

from typing import Any

import pandas as pd
import sklearn
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state

from permview._data import Table, as_table
from permview._data.features import Header, is_mask
from permview._data.truth import head_names, index_order, read_truth
from permview._messages import some
from permview._metrics.baseline import Baseline
from permview._metrics.resolve import is_several, resolve
from permview._metrics.scorers import Opaque
from permview._models import as_model
from permview._models.checks import check_columns
from permview._models.estimators import head, tidy
from permview._options import Options
from permview._problem.guard import Guard
from permview._shuffles import as_shuffle
from permview._warnings import Heard, listening


class Source:
    """What stays the same when a run is regrouped or made exact.

    With `live`, other code may run between slices, so the model is copied as well as the data.
    """

    def __init__(self, model: Any, X: Any, y: Any, options: Options, live: bool) -> None:
        self.live = live
        # Both libraries keep their settings per thread.
        self.config = sklearn.get_config()
        self.backend = get_active_backend()[0]
        self.n_jobs: int = effective_n_jobs(options.n_jobs)

        self.model = as_model(model)
        self.table = _read_table(X, options)
        check_columns(model, self.table)
        self.header = Header(self.table, options.feature_names)
        self.labelled = y is not None
        y = _gather_heads(y, options.target, self.table.n_rows)
        truth = read_truth(y, options.sample_weight, self.table.n_rows)
        self.shuffle = as_shuffle(options.shuffle)
        per_row = {"y": y, "sample_weight": options.sample_weight, "strata": self.shuffle._strata}
        self.findings = [
            *index_order(X, per_row),
            *getattr(options.method, "_findings", ()),
        ]
        self.shuffle._check(self.table)
        self.rng = self.shuffle._seed(check_random_state(options.random_state))
        if live or self.n_jobs > 1:
            self.model = self.model.frozen()

        self.warnings: Heard = {}
        with listening(self.warnings):
            self.baseline = Baseline(self.model, self.table, truth, options.target)
            scored = resolve(options.scoring, self.baseline)
            exposed = live and not self.model.is_copy
            self.guard = Guard(self.model, self.table, self.baseline.calls) if exposed else None
        self.measures = [measure for measure, _ in scored]
        self.scores = [score for _, score in scored]
        self.scorers = [measure for measure in self.measures if isinstance(measure, Opaque)]
        self.responses = list(dict.fromkeys(r for each in self.measures for r in each.methods))
        keys = self.baseline.keys(self.responses)
        self.predictions = {key: self.baseline.calls.arrays[key] for key in keys}
        self.findings += self.baseline.doubts(self.responses)
        self.by_metric = is_several(options.scoring) or len(scored) > 1
        self.view = self.baseline.reader(self.responses)


def _read_table(X: Any, options: Options) -> Table:
    table = as_table(X, by_cell=is_mask(options.groups))
    if table.n_rows < 2 or not table.width:
        raise ValueError(
            f"X is {table.n_rows:,} x {table.width:,}, and a shuffle needs at least 2 rows "
            "and 1 column."
        )
    return table


def _gather_heads(y: Any, target: Any, n_rows: int) -> Any:
    """A model with several heads may be given y as a list or dict, with an array for each."""
    if not (names := head_names(y, n_rows)):
        return y
    parts = {name: tidy(head(y, at)) for at, name in enumerate(names)}
    if all(part.shape == (n_rows,) for part in parts.values()):
        return pd.DataFrame(parts)
    wanted = target[0] if isinstance(target, tuple) else target
    if wanted not in parts and wanted not in range(len(names)):
        raise ValueError(f"y holds {len(names)} arrays. Choose one of {some(names)} with target=.")
    return parts[wanted if wanted in parts else names[wanted]]
